"""Turns papers, passages and pages into sources of a size that a prompt can hold."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import groupby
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
    """The searches take turns, so that each ticked action keeps its best results."""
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
    """One source for each document."""
    sources: dict[str, ReportSource] = {}
    for passage in list({passage.id: passage for passage in interleave(results)}.values())[:MAX_PASSAGES]:
        empty = ReportSource(kind="document", title=passage.title, document_id=passage.document_id)
        sources.setdefault(passage.document_id, empty).excerpts.append(Excerpt(text=passage.text, where=passage.where))
    return list(sources.values())


def page_after_opening(url: str, before: Page, after: Page) -> Page:
    """What came of opening an address, and nothing of the page that the tab may have stayed on. Blocking."""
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
    """The whole text if it fits into `room`, otherwise its start and the parts that match the queries. Blocking."""
    chunks = textwrap.wrap(collapse_whitespace(page.text), CHUNK_CHARS, break_on_hyphens=False)
    wanted = [0]
    if len(chunks) * CHUNK_CHARS > room:
        passages = [Passage(id=str(at), document_id="", title="", text=chunk) for at, chunk in enumerate(chunks)]
        index = PassageSearch(passages, embedder.embed(chunks), embedder)
        wanted += [int(passage.id) for _, passage in interleave([index.search(each, len(chunks)) for each in queries])]
    kept = sorted(list(dict.fromkeys([*wanted, *range(len(chunks))]))[: max(room // CHUNK_CHARS, 1)])
    # Neighbours are joined again, so that a quote may run across them.
    runs = groupby(enumerate(kept), key=lambda pair: pair[1] - pair[0])
    excerpts = [Excerpt(text=" ".join(chunks[at] for _, at in run)) for _, run in runs]
    return ReportSource(
        kind="page",
        title=truncate_line(page.title or page.url, MAX_SOURCE_TITLE_CHARS),
        url=page.url,
        excerpts=excerpts,
    )


def merge_sources(known: list[ReportSource], found: Iterable[ReportSource]) -> None:
    """A source that is known already keeps its number, and gains the new excerpts."""
    for source in found:
        if same := next((each for each in known if _source_key(each) == _source_key(source)), None):
            same.excerpts += [excerpt for excerpt in source.excerpts if excerpt not in same.excerpts]
        else:
            known.append(source)


def _source_key(source: ReportSource) -> object:
    return source.document_id or (source.url if source.kind == "page" else split_words(source.title))
