"""Adapters for the outside world: the browser, the recorder, chat models, embedding models and scholarly search."""
