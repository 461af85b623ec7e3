"""Learned schedulers and their training. All of it needs the `learn` extra."""
