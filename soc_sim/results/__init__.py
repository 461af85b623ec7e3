"""The run record, and one run's metrics and trace."""
