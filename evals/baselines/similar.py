"""The retrievers that go by similarity alone, and need no model."""

import asyncio

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.history import History
from asusual.evals.baselines.common import built, embedder_or_default, evidence_of, nearest, text_of
from asusual.memory.segments import cut_segments
from asusual.tools.embedder import Embedder, Vectors

TOP_K = 10
ROUNDS = 2
Trails = tuple[list[list[Event]], Vectors]


class TopKEvents:
    """Persona2Web's: the single events that are most like the request."""

    def __init__(self, embedder: Embedder | None = None) -> None:
        self._embedder = embedder_or_default(embedder)

    async def retrieve(self, request: Request, history: History) -> Evidence:
        return await asyncio.to_thread(self._retrieve, request, history)

    def _retrieve(self, request: Request, history: History) -> Evidence:
        events, vectors = built(history, self._embedder, _singles)
        query = self._embedder.embed([" ".join([request.text, *(need.key for need in request.needs)])])[0]
        return evidence_of(request, [events[row] for row in nearest(vectors, query, TOP_K)])


class TrailPrefixes:
    """AdaptiveAgent's: a prefix of a past trail in each of two rounds, the second in the light of the first."""

    def __init__(self, embedder: Embedder | None = None) -> None:
        self._embedder = embedder_or_default(embedder)

    async def retrieve(self, request: Request, history: History) -> Evidence:
        return await asyncio.to_thread(self._retrieve, request, history)

    def _retrieve(self, request: Request, history: History) -> Evidence:
        prefixes, vectors = built(history, self._embedder, _prefixes)
        chosen: list[list[Event]] = []
        for _ in range(ROUNDS):
            query = self._embedder.embed([" ".join([request.text, *(text_of(each[-1:]) for each in chosen)])])[0]
            ranked = (prefixes[row] for row in nearest(vectors, query, len(prefixes)))
            chosen += [each for each in ranked if all(each[0] is not taken[0] for taken in chosen)][:1]
        return evidence_of(request, chosen)


def _singles(events: list[Event], embedder: Embedder) -> Trails:
    return [[event] for event in events], embedder.embed([text_of([event]) for event in events])


def _prefixes(events: list[Event], embedder: Embedder) -> Trails:
    """A prefix ends on a page, and that page with the action that led to it stands in for the screenshot."""
    prefixes = [
        trail[:end]
        for trail in (segment.events for segment in cut_segments(events))
        for end, event in enumerate(trail, 1)
        if event.action == "visit" or end == len(trail)
    ]
    return prefixes, embedder.embed([text_of(prefix[-2:]) for prefix in prefixes])
