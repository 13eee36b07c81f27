"""Compares embedders by what `recall` finds with each, and by their cost.

    python scripts/compare_embedders.py Xenova/all-MiniLM-L6-v2 path/to/another

Each row of embedder_titles.tsv pairs a request with the page title that it should find, in English and in another
language. The pairs are model-labelled. Each title is stored as one visit.
"""

import csv
import json
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from asusual import Agent, Memory
from asusual.evals.bench.memory.synthetic_history import HISTORY_END, generate_history
from asusual.tools.embedder import Embedder

TIMED_EVENTS = 1000


def score_recall(memory: Memory, requests: list[str], titles: list[str]) -> dict[str, float]:
    """Returns the share of requests whose title ranks first, and the share whose top result claims to fit."""
    top_results = [memory.recall(request, k=1) for request in requests]
    right = sum(bool(results) and results[0].title == title for results, title in zip(top_results, titles, strict=True))
    fits = sum(bool(results) and results[0].fits for results in top_results)
    return {"first": round(right / len(top_results), 2), "said_to_fit": round(fits / len(top_results), 2)}


def memory_with_visits(agent: Agent, user: str, titles: list[str]) -> Memory:
    visits = [
        {
            "time": HISTORY_END + timedelta(hours=index),
            "action": "visit",
            "url": f"https://s{index}.example/p/{index}",
            "title": title,
        }
        for index, title in enumerate(titles)
    ]
    agent.memory(user).add(visits)
    return agent.memory(user)


def measure(name: str) -> dict[str, object]:
    with Path(__file__).with_name("embedder_titles.tsv").open(encoding="utf-8") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    requests, titles, _, other_requests, other_titles = map(list, zip(*rows, strict=True))
    embedder, timed_titles = Embedder(name), list({row["title"] for row in generate_history(TIMED_EVENTS)})
    started = time.process_time()
    embedder.embed(["loaded"])
    loaded = time.process_time()
    embedder.embed(timed_titles)
    cost = {
        "load_seconds": round(loaded - started, 1),
        "titles_a_second": len(timed_titles) // (time.process_time() - loaded),
    }
    with tempfile.TemporaryDirectory() as home, Agent(home=home, embedder=name, ingest_model="none") as agent:
        english, other = memory_with_visits(agent, "english", titles), memory_with_visits(agent, "other", other_titles)
        return cost | {
            "English for English": score_recall(english, requests, titles),
            "own language for other": score_recall(other, other_requests, other_titles),
            "English for other": score_recall(other, requests, other_titles),
            "absent": score_recall(memory_with_visits(agent, "half", titles[::2]), requests[1::2], titles[1::2]),
        }


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, json.dumps(measure(name)))
