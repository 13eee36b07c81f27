"""Parses a request with rules, without a model and without consulting the history.

`request.parse_request` is the entry point. It works in this order:

1. `statements` splits off lasting preferences, such as "my shoe size is 43".
2. The parsers in `parts/` each consume the words that they understand from a shared `scanner.TextScanner`.
3. `coverage` reports the words that are left, so that a request is declined instead of half understood.

The *subject* is the thing that the user is looking for. A *slot* is a preference that the request refers to without
giving its value ("my usual size"). A *keep action* adds an item to a cart or a list, or follows it. The patterns are
regular expressions with references to the vocabulary, which `scanner` explains.
"""
