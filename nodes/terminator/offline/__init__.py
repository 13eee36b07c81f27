"""Judges a run with no model (`terminator`), and writes the answer of one that is done (`answer`)."""
