"""Finds phrases that may be the value of a slot such as "cuisine", and scores how well each suits it.

They come from text that the user wrote. Of a seller's title only the variant is used, since the rest is advertising.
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
# Each phrase has to be embedded, so only the most frequent are kept.
MAX_PHRASES = 100
# A longer phrase replaces a part of itself if it has at least this share of that part's support.
MIN_SUBSUMING_SHARE = 0.7
# Brings cosine similarities, which differ by tenths, to the scale of the other signals.
SIMILARITY_SCALE = 10
# On that scale, unrelated words seldom reach the first, and a value of another type seldom reaches the second.
WEAK_SIMILARITY = 2
STRONG_SIMILARITY = 4

# A run of words up to punctuation. The full stops in "4.5" and "St. Elmo" do not end it.
_CLAUSE = re.compile(r"(?:°|[^\W_])(?:[\w'&+ °-]|\.(?=\w)|(?<=\bSt)\.)*")
# Removed from a slot's name: "cuisine preference" becomes "cuisine".
_GENERIC_SUFFIX = r" (?:preference|option|requirement|filter|type|criteria)s?$"


def phrase_candidates(
    slot: PreferenceSlot, observations: Sequence[WeightedEvent], topic: str, embedder: Embedder
) -> list[ValueCandidate]:
    name = compile_pattern(_GENERIC_SUFFIX).sub("", slot.name)
    wants_name = slot.value_type == "place" or contains_pattern(singularise(name), "@history_text.name_keys$")
    sources = [observation for observation in observations if not (wants_name and is_thing(observation.event))]
    candidates = _recurring_phrases(sources, topic)[:MAX_PHRASES]
    if not candidates:
        return []
    probes = embedder.embed([f"my favorite {name} is", topic])
    similarities = SIMILARITY_SCALE * embedder.embed([str(candidate.value) for candidate in candidates]) @ probes.T
    return [
        candidate.with_signals(
            phrase=1,
            echo=not candidate.words.isdisjoint(value_stems(topic)),
            named=_capitalisation_signal(candidate) if wants_name else 0,
            like_answer=like_answer,
            very_like_answer=max(like_answer - STRONG_SIMILARITY, 0),
            like_topic=like_topic,
        )
        for candidate, (like_answer, like_topic) in zip(candidates, similarities.tolist(), strict=True)
        # A title has many details, and only their meaning shows which is the colour.
        if like_answer >= WEAK_SIMILARITY or not is_thing(candidate.support[0].event)
    ]


def _recurring_phrases(observations: Sequence[WeightedEvent], topic: str) -> list[ValueCandidate]:
    """Returns the complete phrases that recur or are a product's variant, and that add something to the request."""
    candidates = group_into_candidates(
        (text, observation) for observation in observations for text in _ngrams(observation)
    )
    # The name of a slot, such as "city", is not a value for it.
    candidates = [candidate for candidate in candidates if not matches_pattern(str(candidate.value), "@request.slots*")]
    candidates = [
        candidate for candidate in candidates if len(candidate.support) > 1 or is_thing(candidate.support[0].event)
    ]
    words_of = {candidate: candidate.words for candidate in candidates[: 4 * MAX_PHRASES]}
    request_words = set(value_stems(topic))

    def is_part_of_longer(candidate: ValueCandidate) -> bool:
        words, min_support = words_of[candidate], MIN_SUBSUMING_SHARE * len(candidate.support)
        return any(words < other_words and len(other.support) >= min_support for other, other_words in words_of.items())

    return [
        candidate
        for candidate, words in words_of.items()
        if not words <= request_words and not is_part_of_longer(candidate)
    ]


def _clauses(observation: WeightedEvent) -> list[str]:
    """Splits an event's text at punctuation, times and amounts other than sizes."""
    text = compile_pattern(CLOCK_TIME).sub(CONSUMED_MARK, observation.text)
    for amount in reversed(find_amounts(text)):
        if amount.measure not in (None, "size"):
            text = text[: amount.start] + CONSUMED_MARK + text[amount.end :]
    return [match[0].strip() for match in _CLAUSE.finditer(text.replace("°", ",°"))]


def _ngrams(observation: WeightedEvent) -> Iterator[str]:
    """Yields a product's variant details, or else the short runs of words that start and end with a content word."""
    if is_thing(observation.event):
        details = (
            part
            for detail in title_details(observation.event)
            for part in detail.split("/")
            if not contains_size(detail)
        )
        yield from (detail for detail in details if len(detail.split()) <= MAX_PHRASE_WORDS)
        return
    for words in map(str.split, _clauses(observation)):
        content_indices = [
            index
            for index, word in enumerate(words)
            if not matches_pattern(word, "@grammar|@history_text.boilerplate|@containers|-")
        ]
        runs = (
            " ".join(words[start : end + 1])
            for start in content_indices
            for end in content_indices
            if 0 <= end - start < MAX_PHRASE_WORDS
        )
        # A unit means nothing without its number.
        yield from (run for run in runs if contains_pattern(run, r"^(?!@amounts.units.size)(?=..).*[^\W\d]"))


def _capitalisation_signal(candidate: ValueCandidate) -> float:
    """Returns 1 for a name and -1 for a common word. Text all in lower case, as searches are, gives 0."""
    value, written = (
        str(candidate.value),
        [observation.text for observation in candidate.support if not observation.text.islower()],
    )
    if any(value.lower() in text for text in written):
        return -1
    return float(any(re.search(re.escape(value), text, re.IGNORECASE) for text in written))
