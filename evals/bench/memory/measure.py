"""Runs the memory benchmark. Each side runs in a fresh process, and is warmed up before it is timed."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from importlib.metadata import version
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

import numpy as np
from uv import find_uv_bin

from asusual.core.errors import AsusualError
from asusual.core.settings import load_settings
from asusual.core.utils.telemetry import OPT_OUT_VARIABLES
from asusual.evals.bench.common import isolated_settings, track_peak_rss
from asusual.evals.bench.memory.synthetic_history import (
    HISTORY_END,
    generate_history,
    generate_search_queries,
    write_history,
)
from asusual.graphs.ingest import build_ingest_graph
from asusual.graphs.ingest_options import IngestOptions
from asusual.graphs.runtime import AgentRuntime
from asusual.memory.learning import learner
from asusual.memory.recall.episodes import EpisodeRecall
from asusual.memory.recall.hybrid_search import HybridSearch
from asusual.memory.store import UserStore
from asusual.tools.embedder import Embedder, model_cache_dir

MEM0_REQUIREMENT = "mem0ai==2.2.1"
# mem0 imports slowly, so only this many events are timed: half into an empty store and half into a full one.
MEM0_TIMED_EVENTS = 1000
QUERY_COUNT, TOP_K = 100, 10
# Exact search ranks every episode in Python, for each query, so a very long history gets fewer.
EXACT_QUERY_COUNT, MAX_RANKED_EPISODES = 50, 2_000_000
# Tolerances for rounding when a score is compared with the exact search's.
SCORE_TOLERANCE, COSINE_TOLERANCE = 2e-4, 1e-5
TIME_PHRASES = ("last week", "in December", "yesterday evening", "two weekends ago")

Measurements = dict[str, float]


def benchmark_memory(size: int, *, with_mem0: bool, with_skill_cost: bool = True) -> Measurements:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_history(folder / "history.jsonl", size)
        metrics = {"events": size, **_in_fresh_process(_measure_asusual, folder)}
        if with_skill_cost:
            without_skills = _in_fresh_process(_measure_import_without_skills, folder)
            metrics["skills_ratio"] = without_skills["events_a_second"] / metrics["events_a_second"]
            metrics["skills_cpu_ratio"] = without_skills["events_a_cpu_second"] / metrics["events_a_cpu_second"]
        if with_mem0:
            metrics |= {f"mem0_{name}": value for name, value in _measure_mem0(folder, size).items()}
            metrics["import_ratio"] = metrics["events_a_second"] / metrics["mem0_events_a_second"]
            metrics["import_cpu_ratio"] = metrics["events_a_cpu_second"] / metrics["mem0_events_a_cpu_second"]
    return {name: round(value, 3) for name, value in metrics.items()}


def _in_fresh_process(measure: Callable[[Path], Measurements], folder: Path) -> Measurements:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, folder).result()


def _measure_asusual(folder: Path) -> Measurements:
    with closing(AgentRuntime(**isolated_settings(folder / "home"))) as runtime:
        imported = _measure_import(runtime, folder)
        store, queries = runtime.stores.user("bench"), generate_search_queries(2 * QUERY_COUNT)
        dated_queries = [
            f"{query} {TIME_PHRASES[index % len(TIME_PHRASES)]}" for index, query in enumerate(queries[QUERY_COUNT:])
        ]
        return {
            "episodes": store.database.episodes.count(),
            "skills": len(store.skills()),
            **imported,
            "p50_ms": _median_latency_ms(lambda query: store.recall(query, TOP_K, HISTORY_END), queries[:QUERY_COUNT]),
            "timed_p50_ms": _median_latency_ms(lambda query: store.recall(query, TOP_K, HISTORY_END), dated_queries),
            **_recall_against_exact_search(store, runtime.embedder, queries[:EXACT_QUERY_COUNT]),
            "known_page_at_10": _known_page_recall(store),
        }


def _measure_import_without_skills(folder: Path) -> Measurements:
    """Times an import with skill learning patched out, since no setting turns it off."""
    settings = isolated_settings(folder / "home-without-skills")
    with patch.object(learner, "learn_skills", lambda *_, **__: []), closing(AgentRuntime(**settings)) as runtime:
        return _measure_import(runtime, folder)


def _measure_import(runtime: AgentRuntime, folder: Path) -> Measurements:
    ingest, options = build_ingest_graph(runtime), IngestOptions(path=str(folder / "history.jsonl"))
    ingest.invoke({"user": "warm-up", "events": list(generate_history(20, seed=2))})
    with track_peak_rss() as peak:
        started, cpu_started = time.perf_counter(), time.process_time()
        added = ingest.invoke({"user": "bench"}, options.to_config())["report"]["added"]
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu_started
    return {
        "import_seconds": seconds,
        "events_a_second": added / seconds,
        "events_a_cpu_second": added / cpu,
        "peak_mb": peak.megabytes,
    }


def _median_latency_ms(recall: Callable[[str], object], queries: list[str]) -> float:
    latencies = []
    for query in queries:
        started = time.perf_counter()
        recall(query)
        latencies.append(time.perf_counter() - started)
    return median(latencies) * 1e3


def _recall_against_exact_search(store: UserStore, embedder: Embedder, queries: list[str]) -> Measurements:
    """Returns recall@10 against an exhaustive search, for the whole ranking and for the vector index alone.

    Ties are common, so a result counts if it scores as well as the exhaustive search's tenth, whatever its id.
    """
    exact = EpisodeRecall(store.database, HybridSearch(store.database, store.index, embedder))
    all_episodes = store.database.episodes.newest(sys.maxsize)
    queries = queries[: max(MAX_RANKED_EPISODES // len(all_episodes), 1)]
    id_batches, vector_batches = zip(*store.database.episodes.vectors(), strict=True)
    row_by_id = {episode_id: row for row, episode_id in enumerate(chain.from_iterable(id_batches))}
    vectors = np.concatenate(vector_batches)
    ranking_recalls, index_recalls = [], []
    for query, vector in zip(queries, embedder.embed(queries), strict=True):
        best = exact.episodes(query, TOP_K, HISTORY_END, [], among=all_episodes)
        cutoff = min(episode.score for episode in best) - SCORE_TOLERANCE
        recalled = store.recall(query, TOP_K, HISTORY_END)
        ranking_recalls.append(sum(episode.score >= cutoff for episode in recalled) / TOP_K)

        cosines = vectors @ vector
        cutoff = np.sort(cosines)[-TOP_K] - COSINE_TOLERANCE
        nearest = store.index.nearest(vector, TOP_K)
        index_recalls.append(sum(bool(cosines[row_by_id[episode_id]] >= cutoff) for episode_id in nearest) / TOP_K)
    return {"recall_at_10": mean(ranking_recalls), "index_recall_at_10": mean(index_recalls)}


def _known_page_recall(store: UserStore) -> float:
    """Returns the share of pages that a search for their title finds.

    The index embeds whole episodes rather than single events, and this shows what that costs.
    """
    titles = list(
        dict.fromkeys(event.title for event in store.latest(5000) if event.title and len(event.title.split()) > 6)
    )
    hits = []
    for title in titles[:: max(len(titles) // QUERY_COUNT, 1)]:
        headline = title.partition(" | ")[0]  # without the site's name
        episodes = store.recall(headline, TOP_K, HISTORY_END)
        events = store.events_by_id([event_id for episode in episodes for event_id in episode.event_ids])
        hits.append(any((event.title or "").startswith(headline) for event in events))
    return mean(hits)


def _measure_mem0(folder: Path, size: int) -> Measurements:
    """Runs `mem0_script.py` in its own environment, with the same versions of Chroma and the embedder."""
    job = {
        "embedder": load_settings().embedder,
        # mem0 gets the shortest useful text. Adding the URL would make its embedding much slower.
        "texts": [f"{row['title']} {row.get('value') or ''}".strip() for row in generate_history(size)],
        "queries": generate_search_queries(QUERY_COUNT),
        "timed": MEM0_TIMED_EVENTS,
    }
    (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")
    shared = [f"{name}=={version(name)}" for name in ("chromadb", "fastembed", "onnxruntime", "tokenizers")]
    command = [find_uv_bin(), "run", "--quiet", "--isolated", "--no-project", "--python", sys.executable]
    command += [f"--with={package}" for package in (MEM0_REQUIREMENT, *shared)]
    command += ["python", "-P", str(Path(__file__).with_name("mem0_script.py")), str(folder / "job.json"), str(folder)]
    env = (
        os.environ
        | OPT_OUT_VARIABLES
        | {"MEM0_DIR": str(folder / "mem0"), "FASTEMBED_CACHE_PATH": str(model_cache_dir())}
    )
    process = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    if process.returncode:
        cause = process.stderr.strip().rpartition("\n")[2]
        raise AsusualError(f"mem0 could not be installed or run ({cause}). Pass --no-mem0 to measure asusual alone.")
    metrics: Measurements = json.loads(process.stdout.splitlines()[-1])
    return metrics
