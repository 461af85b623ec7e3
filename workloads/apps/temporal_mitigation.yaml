# Times and volumes were profiled by Arda et al. for DS3 (IEEE Trans. Computers 69(8), 2020).
name: temporal_mitigation
description: Removes a known interferer from a received signal
time_unit: us

kernels:
  hermitian: {a7: 23, a15: 6}
  correlate: {a7: 240, a15: 54, matrix: 22}
  invert:    {a7: 25, a15: 8}
  multiply:  {a7: 17, a15: 5}
  project:   {a7: 210, a15: 44, matrix: 22}
  subtract:  {a7: 72, a15: 16}

tasks:
  start:      {time: 0}
  cover:      {time: 0,           after: {start: 1}}
  message:    {time: 0,           after: {start: 1}}
  hermitian:  {kernel: hermitian, after: {cover: 1}}
  auto_corr:  {kernel: correlate, after: {cover: 1, hermitian: 1}}
  cross_corr: {kernel: correlate, after: {message: 1, hermitian: 1}}
  invert:     {kernel: invert,    after: {auto_corr: 1}}
  multiply:   {kernel: multiply,  after: {cross_corr: 1, invert: 1}}
  project:    {kernel: project,   after: {multiply: 1}}
  subtract:   {kernel: subtract,  after: {project: 1}}
