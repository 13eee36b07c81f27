import pytest

from asusual.evals.cases.page_builder import submit_button
from asusual.evals.cases.run_builder import RunBuilder, make_constraint, make_page, post_exchanges
from asusual.nodes.checker.model.quote_validator import QuoteValidator

ADD_TO_CART = make_constraint("terminal_action", "action", "add to cart")
BEACON = post_exchanges("/analytics/collect", 204)


def fault_after(writes, embedder):
    lamp = make_page("/lamp", "Desk lamp", submit_button("Add to cart"))
    run = RunBuilder(lamp, ADD_TO_CART, goal="act").click("Add to cart", lamp, changes_state=True, writes=writes)
    return QuoteValidator(run.final_situation(), embedder).find_fault_in_steps(ADD_TO_CART)


@pytest.mark.parametrize("beacons", [[], BEACON])
def test_refused_write_is_a_fault_whether_or_not_a_beacon_went_through(beacons, embedder):
    assert fault_after([*post_exchanges("/cart", 409), *beacons], embedder) == "the site answered step 1 with error 409"


def test_accepted_write_beside_a_beacon_is_no_fault(embedder):
    assert fault_after([*post_exchanges("/cart"), *BEACON], embedder) is None


@pytest.mark.parametrize(
    ("quote", "key", "minimum", "is_valid"),
    [
        ("Temperature -5 C", "temperature", 0, False),
        ("Temperature 5 C", "temperature", 0, True),
        ("Weight 1.250 kg", "weight", 2, False),
        ("Price 1 299,00 €", "price", 1000, True),
    ],
)
def test_quoted_number_has_to_be_within_the_bound(quote, key, minimum, is_valid, embedder):
    bound = make_constraint("filter", key, minimum, "gte")
    run = RunBuilder(make_page("/cooler", "Cooler", lines=(quote,)), bound)
    _, fault = QuoteValidator(run.final_situation(), embedder).first_valid_quote([quote], bound)
    assert (fault is None) == is_valid, fault
