"""The SimPy model. It knows no scheduler by name."""
