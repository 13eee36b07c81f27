"""Lays out the report's plot of recall against the history's size."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from asusual.evals.scoring.summary import ConditionMetrics, Estimate

# The plotting area, in the units of the SVG's viewBox in plot.html.
LEFT, RIGHT, TOP, BOTTOM = 50, 560, 15, 235
Y_TICKS = (0, 0.25, 0.5, 0.75, 1)


@dataclass
class PlotPoint:
    """A point in SVG coordinates. `low` and `high` are the y coordinates of its error bar."""

    x: float
    y: float
    low: float
    high: float
    estimate: Estimate


@dataclass
class RecallPlot:
    sizes: dict[int, float]
    """The x coordinate of each history size, on a logarithmic scale."""
    levels: dict[float, float]
    """The y coordinate of each tick."""
    lines: dict[str, list[PlotPoint]]
    """By condition."""


def build_recall_plot(conditions: Mapping[str, ConditionMetrics]) -> RecallPlot | None:
    """Returns the plot, or None if recall was measured at fewer than two history sizes."""
    sizes = sorted({size for metrics in conditions.values() for size in metrics.recall_by_history_size})
    if len(sizes) < 2:
        return None
    x_by_size = {size: LEFT + (RIGHT - LEFT) * math.log(size / sizes[0], sizes[-1] / sizes[0]) for size in sizes}
    lines = {
        name: [
            PlotPoint(
                x_by_size[size],
                _y_coordinate(estimate.score),
                _y_coordinate(estimate.low),
                _y_coordinate(estimate.high),
                estimate,
            )
            for size, estimate in metrics.recall_by_history_size.items()
        ]
        for name, metrics in conditions.items()
    }
    return RecallPlot(x_by_size, {level: _y_coordinate(level) for level in Y_TICKS}, lines)


def _y_coordinate(share: float) -> float:
    return BOTTOM - (BOTTOM - TOP) * share
