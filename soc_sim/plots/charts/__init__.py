"""What the named figures are built from, and the curves of any metric or training."""
