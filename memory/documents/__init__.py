"""The user's own documents: reading, storage, search, and the research profile inferred from them."""
