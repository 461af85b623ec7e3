"""Training a policy: its recipe, its episodes, its teachers and the PPO update."""
