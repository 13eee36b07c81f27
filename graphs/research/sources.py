"""The nodes that gather a report's sources: `search`, `read` and `browse`."""

import asyncio

from asusual.core.execution import PlanStep
from asusual.core.page import Action, Expectation, Page
from asusual.core.report import ReportSearch
from asusual.core.runs.research_state import ResearchState
from asusual.graphs.common.browser import current_page
from asusual.graphs.common.node import NodeContext
from asusual.graphs.common.situation import copy_job
from asusual.graphs.execute import pipeline
from asusual.graphs.research.resources import usable_documents
from asusual.nodes.research.query_privacy import reason_to_withhold_query
from asusual.nodes.research.sources import (
    merge_sources,
    page_after_opening,
    source_from_page,
    sources_from_papers,
    sources_from_passages,
    why_unreadable,
)
from asusual.tools.scholar.client import Paper, ScholarError

PAPERS_PER_SEARCH = 6
PASSAGES_PER_SEARCH = 3
MAX_NAMED_PAGES_CHARS = 32_000  # shared among all the pages that the plan names
MAX_BROWSED_PAGE_CHARS = 4_000  # for each page that the browser reaches
MAX_BROWSED_PAGES = 10
MAX_FOLLOW_UP_SEARCHES = 3
MAX_BROWSER_SEARCHES = 3  # each costs several steps and model calls


async def search(context: NodeContext) -> None:
    """Searches the user's documents and the scholarly service.

    Reads `research.plan`. Writes `research.sources` and `research.searches`, and queues the plan's URLs in
    `research.unread`.
    """
    research = context.run.research
    documents, _ = await usable_documents(context)
    if documents:
        library, queries = context.store.documents, _local_queries(research)
        passages = [await asyncio.to_thread(library.search, query, PASSAGES_PER_SEARCH) for query in queries]
        merge_sources(research.sources, sources_from_passages(passages))
    if context.runtime.scholar and not research.own_documents_only:
        merge_sources(
            research.sources, sources_from_papers(await _search_papers(context, _planned_search_terms(research)))
        )
    research.unread = [step.value for step in research.enabled_steps("open") if step.value]


async def search_again(context: NodeContext, terms: list[str]) -> bool:
    """Searches for what the writer says that its sources lack. Returns whether that gave a new source."""
    research = context.run.research
    source_count = len(research.sources)
    tried = {earlier.terms for earlier in research.searches}
    new_terms = [query for query in dict.fromkeys(terms) if query not in tried][:MAX_FOLLOW_UP_SEARCHES]
    # The user has not reviewed these terms, so none are sent if they disabled the searches or the service has failed.
    may_search = research.enabled_steps("search") and any(earlier.found for earlier in research.searches)
    if new_terms and may_search and context.runtime.scholar and not research.own_documents_only:
        problems = list(research.problems)
        merge_sources(research.sources, sources_from_papers(await _search_papers(context, new_terms)))
        # A failure here is not added: the report already shows it, on the search and on the action not carried out.
        research.problems = problems
    return len(research.sources) > source_count


async def read(context: NodeContext) -> str | None:
    """Opens the next page that the plan names. It runs once for each page, so that each is checkpointed.

    Takes a URL from `research.unread`. Adds to `research.sources` or `research.problems`.
    """
    research = context.run.research
    if not research.unread or context.stop_if_out_of_steps():
        return None
    url = research.unread.pop(0)
    opening = Action(kind="navigate", value=url, expect=Expectation(kind="nothing"))
    before = await current_page(context)
    refusal = await pipeline.perform_unattended(context, opening)
    page = await asyncio.to_thread(page_after_opening, url, before, await current_page(context))
    if problem := refusal or why_unreadable(page):
        research.problems.append(f"I could not read {url}: {problem.rstrip('.')}.")
    else:
        share = MAX_NAMED_PAGES_CHARS // len(research.enabled_steps("open"))
        await _add_page_source(context, page, max(share, MAX_BROWSED_PAGE_CHARS))
    return "read"


async def browse(context: NodeContext) -> str:
    """Plans a search of a site, if the research plan has one. `execute` then carries it out like any other task.

    Reads `research.plan`. Writes `job.plan` and `research.searches`.
    """
    run, research = context.run, context.run.research
    if not (steps := research.enabled_steps("task")):
        return "write"
    plan = await context.runtime.roles.planner.plan(copy_job(run.job))
    if not plan.steps:
        research.problems.append(f"I could not search in the browser. {plan.obstacle or ''}".strip())
        return "write"
    searches = await _screen_search_terms(
        context, _planned_search_terms(research)[:MAX_BROWSER_SEARCHES], "the browser"
    )
    research.searches += searches
    terms = "; ".join(f'"{screened.terms}"' for screened in searches if not screened.problem)
    texts = [
        f"{steps[0].text}.{f' Search for: {terms}.' if terms else ''}",
        "Open the few pages that bear most on the request, then finish. The report is written later, from those pages.",
    ]
    plan.steps[1:1] = [PlanStep(id=f"gather-{number}", text=text) for number, text in enumerate(texts, 1)]
    run.job.plan = plan
    return "execute"


async def add_browsed_source(context: NodeContext, page: Page) -> None:
    """In a research run, adds the page's own text as a source. The policy's notes are never used as one.

    It replaces an earlier version of the same page, or else the oldest page once there are `MAX_BROWSED_PAGES`.
    """
    research = context.run.research
    if not context.run.job.intent.report or not page.url.startswith("http") or why_unreadable(page):
        return
    named_urls = {step.value for step in research.enabled_steps("open")}
    # The sources of a report that is being revised keep their numbers.
    previous = context.run.job.request.previous
    inherited_count = len(previous.report.sources) if previous and previous.report and research.is_revision else 0
    browsed = [
        source
        for source in research.sources[inherited_count:]
        if source.kind == "page" and source.url not in named_urls
    ]
    stale = [source for source in browsed if source.url == page.url] or browsed[: 1 - MAX_BROWSED_PAGES]
    research.sources = [source for source in research.sources if source not in stale]
    if page.url not in named_urls:
        await _add_page_source(context, page, MAX_BROWSED_PAGE_CHARS)


async def end_browsing(context: NodeContext) -> None:
    """Adds the last page as a source, and notes a problem if the search fell short. Its pages are still used."""
    run, trail = context.run, context.run.trail
    await add_browsed_source(context, await current_page(context))
    failures = [result.reason for result in trail.results if not result.done]
    if trail.loop and trail.loop.recovery in ("replan", "stop"):
        failures.append(trail.loop.reason)
    if failures:
        run.research.problems.append(f"The search in the browser fell short: {failures[0].rstrip('.')}.")
    trail.answer = None


async def _add_page_source(context: NodeContext, page: Page, max_chars: int) -> None:
    research = context.run.research
    source = await asyncio.to_thread(
        source_from_page, page, _local_queries(research), max_chars, context.runtime.embedder
    )
    merge_sources(research.sources, [source])


async def _search_papers(context: NodeContext, terms: list[str]) -> list[list[Paper]]:
    """Returns the papers found by each search that was sent, and records every search in `research.searches`."""
    research, scholar = context.run.research, context.runtime.scholar
    assert scholar, "only reached when the settings name a service"
    searches = await _screen_search_terms(context, terms, scholar.name)
    results: list[list[Paper]] = []
    failure = None
    for query in searches:
        if query.problem:
            continue
        if failure:  # the next search would wait out the same refusal
            query.problem = "They were not sent, because an earlier search had failed."
            continue
        try:
            results.append(await scholar.search(query.terms, PAPERS_PER_SEARCH, research.since_year))
            query.found = len(results[-1])
        except ScholarError as error:
            failure = query.problem = str(error)
            research.problems.append(failure)
    if searches and not (results or failure):
        research.problems.append(f"I did not search {scholar.name}, because all the search terms were withheld.")
    research.searches += searches
    return results


async def _screen_search_terms(context: NodeContext, terms: list[str], where: str) -> list[ReportSearch]:
    """Returns a search for each query, with a `problem` if sending it would reveal the research profile.

    Disabled entries of the profile are as private as the rest.
    """
    profile = await asyncio.to_thread(context.store.documents.profile)
    request = f"{context.run.research.question}\n{context.run.job.request.text}"
    return [
        ReportSearch(terms=query, where=where, problem=reason_to_withhold_query(query, profile, request))
        for query in terms
    ]


def _planned_search_terms(research: ResearchState) -> list[str]:
    return list(
        dict.fromkeys(step.value for step in (*research.enabled_steps("search"), *research.actions) if step.value)
    )


def _local_queries(research: ResearchState) -> list[str]:
    """Returns the queries for searches that stay on this machine, and so may include personal text."""
    actions = (action.text for action in research.actions if action.personal or action.value)
    return [research.question, *_planned_search_terms(research), *actions]
