"""Finds the value of an open slot in the user's events, where no habit has been counted for it."""
