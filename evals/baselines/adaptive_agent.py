"""AdaptArena's AdaptiveAgent: two rounds of retrieval over screenshots, each of which gives a trail's prefix."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Protocol

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.history import History
from asusual.core.runs.usage import add_notice
from asusual.core.settings import load_settings
from asusual.core.web.sites import site_of
from asusual.evals.baselines.common import (
    embedder_or_default,
    events_to_text,
    evidence_from_trails,
    get_or_build_memory,
)
from asusual.memory.episodes.segments import split_into_segments
from asusual.memory.ingestion.screenshots import EventScreenshots
from asusual.tools.clip import ClipModel, load_clip
from asusual.tools.embedder import Embedder, Vectors

ROUNDS = 2
# Of each prefix: the page that matched, and those just before it.
MAX_SCREENSHOTS_PER_PREFIX = 3
NO_CLIP_NOTICE = (
    "adaptive-agent ranked the trails by their pages' text, not by their screenshots, because no CLIP model is set "
    "(ASUSUAL_CLIP). It still passed the screenshots on to the extractor."
)
NO_SCREENSHOTS_NOTICE = (
    "adaptive-agent found no screenshots, so it ranked the trails by their text and passed on only text. An eval reads "
    "a history's own screenshots only with ASUSUAL_KEEP_SCREENSHOTS."
)

Prefix = list[Event]


class ScreenshotSource(Protocol):
    """Makes screenshots for events that have none stored."""

    def can_render(self, event: Event) -> bool: ...

    async def render(self, events: Sequence[Event]) -> dict[str, str]:
        """JPEGs in base64, by event id."""


class TrailPrefixes:
    """A retriever. CLIP ranks the screenshots against the request, and the trail up to the best one is taken.

    The second round does the same among the other trails. Without CLIP or without screenshots, the text of a page
    stands in for its picture, and a notice says so. `clip` is a model's name or folder.
    """

    def __init__(
        self, embedder: Embedder | None = None, clip: str | None = None, source: ScreenshotSource | None = None
    ) -> None:
        self._embedder, self._source = embedder_or_default(embedder), source
        self._clip = clip or load_settings().clip

    async def retrieve(self, request: Request, history: History) -> Evidence:
        clip = await asyncio.to_thread(load_clip, self._clip) if self._clip else None
        store: EventScreenshots | None = getattr(history, "screenshots", None)
        prefixes, vectors = await asyncio.to_thread(self._candidates, request, history, store)
        if clip and (screenshots := await self._screenshots([prefix[-1] for prefix in prefixes], store)):
            prefixes = [prefix for prefix in prefixes if prefix[-1].id in screenshots]
            images = [screenshots[prefix[-1].id] for prefix in prefixes]
            chosen = _select_in_rounds(prefixes, await asyncio.to_thread(_clip_scores, clip, request.text, images))
        else:
            query = (await asyncio.to_thread(self._embedder.embed, [request.text]))[0]
            chosen = _select_in_rounds(prefixes, (vectors @ query).tolist())
            screenshots = await self._screenshots([event for prefix in chosen for event in prefix], store)
            add_notice(NO_CLIP_NOTICE if screenshots else NO_SCREENSHOTS_NOTICE)
        return evidence_from_trails(request, [_with_screenshots(prefix, screenshots) for prefix in chosen])

    def _candidates(
        self, request: Request, history: History, store: EventScreenshots | None
    ) -> tuple[list[Prefix], Vectors]:
        """The prefixes that end on a screenshot, on the request's site if it has any, with their texts' vectors."""
        prefixes, vectors = get_or_build_memory(history, self._embedder, _index_prefixes)
        stored, source = store.event_ids() if store else set(), self._source
        ends = {row: prefix[-1] for row, prefix in enumerate(prefixes)}
        here = {row: end for row, end in ends.items() if end.site == site_of(request.start_url or "")} or ends
        rows = [row for row, end in here.items() if end.id in stored or (source and source.can_render(end))]
        rows = rows or list(here)
        return [prefixes[row] for row in rows], vectors[rows]

    async def _screenshots(self, events: list[Event], store: EventScreenshots | None) -> dict[str, str]:
        found = await asyncio.to_thread(_stored_screenshots, events, store) if store else {}
        return found | (await self._source.render([e for e in events if e.id not in found]) if self._source else {})


def _stored_screenshots(events: list[Event], store: EventScreenshots) -> dict[str, str]:
    return {id: jpeg for id in store.event_ids() & {event.id for event in events} if (jpeg := store.get(id))}


def _clip_scores(clip: ClipModel, text: str, images: list[str]) -> list[float]:
    query = clip.embed_text(text)
    return [float(clip.embed_image(image) @ query) for image in images]


def _select_in_rounds(prefixes: list[Prefix], scores: list[float]) -> list[Prefix]:
    """Each round takes the best prefix of a trail that is not yet taken. Of equal scores, the latest wins."""
    rows, chosen = list(range(len(prefixes))), list[Prefix]()
    while rows and len(chosen) < ROUNDS:
        chosen.append(prefixes[max(rows, key=lambda row: (scores[row], row))])
        rows = [row for row in rows if prefixes[row][0] is not chosen[-1][0]]
    return chosen


def _with_screenshots(prefix: Prefix, screenshots: Mapping[str, str]) -> Prefix:
    """The same events, with the last few different screenshots attached."""
    latest = {screenshots[event.id]: event.id for event in prefix if event.id in screenshots}
    shown = [event.id for event in prefix if event.id in latest.values()][-MAX_SCREENSHOTS_PER_PREFIX:]
    return [e.model_copy(update={"screenshot": screenshots[e.id]}) if e.id in shown else e for e in prefix]


def _index_prefixes(events: list[Event], embedder: Embedder) -> tuple[list[Prefix], Vectors]:
    """The text of a prefix is its last event and the one that led to it."""
    trails = (segment.events for segment in split_into_segments(events))
    prefixes = [trail[:end] for trail in trails for end in range(1, len(trail) + 1)]
    return prefixes, embedder.embed([events_to_text(prefix[-2:]) for prefix in prefixes])
