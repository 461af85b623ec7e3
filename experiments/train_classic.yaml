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
  - name: masa            # quicker on this small system than the default recipe, and better
    train: {across: all, iterations: 60, episodes: 32, early_termination: false, epochs: 1, minibatches: 4, learning_rate: 0.01, entropy: 0.04, validate_every: 30}
  - {name: decima,   train: {across: all}}
  - {name: socrates, train: {across: all, preset: plain}}
  - {name: scarl,    train: {across: all}}
  - {name: late_bind, train: {across: all}}

sweep:
  workload.arrivals.mean_gap: [20, 40, 60, 80, 100]
