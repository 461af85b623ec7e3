"""Learned schedulers and their training. All but `learned_bind` need the `learn` extra."""
