"""The outside world: browser, recorder, chat model and embedder."""
