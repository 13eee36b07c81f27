"""The extractor: from a request and its evidence to constraints and questions."""
