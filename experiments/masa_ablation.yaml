# Thirty trainings. The curves are in figures/training.png.
name: masa_ablation
description: The default masa without reward dynamic alignment, and without early termination

platform: classic_soc
workload:
  apps: [classic]
  arrivals: {process: poisson, mean_gap: 60}
  duration: 10000
  capacity: 3
  when_full: pause

schedulers:
  - {name: masa, label: default,          train: &five {seeds: 5, across: all, validate_every: 5}}
  - {name: masa, label: full-episodes,    train: {<<: *five, early_termination: false}}
  # Without RDA no episodes share their arrivals, so the first of these is the second's control.
  - {name: masa, label: job_time-RDA,     train: {<<: *five, shared_arrivals: 1}}
  - {name: masa, label: job_time-no-RDA,  train: {<<: *five, rda: false}}
  # The paper's own reward.
  - {name: masa, label: completions-RDA,    train: {<<: *five, reward: completions}}
  - {name: masa, label: completions-no-RDA, train: {<<: *five, reward: completions, rda: false}}
baseline: default
metrics: [mean_jet]
seeds: 10
trace: false

sweep:
  workload.arrivals.mean_gap: [20, 40, 60, 80, 100]
pool: [workload.arrivals.mean_gap]
