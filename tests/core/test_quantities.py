"""Numbers, dates and ranges in labels and cells."""

from datetime import date

import pytest

from asusual.core.text.quantities import NumberRange, parse_cell_value, parse_full_date, parse_numbers, parse_range


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("$1,299.00", [1299]),
        ("1.250 €", [1250]),
        ("1.250 kg", [1.25]),
        ("1 299,00", [1299]),
        ("1 299 €", [1299]),
        ("1\u202f299 Kč", [1299]),
        ("CHF 1'299.00", [1299]),
        ("CHF 1’299.00", [1299]),
        ("₹1,29,999", [129_999]),
        ("size 10 250 ml", [10, 250]),
        ("size 10 250 $5", [10, 250, 5]),
        ("-5 C", [-5]),
        ("−5 C", [-5]),
        ("10€-20€", [10, 20]),
        ("A-4", [4]),
    ],
)
def test_numbers_are_read_with_their_grouping_and_sign(text, numbers):
    assert parse_numbers(text) == numbers


@pytest.mark.parametrize("cell", ["2026-09-07", "2026/09/07", "Due Sept. 7, 2026", "7 September 2026"])
def test_date_in_a_cell_is_read_as_its_ordinal(cell):
    assert parse_cell_value(cell) == date(2026, 9, 7).toordinal()


@pytest.mark.parametrize("text", ["March 2026", "7 March", "Size 10 2026"])
def test_incomplete_date_is_not_filled_in(text):
    assert parse_full_date(text) is None


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("more than 5", NumberRange(low=5)),
        ("no more than 5", NumberRange(high=5)),
        ("Price: not over $5", NumberRange(high=5)),
        ("no greater than 5", NumberRange(high=5)),
        ("no less than 5", NumberRange(low=5)),
        ("No deposit, under $5", NumberRange(high=5)),
        ("not to exceed 5", NumberRange(high=5)),
    ],
)
def test_negation_reverses_the_bound_that_it_stands_before(label, expected):
    assert parse_range(label) == expected


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("-10 to -5", NumberRange(-10, -5)),
        ("-10 - -5", NumberRange(-10, -5)),
        ("between -10 and -5 °C", NumberRange(-10, -5)),
        ("below -5", NumberRange(high=-5)),
        ("10-20", NumberRange(10, 20)),
        ("10 -20", NumberRange(10, 20)),
        ("10 € -20 €", NumberRange(10, 20)),
        ("-20% or more", NumberRange(low=20)),
    ],
)
def test_range_tells_a_minus_sign_from_a_hyphen(label, expected):
    assert parse_range(label) == expected
