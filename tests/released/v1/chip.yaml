version: 1
platform: platform.yaml
workload:
  apps: [{app: app.yaml, weight: 2}]
  arrivals: {process: periodic, gap: 12}
  jobs: 4
  capacity: 2
  when_full: wait
schedulers:
  - {name: heft, label: dynamic, replan: true, overhead: {decision: 1}}
  - {name: decima, weights: decima.safetensors}
sweep:
  platform.pes.fft.count: [0, 1]
sizing:
  minimise: area
  constraints: {miss_rate: 0.5}
  allow_overload: true
