"""Benchmarks: each compares asusual with a peer in one run, so that its figures are ratios."""
