"""A chip whose frequencies, watts or temperature change during a run."""
