"""How often a value that is found in a user's events is right, beside the confidence that it is given."""
