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
from asusual.evals.calibration.histories import (
    NOW,
    LabelledHistory,
    ValueLabel,
    read_labelled_histories,
    subsample_history,
)
from asusual.memory.store_registry import StoreRegistry
from asusual.nodes.extractor.offline.slot_filling.candidates import SIGNAL_WEIGHTS
from asusual.nodes.extractor.offline.slot_filling.filler import SlotEstimate, SlotFiller
from asusual.nodes.parsing.request import parse_request
from asusual.nodes.retriever.offline.retriever import MemoryRetriever
from asusual.tools.embedder import Embedder

BIN_EDGES = (0.0, 0.2, 0.4, 0.6, 0.8, 0.9, 1.0)
# The penalty on the weights' squares. Without it a signal that is never wrong in the set would grow without end.
RIDGE_PENALTY = 0.1
NEWTON_STEPS = 50


class CalibrationExample(NamedTuple):
    request: str
    finding: SlotEstimate
    labels: list[ValueLabel]
    """Any of them is right. There are none where the history does not say."""

    @property
    def is_right(self) -> bool:
        value = self.finding.values[0]
        return any(label.accepts(value.op, value.value) for label in self.labels)


class CalibrationBin(BaseModel):
    low: float
    high: float
    values: int
    confidence: float
    right: float


class Calibration(BaseModel):
    curve: list[CalibrationBin]
    error: float
    """The expected calibration error: how far confidence is from the share that is right, over all values."""
    assumed: int
    assumed_right: float
    """Of the values that are used without a question."""
    fitted: dict[str, float]
    """The weights that suit the fitting set. They differ from those in use if the code or embedder has changed."""


def calibrate() -> Calibration:
    embedder = Embedder(load_settings().embedder)
    fitting, held_out = (collect_examples(read_labelled_histories(name), embedder) for name in ("fitting", "held_out"))
    held_out = [each for each in held_out if each.finding.values]
    curve = calibration_curve(held_out)
    assumed = [each.is_right for each in held_out if each.finding.is_sure]
    return Calibration(
        curve=curve,
        error=round(sum(band.values * abs(band.confidence - band.right) for band in curve) / len(held_out), 3),
        assumed=len(assumed),
        assumed_right=round(float(np.mean(assumed)), 3),
        fitted=fit_weights(fitting),
    )


def collect_examples(histories: Sequence[LabelledHistory], embedder: Embedder) -> list[CalibrationExample]:
    """One for each open slot that has a candidate."""
    with TemporaryDirectory(prefix="asusual-calibration-") as home:
        stores = StoreRegistry(load_settings(home=Path(home), database_url="", chroma_url=""), embedder)
        try:
            variants = (variant for history in histories for variant in subsample_history(history))
            return [
                each
                for user, it in enumerate(variants)
                for each in _examples_from_history(it, stores, str(user), embedder)
            ]
        finally:
            stores.close()


def _examples_from_history(
    history: LabelledHistory, stores: StoreRegistry, user: str, embedder: Embedder
) -> Iterator[CalibrationExample]:
    store = stores.user(user)
    list(store.store_events(history.events, ImportReport(format="events")))
    for text, labels in history.requests.items():
        request, reading = Request(text=text, now=NOW, start_url=f"https://{history.site}/"), parse_request(text)
        evidence = asyncio.run(MemoryRetriever(embedder).retrieve(request, store))
        found = SlotFiller.from_evidence(reading, evidence, history.site, NOW, embedder).fill(reading.slots)
        for at, finding in enumerate(found.values()):
            if finding.candidates:
                yield CalibrationExample(text, finding, labels[at : at + 1] if len(labels) == len(found) else labels)


def calibration_curve(examples: Sequence[CalibrationExample]) -> list[CalibrationBin]:
    confidences = np.array([each.finding.values[0].confidence for each in examples])
    right, bands = np.array([each.is_right for each in examples]), np.digitize(confidences, BIN_EDGES[1:-1])
    return [
        CalibrationBin(
            low=BIN_EDGES[band],
            high=BIN_EDGES[band + 1],
            values=int((bands == band).sum()),
            confidence=round(confidences[bands == band].mean(), 2),
            right=round(right[bands == band].mean(), 2),
        )
        for band in np.unique(bands)
    ]


def fit_weights(examples: Sequence[CalibrationExample]) -> dict[str, float]:
    """Makes the right candidates of each slot as likely as can be. A row of zeros stands for "none of them"."""
    choices = []
    for _, finding, labels in examples:
        rows = [[each.signals.get(name, 0.0) for name in SIGNAL_WEIGHTS] for each in finding.candidates]
        right = [any(label.accepts(each.op, each.value) for label in labels) for each in finding.candidates]
        choices.append((np.array([*rows, [0.0] * len(SIGNAL_WEIGHTS)]), np.array([*right, not any(right)])))
    weights = np.zeros(len(SIGNAL_WEIGHTS))
    for _ in range(NEWTON_STEPS):
        slope, curvature = -RIDGE_PENALTY * weights, RIDGE_PENALTY * np.eye(len(SIGNAL_WEIGHTS))
        for signals, is_right in choices:
            odds = np.exp(signals @ weights)
            chances = odds / odds.sum()
            centred = signals - chances @ signals
            slope += (odds * is_right / odds[is_right].sum()) @ centred
            curvature += centred.T @ (centred * chances[:, None])
        weights += np.linalg.solve(curvature, slope) / 2
    return {name: round(float(weight), 2) for name, weight in zip(SIGNAL_WEIGHTS, weights, strict=True)}
