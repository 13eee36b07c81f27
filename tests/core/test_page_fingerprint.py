import pytest

from asusual.core.page import Page
from asusual.core.web.fingerprint import page_fingerprint


def of(text="", url="https://a.example/list"):
    return page_fingerprint(Page(url=url, text=text))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("It is 9:41 AM", "It is 10:02 PM"),
        ("Sale ends in 2h 14m 9s", "Sale ends in 2h 13m 58s"),
        ("Posted just now", "Posted a minute ago"),
        ("40 results (0.31 seconds)", "40 results (0.08 seconds)"),
        ("12 people are looking", "15 people are looking"),
        ("Sponsored: boots\nLamps", "Sponsored: hats\nLamps"),
        ("Advertisement\nBoots\nLamps", "Advertisement\nHats\nLamps"),
    ],
)
def test_clocks_and_adverts_leave_it_alone(one, other):
    assert of(one) == of(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Cart (1)", "Cart (2)"),
        ("$12.50", "$12.60"),
        ("Route: 25 min", "Route: 9 min"),
        ("Ad blockers compared", "Ad blockers reviewed"),
        ("Advertisement\nBoots\nLamps", "Advertisement\nBoots\nDesks"),
    ],
)
def test_counts_prices_and_content_change_it(one, other):
    assert of(one) != of(other)


def test_an_address_counts_but_not_how_it_is_written():
    plain = of(url="https://a.example/list?a=1&b=x+y")
    assert plain == of(url="https://www.a.example/list/?b=x%20y&utm_medium=mail&a=1#")
    assert plain != of(url="https://a.example/list?a=2&b=x+y")
