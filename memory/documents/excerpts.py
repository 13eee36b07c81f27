"""Chooses which passages of several documents go into one prompt."""

import re
import statistics
from collections.abc import Iterator, Sequence

from asusual.core.documents import Passage

# The title and the abstract.
OPENING_PASSAGES = 2
# Reference lists, tables and formulas have well under this share of the ordinary words that the document's prose has.
MIN_PROSE_RATIO = 0.8

_ORDINARY_WORD = re.compile(r"(?<!\S)[^\W\d_A-Z]+(?=[\s.,;:])")


def choose_excerpts(documents: Sequence[Sequence[Passage]], room: int) -> list[list[Passage]]:
    """Each document's excerpts in reading order, within `room` characters in all.

    The document that has had the least room takes the next passage, so a long one cannot crowd out a short one.
    """
    queues = {at: _by_priority(passages) for at, passages in enumerate(documents)}
    chosen: list[list[int]] = [[] for _ in documents]
    used = [0] * len(documents)
    while queues:
        at = min(queues, key=used.__getitem__)
        number = next(queues[at], None)
        if number is None or (chosen[at] and sum(used) + len(documents[at][number].text) > room):
            del queues[at]
        else:
            chosen[at].append(number)
            used[at] += len(documents[at][number].text)
    return [[passages[number] for number in sorted(its)] for passages, its in zip(documents, chosen, strict=True)]


def _by_priority(passages: Sequence[Passage]) -> Iterator[int]:
    """The opening and closing prose, then the rest of it spread evenly over the document, then everything else."""
    shares = [sum(map(len, _ORDINARY_WORD.findall(f"{each.text} "))) / len(each.text) for each in passages]
    usual = statistics.median_high(sorted(shares)[len(shares) // 2 :])
    prose = [number for number, share in enumerate(shares) if share >= MIN_PROSE_RATIO * usual]
    yield from prose[:OPENING_PASSAGES]
    yield from prose[OPENING_PASSAGES:][-1:]
    rest = prose[OPENING_PASSAGES:-1]
    # Reversing the bits of a position orders them 0, 1/2, 1/4, 3/4, 1/8...
    yield from (rest[at] for at in sorted(range(len(rest)), key=lambda at: f"{at:032b}"[::-1]))
    yield from sorted(set(range(len(passages))) - set(prose))
