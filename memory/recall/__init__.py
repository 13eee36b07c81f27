"""Finding the past again: episodes and events by meaning, words and time, and the very page that a request means."""
