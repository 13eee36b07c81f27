"""What the user bought, watched or read: its kind and attributes, from its source, a model or its title."""
