# An application. Draw it with: python -m soc_sim check beacon.yaml -o beacon.png
name: beacon
time_unit: us
deadline: 200                   # counted from a job's arrival

kernels:                        # run time on each PE type; a type left out cannot run it
  ifft: {little: 296, big: 118, fft: 16}

tasks:
  encode: {time: {little: 22, big: 10}}
  left:   {kernel: ifft, after: {encode: 2000}}   # parent: data volume
  right:  {kernel: ifft, after: {encode: 2000}}
  join:   {time: 6, after: [left, right]}         # one number: any core; a list: no data
