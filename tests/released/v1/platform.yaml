version: 1
pes:
  core: {count: 2, speed: 2, power: {busy: 1.5, idle: 0.1}, area: 2}
  fft: {accelerator: true, power: {busy: 0.1}, area: 0.5}
interconnect:
  model: shared
  bandwidth: 10
  latency: 1
  links:
    - {between: [core, fft], bandwidth: 20}
