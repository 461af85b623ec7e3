name: radio_mix
description: Six radio applications stream onto the 16-PE SoC, under eight heuristics

platform: ds3_soc

workload:
  apps:                 # DS3's default mix
    - {app: wifi_tx,             weight: 2}
    - {app: wifi_rx,             weight: 2}
    - {app: range_detection,     weight: 2}
    - {app: temporal_mitigation, weight: 2}
    - {app: single_carrier_tx,   weight: 1}
    - {app: single_carrier_rx,   weight: 1}
  arrivals: {process: poisson, mean_gap: 100}   # microseconds, the platform's unit
  jobs: 300
  capacity: 12          # jobs in the system at once
  when_full: wait

schedulers: [random, round_robin, met, eft, etf, heft, heft_rt, deft]
baseline: heft          # the others are compared with it, seed by seed
seeds: 5
