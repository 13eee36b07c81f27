"""Vector indexes for finding the episodes nearest to a query.

An index holds only ids and vectors, and is a cache that can be rebuilt from the database. `local` has the `VectorIndex`
protocol and the default, Chroma in the user's folder. `shared` has the indexes for several workers.
"""
