# Times and volumes were profiled by Arda et al. for DS3 (IEEE Trans. Computers 69(8), 2020).
name: single_carrier_tx
description: Low-power single-carrier transmitter, a plain chain
time_unit: us

kernels:
  sc_scramble:   {a7: 6, a15: 2}
  sc_encode:     {a7: 31, a15: 9}
  sc_puncture:   {a7: 6, a15: 3}
  sc_interleave: {a7: 10, a15: 3}
  sc_modulate:   {a7: 27, a15: 8}
  sc_crc:        {a7: 5, a15: 2}
  sc_upsample:   {a7: 42, a15: 9}
  sc_fir:        {a7: 30, a15: 20}

tasks:
  scramble:   {kernel: sc_scramble}
  encode:     {kernel: sc_encode,     after: [scramble]}
  puncture:   {kernel: sc_puncture,   after: [encode]}
  interleave: {kernel: sc_interleave, after: [puncture]}
  modulate:   {kernel: sc_modulate,   after: [interleave]}
  crc:        {kernel: sc_crc,        after: [modulate]}
  upsample:   {kernel: sc_upsample,   after: [crc]}
  fir:        {kernel: sc_fir,        after: [upsample]}
