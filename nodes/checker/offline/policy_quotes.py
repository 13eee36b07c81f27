"""Checks text that a policy offers as proof of a constraint, in `Decision.quotes`."""

from asusual.core.constraints import Constraint
from asusual.core.page import Page
from asusual.core.text.matching import contains_phrase
from asusual.core.text.quantities import constraint_range, parse_numbers
from asusual.core.vocabulary import contains_listed_phrase
from asusual.nodes.checker.offline.item_fields import prose_lines
from asusual.nodes.checker.offline.labels import is_negated, is_true_value
from asusual.nodes.checker.offline.signal import CheckSignal, proved
from asusual.nodes.checker.offline.subject import echoes_search_query


def check_policy_quote(constraint: Constraint, quote: str, page: Page) -> CheckSignal | None:
    """Proves the constraint if the quote states its value, and is in the page's prose or an alert.

    A control's label or a listed item's text does not count.
    """
    line = next((line for line in (*prose_lines(page), *page.alerts) if contains_phrase(line, quote)), None)
    if line is None or is_negated(line) or constraint.op == "not":
        return None
    if wanted_range := constraint_range(constraint):
        numbers = parse_numbers(line)
        is_proof = (
            contains_phrase(line, constraint.key)
            and numbers == parse_numbers(quote)
            and len(numbers) == 1
            and wanted_range.contains(numbers[0])
        )
    else:
        is_proof = _states_value(constraint, quote, line, page)
    return proved(f'the page reads "{quote}"') if is_proof else None


def _states_value(constraint: Constraint, quote: str, line: str, page: Page) -> bool:
    values = [constraint.key if is_true_value(value) else value for value in constraint.texts]
    if not any(contains_phrase(quote, value) and not echoes_search_query(value, page) for value in values):
        return False
    if constraint.kind == "sort" and not contains_listed_phrase(line, "sort.controls"):
        return False
    # A bare number could be the value of anything, so its line has to name the key too.
    return any(map(str.isalpha, "".join(values))) or contains_phrase(line, constraint.key)
