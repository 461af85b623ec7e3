# The figure is figures/training.png. In one iteration, each agent pushes about one episode.
# Asynchronous training depends on timing, so it does not repeat exactly.
name: masa_fig11
description: MASA paper, Figure 11; 1 to 10 asynchronous agents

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
    train: &paper {preset: paper, asynchronous: true, iterations: 30, validate_every: 3, across: all}
  - {name: masa, label: 2-agents,  train: {<<: *paper, agents: 2}}
  - {name: masa, label: 4-agents,  train: {<<: *paper, agents: 4}}
  - {name: masa, label: 6-agents,  train: {<<: *paper, agents: 6}}
  - {name: masa, label: 8-agents,  train: {<<: *paper, agents: 8}}
  - {name: masa, label: 10-agents, train: {<<: *paper, agents: 10}}
metrics: [mean_jet]
seeds: 5
trace: false

sweep:
  workload.arrivals.mean_gap: [20, 60, 100]
