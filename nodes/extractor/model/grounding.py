"""Whether the request, or the events that a model cites, bear out a value that it gives."""

import re
from collections.abc import Sequence
from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint
from asusual.core.events import Event
from asusual.core.habits import ConstraintValue, SiteChoice, Via, value_list
from asusual.core.text.matching import contains_all_words, singular_words, split_words, stem_word
from asusual.core.text.quantities import parse_numbers
from asusual.core.vocabulary import contains_listed_phrase, word_list
from asusual.nodes.common.choices import is_same_choice, match_site_choice
from asusual.nodes.extractor.model.reply import ProposedConstraint
from asusual.nodes.parsing.amounts import find_amounts

# How far past a figure in the history a bound may be rounded: a cap of 50 over a price of 38, or a floor of
# 50 reviews under one of 88.
BOUND_TOLERANCE = 0.5
BOUND_OPS = ("lte", "gte", "between")
_BARE_NUMBER = re.compile(r"[$€£¥]?(-?\d+(?:\.\d+)?)\+?")
# A longer number, or one with zeros at an end, may be a postcode or a version, and has to stay as it is written.
_SMALL_NUMBER = re.compile(r"[1-9]\d{0,2}(?:\.\d*[1-9])?")


def constraint_from_proposal(preference: ProposedConstraint) -> Constraint | None:
    """The preference as a stated constraint. None if it has no value."""
    texts, op = [text.strip() for text in preference.values if text.strip()], preference.op
    if not texts:
        return None
    values: list[str | float] = list(texts)
    numbers = [float(found[1]) for text in texts if (found := _BARE_NUMBER.fullmatch(text))]
    if len(numbers) == len(texts) and (op in BOUND_OPS or all(map(_SMALL_NUMBER.fullmatch, texts))):
        values = [*sorted(numbers)]
    if op in ("eq", "in") or (op == "between" and len(values) != 2):
        op = "in" if len(values) > 1 else "eq"
    value: ConstraintValue = (
        values if len(values) > 1 and op not in ("lte", "gte") else values[-1 if op == "lte" else 0]
    )
    # An action that is ruled out must never be taken for the one to take.
    kind = "attribute" if op == "not" and preference.kind == "terminal_action" else preference.kind
    key, unit = preference.key.strip() or kind.replace("_", " "), preference.unit.strip() or None
    return Constraint(kind=kind, key=key, op=op, value=value, unit=unit, source="request", why="you said so")


def is_stated_in_request(constraint: Constraint, quoted: str, said: str) -> bool:
    """A model may put the user's words in other terms (a date, a translation), but "my usual size" states no value."""
    if all(contains_all_words(said, text) for text in constraint.texts):
        return True
    if not (contains_all_words(said, quoted) or set(singular_words(quoted)) & set(singular_words(said))):
        return False
    only_names_it = set(singular_words(quoted)) <= {"my", "our", *singular_words(constraint.key)}
    return not contains_listed_phrase(quoted, "request.usual") and (
        not only_names_it or _checkbox_state(constraint) is not None
    )


def ground_in_events(
    constraint: Constraint, cited: Sequence[Event], said: str
) -> tuple[Constraint, list[Event]] | None:
    """The constraint with only those of its values that the events show, and the events that show them."""
    own = [event for event in cited if not event.by_agent]
    own = [event for event in own if constraint.op == "not" or event.shows_preference]
    values = value_list(constraint.value)
    showing = [(value, _supporting_events(value, constraint, own, said)) for value in values]
    kept = [value for value, events in showing if events]
    if not kept or (constraint.op == "between" and len(kept) < 2):
        return None
    op = "eq" if constraint.op == "in" and len(kept) == 1 else constraint.op
    found = {event.id: event for _, events in showing for event in events}
    return constraint.model_copy(update={"value": kept if len(kept) > 1 else kept[0], "op": op}), list(found.values())


def has_same_value(one: Constraint, other: Constraint) -> bool:
    return one.op == other.op and [*map(singular_words, one.texts)] == [*map(singular_words, other.texts)]


def with_via(constraint: Constraint, choices: Sequence[SiteChoice], events: Sequence[Event]) -> Constraint:
    """Adds the way in which the site is known to take just this value. A near match would change what was asked."""
    for choice in choices:
        known = Constraint(**choice.model_dump(include={"kind", "key", "op", "value", "via"}))
        if not is_same_choice(constraint.kind, constraint.key, choice.kind, choice.key):
            continue
        if has_same_value(constraint, known):
            return constraint.model_copy(update={"kind": choice.kind, "key": choice.key, "via": choice.via})
        is_number_bound = constraint.op in BOUND_OPS and not isinstance(constraint.value, str)
        if is_number_bound and (labelled := match_site_choice(constraint, [choice])).via:
            return labelled
    via = next(filter(None, (_via_from_event(constraint, event) for event in events)), None)
    return constraint.model_copy(update={"via": via})


def _via_from_event(constraint: Constraint, event: Event) -> Via | None:
    target = event.target
    if constraint.op != "eq" or target is None or not target.name:
        return None
    value, via = singular_words(constraint.texts[0]), Via(**target.model_dump())
    if event.action in ("type", "select"):
        return (
            via.model_copy(update={"option": constraint.texts[0]})
            if singular_words(event.value or "") == value
            else None
        )
    name = singular_words(constraint.key) if _checkbox_state(constraint) and event.action == "check" else value
    return via if event.action in ("click", "check") and singular_words(target.name) == name else None


def _checkbox_state(constraint: Constraint) -> bool | None:
    """The state of a box, or None for any other value."""
    text = str(constraint.value).lower()
    if text in word_list("labels.yes"):
        return True
    return False if text in word_list("labels.no") else None


def _supporting_events(value: str | float, constraint: Constraint, events: Sequence[Event], said: str) -> list[Event]:
    if not isinstance(value, str):
        return [event for event in events if _supports_number(event, value, constraint)]
    if constraint.op in BOUND_OPS and parse_numbers(value):
        # A time of day or a date is written in too many ways to compare.
        return [event for event in events if parse_numbers(_citable_text(event))]
    state = _checkbox_state(constraint)
    if constraint.op != "not":
        events = [event for event in events if event.action != ("check" if state is False else "uncheck")]
    wanted, key = _word_stems(value if state is None else constraint.key), _word_stems(constraint.key)
    # A habitual text may have this request's details put in, but the rest has to come from the events.
    wanted = wanted - key - _word_stems(said) or wanted - key or wanted
    found = [(event, wanted & _word_stems(_citable_text(event))) for event in events]
    if not wanted or set().union(*(roots for _, roots in found)) != wanted:
        return [event for event in events if state is None and not value.isascii() and value in _citable_text(event)]
    return [event for event, roots in found if roots == wanted] or [event for event, roots in found if roots]


def _supports_number(event: Event, value: float, constraint: Constraint) -> bool:
    text = _citable_text(event)
    amounts = find_amounts(text)
    prices = [figure for amount in amounts if amount.measure == "price" for figure in (amount.low, amount.high)]
    prices += [] if event.price is None else [event.price]
    numbers = parse_numbers(text)
    # Where the text marks its prices, a size or a rating cannot pass for one.
    is_price = prices and is_same_choice("filter", constraint.key, "filter", "price")
    figures = prices if is_price else [*numbers, *prices, *(amount.low for amount in amounts)]
    op = constraint.op
    if op == "between" and isinstance(constraint.value, list):
        op = "gte" if value == constraint.value[0] else "lte"
    if op == "lte":
        return any(value * (1 - BOUND_TOLERANCE) <= figure <= value for figure in figures)
    if op == "gte":
        return any(figure * (1 - BOUND_TOLERANCE) <= value <= figure for figure in figures)
    return value in figures


def _word_stems(text: str) -> set[str]:
    return set(map(stem_word, split_words(text)))


def _citable_text(event: Event) -> str:
    """All of an event that a model is shown, and so all that it can cite the event for."""
    control = (event.target.name, event.target.group) if event.target else ()
    address = unquote_plus((event.url or "").partition("//")[2].partition("/")[2])
    return " ; ".join(
        filter(None, [event.title, event.text, *control, event.value, *event.attributes.values(), address])
    )
