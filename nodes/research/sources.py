"""Turns papers, passages and pages into sources of a size that a prompt can hold."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from asusual.core.documents import Passage
from asusual.core.page import Page
from asusual.core.phrasing import load_failure
from asusual.core.ranking import in_turns
from asusual.core.report import Excerpt, Source
from asusual.core.text import words
from asusual.memory.documents.search import PassageIndex
from asusual.tools.browser.pdf import UNREADABLE, downloaded_pdf
from asusual.tools.chat.prompting import clip
from asusual.tools.embedder import Embedder
from asusual.tools.scholar.client import Paper

MOST_PAPERS = 24
MOST_PASSAGES = 8
LONGEST_ABSTRACT = 2_500
LONGEST_TITLE = 300
CHUNK = 800  # characters of a page that are ranked together


def from_papers(results: Sequence[Sequence[Paper]]) -> list[Source]:
    """The searches take turns, so that each ticked action keeps its best results."""
    unique: dict[tuple[str, ...], Paper] = {}
    for paper in in_turns(results):
        unique.setdefault(words(paper.title), paper)
    return [
        Source(
            kind="paper",
            title=clip(paper.title, LONGEST_TITLE),
            excerpts=[Excerpt(text=clip(paper.abstract, LONGEST_ABSTRACT))],
            **paper.model_dump(include={"url", "authors", "year", "venue"}),
        )
        for paper in list(unique.values())[:MOST_PAPERS]
    ]


def from_passages(results: Sequence[Sequence[Passage]]) -> list[Source]:
    """One source for each document."""
    sources: dict[str, Source] = {}
    for passage in list({passage.id: passage for passage in in_turns(results)}.values())[:MOST_PASSAGES]:
        empty = Source(kind="document", title=passage.title, document_id=passage.document_id)
        sources.setdefault(passage.document_id, empty).excerpts.append(Excerpt(text=passage.text, where=passage.where))
    return list(sources.values())


def opened_page(url: str, before: Page, after: Page) -> Page:
    """What came of opening an address, and nothing of the page that the tab may have stayed on. Blocking."""
    if download := after.effect.download:
        text = "\n".join(str(part) for line in downloaded_pdf(Path(download)) for part in line.parts)
        return Page(url=url, title=Path(download).name, text=text, error=None if text else "it is no page or PDF")
    if after.effect.refused or (after.url == before.url != url and not after.is_broken):
        return Page(url=url, error=after.effect.detail or "it opened no new page")
    return after.model_copy(update={"url": url})


def why_unreadable(page: Page) -> str | None:
    if page.wall or page.is_broken:
        return page.wall or load_failure(page)
    if UNREADABLE in page.text:
        return page.text.partition(f"{UNREADABLE}: ")[2].partition("\n")[0]
    return None if page.text.strip() else "it holds no text"


def from_page(page: Page, queries: Sequence[str], room: int, embedder: Embedder) -> Source:
    """The whole text if it fits into `room`, otherwise its start and the parts that match the queries. Blocking."""
    chunks = textwrap.wrap(" ".join(page.text.split()), CHUNK, break_on_hyphens=False)
    wanted = [0]
    if len(chunks) * CHUNK > room:
        passages = [Passage(id=str(at), document_id="", title="", text=chunk) for at, chunk in enumerate(chunks)]
        index = PassageIndex(passages, embedder.embed(chunks), embedder)
        wanted += [int(passage.id) for _, passage in in_turns([index.search(each, len(chunks)) for each in queries])]
    kept = sorted(list(dict.fromkeys([*wanted, *range(len(chunks))]))[: max(room // CHUNK, 1)])
    # Neighbours are joined again, so that a quote may run across them.
    runs = groupby(enumerate(kept), key=lambda pair: pair[1] - pair[0])
    excerpts = [Excerpt(text=" ".join(chunks[at] for _, at in run)) for _, run in runs]
    return Source(kind="page", title=clip(page.title or page.url, LONGEST_TITLE), url=page.url, excerpts=excerpts)


def add_sources(known: list[Source], found: Iterable[Source]) -> None:
    """A source that is known already keeps its number, and gains the new excerpts."""
    for source in found:
        if same := next((each for each in known if _identity(each) == _identity(source)), None):
            same.excerpts += [excerpt for excerpt in source.excerpts if excerpt not in same.excerpts]
        else:
            known.append(source)


def _identity(source: Source) -> object:
    return source.document_id or (source.url if source.kind == "page" else words(source.title))
