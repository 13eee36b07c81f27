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
from asusual.core.quiet import SWITCHES
from asusual.core.settings import load_settings
from asusual.evals.bench.load_measure import own_settings, peak_megabytes
from asusual.evals.bench.memory_history import END, history, queries, write_history
from asusual.graphs.ingest import CALLER_KEY, Caller, build_ingest
from asusual.graphs.runtime import Runtime
from asusual.memory import learning
from asusual.memory.recall.episodes import Recall
from asusual.memory.recall.search import Search
from asusual.memory.store import UserStore
from asusual.tools.embedder import Embedder, model_cache

MEM0 = "mem0ai==2.2.1"
# Half into an empty store and half into a full one.
MEM0_TIMED_EVENTS = 1000
QUERIES, K = 100, 10
# Exact search ranks every episode in Python, for each query, so a very long history gets fewer.
EXACT_QUERIES, MOST_RANKED = 50, 2_000_000
TIMES = ("last week", "in December", "yesterday evening", "two weekends ago")

Figures = dict[str, float]


def compare(size: int, *, with_mem0: bool, with_skill_cost: bool = True) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_history(folder / "history.jsonl", size)
        figures = {"events": size, **_in_fresh_process(_ours, folder)}
        if with_skill_cost:
            bare = _in_fresh_process(_without_skills, folder)
            figures["skills_ratio"] = bare["events_a_second"] / figures["events_a_second"]
            figures["skills_cpu_ratio"] = bare["events_a_cpu_second"] / figures["events_a_cpu_second"]
        if with_mem0:
            figures |= {f"mem0_{name}": value for name, value in _mem0(folder, size).items()}
            figures["import_ratio"] = figures["events_a_second"] / figures["mem0_events_a_second"]
            figures["import_cpu_ratio"] = figures["events_a_cpu_second"] / figures["mem0_events_a_cpu_second"]
    return {name: round(value, 3) for name, value in figures.items()}


def _in_fresh_process(measure: Callable[[Path], Figures], folder: Path) -> Figures:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, folder).result()


def _ours(folder: Path) -> Figures:
    with closing(Runtime(**own_settings(folder / "home"))) as runtime:
        imported = _import(runtime, folder)
        store, asked = runtime.stores.user("bench"), queries(2 * QUERIES)
        timed = [f"{query} {TIMES[at % len(TIMES)]}" for at, query in enumerate(asked[QUERIES:])]
        return {
            "episodes": store.ledger.episodes.count(),
            "skills": len(store.skills()),
            **imported,
            "p50_ms": _p50(lambda query: store.recall(query, K, END), asked[:QUERIES]),
            "timed_p50_ms": _p50(lambda query: store.recall(query, K, END), timed),
            **_against_exact(store, runtime.embedder, asked[:EXACT_QUERIES]),
            "known_page_at_10": _known_pages(store),
        }


def _without_skills(folder: Path) -> Figures:
    """No setting keeps an import from learning skills, so that step is taken out of this process."""
    settings = own_settings(folder / "home-without-skills")
    with patch.object(learning, "learn_skills", lambda *_, **__: []), closing(Runtime(**settings)) as runtime:
        return _import(runtime, folder)


def _import(runtime: Runtime, folder: Path) -> Figures:
    ingest, caller = build_ingest(runtime), Caller(path=str(folder / "history.jsonl"))
    ingest.invoke({"user": "warm-up", "events": list(history(20, seed=2))})
    with peak_megabytes() as peak:
        began, used = time.perf_counter(), time.process_time()
        added = ingest.invoke({"user": "bench"}, {"configurable": {CALLER_KEY: caller}})["report"]["added"]
        seconds, cpu = time.perf_counter() - began, time.process_time() - used
    return {
        "import_seconds": seconds,
        "events_a_second": added / seconds,
        "events_a_cpu_second": added / cpu,
        "peak_mb": peak[0],
    }


def _p50(recall: Callable[[str], object], asked: list[str]) -> float:
    waits = []
    for query in asked:
        began = time.perf_counter()
        recall(query)
        waits.append(time.perf_counter() - began)
    return median(waits) * 1e3


def _against_exact(store: UserStore, embedder: Embedder, asked: list[str]) -> Figures:
    """The share of answers that score as well as the tenth of an exhaustive search: equal scores are common."""
    recall = Recall(store.ledger, Search(store.ledger, store.index, embedder))
    everything = store.ledger.episodes.newest(sys.maxsize)
    asked = asked[: max(MOST_RANKED // len(everything), 1)]
    ids, pages = zip(*store.ledger.episodes.vectors(), strict=True)
    rows, vectors = {id: row for row, id in enumerate(id for page in ids for id in page)}, np.concatenate(pages)
    whole, index = [], []
    for query, vector in zip(asked, embedder.embed(asked), strict=True):
        tenth = min(episode.score for episode in recall.episodes(query, K, END, [], among=everything))
        whole.append(sum(episode.score >= tenth - 2e-4 for episode in store.recall(query, K, END)) / K)
        cosines = vectors @ vector
        tenth = np.sort(cosines)[-K]
        index.append(sum(bool(cosines[rows[id]] >= tenth - 1e-5) for id in store.index.nearest(vector, K)) / K)
    return {"recall_at_10": mean(whole), "index_recall_at_10": mean(index)}


def _known_pages(store: UserStore) -> float:
    """What embedding episodes rather than events might cost: is a single page still found by its title?"""
    titles = list(dict.fromkeys(it.title for it in store.latest(5000) if it.title and len(it.title.split()) > 6))
    found = []
    for title in titles[:: max(len(titles) // QUERIES, 1)]:
        ids = [id for episode in store.recall(title.partition(" | ")[0], K, END) for id in episode.event_ids]
        found.append(any((it.title or "").startswith(title.partition(" | ")[0]) for it in store.events_by_id(ids)))
    return mean(found)


def _mem0(folder: Path, size: int) -> Figures:
    job = {
        "embedder": load_settings().embedder,
        # The least that it could be given: with the URL too, embedding would take it far longer.
        "texts": [f"{row['title']} {row.get('value') or ''}".strip() for row in history(size)],
        "queries": queries(QUERIES),
        "timed": MEM0_TIMED_EVENTS,
    }
    (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")
    shared = [f"{name}=={version(name)}" for name in ("chromadb", "fastembed", "onnxruntime", "tokenizers")]
    command = [find_uv_bin(), "run", "--quiet", "--isolated", "--no-project", "--python", sys.executable]
    command += [f"--with={package}" for package in (MEM0, *shared)]
    command += ["python", "-P", str(Path(__file__).with_name("memory_mem0.py")), str(folder / "job.json"), str(folder)]
    variables = os.environ | SWITCHES | {"MEM0_DIR": str(folder / "mem0"), "FASTEMBED_CACHE_PATH": str(model_cache())}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise AsusualError(f"mem0 could not be installed or run ({cause}). Pass --no-mem0 to measure asusual alone.")
    figures: Figures = json.loads(done.stdout.splitlines()[-1])
    return figures
