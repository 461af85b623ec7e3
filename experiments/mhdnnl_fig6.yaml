# The figure is figures/cost.png.
name: mhdnnl_fig6
description: MHDNNL paper, Figure 6; 3 to 12 clusters for 10 queues

platform:
  random_cloud: {queues: 10, clusters: 5, seed: 0, preset: balanced}
workload:
  random_batches: {count: 50, tasks_per_queue: 4}
objective: {latency: 0.9, energy: 0.1}

schedulers:
  - mopso
  - random
  - round_robin
  - eft
  - max_min
  - anneal
  - mhdnnl
  - {name: mhdnnl, label: mhdnnl-untrained, train: {iterations: 0}}
  - {name: mhdnnl, label: mhdnnl-paper, preset: paper}
metrics: [cost, mean_jet, mean_job_energy, cost_evaluations, decision_seconds]
seeds: 5
trace: false

sweep:
  platform.random_cloud.clusters: [3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
