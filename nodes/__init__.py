"""The default roles. Each is small, typed and ignorant of the graph."""
