"""Words that may be the value of a slot such as "cuisine", with how well each suits it.

They come from what the user wrote or told. A seller's title is all advertising, apart from its variant.
"""

import re
from collections.abc import Iterator, Sequence

from asusual.core.text import singular
from asusual.memory.things.titles import details_of, is_thing
from asusual.nodes.extractor.filling.candidates import Candidate, gather, words_of
from asusual.nodes.extractor.filling.observations import Observation
from asusual.nodes.extractor.filling.values import holds_size
from asusual.nodes.reading.allusions import Slot
from asusual.nodes.reading.amounts import CLOCK, amounts_in
from asusual.nodes.reading.sentence import GAP, holds, is_a, pattern
from asusual.tools.embedder import Embedder

LONGEST_PHRASE = 4
# Each is embedded. Beyond these they are the rarest.
MOST_PHRASES = 100
# A longer phrase stands in for a part of it that hardly ever comes without it.
SUBSUMES = 0.7
# Brings likenesses, which differ by tenths, to the scale of the other signals.
LIKENESS_SCALE = 10
# On that scale, unrelated words seldom reach the first, and a value of another sort seldom reaches the second.
SOMEWHAT_LIKE, VERY_LIKE = 2, 4

_CLAUSE = re.compile(r"(?:°|[^\W_])(?:[\w'&+ °-]|\.(?=\w)|(?<=\bSt)\.)*")
_WRAPPER = r" (?:preference|option|requirement|filter|type|criteria)s?$"


def phrases_for(slot: Slot, observations: Sequence[Observation], topic: str, embedder: Embedder) -> list[Candidate]:
    name = pattern(_WRAPPER).sub("", slot.name)
    wants_name = slot.sort == "place" or holds(singular(name), "@evidence.names$")
    sources = [each for each in observations if not (wants_name and is_thing(each.event))]
    found = _recurring(sources, topic)[:MOST_PHRASES]
    if not found:
        return []
    probes = embedder.embed([f"my favorite {name} is", topic])
    likeness = LIKENESS_SCALE * embedder.embed([str(each.value) for each in found]) @ probes.T
    return [
        each.counted(
            phrase=1,
            echo=not each.words.isdisjoint(words_of(topic)),
            named=wants_name * _capitalised(each),
            like_answer=like_answer,
            very_like_answer=max(like_answer - VERY_LIKE, 0),
            like_topic=like_topic,
        )
        for each, (like_answer, like_topic) in zip(found, likeness.tolist(), strict=True)
        # A title has many details, and only their meaning shows which is the colour.
        if like_answer >= SOMEWHAT_LIKE or not is_thing(each.support[0].event)
    ]


def _recurring(observations: Sequence[Observation], topic: str) -> list[Candidate]:
    """Whole phrases, seen more than once or as a variant, that say something that the request does not."""
    found = gather((text, each) for each in observations for text in _runs(each))
    # "City" is no city.
    found = [it for it in found if not is_a(str(it.value), "@request.slots*")]
    found = [it for it in found if len(it.support) > 1 or is_thing(it.support[0].event)]
    said = set(words_of(topic))
    whole = [(each, each.words) for each in found[: 4 * MOST_PHRASES]]
    return [
        each
        for each, words in whole
        if not words <= said
        if not any(words < longer and len(it.support) >= SUBSUMES * len(each.support) for it, longer in whole)
    ]


def _clauses(observation: Observation) -> list[str]:
    text = pattern(CLOCK).sub(GAP, observation.text)
    for amount in reversed(amounts_in(text)):
        if amount.measure not in (None, "size"):
            text = text[: amount.start] + GAP + text[amount.end :]
    return [found[0].strip() for found in _CLAUSE.finditer(text.replace("°", ",°"))]


def _runs(observation: Observation) -> Iterator[str]:
    if is_thing(observation.event):
        details = (part for each in details_of(observation.event) for part in each.split("/") if not holds_size(each))
        yield from (each for each in details if len(each.split()) <= LONGEST_PHRASE)
        return
    for words in map(str.split, _clauses(observation)):
        ends = [at for at, word in enumerate(words) if not is_a(word, "@grammar|@evidence.routine|@containers|-")]
        runs = (" ".join(words[start : end + 1]) for start in ends for end in ends if 0 <= end - start < LONGEST_PHRASE)
        # A unit means nothing without its number.
        yield from (run for run in runs if holds(run, r"^(?!@amounts.units.size)(?=..).*[^\W\d]"))


def _capitalised(candidate: Candidate) -> float:
    """1 for a name and -1 for a common word. Text that is all in lower case, as searches are, shows neither."""
    value, written = str(candidate.value), [each.text for each in candidate.support if not each.text.islower()]
    if any(value.lower() in text for text in written):
        return -1
    return float(any(re.search(re.escape(value), text, re.IGNORECASE) for text in written))
