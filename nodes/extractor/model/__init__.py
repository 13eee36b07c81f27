"""Extraction with a chat model. The model proposes, and code keeps only what is grounded in the request or the history.

`extractor` is the entry point. It uses the other modules in this order:

1. `prompt` shows the request and the evidence, giving each item an alias (h1, t1, e1) that the model can cite.
2. `reply` is the schema of the model's reply.
3. `references`, `sites` and `constraints` ground the proposed pages, sites and constraints, with the tests in
`grounding`.
4. `statements` grounds the preferences that the user asks to have remembered.
5. `direct_answer` validates an answer that needs no browser.
"""
