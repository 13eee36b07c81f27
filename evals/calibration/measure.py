"""Fits the weights of the confidence on one set of histories, and measures the weights in use on another."""

import asyncio
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from asusual.core.constraints import Request
from asusual.core.events import ImportReport
from asusual.core.settings import load_settings
from asusual.evals.calibration.histories import NOW, Label, Labelled, read_histories, thinned
from asusual.memory.stores import Stores
from asusual.nodes.extractor.filling.candidates import WEIGHTS
from asusual.nodes.extractor.filling.filler import Filler, Finding
from asusual.nodes.reading.read import read
from asusual.nodes.retriever.search import MemoryRetriever
from asusual.tools.embedder import Embedder

EDGES = (0.0, 0.2, 0.4, 0.6, 0.8, 0.9, 1.0)
# The penalty on the weights' squares. Without it a signal that is never wrong in the set would grow without end.
RIDGE = 0.1
NEWTON_STEPS = 50


class Example(NamedTuple):
    request: str
    finding: Finding
    labels: list[Label]
    """Any of them is right. There are none where the history does not say."""

    @property
    def is_right(self) -> bool:
        value = self.finding.values[0]
        return any(label.fits(value.op, value.value) for label in self.labels)


class Band(BaseModel):
    low: float
    high: float
    values: int
    confidence: float
    right: float


class Calibration(BaseModel):
    curve: list[Band]
    error: float
    """The expected calibration error: how far confidence is from the share that is right, over all values."""
    assumed: int
    assumed_right: float
    """Of the values that are used without a question."""
    fitted: dict[str, float]
    """The weights that suit the fitting set. They differ from those in use if the code or embedder has changed."""


def calibrate() -> Calibration:
    embedder = Embedder(load_settings().embedder)
    fitting, held_out = (examples_of(read_histories(name), embedder) for name in ("fitting", "held_out"))
    held_out = [each for each in held_out if each.finding.values]
    curve = curve_of(held_out)
    assumed = [each.is_right for each in held_out if each.finding.is_sure]
    return Calibration(
        curve=curve,
        error=round(sum(band.values * abs(band.confidence - band.right) for band in curve) / len(held_out), 3),
        assumed=len(assumed),
        assumed_right=round(float(np.mean(assumed)), 3),
        fitted=fit(fitting),
    )


def examples_of(histories: Sequence[Labelled], embedder: Embedder) -> list[Example]:
    """One for each open slot that has a candidate."""
    with TemporaryDirectory(prefix="asusual-calibration-") as home:
        stores = Stores(load_settings(home=Path(home), database_url="", chroma_url=""), embedder)
        try:
            variants = (variant for history in histories for variant in thinned(history))
            return [each for user, it in enumerate(variants) for each in _examples(it, stores, str(user), embedder)]
        finally:
            stores.close()


def _examples(history: Labelled, stores: Stores, user: str, embedder: Embedder) -> Iterator[Example]:
    store = stores.user(user)
    list(store.take(history.events, ImportReport(format="events")))
    for text, labels in history.requests.items():
        request, reading = Request(text=text, now=NOW, start_url=f"https://{history.site}/"), read(text)
        evidence = asyncio.run(MemoryRetriever(embedder).retrieve(request, store))
        found = Filler.of(reading, evidence, history.site, NOW, embedder).fill(reading.slots)
        for at, finding in enumerate(found.values()):
            if finding.candidates:
                yield Example(text, finding, labels[at : at + 1] if len(labels) == len(found) else labels)


def curve_of(examples: Sequence[Example]) -> list[Band]:
    confidences = np.array([each.finding.values[0].confidence for each in examples])
    right, bands = np.array([each.is_right for each in examples]), np.digitize(confidences, EDGES[1:-1])
    return [
        Band(
            low=EDGES[band],
            high=EDGES[band + 1],
            values=int((bands == band).sum()),
            confidence=round(confidences[bands == band].mean(), 2),
            right=round(right[bands == band].mean(), 2),
        )
        for band in np.unique(bands)
    ]


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """Makes the right candidates of each slot as likely as can be. A row of zeros stands for "none of them"."""
    choices = []
    for _, finding, labels in examples:
        rows = [[each.signals.get(name, 0.0) for name in WEIGHTS] for each in finding.candidates]
        right = [any(label.fits(each.op, each.value) for label in labels) for each in finding.candidates]
        choices.append((np.array([*rows, [0.0] * len(WEIGHTS)]), np.array([*right, not any(right)])))
    weights = np.zeros(len(WEIGHTS))
    for _ in range(NEWTON_STEPS):
        slope, curvature = -RIDGE * weights, RIDGE * np.eye(len(WEIGHTS))
        for signals, is_right in choices:
            odds = np.exp(signals @ weights)
            chances = odds / odds.sum()
            centred = signals - chances @ signals
            slope += (odds * is_right / odds[is_right].sum()) @ centred
            curvature += centred.T @ (centred * chances[:, None])
        weights += np.linalg.solve(curvature, slope) / 2
    return {name: round(float(weight), 2) for name, weight in zip(WEIGHTS, weights, strict=True)}
