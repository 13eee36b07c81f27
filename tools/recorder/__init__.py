"""Keeps what a person does in a browser, as events."""
