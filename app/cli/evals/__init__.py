"""The `asusual eval` commands. The evaluations themselves are in `asusual.evals`."""
