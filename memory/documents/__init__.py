"""The user's own documents, and the research profile that a model infers from them.

- Import: `importing` calls `files`, which extracts text with `pdf` or `markup` and splits it with `passages`.
- Storage: `store` and `records`, with `export` and `forgetting`.
- Search: `search` ranks passages, and `recall` mixes the matching documents in with recalled episodes.
- Profile: `inference` shows `excerpts` to a model and stores its claims. `inference_edits` applies the user's edits.

A *passage* is a piece of a document that is short enough to embed. A *profile entry*, or *inference*, is one claim
about the user, supported by quotes from passages.
"""
