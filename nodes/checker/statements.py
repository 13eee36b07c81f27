"""Whether words that a policy points to prove a constraint."""

from asusual.core.constraints import Constraint
from asusual.core.page import Page
from asusual.core.ranges import numbers, span_of
from asusual.core.text import mentions
from asusual.core.vocabulary import says
from asusual.nodes.checker.fields import own_lines
from asusual.nodes.checker.finding import Finding, proved
from asusual.nodes.checker.names import is_negated, is_switch
from asusual.nodes.checker.subject import is_echo


def check_quote(constraint: Constraint, quote: str, page: Page) -> Finding | None:
    """They must stand in a line of the page's own, which is no choice on offer, and themselves state the value."""
    line = next((line for line in (*own_lines(page), *page.alerts) if mentions(line, quote)), None)
    if line is None or is_negated(line) or constraint.op == "not":
        return None
    if span := span_of(constraint):
        figures = numbers(line)
        states = (
            mentions(line, constraint.key)
            and figures == numbers(quote)
            and len(figures) == 1
            and span.holds(figures[0])
        )
    else:
        values = [constraint.key if is_switch(value) else value for value in constraint.texts]
        states = any(mentions(quote, value) and not is_echo(value, page) for value in values)
        states &= constraint.kind != "sort" or says(line, "sort.controls")
        states &= any(map(str.isalpha, "".join(values))) or mentions(line, constraint.key)
    return proved(f'the page reads "{quote}"') if states else None
