"""Phrases that recur in the evidence."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from asusual.core.text import stems
from asusual.nodes.extractor.filling.testimony import Testimony, weight_of
from asusual.nodes.extractor.reading.amounts import CLOCK, amounts_in
from asusual.nodes.extractor.reading.sentence import GAP, WORD, pattern, phrases

LONGEST_PHRASE = 4
# A longer phrase stands in for a part of it that hardly ever comes without it.
SUBSUMES = 0.65

_TOKEN = re.compile(r"°[CF]\b|[^\W_][\w'&+-]*(?:\.[^\W_]+)*|[^\w\s]")
_REFUSAL = rf"@excluding (?:an? |any )?(?P<after>{WORD}(?: (?:and|or) {WORD}(?: {WORD})?)?)|"
_REFUSAL += r"(?P<before>[^\W\d_]+)[ -](?:free\b(?! [a-z]*(?:ship|deliv|return|cancel))|@excluded)"


@dataclass
class Phrase:
    key: tuple[str, ...]
    spellings: Counter[str] = field(default_factory=Counter)
    support: list[Testimony] = field(default_factory=list)
    proper: int = 0
    """How often it was capitalised in the middle of a text, as names are."""

    @property
    def text(self) -> str:
        return self.spellings.most_common(1)[0][0]

    @property
    def weight(self) -> float:
        return weight_of(self.support)

    def overlaps(self, other: "Phrase") -> bool:
        return not set(self.key).isdisjoint(other.key)

    def shared(self, other: "Phrase") -> float:
        """The share of the rarer one's events that hold both."""
        both = {each.event.id for each in self.support} & {each.event.id for each in other.support}
        return len(both) / min(len(self.support), len(other.support))


@cache
def _empty_words() -> frozenset[str]:
    lists = ("grammar", "evidence.routine", "evidence.months", "amounts.numbers*", "containers", "praise", "relations")
    return frozenset(phrase for name in lists for phrase in phrases(name))


def _key(text: str) -> tuple[str, ...]:
    return stems(text.replace("°", "deg "))


def gather(found: Iterator[tuple[str, Testimony, bool]]) -> list[Phrase]:
    """Spellings, each with its event and whether it is capitalised there, as phrases; the weightiest first."""
    table: dict[tuple[str, ...], Phrase] = {}
    for spelling, source, proper in found:
        phrase = table.setdefault(_key(spelling), Phrase(_key(spelling)))
        phrase.spellings[spelling] += 1
        if not phrase.support or phrase.support[-1] is not source:
            phrase.support.append(source)
            phrase.proper += proper
    return sorted((phrase for phrase in table.values() if phrase.key), key=lambda phrase: -phrase.weight)


def _runs(source: Testimony) -> Iterator[tuple[str, Testimony, bool]]:
    text = pattern(CLOCK).sub(lambda found: GAP * len(found[0]), source.text)
    for amount in amounts_in(source.text):
        if amount.measure not in (None, "size"):
            text = text[: amount.start] + GAP * (amount.end - amount.start) + text[amount.end :]
    text = pattern(r"(?<=\bSt)\.").sub(" ", text)
    tokens = list(_TOKEN.finditer(text))
    for start, first in enumerate(tokens):
        for last in tokens[start : start + LONGEST_PHRASE]:
            if len(last[0]) == 1 and not last[0].isalnum():
                break
            spelling = source.text[first.start() : last.end()]
            edges_tell = all(token[0].lower() not in _empty_words() for token in (first, last))
            if edges_tell and len(spelling) > 1 and any(char.isalpha() for char in spelling):
                yield spelling, source, start > 0 and first[0][0].isupper() and last[0][0].isupper()


def recurring(testimony: Sequence[Testimony], request: str) -> list[Phrase]:
    """Whole phrases that stand in two or more events, and say something that the request does not."""
    said = set(_key(request))
    found = [
        phrase for phrase in gather(run for source in testimony for run in _runs(source)) if len(phrase.support) > 1
    ]
    holders: dict[tuple[str, ...], list[Phrase]] = defaultdict(list)
    for phrase in found:
        for part in {
            phrase.key[start:end] for start in range(len(phrase.key)) for end in range(start + 1, len(phrase.key) + 1)
        } - {phrase.key}:
            holders[part].append(phrase)
    return [
        phrase
        for phrase in found
        if not said.issuperset(phrase.key)
        if all(longer.weight < SUBSUMES * phrase.weight for longer in holders[phrase.key])
    ]


def matching(testimony: Sequence[Testimony], template: str) -> list[Phrase]:
    """The phrases of one shape, however rare."""
    return gather(
        (found[0], source, False) for source in testimony for found in pattern(template).finditer(source.text)
    )


def refused(testimony: Sequence[Testimony]) -> list[Phrase]:
    """What the user asked to have left out. A complaint that names it again counts too."""
    found = gather(
        (word, source, False)
        for source in testimony
        for refusal in pattern(_REFUSAL).finditer(source.text)
        for word in (refusal["after"] or refusal["before"]).split()
        if word.lower() not in _empty_words()
    )
    for phrase in found:
        phrase.support += [
            each
            for each in testimony
            if each.regretted and each not in phrase.support and phrase.key[0] in _key(each.text)
        ]
    return sorted(found, key=lambda phrase: -len(phrase.support))
