# The figure is figures/training.png.
name: masa_fig10
description: MASA paper, Figure 10; with and without reward dynamic alignment

platform: classic_soc
workload:
  apps: [classic]
  arrivals: {process: poisson, mean_gap: 60}
  duration: 10000
  capacity: 3
  when_full: pause

schedulers:
  - {name: masa, label: no-RDA, train: {preset: paper, iterations: 100, rda: false}}
  - {name: masa, label: RDA,    train: {preset: paper, iterations: 100}}
metrics: [mean_jet]
seeds: 5
trace: false

sweep:
  workload.arrivals.mean_gap: [20, 40, 60, 80, 100]
