"""Persona2Web's retriever, which ranks events by embedding similarity alone and needs no model."""

import asyncio

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.history import History
from asusual.evals.baselines.common import (
    embedder_or_default,
    events_to_text,
    evidence_from_trails,
    get_or_build_memory,
    nearest_rows,
)
from asusual.tools.embedder import Embedder, Vectors

TOP_K = 10


class TopKEvents:
    """A retriever that returns the `TOP_K` events nearest to the request, and to each search by the extractor."""

    def __init__(self, embedder: Embedder | None = None) -> None:
        self._embedder = embedder_or_default(embedder)

    async def retrieve(self, request: Request, history: History) -> Evidence:
        return await asyncio.to_thread(self._retrieve, request, history)

    def _retrieve(self, request: Request, history: History) -> Evidence:
        events, vectors = get_or_build_memory(history, self._embedder, _index_events)
        request_query = " ".join([request.text, *(need.key for need in request.needs)])
        queries = self._embedder.embed([request_query, *(search.text for search in request.searches if search.text)])
        rows = dict.fromkeys(row for query in queries[::-1] for row in nearest_rows(vectors, query, TOP_K))
        return evidence_from_trails(request, [[events[row]] for row in rows])


def _index_events(events: list[Event], embedder: Embedder) -> tuple[list[Event], Vectors]:
    return events, embedder.embed([events_to_text([event]) for event in events])
