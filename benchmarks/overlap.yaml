# Batches that overlap heavily at a mean gap of 8 s, and hardly ever at 1,000 s.
platform:
  time_unit: s
  sharing: fluid
  clusters:
    edge: {speed: 1.5e12, compute_power: 1.5, transfer_power: 0.2}
    metro: {speed: 4e12, compute_power: 4, transfer_power: 0.5}
    core: {speed: 9e12, compute_power: 10, transfer_power: 0.8}
  queues:
    q1: {bandwidth: {edge: 1.1e8, metro: 6e7, core: 4e7}}
    q2: {bandwidth: {edge: 9e7, metro: 8e7, core: 4e7}}
    q3: {bandwidth: {edge: 5e7, metro: 1e8, core: 6e7}}
    q4: {bandwidth: {edge: 4e7, metro: 6e7, core: 1e8}}
workload:
  random_batches: {count: 40, tasks_per_queue: 3}
  arrivals: {process: poisson, mean_gap: 8}
objective: {latency: 0.9, energy: 0.1}
schedulers:
  - max_min
  - sufferage
  - eft
  - mopso
  - {name: mhdnnl, train: {iterations: 100}}
  - {name: mhdnnl, label: untrained, train: {iterations: 0}}
metrics: [cost]
seeds: 8
trace: false
sweep: {workload.arrivals.mean_gap: [8, 1000]}
