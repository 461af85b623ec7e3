# Times and volumes were profiled by Arda et al. for DS3 (IEEE Trans. Computers 69(8), 2020).
name: single_carrier_rx
description: Low-power single-carrier receiver, a plain chain
time_unit: us

kernels:
  sc_correlate:    {a7: 30, a15: 20}
  sc_filter:       {a7: 30, a15: 20}
  sc_extract:      {a7: 14, a15: 3}
  sc_demodulate:   {a7: 240, a15: 96}
  sc_deinterleave: {a7: 20, a15: 7}
  sc_depuncture:   {a7: 5, a15: 3}
  sc_viterbi:      {a7: 3130, a15: 987, viterbi: 2}
  sc_descramble:   {a7: 5, a15: 2}

tasks:
  correlate:    {kernel: sc_correlate}
  filter:       {kernel: sc_filter,       after: [correlate]}
  extract:      {kernel: sc_extract,      after: [filter]}
  demodulate:   {kernel: sc_demodulate,   after: [extract]}
  deinterleave: {kernel: sc_deinterleave, after: [demodulate]}
  depuncture:   {kernel: sc_depuncture,   after: [deinterleave]}
  viterbi:      {kernel: sc_viterbi,      after: [depuncture]}
  descramble:   {kernel: sc_descramble,   after: [viterbi]}
