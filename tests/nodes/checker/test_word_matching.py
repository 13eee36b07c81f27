import pytest

from asusual.core.constraints import Intent
from asusual.core.page import Item
from asusual.nodes.checker.offline.subject import check_item_subject


@pytest.mark.parametrize(
    ("subject", "title", "holds"),
    [
        ("organ", "Organic", False),
        ("organic coffee", "Organ coffee", False),
        ("universal charger", "University charger", False),
        ("generator", "General", False),
        ("running shoes", "Trail running shoe", True),
        ("folding chair", "Folded chairs", True),
    ],
)
def test_subject_matches_inflected_words_but_not_derived_ones(subject, title, holds):
    signal = check_item_subject(Intent(goal="open", subject=subject), Item(title=title, price=10), None)
    assert signal.holds == holds
