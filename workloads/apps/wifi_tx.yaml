# Times and volumes were profiled by Arda et al. for DS3 (IEEE Trans. Computers 69(8), 2020).
name: wifi_tx
description: WiFi transmitter, five OFDM symbols in parallel
time_unit: us

kernels:
  scramble:   {a7: 22, a15: 10}
  interleave: {a7: 10, a15: 4}
  modulate:   {a7: 15, a15: 8}
  add_pilots: {a7: 5, a15: 3}
  ifft:       {a7: 296, a15: 118, fft: 16}
  crc:        {a7: 5, a15: 3}

tasks:
  scramble:     {kernel: scramble}

  interleave_1: {kernel: interleave, after: {scramble: 2000}}
  modulate_1:   {kernel: modulate,   after: {interleave_1: 3000}}
  add_pilots_1: {kernel: add_pilots, after: {modulate_1: 3000}}
  ifft_1:       {kernel: ifft,       after: {add_pilots_1: 10}}
  crc_1:        {kernel: crc,        after: {ifft_1: 80}}

  interleave_2: {kernel: interleave, after: {scramble: 2000}}
  modulate_2:   {kernel: modulate,   after: {interleave_2: 3000}}
  add_pilots_2: {kernel: add_pilots, after: {modulate_2: 3000}}
  ifft_2:       {kernel: ifft,       after: {add_pilots_2: 10}}
  crc_2:        {kernel: crc,        after: {ifft_2: 80}}

  interleave_3: {kernel: interleave, after: {scramble: 2000}}
  modulate_3:   {kernel: modulate,   after: {interleave_3: 3000}}
  add_pilots_3: {kernel: add_pilots, after: {modulate_3: 3000}}
  ifft_3:       {kernel: ifft,       after: {add_pilots_3: 10}}
  crc_3:        {kernel: crc,        after: {ifft_3: 80}}

  interleave_4: {kernel: interleave, after: {scramble: 2000}}
  modulate_4:   {kernel: modulate,   after: {interleave_4: 3000}}
  add_pilots_4: {kernel: add_pilots, after: {modulate_4: 3000}}
  ifft_4:       {kernel: ifft,       after: {add_pilots_4: 10}}
  crc_4:        {kernel: crc,        after: {ifft_4: 80}}

  interleave_5: {kernel: interleave, after: {scramble: 2000}}
  modulate_5:   {kernel: modulate,   after: {interleave_5: 3000}}
  add_pilots_5: {kernel: add_pilots, after: {modulate_5: 3000}}
  ifft_5:       {kernel: ifft,       after: {add_pilots_5: 10}}
  crc_5:        {kernel: crc,        after: {ifft_5: 80}}

  send:
    time: 0
    after: {crc_1: 0, crc_2: 0, crc_3: 0, crc_4: 0, crc_5: 3}
