# Figure 5b of the MASA paper. A PE type's `kernels` add to or override the application's times.
name: masa_soc
description: Two cores and three accelerators, for wifi_tx
time_unit: us

pes:
  a15:  {kernels: {ifft: 118}}
  a7:   {kernels: {ifft: 150}}
  acc1: {accelerator: true, kernels: {ifft: 55, scramble: 8}}
  acc2: {accelerator: true, kernels: {ifft: 16}}
  acc3: {accelerator: true, kernels: {ifft: 50}}

interconnect:
  bandwidth: 1000
  links:                # the fastest accelerator is the hardest to reach
    - {between: [acc2, a15],  bandwidth: 10}
    - {between: [acc2, a7],   bandwidth: 10}
    - {between: [acc2, acc1], bandwidth: 10}
