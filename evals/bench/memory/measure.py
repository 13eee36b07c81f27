"""The measurements of the memory benchmark. Each side runs in a fresh process, warmed up before it is timed."""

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
from asusual.graphs.ingest import INGEST_OPTIONS_KEY, IngestOptions, build_ingest_graph
from asusual.graphs.runtime import AgentRuntime
from asusual.memory.learning import learner
from asusual.memory.recall.episodes import EpisodeRecall
from asusual.memory.recall.hybrid_search import HybridSearch
from asusual.memory.store import UserStore
from asusual.tools.embedder import Embedder, model_cache_dir

MEM0_REQUIREMENT = "mem0ai==2.2.1"
# Half into an empty store and half into a full one.
MEM0_TIMED_EVENTS = 1000
QUERY_COUNT, TOP_K = 100, 10
# Exact search ranks every episode in Python, for each query, so a very long history gets fewer.
EXACT_QUERY_COUNT, MAX_RANKED_EPISODES = 50, 2_000_000
TIME_PHRASES = ("last week", "in December", "yesterday evening", "two weekends ago")

Measurements = dict[str, float]


def benchmark_memory(size: int, *, with_mem0: bool, with_skill_cost: bool = True) -> Measurements:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_history(folder / "history.jsonl", size)
        figures = {"events": size, **_in_fresh_process(_measure_asusual, folder)}
        if with_skill_cost:
            bare = _in_fresh_process(_measure_import_without_skills, folder)
            figures["skills_ratio"] = bare["events_a_second"] / figures["events_a_second"]
            figures["skills_cpu_ratio"] = bare["events_a_cpu_second"] / figures["events_a_cpu_second"]
        if with_mem0:
            figures |= {f"mem0_{name}": value for name, value in _measure_mem0(folder, size).items()}
            figures["import_ratio"] = figures["events_a_second"] / figures["mem0_events_a_second"]
            figures["import_cpu_ratio"] = figures["events_a_cpu_second"] / figures["mem0_events_a_cpu_second"]
    return {name: round(value, 3) for name, value in figures.items()}


def _in_fresh_process(measure: Callable[[Path], Measurements], folder: Path) -> Measurements:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, folder).result()


def _measure_asusual(folder: Path) -> Measurements:
    with closing(AgentRuntime(**isolated_settings(folder / "home"))) as runtime:
        imported = _measure_import(runtime, folder)
        store, asked = runtime.stores.user("bench"), generate_search_queries(2 * QUERY_COUNT)
        timed = [f"{query} {TIME_PHRASES[at % len(TIME_PHRASES)]}" for at, query in enumerate(asked[QUERY_COUNT:])]
        return {
            "episodes": store.database.episodes.count(),
            "skills": len(store.skills()),
            **imported,
            "p50_ms": _median_latency_ms(lambda query: store.recall(query, TOP_K, HISTORY_END), asked[:QUERY_COUNT]),
            "timed_p50_ms": _median_latency_ms(lambda query: store.recall(query, TOP_K, HISTORY_END), timed),
            **_recall_against_exact_search(store, runtime.embedder, asked[:EXACT_QUERY_COUNT]),
            "known_page_at_10": _known_page_recall(store),
        }


def _measure_import_without_skills(folder: Path) -> Measurements:
    """No setting keeps an import from learning skills, so that step is taken out of this process."""
    settings = isolated_settings(folder / "home-without-skills")
    with patch.object(learner, "learn_skills", lambda *_, **__: []), closing(AgentRuntime(**settings)) as runtime:
        return _measure_import(runtime, folder)


def _measure_import(runtime: AgentRuntime, folder: Path) -> Measurements:
    ingest, caller = build_ingest_graph(runtime), IngestOptions(path=str(folder / "history.jsonl"))
    ingest.invoke({"user": "warm-up", "events": list(generate_history(20, seed=2))})
    with track_peak_rss() as peak:
        began, used = time.perf_counter(), time.process_time()
        added = ingest.invoke({"user": "bench"}, {"configurable": {INGEST_OPTIONS_KEY: caller}})["report"]["added"]
        seconds, cpu = time.perf_counter() - began, time.process_time() - used
    return {
        "import_seconds": seconds,
        "events_a_second": added / seconds,
        "events_a_cpu_second": added / cpu,
        "peak_mb": peak[0],
    }


def _median_latency_ms(recall: Callable[[str], object], asked: list[str]) -> float:
    waits = []
    for query in asked:
        began = time.perf_counter()
        recall(query)
        waits.append(time.perf_counter() - began)
    return median(waits) * 1e3


def _recall_against_exact_search(store: UserStore, embedder: Embedder, asked: list[str]) -> Measurements:
    """The share of answers that score as well as the tenth of an exhaustive search: equal scores are common."""
    recall = EpisodeRecall(store.database, HybridSearch(store.database, store.index, embedder))
    everything = store.database.episodes.newest(sys.maxsize)
    asked = asked[: max(MAX_RANKED_EPISODES // len(everything), 1)]
    ids, pages = zip(*store.database.episodes.vectors(), strict=True)
    rows, vectors = {id: row for row, id in enumerate(id for page in ids for id in page)}, np.concatenate(pages)
    whole, index = [], []
    for query, vector in zip(asked, embedder.embed(asked), strict=True):
        tenth = min(episode.score for episode in recall.episodes(query, TOP_K, HISTORY_END, [], among=everything))
        whole.append(sum(episode.score >= tenth - 2e-4 for episode in store.recall(query, TOP_K, HISTORY_END)) / TOP_K)
        cosines = vectors @ vector
        tenth = np.sort(cosines)[-TOP_K]
        index.append(sum(bool(cosines[rows[id]] >= tenth - 1e-5) for id in store.index.nearest(vector, TOP_K)) / TOP_K)
    return {"recall_at_10": mean(whole), "index_recall_at_10": mean(index)}


def _known_page_recall(store: UserStore) -> float:
    """What embedding episodes rather than events might cost: is a single page still found by its title?"""
    titles = list(dict.fromkeys(it.title for it in store.latest(5000) if it.title and len(it.title.split()) > 6))
    found = []
    for title in titles[:: max(len(titles) // QUERY_COUNT, 1)]:
        ids = [
            id for episode in store.recall(title.partition(" | ")[0], TOP_K, HISTORY_END) for id in episode.event_ids
        ]
        found.append(any((it.title or "").startswith(title.partition(" | ")[0]) for it in store.events_by_id(ids)))
    return mean(found)


def _measure_mem0(folder: Path, size: int) -> Measurements:
    job = {
        "embedder": load_settings().embedder,
        # The least that it could be given: with the URL too, embedding would take it far longer.
        "texts": [f"{row['title']} {row.get('value') or ''}".strip() for row in generate_history(size)],
        "queries": generate_search_queries(QUERY_COUNT),
        "timed": MEM0_TIMED_EVENTS,
    }
    (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")
    shared = [f"{name}=={version(name)}" for name in ("chromadb", "fastembed", "onnxruntime", "tokenizers")]
    command = [find_uv_bin(), "run", "--quiet", "--isolated", "--no-project", "--python", sys.executable]
    command += [f"--with={package}" for package in (MEM0_REQUIREMENT, *shared)]
    command += ["python", "-P", str(Path(__file__).with_name("mem0_script.py")), str(folder / "job.json"), str(folder)]
    variables = (
        os.environ
        | OPT_OUT_VARIABLES
        | {"MEM0_DIR": str(folder / "mem0"), "FASTEMBED_CACHE_PATH": str(model_cache_dir())}
    )
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise AsusualError(f"mem0 could not be installed or run ({cause}). Pass --no-mem0 to measure asusual alone.")
    figures: Measurements = json.loads(done.stdout.splitlines()[-1])
    return figures
