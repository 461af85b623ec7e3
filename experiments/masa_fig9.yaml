# The figure is figures/training.png.
name: masa_fig9
description: MASA paper, Figure 9; the actor's loss and the entropy in training

platform: classic_soc
workload:
  apps: [classic]
  arrivals: {process: poisson, mean_gap: 60}
  duration: 10000
  capacity: 3
  when_full: pause

schedulers:
  - heft
  - {name: masa, label: masa-paper,   train: {preset: paper, iterations: 200}}
  - {name: masa, label: masa-default, train: {iterations: 40, validate_every: 5}}
metrics: [mean_jet]
seeds: 5
trace: false
