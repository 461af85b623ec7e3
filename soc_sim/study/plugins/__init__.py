"""Finding, building and fingerprinting schedulers, and asking for their training."""
