"""Replays a skill. Both policies use it."""
