"""Chat models: which one each role uses, and how a typed answer is got from it."""
