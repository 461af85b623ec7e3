"""An experiment expanded into runs, executed and stored."""
