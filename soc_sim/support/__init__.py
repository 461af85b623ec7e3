"""Plumbing that knows nothing of simulation."""
