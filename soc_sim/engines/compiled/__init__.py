"""The compiled engine: list rules on an ideal interconnect, to the tick as SimPy has them."""
