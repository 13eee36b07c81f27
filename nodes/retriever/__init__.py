"""The retriever, which collects the evidence in a user's memory that is relevant to one request.

`offline` does the retrieval. `model` optionally wraps it, to rerank the past pages that a request may refer to.
"""
