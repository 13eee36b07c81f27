"""Words that may be the value of a slot such as "cuisine", with how well each suits it.

They come from what the user wrote or told. A seller's title is all advertising, apart from its variant.
"""

import re
from collections.abc import Iterator, Sequence

from asusual.core.text.matching import singularise
from asusual.memory.things.titles import is_thing, title_details
from asusual.nodes.extractor.offline.slot_filling.attributes import contains_size
from asusual.nodes.extractor.offline.slot_filling.candidates import ValueCandidate, group_into_candidates, value_stems
from asusual.nodes.extractor.offline.slot_filling.observations import WeightedEvent
from asusual.nodes.parsing.amounts import CLOCK_TIME, find_amounts
from asusual.nodes.parsing.parts.slots import PreferenceSlot
from asusual.nodes.parsing.scanner import CONSUMED_MARK, compile_pattern, contains_pattern, matches_pattern
from asusual.tools.embedder import Embedder

MAX_PHRASE_WORDS = 4
# Each is embedded. Beyond these they are the rarest.
MAX_PHRASES = 100
# A longer phrase stands in for a part of it that hardly ever comes without it.
MIN_SUBSUMING_SHARE = 0.7
# Brings likenesses, which differ by tenths, to the scale of the other signals.
SIMILARITY_SCALE = 10
# On that scale, unrelated words seldom reach the first, and a value of another sort seldom reaches the second.
WEAK_SIMILARITY, STRONG_SIMILARITY = 2, 4

_CLAUSE = re.compile(r"(?:°|[^\W_])(?:[\w'&+ °-]|\.(?=\w)|(?<=\bSt)\.)*")
_GENERIC_SUFFIX = r" (?:preference|option|requirement|filter|type|criteria)s?$"


def phrase_candidates(
    slot: PreferenceSlot, observations: Sequence[WeightedEvent], topic: str, embedder: Embedder
) -> list[ValueCandidate]:
    name = compile_pattern(_GENERIC_SUFFIX).sub("", slot.name)
    wants_name = slot.value_type == "place" or contains_pattern(singularise(name), "@history_text.name_keys$")
    sources = [each for each in observations if not (wants_name and is_thing(each.event))]
    found = _recurring_phrases(sources, topic)[:MAX_PHRASES]
    if not found:
        return []
    probes = embedder.embed([f"my favorite {name} is", topic])
    likeness = SIMILARITY_SCALE * embedder.embed([str(each.value) for each in found]) @ probes.T
    return [
        each.with_signals(
            phrase=1,
            echo=not each.words.isdisjoint(value_stems(topic)),
            named=wants_name * _capitalisation_signal(each),
            like_answer=like_answer,
            very_like_answer=max(like_answer - STRONG_SIMILARITY, 0),
            like_topic=like_topic,
        )
        for each, (like_answer, like_topic) in zip(found, likeness.tolist(), strict=True)
        # A title has many details, and only their meaning shows which is the colour.
        if like_answer >= WEAK_SIMILARITY or not is_thing(each.support[0].event)
    ]


def _recurring_phrases(observations: Sequence[WeightedEvent], topic: str) -> list[ValueCandidate]:
    """Whole phrases, seen more than once or as a variant, that say something that the request does not."""
    found = group_into_candidates((text, each) for each in observations for text in _ngrams(each))
    # "City" is no city.
    found = [it for it in found if not matches_pattern(str(it.value), "@request.slots*")]
    found = [it for it in found if len(it.support) > 1 or is_thing(it.support[0].event)]
    said = set(value_stems(topic))
    whole = [(each, each.words) for each in found[: 4 * MAX_PHRASES]]
    return [
        each
        for each, words in whole
        if not words <= said
        if not any(
            words < longer and len(it.support) >= MIN_SUBSUMING_SHARE * len(each.support) for it, longer in whole
        )
    ]


def _clauses(observation: WeightedEvent) -> list[str]:
    text = compile_pattern(CLOCK_TIME).sub(CONSUMED_MARK, observation.text)
    for amount in reversed(find_amounts(text)):
        if amount.measure not in (None, "size"):
            text = text[: amount.start] + CONSUMED_MARK + text[amount.end :]
    return [found[0].strip() for found in _CLAUSE.finditer(text.replace("°", ",°"))]


def _ngrams(observation: WeightedEvent) -> Iterator[str]:
    if is_thing(observation.event):
        details = (
            part for each in title_details(observation.event) for part in each.split("/") if not contains_size(each)
        )
        yield from (each for each in details if len(each.split()) <= MAX_PHRASE_WORDS)
        return
    for words in map(str.split, _clauses(observation)):
        ends = [
            at
            for at, word in enumerate(words)
            if not matches_pattern(word, "@grammar|@history_text.boilerplate|@containers|-")
        ]
        runs = (
            " ".join(words[start : end + 1]) for start in ends for end in ends if 0 <= end - start < MAX_PHRASE_WORDS
        )
        # A unit means nothing without its number.
        yield from (run for run in runs if contains_pattern(run, r"^(?!@amounts.units.size)(?=..).*[^\W\d]"))


def _capitalisation_signal(candidate: ValueCandidate) -> float:
    """1 for a name and -1 for a common word. Text that is all in lower case, as searches are, shows neither."""
    value, written = str(candidate.value), [each.text for each in candidate.support if not each.text.islower()]
    if any(value.lower() in text for text in written):
        return -1
    return float(any(re.search(re.escape(value), text, re.IGNORECASE) for text in written))
