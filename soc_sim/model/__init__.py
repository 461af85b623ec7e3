"""Applications, platforms and workloads: frozen, validated, plain data."""
