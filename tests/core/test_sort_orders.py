"""The direction that a sort order's label names."""

import pytest

from asusual.core.vocabulary.meanings import parse_sort_order


@pytest.mark.parametrize(
    ("label", "direction"),
    [
        ("Oldest to newest", "asc"),
        ("Newest to oldest", "desc"),
        ("cheapest to most expensive", "asc"),
        ("most expensive to cheapest", "desc"),
        ("Least recently updated", "asc"),
        ("least recent to most recent", "asc"),
        ("most recent to least recent", "desc"),
        ("Most recent", "desc"),
        ("Price: high to low", "desc"),
        ("Name: A to Z", "asc"),
    ],
)
def test_label_with_words_of_both_directions_is_read_by_its_grammar(label, direction):
    assert parse_sort_order(label).direction == direction
