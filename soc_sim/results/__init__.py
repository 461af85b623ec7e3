"""From a finished simulation to tables, metrics and checks."""
