# Times and volumes were profiled by Arda et al. for DS3 (IEEE Trans. Computers 69(8), 2020).
name: wifi_rx
description: WiFi receiver, five OFDM symbols in parallel
time_unit: us

kernels:
  match_filter: {a7: 16, a15: 5}
  extract:      {a7: 8, a15: 4}
  fft:          {a7: 289, a15: 114, fft: 12}
  drop_pilots:  {a7: 6, a15: 4}
  demodulate:   {a7: 191, a15: 95}
  deinterleave: {a7: 16, a15: 9}
  reformat:     {a7: 7, a15: 4}
  viterbi:      {a7: 1828, a15: 739, viterbi: 2}
  descramble:   {a7: 3, a15: 2}
  decode:       {a7: 90, a15: 39}

tasks:
  match_filter:   {kernel: match_filter}

  extract_1:      {kernel: extract,      after: {match_filter: 3000}}
  fft_1:          {kernel: fft,          after: {extract_1: 30}}
  drop_pilots_1:  {kernel: drop_pilots,  after: {fft_1: 80}}
  demodulate_1:   {kernel: demodulate,   after: {drop_pilots_1: 3000}}
  deinterleave_1: {kernel: deinterleave, after: {demodulate_1: 3000}}
  reformat_1:     {kernel: reformat,     after: {deinterleave_1: 3000}}

  extract_2:      {kernel: extract,      after: {match_filter: 3000}}
  fft_2:          {kernel: fft,          after: {extract_2: 30}}
  drop_pilots_2:  {kernel: drop_pilots,  after: {fft_2: 80}}
  demodulate_2:   {kernel: demodulate,   after: {drop_pilots_2: 3000}}
  deinterleave_2: {kernel: deinterleave, after: {demodulate_2: 3000}}
  reformat_2:     {kernel: reformat,     after: {deinterleave_2: 3000}}

  extract_3:      {kernel: extract,      after: {match_filter: 3000}}
  fft_3:          {kernel: fft,          after: {extract_3: 30}}
  drop_pilots_3:  {kernel: drop_pilots,  after: {fft_3: 80}}
  demodulate_3:   {kernel: demodulate,   after: {drop_pilots_3: 3000}}
  deinterleave_3: {kernel: deinterleave, after: {demodulate_3: 3000}}
  reformat_3:     {kernel: reformat,     after: {deinterleave_3: 3000}}

  extract_4:      {kernel: extract,      after: {match_filter: 3000}}
  fft_4:          {kernel: fft,          after: {extract_4: 30}}
  drop_pilots_4:  {kernel: drop_pilots,  after: {fft_4: 80}}
  demodulate_4:   {kernel: demodulate,   after: {drop_pilots_4: 3000}}
  deinterleave_4: {kernel: deinterleave, after: {demodulate_4: 3000}}
  reformat_4:     {kernel: reformat,     after: {deinterleave_4: 3000}}

  extract_5:      {kernel: extract,      after: {match_filter: 3000}}
  fft_5:          {kernel: fft,          after: {extract_5: 30}}
  drop_pilots_5:  {kernel: drop_pilots,  after: {fft_5: 80}}
  demodulate_5:   {kernel: demodulate,   after: {drop_pilots_5: 3000}}
  deinterleave_5: {kernel: deinterleave, after: {demodulate_5: 3000}}
  reformat_5:     {kernel: reformat,     after: {deinterleave_5: 3000}}

  viterbi:
    kernel: viterbi
    after: {reformat_1: 3000, reformat_2: 3000, reformat_3: 3000, reformat_4: 3000, reformat_5: 3000}
  descramble: {kernel: descramble, after: {viterbi: 3000}}
  decode:     {kernel: decode,     after: {descramble: 3000}}
