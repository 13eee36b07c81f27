"""State and wiring of the graphs."""
