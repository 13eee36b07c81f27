"""Labels for opaque codes: URL values that mean nothing to a reader, such as `rating=419153031`.

`from_page` reads labels from a site's own controls, `from_model` asks a model for them, and `store` keeps them and
applies them to habits.
"""
