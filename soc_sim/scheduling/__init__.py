"""What stands between an engine and a scheduler: events, actions, the view and rules."""
