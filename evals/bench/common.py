"""Settings and measuring helpers that the benchmarks share."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil

from asusual.core.constraints import Intent, Request
from asusual.core.execution import Job, Plan, PlanStep
from asusual.core.settings import Settings
from asusual.evals.isolation import isolated_storage

MEGABYTE = 2**20


def isolated_settings(home: Path, database_url: str = "", chroma_url: str = "") -> dict[str, Any]:
    """Returns settings that keep a benchmark away from the user's own data, servers, browser and models."""
    models = {name: "" for name in Settings.model_fields if name.endswith("model")}
    storage = isolated_storage(home, database_url, chroma_url)
    return {**models, **storage, "cdp_url": "", "access": "on_demand", "excluded_sites": []}


def single_step_job(text: str, step_id: str) -> Job:
    """Returns a job with no constraints, whose request and only plan step are both `text`."""
    return Job(
        request=Request(text=text, now=datetime.now(UTC)),
        intent=Intent(summary=text),
        constraints=[],
        plan=Plan(steps=[PlanStep(id=step_id, text=text)]),
    )


def rss_megabytes() -> float:
    return psutil.Process().memory_info().rss / MEGABYTE


def count_open_files() -> int:
    if sys.platform == "win32":
        return psutil.Process().num_handles()
    return psutil.Process().num_fds()


@dataclass
class PeakRss:
    megabytes: float


@contextmanager
def track_peak_rss() -> Iterator[PeakRss]:
    """Samples this process's memory in a thread, and keeps the yielded peak up to date."""
    peak, done = PeakRss(rss_megabytes()), threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            peak.megabytes = max(peak.megabytes, rss_megabytes())

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


def percentile(values: Sequence[float], rank: int) -> float:
    return round(float(np.percentile(values, rank)), 2) if values else 0.0


def megabytes_by_tenth(samples: Sequence[float]) -> list[int]:
    """Returns about ten evenly spaced samples, rounded, to show how memory use developed."""
    return [round(sample) for sample in samples[:: max(len(samples) // 10, 1)]]


def growth_after_warm_up(samples: Sequence[float]) -> float:
    """Returns the growth from the middle sample to the last. The first half is left out: it fills the caches.

    Each end is the median of a tenth of the samples, to smooth out noise.
    """
    tenth, middle = max(len(samples) // 10, 1), max(len(samples) // 2, 1)
    return round(median(samples[-tenth:]) - median(samples[middle - tenth : middle]), 1) if samples else 0.0
