"""Replays a skill for either policy: `replay` chooses the next action, and `locator` finds its control."""
