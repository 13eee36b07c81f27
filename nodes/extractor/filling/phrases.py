"""Words that may be the value of a slot such as "cuisine", with how well each suits it.

They come from what the user wrote or told. A seller's title is all advertising, apart from its variant.
"""

import re
from collections.abc import Iterator, Sequence

from asusual.core.text import singular
from asusual.memory.things.titles import details_of, is_thing
from asusual.nodes.extractor.filling.candidates import Candidate, gather, words_of
from asusual.nodes.extractor.filling.observations import Observation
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

_CLAUSE = re.compile(r"(?:°|[^\W_])(?:[\w'&+ °-]|\.(?=\w)|(?<=\bSt)\.)*")
_WRAPPER = r" (?:preference|option|requirement|filter|type|criteria)s?$"


def phrases_for(slot: Slot, observations: Sequence[Observation], topic: str, embedder: Embedder) -> list[Candidate]:
    name = pattern(_WRAPPER).sub("", slot.name)
    wants_name = slot.sort == "place" or holds(singular(name), "@evidence.names$")
    sources = [each for each in observations if not (wants_name and is_thing(each.event))]
    found = _recurring(sources, topic)[:MOST_PHRASES]
    if not found:
        return []
    probes = {"like_answer": f"my favorite {name} is", "like_topic": topic, "like_anything": "thing"}
    likeness = embedder.embed([str(each.value) for each in found]) @ embedder.embed(list(probes.values())).T
    return [
        each.counted(
            observations,
            phrase=1,
            apart=_apart(each),
            named=wants_name * _capitalised(each),
            **dict(zip(probes, map(float, LIKENESS_SCALE * alike), strict=True)),
        )
        for each, alike in zip(found, likeness, strict=True)
    ]


def _recurring(observations: Sequence[Observation], topic: str) -> list[Candidate]:
    """Whole phrases, seen more than once, that say something that the request does not."""
    found = [it for it in gather((text, each) for each in observations for text in _runs(each)) if len(it.support) > 1]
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
    return [found[0].strip() for found in _CLAUSE.finditer(text)]


def _runs(observation: Observation) -> Iterator[str]:
    if is_thing(observation.event):
        yield from (each for each in details_of(observation.event) if len(each.split()) <= LONGEST_PHRASE)
        return
    for words in map(str.split, _clauses(observation)):
        ends = [at for at, word in enumerate(words) if not is_a(word, "@grammar|@evidence.routine|@containers|-")]
        runs = (" ".join(words[start : end + 1]) for start in ends for end in ends if 0 <= end - start < LONGEST_PHRASE)
        yield from (run for run in runs if len(run) > 1 and any(map(str.isalpha, run)))


def _apart(candidate: Candidate) -> float:
    words = words_of(str(candidate.value))
    return sum(words in map(words_of, _clauses(each)) for each in candidate.support) / len(candidate.support)


def _capitalised(candidate: Candidate) -> float:
    """1 for a name and -1 for a common word. Text that is all in lower case, as searches are, shows neither."""
    value, written = str(candidate.value), [each.text for each in candidate.support if not each.text.islower()]
    if any(value.lower() in text for text in written):
        return -1
    return float(any(re.search(re.escape(value), text, re.IGNORECASE) for text in written))
