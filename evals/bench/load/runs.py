"""Does many whole runs in one process, each with its own browser, and tracks the process's resources."""

import gc
import tempfile
import threading
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from asusual.agent import Agent
from asusual.evals.bench.common import (
    count_open_files,
    growth_after_warm_up,
    isolated_settings,
    megabytes_by_tenth,
    percentile,
    rss_megabytes,
    track_peak_rss,
)
from asusual.evals.sites.app_server import AppServer

DEMO_USER = "shop-a"
REQUESTS = ("show me backpacks", "show me headphones", "show me kettles")


class _Resources(NamedTuple):
    megabytes: float
    open_files: int
    threads: int
    descendants: int


def benchmark_sequential_runs(runs: int) -> dict[str, Any]:
    """Runs on the bundled shop. Each run searches, then sorts and filters by the demo user's habits."""
    seconds, errors = [], []
    samples: list[_Resources] = []
    with (
        AppServer("shop") as shop,
        tempfile.TemporaryDirectory() as home,
        Agent(**isolated_settings(Path(home)), allowed_sites=["127.0.0.1"], headless=True) as agent,
        track_peak_rss() as peak,
    ):
        agent.memory().add(shop.history(DEMO_USER))
        for number in range(runs):
            result = agent.run(REQUESTS[number % len(REQUESTS)])
            seconds.append(result.seconds)
            if result.status != "done" or not result.steps:
                errors.append(f"A run ended {result.status} after {len(result.steps)} steps: {result.reason}")
            samples.append(_sample_resources())
    memory, files, threads, children = map(growth_after_warm_up, zip(*samples, strict=True))
    return {
        "done": runs - len(errors),
        "run_p50_s": percentile(seconds, 50),
        "run_p95_s": percentile(seconds, 95),
        "peak_mb": round(peak.megabytes),
        "growth_mb": memory,
        "files_growth": files,
        "threads_growth": threads,
        "children_growth": children,
        "mb_by_tenth": megabytes_by_tenth([sample.megabytes for sample in samples]),
        "faults": errors,
    }


def _sample_resources() -> _Resources:
    gc.collect()
    descendants = psutil.Process().children(recursive=True)
    return _Resources(rss_megabytes(), count_open_files(), threading.active_count(), len(descendants))
