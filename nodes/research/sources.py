"""Turns papers, passages and pages into sources that are small enough for a prompt."""

import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from asusual.core.documents import Passage
from asusual.core.page import Page
from asusual.core.report import Excerpt, ReportSource
from asusual.core.text.formatting import format_load_failure
from asusual.core.text.matching import split_words
from asusual.core.text.strings import collapse_whitespace, truncate_line
from asusual.core.utils.interleaving import interleave
from asusual.memory.documents.search import PassageSearch
from asusual.tools.browser.observation.pdf import UNREADABLE_PDF_MESSAGE, read_downloaded_pdf
from asusual.tools.embedder import Embedder
from asusual.tools.scholar.client import Paper

MAX_PAPERS = 24
MAX_PASSAGES = 8
MAX_ABSTRACT_CHARS = 2_500
MAX_SOURCE_TITLE_CHARS = 300
CHUNK_CHARS = 800  # characters of a page that are ranked together


def sources_from_papers(results: Sequence[Sequence[Paper]]) -> list[ReportSource]:
    """Returns the distinct papers, taken from each search in turn so that every search keeps its best results."""
    unique: dict[tuple[str, ...], Paper] = {}
    for paper in interleave(results):
        unique.setdefault(split_words(paper.title), paper)
    return [
        ReportSource(
            kind="paper",
            title=truncate_line(paper.title, MAX_SOURCE_TITLE_CHARS),
            excerpts=[Excerpt(text=truncate_line(paper.abstract, MAX_ABSTRACT_CHARS))],
            **paper.model_dump(include={"url", "authors", "year", "venue"}),
        )
        for paper in list(unique.values())[:MAX_PAPERS]
    ]


def sources_from_passages(results: Sequence[Sequence[Passage]]) -> list[ReportSource]:
    """Returns one source for each of the user's documents, with its best passages as excerpts."""
    unique = {passage.id: passage for passage in interleave(results)}
    sources: dict[str, ReportSource] = {}
    for passage in list(unique.values())[:MAX_PASSAGES]:
        if passage.document_id not in sources:
            sources[passage.document_id] = ReportSource(
                kind="document", title=passage.title, document_id=passage.document_id
            )
        sources[passage.document_id].excerpts.append(Excerpt(text=passage.text, where=passage.where))
    return list(sources.values())


def page_after_opening(url: str, before: Page, after: Page) -> Page:
    """Returns the result of opening the URL: the new page, a downloaded PDF's text, or an error.

    If the tab stayed on the previous page, none of that page is returned. This blocks while it reads a PDF.
    """
    if download := after.effect.download:
        text = "\n".join(str(part) for line in read_downloaded_pdf(Path(download)) for part in line.parts)
        return Page(url=url, title=Path(download).name, text=text, error=None if text else "it is no page or PDF")
    if after.effect.refused or (after.url == before.url != url and not after.is_broken):
        return Page(url=url, error=after.effect.detail or "it opened no new page")
    return after.model_copy(update={"url": url})


def why_unreadable(page: Page) -> str | None:
    if page.wall or page.is_broken:
        return page.wall or format_load_failure(page)
    if UNREADABLE_PDF_MESSAGE in page.text:
        return page.text.partition(f"{UNREADABLE_PDF_MESSAGE}: ")[2].partition("\n")[0]
    return None if page.text.strip() else "it holds no text"


def source_from_page(page: Page, queries: Sequence[str], room: int, embedder: Embedder) -> ReportSource:
    """Returns the page as a source of about `room` characters at most.

    A longer page is reduced to its start and the parts that best match the queries. This blocks while it embeds them.
    """
    chunks = textwrap.wrap(collapse_whitespace(page.text), CHUNK_CHARS, break_on_hyphens=False)
    preferred = [0]
    if len(chunks) * CHUNK_CHARS > room:
        preferred += _rank_chunks(chunks, queries, embedder)
    ranked = list(dict.fromkeys([*preferred, *range(len(chunks))]))
    kept = sorted(ranked[: max(room // CHUNK_CHARS, 1)])

    # Consecutive chunks are joined again, so that a quote may run across them.
    runs: list[list[str]] = []
    for index in kept:
        if index - 1 not in kept:
            runs.append([])
        runs[-1].append(chunks[index])
    return ReportSource(
        kind="page",
        title=truncate_line(page.title or page.url, MAX_SOURCE_TITLE_CHARS),
        url=page.url,
        excerpts=[Excerpt(text=" ".join(run)) for run in runs],
    )


def _rank_chunks(chunks: list[str], queries: Sequence[str], embedder: Embedder) -> list[int]:
    """Returns chunk indexes, best match first, taking one for each query in turn. An index may be repeated."""
    passages = [Passage(id=str(index), document_id="", title="", text=chunk) for index, chunk in enumerate(chunks)]
    search = PassageSearch(passages, embedder.embed(chunks), embedder)
    results = [search.search(query, len(chunks)) for query in queries]
    return [int(passage.id) for _, passage in interleave(results)]


def merge_sources(known: list[ReportSource], found: Iterable[ReportSource]) -> None:
    """Adds the `found` sources to `known`. One that is there already keeps its number, and gains the new excerpts."""
    for source in found:
        if existing := next((other for other in known if _source_key(other) == _source_key(source)), None):
            existing.excerpts += [excerpt for excerpt in source.excerpts if excerpt not in existing.excerpts]
        else:
            known.append(source)


def _source_key(source: ReportSource) -> object:
    return source.document_id or (source.url if source.kind == "page" else split_words(source.title))
