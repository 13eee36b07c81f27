"""One handler for each kind of plan step. Each is called once per observation, and returns one decision."""
