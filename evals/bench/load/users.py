"""Imports many users' histories in worker processes, while resolving requests for users imported or being imported.

It measures latency and memory, and checks that no event is lost and no user gets another's data.
"""

import json
import random
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from asusual.agent import Agent
from asusual.evals.bench.common import (
    growth_after_warm_up,
    isolated_settings,
    megabytes_by_tenth,
    percentile,
    rss_megabytes,
    track_peak_rss,
)
from asusual.evals.bench.load.servers import TempChroma, TempPostgres
from asusual.evals.bench.memory.synthetic_history import HISTORY_END, generate_history

REQUESTS = (
    "find me a kettle the usual way",
    "show me backpacks on my usual shop",
    "open the hotel I looked at most recently",
    "directions from the station to the harbour, the way I usually travel",
    "find headphones, sorted like I normally do",
)
# "https://maps.user7.example/" -> "user7"
_OWNER = re.compile(r"\.(user\d+)\.example")


@dataclass
class WorkerStats:
    """One worker's measurements."""

    import_seconds: list[float] = field(default_factory=list)
    resolve_seconds: list[float] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)
    added: dict[str, int] = field(default_factory=dict)
    """The events imported, by user."""
    errors: list[str] = field(default_factory=list)
    with_evidence: int = 0
    """How many resolutions cited any event."""
    leaks: int = 0
    """How many resolutions contained another user's data."""
    peak_megabytes: float = 0.0


def benchmark_many_users(users: int, events: int, workers: int, *, on_servers: bool) -> dict[str, Any]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers = (stack.enter_context(TempPostgres()), stack.enter_context(TempChroma())) if on_servers else None
        urls = [server.url for server in servers or ()]
        # With servers, each worker has its own home, as on separate machines. Otherwise they share one.
        homes = [scratch / (f"home{worker}" if on_servers else "home0") for worker in range(workers)]
        settings = [isolated_settings(home, *urls) for home in homes]
        started = time.perf_counter()
        with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
            jobs = [
                pool.submit(_run_worker, settings[worker], range(worker, users, workers), events)
                for worker in range(workers)
            ]
            worker_stats = [job.result() for job in jobs]
        seconds = time.perf_counter() - started
        added = {user: count for stats in worker_stats for user, count in stats.added.items()}
        with Agent(**settings[0]) as agent:
            stored = {user: sum(agent.memory(user).sites().values()) for user in added}
        server_megabytes = (
            {"postgres_mb": servers[0].megabytes(), "chroma_mb": servers[1].megabytes()} if servers else {}
        )
    imports = [duration for stats in worker_stats for duration in stats.import_seconds]
    resolves = [duration * 1e3 for stats in worker_stats for duration in stats.resolve_seconds]
    lost = [f"{user} has {stored[user]} of {added[user]} events." for user in added if stored[user] != added[user]]
    return {
        "events": sum(stored.values()),
        "seconds": round(seconds),
        "import_p50_s": percentile(imports, 50),
        "import_p95_s": percentile(imports, 95),
        "resolves": len(resolves),
        "with_evidence": sum(stats.with_evidence for stats in worker_stats),
        "foreign": sum(stats.leaks for stats in worker_stats),
        "resolve_p50_ms": round(percentile(resolves, 50)),
        "resolve_p95_ms": round(percentile(resolves, 95)),
        "peak_mb": round(max(stats.peak_megabytes for stats in worker_stats)),
        "growth_mb": max(growth_after_warm_up(stats.megabytes) for stats in worker_stats),
        "mb_by_tenth": [megabytes_by_tenth(stats.megabytes) for stats in worker_stats],
        **{name: round(mb) for name, mb in server_megabytes.items()},
        "faults": [*(error for stats in worker_stats for error in stats.errors), *lost],
    }


def leaks_other_user(agent: Agent, user: str, answer: str, evidence: list[str]) -> bool:
    """Whether an answer names another user's site, or cites an event that is not this user's own."""
    cited = agent.memory(user).evidence(evidence)
    owners = _OWNER.findall(" ".join([answer, *(event.url or "" for event in cited)]))
    return len(cited) != len(set(evidence)) or any(owner != user for owner in owners)


def _run_worker(settings: dict[str, Any], numbers: range, events: int) -> WorkerStats:
    stats, rng = WorkerStats(), random.Random(numbers.start)
    with Agent(**settings) as agent, track_peak_rss() as peak, ThreadPoolExecutor(1) as importer:
        for number in numbers:
            importing = importer.submit(_import_user, agent, number, events, stats)
            # Resolve for some earlier users, for one whom another worker is importing, and for this one.
            earlier = [rng.randrange(max(number, 1)) for _ in REQUESTS[2:]]
            asking = [*earlier, (number + 1) % numbers.stop, number]
            for asker, request in zip(asking, rng.sample(REQUESTS, len(REQUESTS)), strict=True):
                _resolve_request(agent, f"user{asker}", request, stats)
            importing.result()
            stats.megabytes.append(rss_megabytes())
        stats.peak_megabytes = peak.megabytes
    return stats


def _import_user(agent: Agent, number: int, events: int, stats: WorkerStats) -> None:
    user = f"user{number}"
    # Every URL names its owner, so a leak is visible without trusting the stores' own records.
    rows = [
        json.loads(json.dumps(row).replace(".example", f".{user}.example")) for row in generate_history(events, number)
    ]
    started = time.perf_counter()
    try:
        stats.added[user] = agent.memory(user).add(rows).added
    except Exception as error:  # reported in the results, whatever its type
        stats.errors.append(f"An import failed: {error!r}")
    stats.import_seconds.append(time.perf_counter() - started)


def _resolve_request(agent: Agent, user: str, request: str, stats: WorkerStats) -> None:
    started = time.perf_counter()
    try:
        resolution = agent.resolve(request, user, now=HISTORY_END)
        stats.resolve_seconds.append(time.perf_counter() - started)
        evidence = [event_id for constraint in resolution.constraints for event_id in constraint.evidence]
        stats.with_evidence += bool(evidence)
        if leaks_other_user(agent, user, resolution.model_dump_json(), evidence):
            stats.leaks += 1
            stats.errors.append(f"{user} was answered with what is not theirs.")
    except Exception as error:  # reported in the results, whatever its type
        stats.errors.append(f"A resolve failed: {error!r}")
