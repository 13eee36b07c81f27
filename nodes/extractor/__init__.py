"""The extractor, which turns a request and its evidence into a resolution: an intent, constraints and questions.

There are two implementations, `offline` (rules and counted habits) and `model` (a chat model). They share:

- `draft`: collects the constraints and questions of a resolution.
- `answers` and `edits`: parse what the user types in reply to a question, or in place of a value.
- `statement_matching` and `statements`: apply the preferences and exclusions that the user has stated.
- `history_questions`: answers questions about the user's own history.
- `repeat`: wraps either implementation, to reuse the resolution of a request that was done before.

A preference is *stated* if the request gives its value ("in blue"), *alluded to* if the request only refers to it ("in
my usual colour"), and *unspoken* if it is a habit that the request does not mention.
"""
