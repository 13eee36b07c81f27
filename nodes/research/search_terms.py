"""Keeps the research profile out of the search terms that leave this machine."""

from collections.abc import Iterator, Sequence

from asusual.core.documents import Inference
from asusual.core.text import stems

# A field's own terms run to three words, such as "large language models". A longer match is the profile's wording.
COPIED_WORDS = 4
# Leaving out "of", "the" and the like does not make a sentence into keywords.
SHORT_WORD = 3
MOST_WORDS = 12


def reason_to_withhold(terms: str, profile: Sequence[Inference], request: str) -> str | None:
    """None if the terms may be sent. Words that the user put into the request themselves are no secret."""
    if len(stems(terms)) > MOST_WORDS:
        return f"They were not sent, because they are more than {MOST_WORDS} words."
    private = (text for entry in profile for text in (entry.text, *(quote.text for quote in entry.quotes)))
    sent, said = _spellings(terms), _spellings(request)
    for phrase in (phrase for text in private for phrase in _phrases(text)):
        if any(phrase in each for each in sent) and not any(phrase in each for each in said):
            return "They were not sent, because they repeat words of your profile."
    return None


def _spellings(text: str) -> list[str]:
    words = stems(text)
    return [f" {' '.join(each)} " for each in (words, _long(words))]


def _phrases(text: str) -> Iterator[str]:
    """Each run of `COPIED_WORDS` words, with the short words and without. A shorter text is one phrase."""
    words = stems(text)
    if 0 < len(words) < COPIED_WORDS:
        yield f" {' '.join(words)} "
    for each in (words, _long(words)):
        for start in range(len(each) - COPIED_WORDS + 1):
            yield f" {' '.join(each[start : start + COPIED_WORDS])} "


def _long(words: Sequence[str]) -> list[str]:
    return [word for word in words if len(word) > SHORT_WORD]
