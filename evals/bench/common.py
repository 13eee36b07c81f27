"""What both parts of the load benchmark measure with."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil

from asusual.core.settings import Settings

MEGABYTE = 2**20


def isolated_settings(home: Path, database_url: str = "", chroma_url: str = "") -> dict[str, Any]:
    """A benchmark never touches the user's own data, servers, browser or model."""
    models = {name: "" for name in Settings.model_fields if name.endswith("model")}
    places = {"home": home, "database_url": database_url, "chroma_url": chroma_url, "cdp_url": ""}
    return {**models, **places, "access": "on_demand", "excluded_sites": []}


def rss_megabytes() -> float:
    return psutil.Process().memory_info().rss / MEGABYTE


def count_open_files() -> int:
    if sys.platform == "win32":
        return psutil.Process().num_handles()
    return psutil.Process().num_fds()


@contextmanager
def track_peak_rss() -> Iterator[list[float]]:
    """The one item is the peak so far."""
    peak, done = [rss_megabytes()], threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            peak[0] = max(peak[0], rss_megabytes())

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


def percentile(values: Sequence[float], rank: int) -> float:
    return round(float(np.percentile(values, rank)), 2) if values else 0.0


def growth_after_warm_up(samples: Sequence[float]) -> float:
    """From the middle of the work to its end: the first half fills the caches. Each end is a median of a tenth."""
    tenth, middle = max(len(samples) // 10, 1), max(len(samples) // 2, 1)
    return round(median(samples[-tenth:]) - median(samples[middle - tenth : middle]), 1) if samples else 0.0
