"""AdaptArena's AdaptiveAgent: two rounds of retrieval over screenshots, each returning the prefix of one trail."""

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
# The extractor sees the page that matched and the pages just before it.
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
"""A trail from its first event up to one of its events."""


class ScreenshotSource(Protocol):
    """Makes screenshots for events that have none stored."""

    def can_render(self, event: Event) -> bool: ...

    async def render(self, events: Sequence[Event]) -> dict[str, str]:
        """Returns base64 JPEGs by event id."""


class TrailPrefixes:
    """A retriever that ranks screenshots against the request with CLIP, and returns the trail up to the best one.

    The second round does the same among the other trails. Without CLIP or without screenshots, pages are ranked by
    their text, and a notice says so. `clip` is a model's name or folder.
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
        """Returns the prefixes to rank, and the embeddings of their texts.

        They are narrowed to the request's site, then to those that end on a screenshot. A step that would leave none
        is skipped.
        """
        prefixes, vectors = get_or_build_memory(history, self._embedder, _index_prefixes)
        stored_ids = store.event_ids() if store else set()

        def has_screenshot(event: Event) -> bool:
            return event.id in stored_ids or bool(self._source and self._source.can_render(event))

        site = site_of(request.start_url or "")
        rows = list(range(len(prefixes)))
        rows = [row for row in rows if prefixes[row][-1].site == site] or rows
        rows = [row for row in rows if has_screenshot(prefixes[row][-1])] or rows
        return [prefixes[row] for row in rows], vectors[rows]

    async def _screenshots(self, events: list[Event], store: EventScreenshots | None) -> dict[str, str]:
        """Returns screenshots by event id: the stored ones, and rendered ones for the other events."""
        screenshots = await asyncio.to_thread(_stored_screenshots, events, store) if store else {}
        if self._source:
            screenshots |= await self._source.render([event for event in events if event.id not in screenshots])
        return screenshots


def _stored_screenshots(events: list[Event], store: EventScreenshots) -> dict[str, str]:
    return {
        event_id: jpeg
        for event_id in store.event_ids() & {event.id for event in events}
        if (jpeg := store.get(event_id))
    }


def _clip_scores(clip: ClipModel, text: str, images: list[str]) -> list[float]:
    query = clip.embed_text(text)
    return [float(clip.embed_image(image) @ query) for image in images]


def _select_in_rounds(prefixes: list[Prefix], scores: list[float]) -> list[Prefix]:
    """Picks, in each round, the best prefix among the trails not yet picked. The latest wins a tie."""
    rows = list(range(len(prefixes)))
    chosen: list[Prefix] = []
    while rows and len(chosen) < ROUNDS:
        best = prefixes[max(rows, key=lambda row: (scores[row], row))]
        chosen.append(best)
        rows = [row for row in rows if prefixes[row][0] is not best[0]]  # one trail's prefixes share a first event
    return chosen


def _with_screenshots(prefix: Prefix, screenshots: Mapping[str, str]) -> Prefix:
    """Returns the prefix with its last few distinct screenshots attached to their events."""
    last_id_by_image = {screenshots[event.id]: event.id for event in prefix if event.id in screenshots}
    shown_ids = [event.id for event in prefix if event.id in last_id_by_image.values()][-MAX_SCREENSHOTS_PER_PREFIX:]
    return [
        event.model_copy(update={"screenshot": screenshots[event.id]}) if event.id in shown_ids else event
        for event in prefix
    ]


def _index_prefixes(events: list[Event], embedder: Embedder) -> tuple[list[Prefix], Vectors]:
    """Returns every prefix of every trail, each embedded as the text of its last two events."""
    trails = (segment.events for segment in split_into_segments(events))
    prefixes = [trail[:end] for trail in trails for end in range(1, len(trail) + 1)]
    return prefixes, embedder.embed([events_to_text(prefix[-2:]) for prefix in prefixes])
