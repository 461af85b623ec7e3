version: 1
time_unit: us
deadline: 70
kernels:
  ifft: {core: 30, fft: 6}
tasks:
  encode: {time: 10}
  left: {kernel: ifft, after: {encode: 40}}
  right: {kernel: ifft, after: {encode: 40}}
  join: {time: 2, after: [left, right]}
