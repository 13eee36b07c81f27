"""Compares embedders by what `recall` finds with each, and by their cost.

    python scripts/compare_embedders.py Xenova/all-MiniLM-L6-v2 path/to/another

Each title of embedder_titles.tsv is one visit. The pairs are model-labelled.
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


def scores(memory: Memory, requests: list[str], titles: list[str]) -> dict[str, float]:
    """The shares of requests whose title comes first, and for which the first is said to fit."""
    first = [memory.recall(request, k=1) for request in requests]
    right = sum(bool(found) and found[0].title == title for found, title in zip(first, titles, strict=True))
    fits = sum(bool(found) and found[0].fits for found in first)
    return {"first": round(right / len(first), 2), "said_to_fit": round(fits / len(first), 2)}


def remembering(agent: Agent, user: str, titles: list[str]) -> Memory:
    visits = [
        {
            "time": HISTORY_END + timedelta(hours=at),
            "action": "visit",
            "url": f"https://s{at}.example/p/{at}",
            "title": title,
        }
        for at, title in enumerate(titles)
    ]
    agent.memory(user).add(visits)
    return agent.memory(user)


def measure(name: str) -> dict[str, object]:
    with Path(__file__).with_name("embedder_titles.tsv").open(encoding="utf-8") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    requests, titles, _, own_requests, other_titles = map(list, zip(*rows, strict=True))
    embedder, timed = Embedder(name), list({row["title"] for row in generate_history(TIMED_EVENTS)})
    began = time.process_time()
    embedder.embed(["loaded"])
    loaded = time.process_time()
    embedder.embed(timed)
    cost = {"load_seconds": round(loaded - began, 1), "titles_a_second": len(timed) // (time.process_time() - loaded)}
    with tempfile.TemporaryDirectory() as home, Agent(home=home, embedder=name, ingest_model="none") as agent:
        english, other = remembering(agent, "english", titles), remembering(agent, "other", other_titles)
        return cost | {
            "English for English": scores(english, requests, titles),
            "own language for other": scores(other, own_requests, other_titles),
            "English for other": scores(other, requests, other_titles),
            "absent": scores(remembering(agent, "half", titles[::2]), requests[1::2], titles[1::2]),
        }


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, json.dumps(measure(name)))
