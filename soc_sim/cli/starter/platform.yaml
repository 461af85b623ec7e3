name: small_soc
time_unit: us

pes:                            # PEs are named big.0, little.0, little.1, ...
  big:    {count: 1, speed: 2, power: {busy: 1.7, idle: 0.02}}
  little: {count: 2, power: {busy: 0.2, idle: 0.004}}
  fft:    {count: 1, accelerator: true, power: {busy: 0.09}}

interconnect:
  bandwidth: 1000               # volume per time unit, for every pair not listed
  links:
    - {between: [little, fft], bandwidth: 100}
