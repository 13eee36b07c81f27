"""Gives each open slot the recurring value that suits it best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asusual.core.constraints import Constraint
from asusual.core.habits import Op
from asusual.core.text import mentions
from asusual.nodes.extractor.filling.limits import BOUNDS, limits_for
from asusual.nodes.extractor.filling.phrases import Phrase, gather, matching, recurring, refused
from asusual.nodes.extractor.filling.testimony import Testimony, grounds
from asusual.nodes.extractor.habits import kind_for
from asusual.nodes.extractor.reading.allusions import Slot
from asusual.nodes.extractor.reading.amounts import CLOCK, amounts_in
from asusual.nodes.extractor.reading.sentence import holds
from asusual.tools.embedder import Embedder

MOST_PHRASES = 40
FIT_POWER = 12.0
FIT_MID = 0.25

_SIZE = r"(?<![\w$.,:])(?:\d\dW? ?x ?\d\dL?\b|\d+(?:\.\d+)?[ -]?@amounts.units.size"
_SIZE += r"|(?<=size )[\w.]*\w|\d\d?\.5\b(?! stars?|/))"


class Finding(NamedTuple):
    values: list[Constraint]
    rivals: list[Constraint]


class Miner:
    def __init__(self, testimony: Sequence[Testimony], request: str, embedder: Embedder) -> None:
        self._all = testimony
        self._near = [each for each in testimony if each.near and each.weight]
        self._embedder = embedder
        self._request = request
        self._phrases = recurring(self._near, request)[:MOST_PHRASES]
        self._scales: set[str] = set()
        self._taken: list[Phrase] = []

    def mine(self, slots: Sequence[Slot]) -> dict[Slot, Finding]:
        found: dict[Slot, list[Constraint]] = {}
        loose = []
        for slot in slots:
            shaped = self._shaped(slot)
            if shaped or slot.sort not in ("choice", "place", "size", "time"):
                found[slot] = shaped
            else:
                loose.append(slot)
        while loose:
            scored = [(score, slot, phrase) for slot in loose for score, phrase in self._ranked(slot)[:1]]
            if not scored:
                break
            score, slot, phrase = max(scored, key=lambda each: each[0])
            loose.remove(slot)
            self._taken.append(phrase)
            found[slot] = [self._constraint(slot, [phrase], score)]
        return {slot: Finding(found.get(slot, []), []) for slot in slots}

    def standing(self) -> list[Constraint]:
        return []

    def _shaped(self, slot: Slot) -> list[Constraint]:
        if slot.sort in BOUNDS and (slot.sort != "size" or holds(slot.name, "@amounts.ranges")):
            return limits_for(slot, self._near, self._scales)[:1]
        op: Op = "eq"
        phrases = []
        if slot.sort == "avoid":
            op, phrases = "not", refused([each for each in self._all if each.near])
        elif slot.sort == "size":
            phrases = matching(self._near, _SIZE)
        elif slot.sort == "decade":
            phrases = gather(
                (f"{str(int(year.low))[:3]}0s", each, False)
                for each in self._near
                for year in amounts_in(each.text.replace("0s", "0"))
                if year.measure == "year"
            )
        elif slot.sort == "time":
            phrases = [
                each
                for each in matching(self._near, rf"{CLOCK}|@evidence.dayparts")
                if not mentions(self._request, each.text)
            ]
        phrases = [each for each in phrases if len(each.support) > 1]
        if not phrases:
            return []
        self._taken.append(phrases[0])
        return [self._constraint(slot, phrases[:1], 1).model_copy(update={"op": op})]

    def _ranked(self, slot: Slot) -> list[tuple[float, Phrase]]:
        free = [phrase for phrase in self._phrases if not any(phrase.overlaps(taken) for taken in self._taken)]
        if not free:
            return []
        fit = self._embedder.embed([phrase.text for phrase in free]) @ self._embedder.embed([slot.name])[0]
        scores = [
            phrase.weight / (1 + np.exp(-FIT_POWER * (alike - FIT_MID)))
            for phrase, alike in zip(free, fit, strict=True)
        ]
        return sorted(zip(scores, free, strict=True), key=lambda each: -each[0])

    def _constraint(self, slot: Slot, phrases: Sequence[Phrase], score: float) -> Constraint:
        support = [each for phrase in phrases for each in phrase.support]
        return Constraint(
            kind=kind_for(slot),
            key=slot.name,
            value=phrases[0].text,
            source="history",
            confidence=0.8,
            evidence=grounds(support),
            why=f"in {len(grounds(support))} of {len(self._near)} related events",
        )
