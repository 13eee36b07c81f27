"""Chooses which passages of several documents go into one prompt."""

import re
import statistics
from collections.abc import Iterator, Sequence

from asusual.core.documents import Passage

# The title and the abstract.
OPENING_PASSAGES = 2
# A passage is prose if its share of ordinary words is at least this fraction of what is typical for the document.
# Reference lists, tables and formulas fall well below it.
MIN_PROSE_RATIO = 0.8

# A word with no digits or capitals.
_ORDINARY_WORD = re.compile(r"(?<!\S)[^\W\d_A-Z]+(?=[\s.,;:])")


def choose_excerpts(documents: Sequence[Sequence[Passage]], max_chars: int) -> list[list[Passage]]:
    """Returns each document's excerpts in reading order, within `max_chars` in all but at least one per document.

    The document with the fewest characters so far takes the next passage, so a long one cannot crowd out a short one.
    """
    queues = {index: _by_priority(passages) for index, passages in enumerate(documents)}
    chosen: list[list[int]] = [[] for _ in documents]
    chars_used = [0] * len(documents)
    while queues:
        index = min(queues, key=lambda candidate: chars_used[candidate])
        number = next(queues[index], None)
        if number is None or (chosen[index] and sum(chars_used) + len(documents[index][number].text) > max_chars):
            del queues[index]
        else:
            chosen[index].append(number)
            chars_used[index] += len(documents[index][number].text)
    return [
        [passages[number] for number in sorted(numbers)] for passages, numbers in zip(documents, chosen, strict=True)
    ]


def _by_priority(passages: Sequence[Passage]) -> Iterator[int]:
    """Yields passage indices: the opening and closing prose, the other prose spread evenly, and then the rest."""
    shares = [sum(map(len, _ORDINARY_WORD.findall(f"{passage.text} "))) / len(passage.text) for passage in passages]
    typical = statistics.median_high(sorted(shares)[len(shares) // 2 :])
    prose = [number for number, share in enumerate(shares) if share >= MIN_PROSE_RATIO * typical]
    yield from prose[:OPENING_PASSAGES]
    yield from prose[OPENING_PASSAGES:][-1:]
    middle = prose[OPENING_PASSAGES:-1]
    # Reversing the bits of a position orders them 0, 1/2, 1/4, 3/4, 1/8...
    yield from (
        middle[position] for position in sorted(range(len(middle)), key=lambda position: f"{position:032b}"[::-1])
    )
    yield from sorted(set(range(len(passages))) - set(prose))
