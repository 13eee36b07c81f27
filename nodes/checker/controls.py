"""What the state of an exactly named control says of a filter, a mode or a field."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.execution import Situation
from asusual.core.meanings import travel_meaning
from asusual.core.page import Element, Page
from asusual.core.ranges import numbers, span_in, span_of
from asusual.core.text import mentions, words
from asusual.core.vocabulary import says, sense
from asusual.nodes.checker.fields import compare
from asusual.nodes.checker.finding import Finding, doubted, proved, refuted
from asusual.nodes.checker.names import is_key, is_switch, is_value, without_count
from asusual.nodes.checker.sending import is_unsent, values_sent

_TYPED = ("textbox", "searchbox", "spinbutton", "combobox", "slider")
_CHIP = re.compile(r"(.+?)\s*[×✕✖✗⨯]")


class Choice(NamedTuple):
    """A tick box, a tab, a link, a chip, or one option of a select."""

    control: Element
    label: str
    heading: str | None
    on: bool | None
    """None if the control shows no state, so that it may be in force all the same."""
    code: str | None = None
    """The value that a form would send for it."""


def choices_on(page: Page) -> Iterator[Choice]:
    for control in (each for each in page.elements if each.item is None):
        if control.options:
            heading = control.name or control.group
            yield from (Choice(control, each.label, heading, each.selected, each.value) for each in control.options)
        elif control.role in _TYPED:
            continue
        elif chip := _CHIP.fullmatch(control.name):
            yield Choice(control, chip[1], control.group, True)
        else:
            yield Choice(control, control.name, control.group, control.current or control.checked)


def check_controls(constraint: Constraint, situation: Situation, *, sent: bool = True) -> Finding | None:
    """With `sent`, a state counts only once the site has heard of it."""
    page = situation.page
    named = _named_choices(constraint, page)
    chosen = [choice for choice in named if choice.on]
    typed = _typed_fields(constraint, page)
    filled = bool(typed) and all(holds for _, holds in typed)
    controls = [choice.control for choice in chosen] or [field for field, _ in typed if filled]
    if sent and any(is_unsent(control, constraint, situation) for control in controls):
        return doubted("it is entered, but its form was not sent")
    if chosen:
        return proved(f'"{without_count(chosen[0].label)}" is chosen')
    held = " and ".join(f'"{field.name or constraint.key}" holds "{field.value or ""}"' for field, _ in typed)
    if filled:
        return proved(held)
    if constraint.op == "not":
        return _check_exclusion(constraint, page)
    if off := next((choice for choice in named if choice.on is False), None):
        seen = f'"{without_count(off.label)}" is not chosen'
        return refuted(seen) if is_key(off.heading, constraint) or is_key(off.label, constraint) else doubted(seen)
    return doubted(held) if any(field.value for field, _ in typed) else None


def check_sent_values(constraint: Constraint, situation: Situation) -> Finding | None:
    """By the last form that sent a value for the key, though that form has since left the page."""
    for label, value in values_sent(situation):
        ticked = value == "on" and constraint.op in ("eq", "in") and any(is_value(label, v) for v in constraint.texts)
        if ticked or is_key(label, constraint):
            holds = ticked or _is_text(constraint, value) or (compare(constraint, value) or doubted("")).holds
            return Finding(holds, f'the site took "{value}" for "{label}"')
    return None


def _named_choices(constraint: Constraint, page: Page) -> list[Choice]:
    named = [choice for choice in choices_on(page) if _names(choice, constraint)]
    return [choice for choice in named if is_key(choice.heading, constraint)] or named


def _names(choice: Choice, constraint: Constraint) -> bool:
    label, heading, via = choice.label, choice.heading or "", constraint.via
    keyed = is_key(heading, constraint)
    excludes = says(f"{heading} {label}", "page.excluding")
    if constraint.op == "not":
        return excludes and all(mentions(label, value) for value in constraint.texts)
    if (wanted := span_of(constraint)) and (given := span_in(without_count(label)) or span_in(label)):
        about = keyed or sense(label, "page.keys") == (sense(constraint.key, "page.keys") or "")
        if about and given.equals(wanted):
            return True
    if constraint.op not in ("eq", "in") or says(heading, "page.excluding"):
        return False
    if keyed and choice.code and choice.code in (*constraint.texts, via and via.raw):
        return True
    if any(map(is_switch, constraint.texts)) and is_key(label, constraint):
        return True
    if any(is_value(label, value) for value in constraint.texts):
        # "4" or "Paris" can answer many questions, and so can any label under another key's heading.
        ambiguous = constraint.kind == "location" or not any(map(str.isalpha, label)) or is_switch(label)
        return keyed or not (ambiguous or (sense(heading, "page.keys") and sense(constraint.key, "page.keys")))
    mode = travel_meaning(constraint.texts[0]) if constraint.kind == "mode" else None
    return mode is not None and len(words(label)) == 1 and travel_meaning(label) == mode


def _typed_fields(constraint: Constraint, page: Page) -> list[tuple[Element, bool]]:
    """The fields named for the constraint, each with whether it holds the constraint's value."""
    fields = [e for e in page.elements if e.role in _TYPED and not e.options and e.item is None]
    if constraint.op in ("eq", "in"):
        # A facet's own search box narrows its values, and not the results.
        named = [field for field in fields if field.role != "searchbox" and is_key(field.name, constraint)]
        return [(field, _is_text(constraint, field.value or "")) for field in named[:1]]
    if constraint.op == "not":
        return []
    values = constraint.texts
    bounds = {"gte": values[0], "lte": values[-1]} if constraint.op == "between" else {constraint.op: values[0]}
    keyed = [field for field in fields if is_key(field.group, constraint) or is_key(field.name, constraint)]
    found = []
    for side, bound in bounds.items():
        sided = [
            field for field in keyed if side == (sense(field.name, "page.bounds") or sense(field.hint, "page.bounds"))
        ]
        found += [(field, bool(field.value) and numbers(field.value or "") == numbers(bound)) for field in sided[:1]]
    return found if len(found) == len(bounds) else []


def _is_text(constraint: Constraint, held: str) -> bool:
    if constraint.op not in ("eq", "in"):
        return False
    # A site completes a place with its address.
    if constraint.kind == "location":
        return any(mentions(held, value) for value in constraint.texts)
    return any(
        words(held) == words(value) or (_is_figure(held) and _is_figure(value) and numbers(held) == numbers(value))
        for value in constraint.texts
        if words(value)
    )


def _is_figure(text: str) -> bool:
    return not any(map(str.isalpha, text))


def _check_exclusion(constraint: Constraint, page: Page) -> Finding | None:
    """The excluded value is on offer, and another one of the same choice is chosen in its place."""
    offered = [choice for choice in choices_on(page) if is_key(choice.heading, constraint)]
    excluded = [choice for choice in offered if any(is_value(choice.label, value) for value in constraint.texts)]
    if on := next((choice for choice in excluded if choice.on), None):
        return refuted(f'"{without_count(on.label)}" is chosen')
    # The first option of a select, or of a row of tabs, is usually "any".
    others = [
        choice for choice in offered if choice.on and (choice is not offered[0] or choice.control.role == "checkbox")
    ]
    return proved(f'"{without_count(others[0].label)}" is chosen') if excluded and others else None
