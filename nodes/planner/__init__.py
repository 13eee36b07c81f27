"""From intent and constraints to ordered steps."""
