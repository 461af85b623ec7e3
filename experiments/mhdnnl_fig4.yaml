# The figure is figures/training.png.
name: mhdnnl_fig4
description: MHDNNL paper, Figure 4; convergence with 3 to 12 clusters

platform:
  random_cloud: {queues: 5, clusters: 5, seed: 0, preset: balanced}
workload:
  random_batches: {count: 50, tasks_per_queue: 4}
objective: {latency: 0.9, energy: 0.1}

schedulers:
  - round_robin
  - mhdnnl
  - {name: mhdnnl, label: mhdnnl-paper, preset: paper}
metrics: [cost, mean_jet, mean_job_energy, cost_evaluations, decision_seconds]
seeds: 2
trace: false

sweep:
  platform.random_cloud.clusters: [3, 6, 9, 12]
