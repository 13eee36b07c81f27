"""Whole runs, each with a browser of its own, one after another in one process."""

import gc
import tempfile
import threading
from pathlib import Path
from typing import Any

import psutil

from asusual.agent import Agent
from asusual.evals.bench.common import (
    count_open_files,
    growth_after_warm_up,
    isolated_settings,
    percentile,
    rss_megabytes,
    track_peak_rss,
)
from asusual.evals.sites.app_server import AppServer

DEMO_USER = "shop-a"
REQUESTS = ("show me backpacks", "show me headphones", "show me kettles")


def benchmark_sequential_runs(runs: int) -> dict[str, Any]:
    """On the demo shop. Each run searches, and sorts and filters as its user's history shows."""
    seconds, faults = [], []
    samples: list[tuple[float, ...]] = []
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
                faults.append(f"A run ended {result.status} after {len(result.steps)} steps: {result.reason}")
            samples.append(_sample_resources())
    memory, files, threads, children = map(growth_after_warm_up, zip(*samples, strict=True))
    return {
        "done": runs - len(faults),
        "run_p50_s": percentile(seconds, 50),
        "run_p95_s": percentile(seconds, 95),
        "peak_mb": round(peak[0]),
        "growth_mb": memory,
        "files_growth": files,
        "threads_growth": threads,
        "children_growth": children,
        "mb_by_tenth": [round(sample[0]) for sample in samples[:: max(runs // 10, 1)]],
        "faults": faults,
    }


def _sample_resources() -> tuple[float, int, int, int]:
    """This process's megabytes, open files, threads and descendants."""
    gc.collect()
    return rss_megabytes(), count_open_files(), threading.active_count(), len(psutil.Process().children(recursive=True))
