version: 1
platform:
  time_unit: s
  sharing: fluid
  clusters:
    east: {speed: 1e11, compute_power: 10, transfer_power: 0.5}
    west: {speed: 2e11, compute_power: 30, transfer_power: 0.5}
  queues:
    q1: {bandwidth: 1e8}
workload:
  batches:
    - q1: [{data: 1e8, cycles: 1e11}, {data: 2e8, cycles: 2e11}]
objective: {latency: 0.9, energy: 0.1}
schedulers: [round_robin, mopso]
