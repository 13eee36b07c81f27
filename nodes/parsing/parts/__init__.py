"""Parsers for the individual parts of a request.

A function named `take_*` consumes the words that it matches, so later parsers do not see them and the order of the
calls matters. Functions named `find_*`, `is_*` and `has_*` leave the scanner unchanged.
"""
