"""The two engines: `processes` is the model, on SimPy, and `compiled` gives the same, faster."""
