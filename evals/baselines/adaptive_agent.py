"""AdaptArena's AdaptiveAgent: two rounds of retrieval over screenshots, each of which gives a trail's prefix."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence

import numpy as np

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.history import History
from asusual.core.meter import notice
from asusual.core.settings import load_settings
from asusual.evals.baselines.common import built, embedder_or_default, evidence_of, text_of
from asusual.memory.screenshots import Screenshots
from asusual.memory.segments import cut_segments
from asusual.tools.clip import load_clip
from asusual.tools.embedder import Embedder, Vectors

ROUNDS = 2
# Of each prefix: the page that matched, and those just before it.
SCREENSHOTS_SHOWN = 3
WITHOUT_CLIP = (
    "adaptive-agent ranked the trails by their pages' text, not by their screenshots, because no CLIP model is set "
    "(ASUSUAL_CLIP). It still passed the screenshots on to the extractor."
)
WITHOUT_SCREENSHOTS = (
    "adaptive-agent found no screenshots, so it ranked the trails by their text and passed on only text. An eval reads "
    "a history's own screenshots only with ASUSUAL_KEEP_SCREENSHOTS."
)

Prefix = list[Event]
Render = Callable[[Sequence[Event]], Awaitable[dict[str, str]]]


class TrailPrefixes:
    """A retriever. CLIP ranks every screenshot against the request, and the trail up to the best one is taken.

    The second round takes another trail, by the request and the first round's screenshot together. Without CLIP or
    without screenshots, the text of a page stands in for its picture, and a notice says so.

    `clip` is a model's name or folder. `render` gives screenshots, by event id, for events that have none stored.
    """

    def __init__(self, embedder: Embedder | None = None, clip: str | None = None, render: Render | None = None) -> None:
        self._embedder, self._render = embedder_or_default(embedder), render
        self._clip = clip or load_settings().clip

    async def retrieve(self, request: Request, history: History) -> Evidence:
        if self._clip:
            await asyncio.to_thread(load_clip, self._clip)  # one that cannot be loaded fails before any rendering
            trails = await asyncio.to_thread(built, history, self._embedder, _trails)
            if screenshots := await self._screenshots([event for trail in trails for event in trail], history):
                chosen = await asyncio.to_thread(_by_screenshot, request, trails, screenshots, self._clip)
                return evidence_of(request, [_illustrated(prefix, screenshots) for prefix in chosen])
        chosen = await asyncio.to_thread(self._by_text, request, history)
        screenshots = await self._screenshots([event for prefix in chosen for event in prefix], history)
        notice(WITHOUT_CLIP if screenshots else WITHOUT_SCREENSHOTS)
        return evidence_of(request, [_illustrated(prefix, screenshots) for prefix in chosen])

    async def _screenshots(self, events: list[Event], history: History) -> dict[str, str]:
        found = await asyncio.to_thread(_stored, events, getattr(history, "screenshots", None))
        return found | (
            await self._render([event for event in events if event.id not in found]) if self._render else {}
        )

    def _by_text(self, request: Request, history: History) -> list[Prefix]:
        prefixes, vectors = built(history, self._embedder, _text_prefixes)

        def scores(rows: list[int]) -> Vectors:
            query = " ".join([request.text, *(text_of(prefixes[row][-1:]) for row in rows)])
            return np.asarray(vectors @ self._embedder.embed([query])[0])

        return _in_rounds(prefixes, scores)


def _by_screenshot(request: Request, trails: list[Prefix], screenshots: Mapping[str, str], model: str) -> list[Prefix]:
    clip = load_clip(model)
    prefixes = [trail[:end] for trail in trails for end, event in enumerate(trail, 1) if event.id in screenshots]
    vectors = np.stack([clip.embed_image(screenshots[prefix[-1].id]) for prefix in prefixes])
    to_request = _standardised(vectors @ clip.embed_text(request.text))
    # In CLIP two images are always far nearer than an image and a text, so the two scores are put on one scale.
    return _in_rounds(prefixes, lambda rows: sum((_standardised(vectors @ vectors[row]) for row in rows), to_request))


def _in_rounds(prefixes: list[Prefix], scores: Callable[[list[int]], Vectors]) -> list[Prefix]:
    """`scores` is given the rows chosen so far. Of equal scores the latest wins, since habits change."""
    rows: list[int] = []
    for _ in range(ROUNDS):
        taken, score = {prefixes[row][0].id for row in rows}, scores(rows)
        others = [row for row, prefix in enumerate(prefixes) if prefix[0].id not in taken]
        rows += sorted(others, key=lambda row: (score[row], row))[-1:]
    return [prefixes[row] for row in rows]


def _standardised(scores: Vectors) -> Vectors:
    return np.asarray((scores - scores.mean()) / (scores.std() or 1))


def _illustrated(prefix: Prefix, screenshots: Mapping[str, str]) -> Prefix:
    """The same events, with the last few different screenshots attached."""
    latest = {screenshots[event.id]: event.id for event in prefix if event.id in screenshots}
    shown = [event.id for event in prefix if event.id in latest.values()][-SCREENSHOTS_SHOWN:]
    return [e.model_copy(update={"screenshot": screenshots[e.id]}) if e.id in shown else e for e in prefix]


def _stored(events: list[Event], store: Screenshots | None) -> dict[str, str]:
    if store is None:
        return {}
    return {id: jpeg for id in store.event_ids() & {event.id for event in events} if (jpeg := store.get(id))}


def _trails(events: list[Event], _: Embedder) -> list[Prefix]:
    return [segment.events for segment in cut_segments(events)]


def _text_prefixes(events: list[Event], embedder: Embedder) -> tuple[list[Prefix], Vectors]:
    """A prefix ends on a page, and that page with the action that led to it stands in for the screenshot."""
    prefixes = [
        trail[:end]
        for trail in _trails(events, embedder)
        for end, event in enumerate(trail, 1)
        if event.action == "visit" or end == len(trail)
    ]
    return prefixes, embedder.embed([text_of(prefix[-2:]) for prefix in prefixes])
