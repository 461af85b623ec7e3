# The learners use their bundled weights, which were trained on the mix.
name: masa_fig7
description: MASA paper, Figure 7; each radio application alone

platform: ds3_soc
workload:
  apps: [wifi_tx]
  arrivals: {process: poisson, mean_gap: 60}
  duration: 4000
  capacity: 3
  when_full: pause

schedulers: [heft, met, masa, decima, socrates, scarl]
metrics: [mean_jet]
seeds: 3
trace: false

sweep:
  workload.apps: [wifi_tx, wifi_rx, single_carrier_tx, single_carrier_rx, range_detection, temporal_mitigation]
  workload.arrivals.mean_gap: [20, 40, 60, 80, 100]
