"""PEs and their interconnect, with the forecast that schedulers see of them."""
