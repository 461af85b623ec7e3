# From Topcuoglu, Hariri and Wu (IEEE TPDS 13(3), 2002). HEFT takes 80; the optimum is 73.
name: classic
description: The ten-task example of the HEFT paper, for classic_soc

tasks:
  n1:  {time: {p1: 14, p2: 16, p3:  9}}
  n2:  {time: {p1: 13, p2: 19, p3: 18}, after: {n1: 18}}
  n3:  {time: {p1: 11, p2: 13, p3: 19}, after: {n1: 12}}
  n4:  {time: {p1: 13, p2:  8, p3: 17}, after: {n1: 9}}
  n5:  {time: {p1: 12, p2: 13, p3: 10}, after: {n1: 11}}
  n6:  {time: {p1: 13, p2: 16, p3:  9}, after: {n1: 14}}
  n7:  {time: {p1:  7, p2: 15, p3: 11}, after: {n3: 23}}
  n8:  {time: {p1:  5, p2: 11, p3: 14}, after: {n2: 19, n4: 27, n6: 15}}
  n9:  {time: {p1: 18, p2: 12, p3: 20}, after: {n2: 16, n4: 23, n5: 13}}
  n10: {time: {p1: 21, p2:  7, p3: 16}, after: {n7: 17, n8: 11, n9: 13}}
