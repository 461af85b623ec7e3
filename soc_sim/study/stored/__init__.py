"""A results folder, read back. Reading never executes a scheduler's code."""
