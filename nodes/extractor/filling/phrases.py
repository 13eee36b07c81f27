"""The phrases in the evidence that could be a value, each with the events that hold it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from asusual.core.text import stems
from asusual.nodes.extractor.filling.testimony import Testimony, weight_of
from asusual.nodes.reading.amounts import CLOCK, amounts_in
from asusual.nodes.reading.sentence import GAP, WORD, holds, pattern, phrases

LONGEST_PHRASE = 4
# A longer phrase stands in for a part of it that hardly ever comes without it.
SUBSUMES = 0.7

_TOKEN = re.compile(r"°[CF]\b|[^\W_][\w'&+-]*(?:\.[^\W_]+)*|[^\w\s]")
_REFUSAL = (
    rf"@excluding (?:an? |any )?(?P<after>{WORD}(?: (?:and|or) {WORD}(?: {WORD})?)?)"
    r"|(?P<before>[^\W\d_]+)[ -](?:free\b(?! (?:ship|deliv|return|cancel))|@excluded)"
)


class Mention(NamedTuple):
    spelling: str
    source: Testimony
    proper: bool = False
    """Capitalised among words that are not, as a name is."""
    apart: bool = False
    """Set off by punctuation, as an attribute in a listing is."""


@dataclass(eq=False)
class Phrase:
    key: tuple[str, ...]
    mentions: list[Mention] = field(default_factory=list)

    @property
    def text(self) -> str:
        return Counter(each.spelling for each in self.mentions).most_common(1)[0][0]

    @property
    def support(self) -> list[Testimony]:
        return [each.source for each in self.mentions]

    @property
    def weight(self) -> float:
        return weight_of(self.support)

    def overlaps(self, other: "Phrase") -> bool:
        return not set(self.key).isdisjoint(other.key)

    def meets(self, other: "Phrase") -> bool:
        """Whether some event holds both."""
        return not {each.event.id for each in self.support}.isdisjoint(each.event.id for each in other.support)


def key_of(text: str) -> tuple[str, ...]:
    return stems(text.replace("°", "deg "))


def gather(mentions: Iterable[Mention]) -> list[Phrase]:
    """Mentions as phrases, the weightiest first. An event counts once for each."""
    table: dict[tuple[str, ...], Phrase] = {}
    for mention in mentions:
        if key := key_of(mention.spelling):
            phrase = table.setdefault(key, Phrase(key))
            if not phrase.mentions or phrase.mentions[-1].source is not mention.source:
                phrase.mentions.append(mention)
    return sorted(table.values(), key=lambda phrase: -phrase.weight)


@cache
def _empty_words() -> frozenset[str]:
    lists = ("grammar", "evidence.routine", "evidence.months", "amounts.numbers*", "containers", "praise", "relations")
    return frozenset(phrase for name in lists for phrase in phrases(name))


def _runs(source: Testimony) -> Iterator[Mention]:
    text = pattern(CLOCK).sub(lambda found: GAP * len(found[0]), source.text)
    for amount in amounts_in(source.text):
        if amount.measure not in (None, "size"):
            text = text[: amount.start] + GAP * (amount.end - amount.start) + text[amount.end :]
    tokens = list(_TOKEN.finditer(re.sub(r"(?<=\b[A-Z]{3})-(?=[A-Z]{3}\b)", ",", re.sub(r"(?<=\bSt)\.", " ", text))))
    marks = [len(token[0]) == 1 and not token[0].isalnum() for token in tokens]
    empty = [token[0].lower() in _empty_words() for token in tokens]
    for start, first in enumerate(tokens):
        for end in range(start, min(start + LONGEST_PHRASE, len(tokens))):
            if marks[end]:
                break
            last, spelling = tokens[end], source.text[first.start() : tokens[end].end()]
            # "New" is empty, but not in a name.
            opens = not empty[start] or (end > start and first[0] == "New" and last[0][0].isupper())
            if opens and not empty[end] and len(spelling) > 1 and any(char.isalpha() for char in spelling):
                proper = (
                    first[0][0].isupper() and last[0][0].isupper() and (start > 0 or end > start or first[0].isupper())
                )
                apart = (start == 0 or marks[start - 1]) and (end + 1 == len(tokens) or marks[end + 1])
                yield Mention(spelling, source, proper, apart)


def candidates(testimony: Sequence[Testimony], request: str) -> list[Phrase]:
    """Whole phrases that say something that the request does not."""
    said = set(key_of(request))
    found = gather(run for source in testimony for run in _runs(source))
    by_key = {phrase.key: phrase for phrase in found}
    for longer in found:
        if len(longer.mentions) > 1 or longer.mentions[0].proper:
            size = len(longer.key)
            for part in {longer.key[start:end] for start in range(size) for end in range(start + 1, size + 1)} - {
                longer.key
            }:
                if part in by_key and longer.weight >= SUBSUMES * by_key[part].weight:
                    del by_key[part]
    return [
        phrase
        for phrase in by_key.values()
        if not said.issuperset(phrase.key) and (len(phrase.mentions) > 1 or _is_plain(phrase))
    ]


def _is_plain(phrase: Phrase) -> bool:
    """Of phrases seen once, most are chance runs of words."""
    mention = phrase.mentions[0]
    return (len(phrase.key) <= 2 or mention.proper or mention.apart) and not holds(mention.spelling, " @grammar ")


def refused(testimony: Sequence[Testimony]) -> list[Phrase]:
    """What the user asked to have left out. A complaint that names it again counts too."""
    found = gather(
        Mention(word, source)
        for source in testimony
        for refusal in pattern(_REFUSAL).finditer(source.text)
        for word in (refusal["after"] or refusal["before"]).split()
        if word.lower() not in _empty_words()
    )
    for phrase in found:
        complaints = [each for each in testimony if each.regretted and each not in phrase.support]
        phrase.mentions += [Mention(phrase.text, each) for each in complaints if phrase.key[0] in key_of(each.text)]
    return sorted(found, key=lambda phrase: -len(phrase.mentions))
