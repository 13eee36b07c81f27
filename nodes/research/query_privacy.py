"""Keeps the research profile out of the search terms that leave this machine."""

from collections.abc import Iterator, Sequence

from asusual.core.documents import Inference
from asusual.core.text.matching import singular_words

# Technical terms have up to three words, such as "large language models". A longer match copies the profile.
MIN_COPIED_WORDS = 4
# Texts are also compared without words this short, so that dropping "of" and "the" does not hide a copy.
MAX_STOPWORD_CHARS = 3
MAX_QUERY_WORDS = 12


def reason_to_withhold_query(terms: str, profile: Sequence[Inference], request: str) -> str | None:
    """Returns why the search terms must not be sent, or None if they may be.

    A phrase of the profile is allowed if the user also wrote it in the request.
    """
    if len(singular_words(terms)) > MAX_QUERY_WORDS:
        return f"They were not sent, because they are more than {MAX_QUERY_WORDS} words."
    query_forms, request_forms = _normalised_forms(terms), _normalised_forms(request)
    for phrase in _profile_phrases(profile):
        if any(phrase in form for form in query_forms) and not any(phrase in form for form in request_forms):
            return "They were not sent, because they repeat words of your profile."
    return None


def _profile_phrases(profile: Sequence[Inference]) -> Iterator[str]:
    for entry in profile:
        yield from _ngrams(entry.text)
        for quote in entry.quotes:
            yield from _ngrams(quote.text)


def _normalised_forms(text: str) -> list[str]:
    """Returns the text with and without its short words, padded so that a substring test matches whole words."""
    words = singular_words(text)
    return [f" {' '.join(form)} " for form in (words, _without_short_words(words))]


def _ngrams(text: str) -> Iterator[str]:
    """Yields each run of `MIN_COPIED_WORDS` words, with and without the short words. A shorter text is one phrase."""
    words = singular_words(text)
    if 0 < len(words) < MIN_COPIED_WORDS:
        yield f" {' '.join(words)} "
    for form in (words, _without_short_words(words)):
        for start in range(len(form) - MIN_COPIED_WORDS + 1):
            yield f" {' '.join(form[start : start + MIN_COPIED_WORDS])} "


def _without_short_words(words: Sequence[str]) -> list[str]:
    return [word for word in words if len(word) > MAX_STOPWORD_CHARS]
