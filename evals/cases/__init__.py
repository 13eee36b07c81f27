"""Seeded, model-labelled cases that score the guard, the verifier and the loop detector without a browser."""
