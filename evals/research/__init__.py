"""The research suite: profile quotes, citations and actions followed."""
