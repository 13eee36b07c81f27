"""What counts as proof that a constraint holds."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asusual.core.constraints import Constraint, Intent, Request
from asusual.core.execution import Check, Job, Situation, Trail
from asusual.core.page import Element, Item, Option, Page
from asusual.nodes.checks.labels import Span, span_in
from asusual.nodes.checks.witness import witness

CHEAP = Constraint(id="c", kind="sort", key="sort", value="Lowest price", via={"param": "o", "raw": "up"})
WOOL = Constraint(id="c", kind="filter", key="fibre", value="Wool", via={"param": "fibre", "raw": "Wool"})
QUIET = Constraint(id="c", kind="attribute", key="feature", value="peaceful")


def status(constraint, quote=None, **page):
    request = Request(text="", now=datetime(2030, 1, 1, tzinfo=UTC))
    job = Job(request=request, intent=Intent(goal="list"), constraints=[constraint])
    situation = Situation(job=job, trail=Trail(), page=Page(url="http://site.test/?o=up&fibre=Wool", **page))
    return witness(situation, {"c": quote} if quote else None)[0].status


def priced(*prices):
    return [Item(title=f"Rug {number}", price=price) for number, price in enumerate(prices)]


def sorter(chosen):
    options = [Option(label=label, selected=label == chosen) for label in ("Featured", "Lowest price")]
    return [Element(id=1, role="combobox", name="Sort", options=options)]


def test_an_address_alone_proves_nothing():
    rugs = [Item(title="Rug"), Item(title="Mat")]
    assert status(CHEAP, items=rugs) == status(WOOL, items=rugs) == "unverified"


def test_a_control_s_state_is_proof_either_way():
    assert [status(CHEAP, elements=sorter(chosen)) for chosen in ("Lowest price", "Featured")] == ["met", "unmet"]


def test_the_results_outweigh_a_control_that_only_echoes():
    assert status(CHEAP, elements=sorter("Lowest price"), items=priced(9, 4, 7, 2, 5)) == "unmet"


def test_one_pinned_result_does_not_refute_a_sort():
    assert status(CHEAP, elements=sorter("Lowest price"), items=priced(90, 2, 4, 5, 7, 9)) == "met"


def test_a_chip_is_proof_and_a_link_on_offer_is_not():
    names = ("Wool ×", "Wool", "Wool ×12")
    seen = [status(WOOL, elements=[Element(id=1, role="link", name=name)]) for name in names]
    assert seen == ["met", "unverified", "unverified"]


def test_nothing_is_met_on_an_error_page():
    assert status(CHEAP, elements=sorter("Lowest price"), status=500) == "unverified"


def test_a_quote_counts_only_if_the_page_states_it():
    offered = [Element(id=1, role="checkbox", name="Quiet street", checked=False)]
    assert status(QUIET, "on a quiet street", text="The flat is on a quiet street.") == "met"
    assert status(QUIET, "on a quiet street", text="The flat is over a bar.") == "unverified"
    assert status(QUIET, "Quiet street", text="Quiet street", elements=offered) == "unverified"


def test_a_quote_cannot_outweigh_a_control():
    assert status(CHEAP, "great value", text="great value", elements=sorter("Featured")) == "unmet"


@given(st.lists(st.integers(1, 999), min_size=4, max_size=30, unique=True))
def test_a_list_in_the_opposite_order_is_never_met(prices):
    assert status(CHEAP, elements=sorter("Lowest price"), items=priced(*sorted(prices, reverse=True))) == "unmet"


@pytest.mark.parametrize(
    ("label", "span"),
    [
        ("€1,200 – €1,500", Span(1200, 1500)),
        ("Less than 5 kg", Span(high=5)),
        ("3+", Span(low=3)),
        ("2 rooms or more", Span(low=2)),
        ("Size 12", None),
    ],
)
def test_a_label_is_read_as_a_range(label, span):
    assert span_in(label) == span


@pytest.mark.parametrize(("url", "expected"), [("/?o=up", "unverified"), ("/rug/4", "met")])
def test_a_filter_that_the_list_s_address_has_lost_is_no_longer_met(url, expected):
    job = Job(request=Request(text="", now=datetime(2030, 1, 1, tzinfo=UTC)), intent=Intent(), constraints=[WOOL])
    trail = Trail(checks=[Check(constraint_id="c", status="met", url="http://site.test/?fibre=Wool")])
    assert witness(Situation(job=job, trail=trail, page=Page(url=f"http://site.test{url}")))[0].status == expected
