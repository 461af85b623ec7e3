# Remakes a bundled weights file, such as masa-radio:
#   python -m soc_sim train train_radio --scheduler masa --out masa-radio.safetensors
name: train_radio
description: The recipes of the bundled radio weights

platform: ds3_soc
workload:
  apps: [wifi_tx, wifi_rx, single_carrier_tx, single_carrier_rx, range_detection, temporal_mitigation]
  arrivals: {process: poisson, mean_gap: 60}
  duration: 10000
  capacity: 3
  when_full: pause

schedulers:
  - {name: masa,     train: {across: all, iterations: 80, minibatches: 4, learning_rate: 3e-3}}
  - {name: decima,   train: {across: all, iterations: 60}}
  - name: socrates        # exploring 16 PEs is costly, and wifi_rx needs a longer horizon
    train: {across: all, iterations: 60, episodes: 32, entropy: 0, learning_rate: 1e-4, discount: 0.995}
  - {name: scarl,    train: {across: all, iterations: 40}}

sweep:
  workload.arrivals.mean_gap: [20, 60, 100]
  workload.capacity: [3, 12]
