"""Lays out the report's plot of recall against the history's size."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from asusual.evals.scoring.summary import ConditionMetrics, Estimate

# The plotting area, in the picture's own units.
LEFT, RIGHT, TOP, BOTTOM = 50, 560, 15, 235
Y_TICKS = (0, 0.25, 0.5, 0.75, 1)


@dataclass
class PlotPoint:
    x: float
    y: float
    low: float
    high: float
    estimate: Estimate


@dataclass
class RecallPlot:
    sizes: dict[int, float]
    """Where each size stands on the logarithmic x axis."""
    levels: dict[float, float]
    lines: dict[str, list[PlotPoint]]
    """By condition."""


def build_recall_plot(conditions: Mapping[str, ConditionMetrics]) -> RecallPlot | None:
    """None unless there are several sizes."""
    sizes = sorted({size for figures in conditions.values() for size in figures.recall_by_history_size})
    if len(sizes) < 2:
        return None
    xs = {size: LEFT + (RIGHT - LEFT) * math.log(size / sizes[0], sizes[-1] / sizes[0]) for size in sizes}
    lines = {
        name: [
            PlotPoint(xs[size], _y(each.score), _y(each.low), _y(each.high), each)
            for size, each in figures.recall_by_history_size.items()
        ]
        for name, figures in conditions.items()
    }
    return RecallPlot(xs, {level: _y(level) for level in Y_TICKS}, lines)


def _y(share: float) -> float:
    return BOTTOM - (BOTTOM - TOP) * share
