"""Whether words that a policy points to prove a constraint."""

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
    """They must stand in a line of the page's own, which is no choice on offer, and themselves state the value."""
    line = next((line for line in (*prose_lines(page), *page.alerts) if contains_phrase(line, quote)), None)
    if line is None or is_negated(line) or constraint.op == "not":
        return None
    if span := constraint_range(constraint):
        figures = parse_numbers(line)
        states = (
            contains_phrase(line, constraint.key)
            and figures == parse_numbers(quote)
            and len(figures) == 1
            and span.contains(figures[0])
        )
    else:
        values = [constraint.key if is_true_value(value) else value for value in constraint.texts]
        states = any(contains_phrase(quote, value) and not echoes_search_query(value, page) for value in values)
        states &= constraint.kind != "sort" or contains_listed_phrase(line, "sort.controls")
        states &= any(map(str.isalpha, "".join(values))) or contains_phrase(line, constraint.key)
    return proved(f'the page reads "{quote}"') if states else None
