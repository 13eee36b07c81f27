"""The inverse of `url_with_choice`, for round-trip tests."""

from asusual.memory.urls.editing import _matching_parts, _parse_for_choice, url_without_parts


def url_without_choice(url, via):
    """Returns the URL without this choice or, if `via` has no `raw`, without any value of its parameter."""
    parsed = _parse_for_choice(url, via)
    matches = _matching_parts(parsed, via)
    return url_without_parts(parsed, matches) if matches else url
