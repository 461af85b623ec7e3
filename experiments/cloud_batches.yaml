name: cloud_batches
description: Random batches from 10 queues on 5 clusters

platform:
  random_cloud: {queues: 10, clusters: 5}
workload:
  random_batches: {count: 20, tasks_per_queue: 4}
objective: {latency: 0.9, energy: 0.1}

schedulers: [round_robin, random, met, eft, max_min, mopso, anneal]
seeds: 3
