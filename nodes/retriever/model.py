"""Lets a model choose among the pages that a request may point back to."""

import asyncio

from pydantic import BaseModel, Field

from asusual.core.constraints import Evidence, Request
from asusual.core.history import History, Recalled
from asusual.core.roles import Retriever
from asusual.core.vocabulary import says
from asusual.memory.when import points_back
from asusual.nodes.common.passages import passage, request_lines
from asusual.nodes.common.trails import address_of
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import clip, instructions, joined, section

SYSTEM = instructions(__file__, "model.md")
MOST_PAGES = 12
LONGEST_TITLE = 220
CLEAR_LEAD = 0.25  # of the best score; with such a lead over the next page, a model has nothing to settle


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
        if not evidence.pages and (points_back(request.text) or says(request.text, "request.back")):
            evidence.pages = await asyncio.to_thread(history.pages_meant, request.text, request.now)
        pages = evidence.pages[:MOST_PAGES]
        if len(pages) < 2 or pages[0].score - pages[1].score >= CLEAR_LEAD * abs(pages[0].score):
            return evidence
        ranking = await self._chat.attempt(SYSTEM, lambda share: _prompt(request, pages, share), Ranking)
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


def _prompt(request: Request, pages: list[Recalled], share: float) -> str:
    shown = pages[: max(2, round(len(pages) * share))]
    lines = (
        f"{n}. {address_of(page.event)} {clip(passage(page.event), LONGEST_TITLE)} ({page.why})"
        for n, page in enumerate(shown, 1)
    )
    return joined(request_lines(request), section("Candidates", lines))
