"""Runs that an agent steers one choice at a time, and what it sees of them."""
