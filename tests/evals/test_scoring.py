import pytest

from asusual.core.constraints import Constraint
from asusual.core.results import RunResult
from asusual.evals.scoring.matching import matches_gold
from asusual.evals.scoring.outcome import find_outcome_errors
from asusual.evals.scoring.stats import bootstrap_interval, sign_test, wilson_interval
from asusual.evals.tasks import GoldPreference, TaskExpectation


def constraint(kind, key, value, op="eq"):
    return Constraint(kind=kind, key=key, value=value, op=op)


@pytest.mark.parametrize(
    ("found", "gold", "alike"),
    [
        (("sort", "order", "cheapest first"), ("sort", "sort", "Price low to high"), True),
        (("sort", "sort", "Price high to low"), ("sort", "sort", "Price low to high"), False),
        (("filter", "rating", "Customer rating"), ("sort", "sort", "Customer rating"), False),
        (("attribute", "stars", 4, "gte"), ("filter", "Rating", "4 stars and up"), True),
        (("filter", "stars", 3, "gte"), ("filter", "Rating", "4 stars and up"), False),
        (("filter", "price", [25, 50], "between"), ("filter", "Price", "$25 to $50"), True),
        (("filter", "colour", "red", "not"), ("filter", "Colour", "Red"), False),
        (("filter", "colour", ["Red", "Blue"], "in"), ("filter", "Colour", "Red"), False),
        (("filter", "free_shipping", "true"), ("filter", "Shipping", "Free shipping"), True),
        (("mode", "mode", "walk"), ("mode", "travel mode", "Walking"), True),
        (("location", "to", "City Hall"), ("location", "from", "City Hall"), False),
        (("terminal_action", "action", "Add to basket"), ("terminal_action", "action", "Add to cart"), True),
        (("terminal_action", "action", "Add to wish list"), ("terminal_action", "action", "Add to cart"), False),
        (("site", "site", "www.shop.example"), ("site", "site", "shop.example"), True),
        (("site", "site", "shop.example"), ("site", "site", "shop.examples"), False),
    ],
)
def test_constraints_match_by_meaning(found, gold, alike):
    assert matches_gold(constraint(*found), GoldPreference(constraint=constraint(*gold))) is alike


def test_outcome_names_every_fault_and_a_host_is_no_part_of_the_address():
    result = RunResult(run_id="1", status="done", final_url="http://kettle.example/?q=two+mugs", answer="It is £4")
    expect = TaskExpectation(
        url_has=["kettle", "Two Mugs"], answer_lacks=["£"], state_has={"cart": ["mug"], "orders": ["1"]}
    )
    assert find_outcome_errors(expect, result, {"cart": [{"title": "Jug"}]}) == [
        "the site did not report its orders",
        "the address lacks 'kettle'",
        "the answer has '£'",
        "the site's cart lacks 'mug'",
    ]


def test_intervals_agree_with_the_textbook():
    assert wilson_interval(0.8, 10) == pytest.approx((0.490, 0.943), abs=0.001)
    assert wilson_interval(1, 10) == pytest.approx((0.722, 1), abs=0.001)
    assert (sign_test(9, 1), sign_test(0, 0)) == (pytest.approx(0.0215, abs=0.0001), 1)
    assert (
        bootstrap_interval([0, 1] * 50)
        == bootstrap_interval([1] * 50 + [0] * 50)
        == pytest.approx((0.4, 0.6), abs=0.02)
    )
