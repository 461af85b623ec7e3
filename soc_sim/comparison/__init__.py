"""Many runs side by side: statistics, designs, tables and the headline."""
