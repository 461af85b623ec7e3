name: masa_classic
description: The bundled weights on the classic DAG, against heuristics and untrained networks

platform: classic_soc
workload:
  apps: [classic]
  arrivals: {process: poisson, mean_gap: 60}
  duration: 10000
  capacity: 3
  when_full: pause

schedulers:
  - heft
  - random
  - met
  - eft
  - etf
  - deft
  - ready_deft
  - {name: ready_deft, label: best-order-deft, order: ratio}
  - {name: ready_deft, label: best-order-eft, order: ratio, duplicate: false}
  - masa
  - decima
  - socrates
  - scarl
  - {name: masa,   label: masa-untrained,   train: {iterations: 0, across: all}}
  - {name: decima, label: decima-untrained, train: {iterations: 0, across: all}}
metrics: [mean_jet]
seeds: 5
trace: false

sweep:
  workload.arrivals.mean_gap: [20, 40, 60, 80, 100]
