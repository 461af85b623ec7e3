# Needs the learn and exact extras. figures/decision_time.png sets quality against decision time.
name: leaderboard
description: Every scheduler for PEs, on the classic DAG, the radio mix and random DAGs

platform: classic_soc
workload:
  apps: [classic]
  arrivals: {process: poisson, mean_gap: 60}
  jobs: 100
  capacity: 3
  when_full: pause

schedulers:
  - heft
  - anneal
  - late_bind
  - learned_bind
  - {name: late_bind, label: late_bind_tuned, tuned: classic}
  - {name: optimal, limit: 0.05}
  - rollout
  - masa
  - decima
  - socrates
  - scarl
  - mopso
  - deft
  - ready_deft
  - peft
  - lookahead_heft
  - dls
  - cpop
  - edf
  - heft_rt
  - etf
  - eft
  - max_min
  - sufferage
  - olb
  - met
  - round_robin
  - random
metrics: [mean_jet, bound_gap, decision_seconds]
seeds: 10
trace: false
engine: simpy           # one engine for all, so that decision times compare

sweep:
  case:
    classic: {}
    radio:
      platform: ds3_soc
      workload.apps:
        - {app: wifi_tx,             weight: 2}
        - {app: wifi_rx,             weight: 2}
        - {app: range_detection,     weight: 2}
        - {app: temporal_mitigation, weight: 2}
        - {app: single_carrier_tx,   weight: 1}
        - {app: single_carrier_rx,   weight: 1}
      workload.capacity: 12
      schedulers.late_bind_tuned.tuned: radio
    random DAGs:
      workload.apps:
        - random_dag: {tasks: 20, seed: 1}
        - random_dag: {tasks: 20, seed: 2, ccr: 0.3}
        - random_dag: {tasks: 30, seed: 3, ccr: 2}
      workload.arrivals.mean_gap: 150
      workload.jobs: 40
      schedulers.late_bind_tuned.tuned: null
      schedulers.late_bind_tuned.train: {}
      # The other learners use their classic weights here, which socrates cannot.
      schedulers.socrates.train: {iterations: 40, episodes: 32}
