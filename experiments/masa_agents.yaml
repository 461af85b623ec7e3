# In an iteration each agent sends one update, so the first four rows have 50 updates each.
# The last two have 200, and one of them takes smaller steps, since its updates arrive stale.
# Asynchronous training depends on timing, so it does not repeat exactly.
name: masa_agents
description: The default masa with 1 to 10 asynchronous agents

platform: classic_soc
workload:
  apps: [classic]
  arrivals: {process: poisson, mean_gap: 60}
  duration: 10000
  capacity: 3
  when_full: pause

schedulers:
  - name: masa
    label: 1-agent
    train: &three {seeds: 3, across: all, asynchronous: true, iterations: 50, validate_every: 5}
  - {name: masa, label: 2-agents,  train: {<<: *three, agents: 2,  iterations: 25, validate_every: 3}}
  - {name: masa, label: 5-agents,  train: {<<: *three, agents: 5,  iterations: 10, validate_every: 1}}
  - {name: masa, label: 10-agents, train: {<<: *three, agents: 10, iterations: 5,  validate_every: 1}}
  - name: masa
    label: 10-agents-longer
    train: &longer {<<: *three, agents: 10, iterations: 20, validate_every: 1}
  - {name: masa, label: 10-agents-gentler, train: {<<: *longer, learning_rate: 1.0e-3}}
baseline: 1-agent
metrics: [mean_jet]
seeds: 4
trace: false

sweep:
  workload.arrivals.mean_gap: [20, 40, 60, 80, 100]
pool: [workload.arrivals.mean_gap]
