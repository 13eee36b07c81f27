"""Worker processes import their share of the users while they resolve requests of anyone's, mid-import or not."""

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
_OWNER = re.compile(r"\.(user\d+)\.example")


@dataclass
class WorkerStats:
    """What one worker saw."""

    imports: list[float] = field(default_factory=list)
    resolves: list[float] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)
    added: dict[str, int] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    with_evidence: int = 0
    foreign: int = 0
    peak: float = 0.0


def benchmark_many_users(users: int, events: int, workers: int, *, on_servers: bool) -> dict[str, Any]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers = (stack.enter_context(TempPostgres()), stack.enter_context(TempChroma())) if on_servers else None
        urls = [server.url for server in servers or ()]
        # On servers the workers share no file.
        settings = [isolated_settings(scratch / f"home{worker * on_servers}", *urls) for worker in range(workers)]
        began = time.perf_counter()
        with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
            jobs = [pool.submit(_run_worker, settings[at], range(at, users, workers), events) for at in range(workers)]
            tallies = [job.result() for job in jobs]
        seconds = time.perf_counter() - began
        added = {user: count for tally in tallies for user, count in tally.added.items()}
        with Agent(**settings[0]) as agent:
            stored = {user: sum(agent.memory(user).sites().values()) for user in added}
        held = {"postgres_mb": servers[0].megabytes(), "chroma_mb": servers[1].megabytes()} if servers else {}
    imports = [took for tally in tallies for took in tally.imports]
    resolves = [took * 1e3 for tally in tallies for took in tally.resolves]
    lost = [f"{user} has {stored[user]} of {added[user]} events." for user in added if stored[user] != added[user]]
    return {
        "events": sum(stored.values()),
        "seconds": round(seconds),
        "import_p50_s": percentile(imports, 50),
        "import_p95_s": percentile(imports, 95),
        "resolves": len(resolves),
        "with_evidence": sum(tally.with_evidence for tally in tallies),
        "foreign": sum(tally.foreign for tally in tallies),
        "resolve_p50_ms": round(percentile(resolves, 50)),
        "resolve_p95_ms": round(percentile(resolves, 95)),
        "peak_mb": round(max(tally.peak for tally in tallies)),
        "growth_mb": max(growth_after_warm_up(tally.megabytes) for tally in tallies),
        "mb_by_tenth": [[round(mb) for mb in it.megabytes[:: max(len(it.megabytes) // 10, 1)]] for it in tallies],
        **{name: round(mb) for name, mb in held.items()},
        "faults": [*(fault for tally in tallies for fault in tally.faults), *lost],
    }


def leaks_other_user(agent: Agent, user: str, answer: str, evidence: list[str]) -> bool:
    """Whether an answer names another user's site, or cites an event that is not this user's own."""
    cited = agent.memory(user).evidence(evidence)
    owners = _OWNER.findall(" ".join([answer, *(event.url or "" for event in cited)]))
    return len(cited) != len(set(evidence)) or any(owner != user for owner in owners)


def _run_worker(settings: dict[str, Any], numbers: range, events: int) -> WorkerStats:
    tally, chance = WorkerStats(), random.Random(numbers.start)
    with Agent(**settings) as agent, track_peak_rss() as peak, ThreadPoolExecutor(1) as importer:
        for number in numbers:
            importing = importer.submit(_import_user, agent, number, events, tally)
            # The user being imported here, one being imported next door, and some who came before.
            earlier = [chance.randrange(max(number, 1)) for _ in REQUESTS[2:]]
            asking = [*earlier, (number + 1) % numbers.stop, number]
            for asker, request in zip(asking, chance.sample(REQUESTS, len(REQUESTS)), strict=True):
                _resolve_request(agent, f"user{asker}", request, tally)
            importing.result()
            tally.megabytes.append(rss_megabytes())
        tally.peak = peak[0]
    return tally


def _import_user(agent: Agent, number: int, events: int, tally: WorkerStats) -> None:
    user = f"user{number}"
    # Every address names its owner, so that a leak shows whatever the stores believe.
    rows = [
        json.loads(json.dumps(row).replace(".example", f".{user}.example")) for row in generate_history(events, number)
    ]
    began = time.perf_counter()
    try:
        tally.added[user] = agent.memory(user).add(rows).added
    except Exception as error:  # any is a finding
        tally.faults.append(f"An import failed: {error!r}")
    tally.imports.append(time.perf_counter() - began)


def _resolve_request(agent: Agent, user: str, request: str, tally: WorkerStats) -> None:
    began = time.perf_counter()
    try:
        resolution = agent.resolve(request, user, now=HISTORY_END)
        tally.resolves.append(time.perf_counter() - began)
        evidence = [id for constraint in resolution.constraints for id in constraint.evidence]
        tally.with_evidence += bool(evidence)
        if leaks_other_user(agent, user, resolution.model_dump_json(), evidence):
            tally.foreign += 1
            tally.faults.append(f"{user} was answered with what is not theirs.")
    except Exception as error:  # any is a finding
        tally.faults.append(f"A resolve failed: {error!r}")
