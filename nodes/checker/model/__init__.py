"""The checker that uses a model for what the offline checker cannot prove.

`checker` decides when to ask, `prompt` builds what the model is shown, and `quote_validator` tests the quotes that the
model gives as proof.
"""
