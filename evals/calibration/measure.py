"""Fits the confidence's weights on one set of histories, and measures the weights in use on a held-out set."""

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
from asusual.evals.isolation import isolated_storage
from asusual.memory.store_registry import StoreRegistry
from asusual.nodes.extractor.offline.slot_filling.candidates import SIGNAL_WEIGHTS
from asusual.nodes.extractor.offline.slot_filling.filler import SlotEstimate, SlotFiller
from asusual.nodes.parsing.request import parse_request
from asusual.nodes.retriever.offline.retriever import MemoryRetriever
from asusual.tools.embedder import Embedder

BIN_EDGES = (0.0, 0.2, 0.4, 0.6, 0.8, 0.9, 1.0)
# The L2 penalty. Without it, the weight of a signal that is never wrong in the fitting set would grow without bound.
RIDGE_PENALTY = 0.1
NEWTON_STEPS = 50


class CalibrationExample(NamedTuple):
    request: str
    estimate: SlotEstimate
    labels: list[ValueLabel]
    """A value is right if any of these accepts it. Empty if the history does not answer the request."""

    @property
    def is_right(self) -> bool:
        value = self.estimate.values[0]
        return any(label.accepts(value.op, value.value) for label in self.labels)


class CalibrationBin(BaseModel):
    low: float
    high: float
    values: int
    """How many values have a confidence between `low` and `high`."""
    confidence: float
    """Their mean confidence."""
    right: float
    """The share of them that is right."""


class Calibration(BaseModel):
    curve: list[CalibrationBin]
    error: float
    """The expected calibration error: how far confidence is from the share that is right, over all values."""
    assumed: int
    """How many values are confident enough to be used without asking the user."""
    assumed_right: float
    """The share of those that is right."""
    fitted: dict[str, float]
    """The weights that suit the fitting set. They differ from those in use if the code or embedder has changed."""


def calibrate() -> Calibration:
    embedder = Embedder(load_settings().embedder)
    fitting, held_out = (collect_examples(read_labelled_histories(name), embedder) for name in ("fitting", "held_out"))
    held_out = [example for example in held_out if example.estimate.values]
    curve = calibration_curve(held_out)
    assumed = [example.is_right for example in held_out if example.estimate.is_sure]
    return Calibration(
        curve=curve,
        error=round(sum(band.values * abs(band.confidence - band.right) for band in curve) / len(held_out), 3),
        assumed=len(assumed),
        assumed_right=round(float(np.mean(assumed)), 3),
        fitted=fit_weights(fitting),
    )


def collect_examples(histories: Sequence[LabelledHistory], embedder: Embedder) -> list[CalibrationExample]:
    """Returns an example for each open slot that has a candidate, in every subsample of the histories."""
    with TemporaryDirectory(prefix="asusual-calibration-") as home:
        stores = StoreRegistry(load_settings(**isolated_storage(Path(home))), embedder)
        try:
            variants = (variant for history in histories for variant in subsample_history(history))
            examples: list[CalibrationExample] = []
            for number, variant in enumerate(variants):
                examples += _examples_from_history(variant, stores, str(number), embedder)
            return examples
        finally:
            stores.close()


def _examples_from_history(
    history: LabelledHistory, stores: StoreRegistry, user: str, embedder: Embedder
) -> Iterator[CalibrationExample]:
    store = stores.user(user)
    list(store.store_events(history.events, ImportReport(format="events")))
    for text, labels in history.requests.items():
        request, parsed = Request(text=text, now=NOW, start_url=f"https://{history.site}/"), parse_request(text)
        evidence = asyncio.run(MemoryRetriever(embedder).retrieve(request, store))
        estimates = SlotFiller.from_evidence(parsed, evidence, history.site, NOW, embedder).fill(parsed.slots)
        for index, estimate in enumerate(estimates.values()):
            if estimate.candidates:
                # Labels pair with slots by position, unless the parser found another number of slots.
                slot_labels = [labels[index]] if len(labels) == len(estimates) else labels
                yield CalibrationExample(text, estimate, slot_labels)


def calibration_curve(examples: Sequence[CalibrationExample]) -> list[CalibrationBin]:
    confidences = np.array([example.estimate.values[0].confidence for example in examples])
    right, bands = np.array([example.is_right for example in examples]), np.digitize(confidences, BIN_EDGES[1:-1])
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
    """Fits a multinomial logit over each slot's candidates, by Newton's method with half steps.

    It maximises the probability of the right candidates. An extra row of zeros stands for "none of them is right".
    """
    choices = []
    for _, estimate, labels in examples:
        rows = [[candidate.signals.get(name, 0.0) for name in SIGNAL_WEIGHTS] for candidate in estimate.candidates]
        right = [
            any(label.accepts(candidate.op, candidate.value) for label in labels) for candidate in estimate.candidates
        ]
        choices.append((np.array([*rows, [0.0] * len(SIGNAL_WEIGHTS)]), np.array([*right, not any(right)])))
    weights = np.zeros(len(SIGNAL_WEIGHTS))
    for _ in range(NEWTON_STEPS):
        gradient, hessian = -RIDGE_PENALTY * weights, RIDGE_PENALTY * np.eye(len(SIGNAL_WEIGHTS))
        for signals, is_right in choices:
            odds = np.exp(signals @ weights)
            probabilities = odds / odds.sum()
            centred = signals - probabilities @ signals
            gradient += (odds * is_right / odds[is_right].sum()) @ centred
            hessian += centred.T @ (centred * probabilities[:, None])
        weights += np.linalg.solve(hessian, gradient) / 2
    return {name: round(float(weight), 2) for name, weight in zip(SIGNAL_WEIGHTS, weights, strict=True)}
