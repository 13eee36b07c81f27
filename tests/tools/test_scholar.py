import json
from contextlib import contextmanager

import pytest

from asusual.core.settings import load_settings
from asusual.evals.research.scholar_server import PaperCorpus, respond_to_search
from asusual.tools.scholar.client import Paper, ScholarError
from asusual.tools.scholar.openalex import OpenAlex
from asusual.tools.scholar.semantic_scholar import SemanticScholar
from asusual.tools.scholar.services import create_scholar_client

from support.pages import serve

PATHS = ("/graph/v1/paper/search", "/works")
AT_ONCE = {"Retry-After": "0"}
both = pytest.mark.parametrize("service", [SemanticScholar, OpenAlex])


@pytest.fixture(autouse=True)
def unpaced(monkeypatch):
    monkeypatch.setattr(SemanticScholar, "min_interval_s", 0)


def paper(number, abstract="The cells last, and the cells are safe.", year=2024):
    return Paper(
        title=f"Solid state cells {number}",
        abstract=abstract,
        authors=["A. Author"],
        year=year,
        venue="Cells",
        url=f"https://papers.example/{number}",
    )


@contextmanager
def service_with(papers=(), first=()):
    """`first` are replies that come before the corpus's own."""
    waiting = list(first)

    def answer(hit):
        if waiting:
            status, headers, body = waiting.pop(0)
        else:
            headers, (status, body) = {}, respond_to_search(PaperCorpus(papers), hit.path, hit.query)
        return status, headers, body if isinstance(body, str) else json.dumps(body)

    with serve(dict.fromkeys(PATHS, answer)) as served:
        yield served


@both
async def test_a_paper_comes_back_whole_and_hyphens_do_not_hide_it(service):
    with service_with([paper(1), paper(2, year=2001)]) as served:
        assert await service(served.url).search("solid-state", 5, since_year=2020) == [paper(1)]


@both
async def test_further_pages_make_up_for_papers_with_no_abstract(service):
    papers = [*(paper(n, abstract="") for n in range(5)), *(paper(n, abstract="It lasts.") for n in range(5, 20))]
    with service_with(papers) as served:
        assert await service(served.url).search("solid", 2) == papers[5:7]
        assert len(served.hits) == 2


@both
async def test_no_page_is_larger_than_the_service_allows(service):
    with service_with([paper(n) for n in range(130)]) as served:
        assert len(await service(served.url).search("cells", 500)) == 130


async def test_the_key_goes_where_each_service_takes_it():
    with service_with() as served:
        await SemanticScholar(served.url, "k1").search("cells", 1)
        await OpenAlex(served.url, "k2").search('cells NOT "safe*"', 1)
    first, second = served.hits
    assert (first.headers["x-api-key"], second.query["api_key"]) == ("k1", "k2")
    assert second.query["search"] == "cells not safe"


@pytest.mark.parametrize(("service", "status"), [(SemanticScholar, 429), (OpenAlex, 403), (OpenAlex, 500)])
async def test_a_passing_refusal_is_tried_again(service, status):
    with service_with([paper(1)], first=[(status, AT_ONCE, {})]) as served:
        assert await service(served.url).search("cells", 1) == [paper(1)]


@pytest.mark.parametrize(
    ("service", "reply", "tries", "said"),
    [
        (SemanticScholar, (403, {}, {"message": "Forbidden"}), 1, "refused the key"),
        (SemanticScholar, (429, AT_ONCE, {"message": "Too Many Requests"}), 3, "limiting the rate"),
        (SemanticScholar, (429, {"Retry-After": "3600"}, {}), 1, "limiting the rate"),
        (SemanticScholar, (400, {}, {"error": "Unrecognized fields"}), 1, "rejected the search.*Unrecognized"),
        (OpenAlex, (429, {"X-RateLimit-Remaining-USD": "0"}, {}), 1, "no allowance left for today"),
        (OpenAlex, (401, {}, {"message": "secret-key is unknown"}), 1, r"refused the key \(HTTP 401 \[key\] is"),
        (OpenAlex, (503, AT_ONCE, "<html>Down</html>"), 3, "fault of its own"),
        (OpenAlex, (200, {}, "<html>Sign in</html>"), 1, "not a list of papers"),
    ],
)
async def test_a_lasting_refusal_names_its_cause(service, reply, tries, said):
    with service_with(first=[reply] * 5) as served, pytest.raises(ScholarError, match=said):
        await service(served.url, "secret-key").search("cells", 1)
    assert len(served.hits) == tries


async def test_odd_replies_give_what_can_be_read():
    data = [None, {"title": None, "abstract": "x"}, {"title": "T", "abstract": "A", "authors": None, "venue": None}]
    with service_with(first=[(200, {}, {"total": 0}), (200, {}, {"total": 3, "data": data})]) as served:
        assert await SemanticScholar(served.url).search("cells", 5) == []
        assert await SemanticScholar(served.url).search("cells", 5) == [Paper(title="T", abstract="A")]


def test_only_the_setting_switches_a_service_on():
    assert create_scholar_client(load_settings(scholar_api_key="k", scholar_url="http://127.0.0.1:1")) is None
    assert isinstance(create_scholar_client(load_settings(scholar="Semantic-Scholar")), SemanticScholar)
