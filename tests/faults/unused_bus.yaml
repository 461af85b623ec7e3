# Each job stays on one PE, so the bus carries nothing.
platform:
  pes: {dsp: {count: 2}}
  interconnect: {model: shared, bandwidth: 4}
workload:
  duration: 100
  apps: [{name: filter, count: 2, period: 25, app: {tasks: {read: {time: 0}, fir: {time: 3, after: {read: 64}}}}}]
schedulers: [priority, heft]
sweep: {platform.interconnect.bandwidth: [2, 8]}
