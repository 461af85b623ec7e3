name: radio_sizing
description: The fewest FFT and Viterbi accelerators that meet the radio mix's deadlines

platform: ds3_soc
workload:
  apps:                 # the deadlines, in microseconds, are made up for this example
    - {app: wifi_tx,             weight: 2, deadline: 200}
    - {app: wifi_rx,             weight: 2, deadline: 600}
    - {app: range_detection,     weight: 2, deadline: 400}
    - {app: temporal_mitigation, weight: 2, deadline: 250}
    - {app: single_carrier_tx,   weight: 1, deadline: 200}
    - {app: single_carrier_rx,   weight: 1, deadline: 400}
  arrivals: {process: poisson, mean_gap: 120}
  jobs: 400
  capacity: 12
  warmup: {jobs: 20}

schedulers: [edf]
seeds: 5
trace: false

sweep:
  platform.pes.fft.count: [0, 1, 2, 3, 4, 6]
  platform.pes.viterbi.count: [0, 1, 2]

sizing:
  minimise: area
  constraints:
    miss_rate: 0.01
    p99_latency: 500
