"""Wrappers of browser-use's Agent. `guarded` only proposes actions; `stock` acts freely, as a baseline for evals."""
