"""What a request says by itself, before any history is consulted."""
