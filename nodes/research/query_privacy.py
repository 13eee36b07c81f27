"""Keeps the research profile out of the search terms that leave this machine."""

from collections.abc import Iterator, Sequence

from asusual.core.documents import Inference
from asusual.core.text.matching import singular_words

# A field's own terms run to three words, such as "large language models". A longer match is the profile's wording.
MIN_COPIED_WORDS = 4
# Leaving out "of", "the" and the like does not make a sentence into keywords.
MAX_STOPWORD_CHARS = 3
MAX_QUERY_WORDS = 12


def reason_to_withhold_query(terms: str, profile: Sequence[Inference], request: str) -> str | None:
    """None if the terms may be sent. Words that the user put into the request themselves are no secret."""
    if len(singular_words(terms)) > MAX_QUERY_WORDS:
        return f"They were not sent, because they are more than {MAX_QUERY_WORDS} words."
    private = (text for entry in profile for text in (entry.text, *(quote.text for quote in entry.quotes)))
    sent, said = _normalised_forms(terms), _normalised_forms(request)
    for phrase in (phrase for text in private for phrase in _ngrams(text)):
        if any(phrase in each for each in sent) and not any(phrase in each for each in said):
            return "They were not sent, because they repeat words of your profile."
    return None


def _normalised_forms(text: str) -> list[str]:
    words = singular_words(text)
    return [f" {' '.join(each)} " for each in (words, _without_short_words(words))]


def _ngrams(text: str) -> Iterator[str]:
    """Each run of `MIN_COPIED_WORDS` words, with the short words and without. A shorter text is one phrase."""
    words = singular_words(text)
    if 0 < len(words) < MIN_COPIED_WORDS:
        yield f" {' '.join(words)} "
    for each in (words, _without_short_words(words)):
        for start in range(len(each) - MIN_COPIED_WORDS + 1):
            yield f" {' '.join(each[start : start + MIN_COPIED_WORDS])} "


def _without_short_words(words: Sequence[str]) -> list[str]:
    return [word for word in words if len(word) > MAX_STOPWORD_CHARS]
