# Times and volumes were profiled by Arda et al. for DS3 (IEEE Trans. Computers 69(8), 2020).
name: range_detection
description: Radar ranging, by correlating a chirp with its echo
time_unit: us

kernels:
  radar_chirp:    {a7: 90, a15: 60}
  radar_fft:      {a7: 150, a15: 60, fft: 30}
  radar_multiply: {a7: 75, a15: 6}
  radar_ifft:     {a7: 150, a15: 60, fft: 30}
  radar_peak:     {a7: 20, a15: 20}

tasks:
  start:     {time: 0}
  chirp:     {kernel: radar_chirp,    after: {start: 1}}
  chirp_fft: {kernel: radar_fft,      after: {chirp: 1}}
  echo_fft:  {kernel: radar_fft,      after: {start: 1}}
  multiply:  {kernel: radar_multiply, after: {chirp_fft: 150, echo_fft: 150}}
  ifft:      {kernel: radar_ifft,     after: {multiply: 1}}
  find_peak: {kernel: radar_peak,     after: {ifft: 150}}
