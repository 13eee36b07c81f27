"""The retriever: what memory holds for one request."""
