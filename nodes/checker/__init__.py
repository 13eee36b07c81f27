"""The checker: the only role that says whether a constraint holds."""
