"""The next action for a step of the plan."""
