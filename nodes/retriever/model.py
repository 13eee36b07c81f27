"""Lets a model choose among the pages that a request may point back to."""

import asyncio

from pydantic import BaseModel, Field

from asusual.core.constraints import Evidence, Request
from asusual.core.history import History, RecalledPage
from asusual.core.roles import Retriever
from asusual.core.text.strings import truncate_line
from asusual.core.vocabulary import contains_listed_phrase
from asusual.memory.recall.time_expressions import refers_to_past_page
from asusual.nodes.common.event_text import format_request, summarise_event
from asusual.nodes.common.prompts.trails import format_event_url
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt

SYSTEM_PROMPT = load_prompt(__file__, "model.md")
MAX_PAGES = 12
MAX_TITLE_CHARS = 220
MIN_LEAD_TO_SKIP_MODEL = 0.25  # of the best score; with such a lead over the next page, a model has nothing to settle


class Ranking(BaseModel):
    best: list[int] = Field(max_length=4)


class RerankingRetriever:
    """Used only if `reranker_model` is set: an extractor that has a model reads the candidates' trails itself."""

    def __init__(self, chat: Chat, base: Retriever) -> None:
        self._chat, self._base = chat, base

    async def retrieve(self, request: Request, history: History) -> Evidence:
        evidence = await self._base.retrieve(request, history)
        if request.needs:
            return evidence
        # The base looks for pages only when its rules are sure that the request points back.
        if not evidence.pages and (
            refers_to_past_page(request.text) or contains_listed_phrase(request.text, "request.revisit")
        ):
            evidence.pages = await asyncio.to_thread(history.pages_meant, request.text, request.now)
        pages = evidence.pages[:MAX_PAGES]
        if len(pages) < 2 or pages[0].score - pages[1].score >= MIN_LEAD_TO_SKIP_MODEL * abs(pages[0].score):
            return evidence
        ranking = await self._chat.try_ask(SYSTEM_PROMPT, lambda share: _build_prompt(request, pages, share), Ranking)
        best = [pages[n - 1] for n in dict.fromkeys(ranking.best if ranking else []) if 0 < n <= len(pages)]
        if not best:
            return evidence
        evidence.pages = [*best, *(page for page in evidence.pages if page not in best)]
        order = [page.episode_id for page in best]
        evidence.episodes.sort(key=lambda episode: order.index(episode.id) if episode.id in order else len(order))
        evidence.trails.sort(
            key=lambda trail: order.index(trail.episode_id) if trail.episode_id in order else len(order)
        )
        site = best[0].event.site
        if site and (notes := await asyncio.to_thread(history.site_notes, site)):
            evidence.sites = [notes, *(other for other in evidence.sites if other.site != site)]
        return evidence


def _build_prompt(request: Request, pages: list[RecalledPage], share: float) -> str:
    shown = pages[: max(2, round(len(pages) * share))]
    lines = (
        f"{n}. {format_event_url(page.event)} {truncate_line(summarise_event(page.event), MAX_TITLE_CHARS)} ({page.why})"
        for n, page in enumerate(shown, 1)
    )
    return join_lines(format_request(request), format_section("Candidates", lines))
