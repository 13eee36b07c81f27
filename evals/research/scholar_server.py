"""A loopback server that searches a fixed corpus through Semantic Scholar's and OpenAlex's APIs, with their limits."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from asusual.core.text.matching import split_words, stem_word
from asusual.evals.loopback import LoopbackServer, QuietHandler
from asusual.tools.scholar.client import MAX_PAGE_SIZE, Paper

BM25_K1, BM25_B = 1.2, 0.75  # the usual values
Json = dict[str, Any]


class PaperCorpus:
    def __init__(self, papers: Sequence[Paper]) -> None:
        self.papers = papers
        self._term_counts = [
            Counter(map(stem_word, split_words(f"{paper.title} {paper.abstract}"))) for paper in papers
        ]
        self._document_frequency = Counter(term for counts in self._term_counts for term in counts)
        self._mean_length = sum(counts.total() for counts in self._term_counts) / max(len(papers), 1)

    def search(self, query: str, since_year: int) -> list[Paper]:
        """Returns the matching papers, ranked by BM25. As in both services, a year filter excludes undated papers."""
        terms = set(map(stem_word, split_words(query)))
        scores = [self._bm25(terms, counts) for counts in self._term_counts]
        ranked = sorted(zip(scores, self.papers, strict=True), key=lambda pair: -pair[0])
        return [paper for score, paper in ranked if score > 0 and (paper.year or 0) >= since_year]

    def _bm25(self, terms: set[str], counts: Counter[str]) -> float:
        damping = BM25_K1 * (1 - BM25_B + BM25_B * counts.total() / self._mean_length)
        return sum(
            math.log((len(self.papers) + 1) / (self._document_frequency[term] + 0.5))
            * counts[term]
            / (counts[term] + damping)
            for term in terms & counts.keys()
        )


def _search_semantic_scholar(corpus: PaperCorpus, query: dict[str, str]) -> Json:
    offset, limit = int(query.get("offset", 0)), int(query.get("limit", MAX_PAGE_SIZE))
    if limit > MAX_PAGE_SIZE:
        raise ValueError(f"limit must be at most {MAX_PAGE_SIZE}")
    # Semantic Scholar finds nothing for a query with a hyphenated term.
    papers = [] if "-" in query["query"] else corpus.search(query["query"], int(query.get("year", "0").rstrip("-")))
    data = [
        paper.model_dump() | {"abstract": paper.abstract or None, "authors": [{"name": name} for name in paper.authors]}
        for paper in papers[offset : offset + limit]
    ]
    next_page = {"next": offset + limit} if offset + limit < len(papers) else {}
    return {"total": len(papers), "offset": offset, **next_page, "data": data}


def _search_openalex(corpus: PaperCorpus, query: dict[str, str]) -> Json:
    page, size = int(query.get("page", 1)), int(query.get("per_page", 25))
    if size > MAX_PAGE_SIZE:
        raise ValueError(f"per_page must be at most {MAX_PAGE_SIZE}")
    since = query.get("filter", "").partition("from_publication_date:")[2][:4]
    papers = corpus.search(query["search"], int(since or 0))
    results = [_to_openalex_work(paper) for paper in papers[(page - 1) * size : page * size]]
    return {"meta": {"count": len(papers), "page": page, "per_page": size}, "results": results}


def _to_openalex_work(paper: Paper) -> Json:
    positions: dict[str, list[int]] = {}
    for position, word in enumerate(paper.abstract.split()):
        positions.setdefault(word, []).append(position)
    return {
        "id": paper.url,
        "doi": None,
        "display_name": paper.title,
        "publication_year": paper.year,
        "authorships": [{"author": {"display_name": name}} for name in paper.authors],
        "primary_location": {"source": {"display_name": paper.venue} if paper.venue else None},
        "abstract_inverted_index": positions or None,
    }


def respond_to_search(corpus: PaperCorpus, path: str, query: dict[str, str]) -> tuple[int, Json]:
    """Returns the HTTP status and the JSON body for a request."""
    search = {"/graph/v1/paper/search": _search_semantic_scholar, "/works": _search_openalex}.get(path)
    try:
        return (200, search(corpus, query)) if search else (404, {"error": "Not found"})
    except (KeyError, ValueError) as error:
        return 400, {"error": f"Unacceptable query: {error}"}


@contextmanager
def serve_corpus(corpus: PaperCorpus) -> Iterator[str]:
    """Serves the corpus in a thread, and yields the URL to use as `ASUSUAL_SCHOLAR_URL`."""

    class Handler(QuietHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            status, body = respond_to_search(corpus, url.path, dict(parse_qsl(url.query)))
            self.reply(json.dumps(body).encode(), status=status)

    with LoopbackServer(Handler) as server:
        yield server.origin
