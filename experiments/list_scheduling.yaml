# The comparison of Topcuoglu, Hariri and Wu (2002) and of Arabnejad and Barbosa (2014), on a
# smaller grid. docs/reference/leaderboard.md reads its results.
name: list_scheduling
description: HEFT, CPOP, DLS, PEFT and Lookahead on random graphs, as their papers compare them

platform: {random_soc: {pes: 4}}
workload:
  apps:
    - random_dag: {seed: run, tasks: 20, ccr: 1, heterogeneity: 1, shape: 1, density: 0.5, jump: 2}

schedulers: [heft, peft, lookahead_heft, dls, cpop]
metrics: [slr, speedup, efficiency]
seeds: 10
trace: false

sweep:
  workload.apps.0.random_dag.tasks: [20, 50, 100]
  workload.apps.0.random_dag.ccr: [0.1, 1, 10]
  workload.apps.0.random_dag.heterogeneity: [0.2, 1, 1.9]
  workload.apps.0.random_dag.shape: [0.5, 1.5]
  platform.random_soc.pes: [4, 8]
pool:
  - workload.apps.0.random_dag.ccr
  - workload.apps.0.random_dag.heterogeneity
  - workload.apps.0.random_dag.shape
  - platform.random_soc.pes
