"""A retriever that lets a chat model choose among the past pages that a request may refer to."""

import asyncio

from pydantic import BaseModel, Field

from asusual.core.constraints import Evidence, Request
from asusual.core.history import History, RecalledPage
from asusual.core.roles import Retriever
from asusual.core.text.strings import truncate_line
from asusual.core.vocabulary import contains_listed_phrase
from asusual.memory.recall.back_references import refers_to_past_page
from asusual.nodes.common.event_text import format_request, summarise_event
from asusual.nodes.common.prompts.trails import format_event_url
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt

SYSTEM_PROMPT = load_prompt(__file__, "model.md")
MAX_PAGES = 12
MAX_TITLE_CHARS = 220
# The model is not asked if the best page leads the next by this fraction of its score.
MIN_LEAD_TO_SKIP_MODEL = 0.25


class Ranking(BaseModel):
    best: list[int] = Field(max_length=4)


class RerankingRetriever:
    """Reorders the pages that `base` found.

    It is used only if `reranker_model` is set, because an extractor with a model sees the candidates' trails anyway.
    """

    def __init__(self, chat: Chat, base: Retriever) -> None:
        self._chat = chat
        self._base = base

    async def retrieve(self, request: Request, history: History) -> Evidence:
        evidence = await self._base.retrieve(request, history)
        if request.needs:
            return evidence
        # The base retriever looks for pages only when its rules are sure that the request refers to one.
        if not evidence.pages and (
            refers_to_past_page(request.text) or contains_listed_phrase(request.text, "request.revisit")
        ):
            evidence.pages = await asyncio.to_thread(history.pages_meant, request.text, request.now)

        best = await self._choose_pages(request, evidence.pages[:MAX_PAGES])
        if not best:
            return evidence
        _move_pages_to_front(evidence, best)
        site = best[0].event.site
        if site and (notes := await asyncio.to_thread(history.site_notes, site)):
            evidence.sites = [notes, *(other for other in evidence.sites if other.site != site)]
        return evidence

    async def _choose_pages(self, request: Request, pages: list[RecalledPage]) -> list[RecalledPage]:
        """Returns the model's choices, best first. The list is empty if one page already leads clearly."""
        if len(pages) < 2 or pages[0].score - pages[1].score >= MIN_LEAD_TO_SKIP_MODEL * abs(pages[0].score):
            return []
        ranking = await self._chat.try_ask(SYSTEM_PROMPT, lambda share: _build_prompt(request, pages, share), Ranking)
        if ranking is None:
            return []
        return [pages[number - 1] for number in dict.fromkeys(ranking.best) if 0 < number <= len(pages)]


def _move_pages_to_front(evidence: Evidence, best: list[RecalledPage]) -> None:
    """Puts these pages, their episodes and their trails first. The rest keep their order."""
    evidence.pages = [*best, *(page for page in evidence.pages if page not in best)]
    order = [page.episode_id for page in best]
    evidence.episodes.sort(key=lambda episode: order.index(episode.id) if episode.id in order else len(order))
    evidence.trails.sort(key=lambda trail: order.index(trail.episode_id) if trail.episode_id in order else len(order))


def _build_prompt(request: Request, pages: list[RecalledPage], share: float) -> str:
    shown = pages[: max(2, round(len(pages) * share))]
    lines = []
    for number, page in enumerate(shown, 1):
        title = truncate_line(summarise_event(page.event), MAX_TITLE_CHARS)
        lines.append(f"{number}. {format_event_url(page.event)} {title} ({page.why})")
    return join_lines(format_request(request), format_section("Candidates", lines))
