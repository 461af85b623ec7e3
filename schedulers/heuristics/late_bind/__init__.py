"""Late binding, and its tuning for one chip. `compiled.late_binding` has the rule itself."""
