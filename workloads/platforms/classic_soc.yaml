# From Topcuoglu, Hariri and Wu (IEEE TPDS 13(3), 2002).
name: classic_soc
description: The three processors of the HEFT paper, for classic

pes:
  p1: {count: 1}
  p2: {count: 1}
  p3: {count: 1}

interconnect:
  bandwidth: 1          # so an edge's volume is its transfer time
