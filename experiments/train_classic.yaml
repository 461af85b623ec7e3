# Trains weights like a bundled file's, such as masa-classic:
#   python -m soc_sim train train_classic --scheduler masa --out masa-classic.safetensors
name: train_classic
description: Recipes for weights like the bundled classic ones

platform: classic_soc
workload:
  apps: [classic]
  arrivals: {process: poisson, mean_gap: 60}
  duration: 10000
  capacity: 3
  when_full: pause

schedulers:
  - {name: masa,     train: {across: all}}
  - {name: decima,   train: {across: all}}
  - {name: socrates, train: {across: all, preset: plain}}
  - {name: scarl,    train: {across: all}}
  - {name: late_bind, train: {across: all}}

sweep:
  workload.arrivals.mean_gap: [20, 40, 60, 80, 100]
