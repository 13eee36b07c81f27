"""How well a phrase suits a slot, as log-odds against "the evidence does not say"."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from asusual.core.text import singular
from asusual.nodes.extractor.filling.phrases import Phrase, key_of
from asusual.nodes.reading.allusions import Slot
from asusual.nodes.reading.sentence import holds, pattern
from asusual.tools.embedder import Embedder

# A conditional logit, fitted with the default embedder on model-labelled histories, with and without the preference.
WEIGHTS = {
    "bias": -3.4,
    "weight": 1.1,  # the logarithm of its events' weight
    "recurs": 3.8,
    "apart": 1.9,  # it stands alone between commas, as a listing's attributes do
    "compound": 0.4,  # it is hyphenated, as attributes often are
    "searched": 0.3,  # the user typed it
    "named": 0.9,  # it is capitalised, where a name is wanted
    "common": -3.0,  # set by hand: where a name is wanted, it is in lower case in text that capitalises
    "echo": -1.4,  # it repeats a word of the request
    "like_answer": 18.8,  # it could end "my favourite colour is"
    "like_topic": -7.6,  # it names the thing sought, not a choice about it
    "like_anything": -9.1,  # it is a vague word, which is a little like everything
}

_WRAPPER = r" (?:preference|option|requirement|filter|type|criteria)s?$"


def _wants_name(slot: Slot) -> bool:
    return slot.sort == "place" or holds(singular(pattern(_WRAPPER).sub("", slot.name)), "@evidence.names$")


def signs(slot: Slot, phrases: Sequence[Phrase], topic: str, embedder: Embedder) -> dict[str, NDArray[np.float64]]:
    name, said = pattern(_WRAPPER).sub("", slot.name), set(key_of(topic))
    named = _wants_name(slot)
    probes = {
        "like_answer": f"my favorite {name} is",
        "like_topic": topic,
        "like_anything": "thing",
    }
    likeness = embedder.embed(list(probes.values())) @ embedder.embed([phrase.text for phrase in phrases]).T
    counted = {
        "bias": [1 for _ in phrases],
        "weight": [np.log(phrase.weight) for phrase in phrases],
        "recurs": [len(phrase.mentions) > 1 for phrase in phrases],
        "apart": [np.mean([each.apart for each in phrase.mentions]) for phrase in phrases],
        "compound": ["-" in phrase.text for phrase in phrases],
        "searched": [any(each.event.action == "search" for each in phrase.support) for phrase in phrases],
        "named": [named * _namelike(phrase) for phrase in phrases],
        "common": [named and slot.sort != "place" and _is_common(phrase) for phrase in phrases],
        "echo": [not said.isdisjoint(phrase.key) for phrase in phrases],
    }
    return {
        sign: np.asarray(values, dtype=np.float64)
        for sign, values in (*counted.items(), *zip(probes, likeness, strict=True))
    }


def _namelike(phrase: Phrase) -> float:
    """Searches are typed in lower case whatever they hold, and any first word is capitalised."""
    if any(each.spelling[0].islower() and each.source.event.action != "search" for each in phrase.mentions):
        return -1
    return float(any(each.proper for each in phrase.mentions))


def _is_common(phrase: Phrase) -> bool:
    written = [each for each in phrase.mentions if not each.source.text.islower()]
    return bool(written) and all(each.spelling.islower() for each in written)


def suitability(slot: Slot, phrases: Sequence[Phrase], topic: str, embedder: Embedder) -> dict[Phrase, float]:
    """The best suited first."""
    if not phrases:
        return {}
    scores = sum(WEIGHTS[sign] * values for sign, values in signs(slot, phrases, topic, embedder).items())
    return dict(sorted(zip(phrases, map(float, np.asarray(scores)), strict=True), key=lambda each: -each[1]))
