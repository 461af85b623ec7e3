"""Replays a fixed mapping and order for each application."""
