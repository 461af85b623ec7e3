"""Bundled applications and platforms."""
