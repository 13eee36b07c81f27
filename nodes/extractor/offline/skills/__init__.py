"""Finds the skill that a request calls for, and the values for its slots."""
