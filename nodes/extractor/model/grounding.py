"""Tests whether a value that a model proposes is grounded in the request or in the events that it cites."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint
from asusual.core.events import Event
from asusual.core.habits import BOUND_OPS, ConstraintValue, SiteChoice, Via, value_list
from asusual.core.text.matching import contains_all_words, singular_words, stem_with_prefix
from asusual.core.text.quantities import parse_numbers
from asusual.core.vocabulary import contains_listed_phrase, word_list
from asusual.nodes.common.choices import is_same_choice, match_site_choice
from asusual.nodes.extractor.model.reply import ProposedConstraint
from asusual.nodes.parsing.amounts import find_amounts
from asusual.nodes.parsing.parts.constraints import stated_constraint

# How far a bound may be rounded away from a number in the history. This allows an upper bound of 50 for a price of 38,
# or a lower bound of 50 reviews for an item with 88.
BOUND_TOLERANCE = 0.5
# Enough letters to tell "organ" from "organic", and few enough to match "comfort" with "comfortable".
GROUNDED_PREFIX_CHARS = 6
# "30", "$29.99", "4+"
_BARE_NUMBER = re.compile(r"[$€£¥]?(-?\d+(?:\.\d+)?)\+?")
# "9" or "10.5". A longer number, or one with a leading or trailing zero ("02134", "3.10"), may be a postcode or a
# version, so it stays a string.
_SMALL_NUMBER = re.compile(r"[1-9]\d{0,2}(?:\.\d*[1-9])?")


class Grounding(NamedTuple):
    constraint: Constraint
    """The proposed constraint, reduced to the values that the events show."""
    events: list[Event]
    """The events that show them."""


def constraint_from_proposal(proposal: ProposedConstraint) -> Constraint | None:
    """Converts a proposal to a stated constraint whose operator and value agree. Returns None if it has no value."""
    texts = [text.strip() for text in proposal.values if text.strip()]
    if not texts:
        return None
    op = proposal.op
    values: list[str | float] = list(texts)
    numbers = [float(match[1]) for text in texts if (match := _BARE_NUMBER.fullmatch(text))]
    if len(numbers) == len(texts) and (op in BOUND_OPS or all(map(_SMALL_NUMBER.fullmatch, texts))):
        values = [*sorted(numbers)]
    if op in ("eq", "in") or (op == "between" and len(values) != 2):
        op = "in" if len(values) > 1 else "eq"

    value: ConstraintValue = values
    if op == "lte":
        value = values[-1]
    elif op == "gte" or len(values) == 1:
        value = values[0]
    # An excluded action must never be mistaken for the action to perform.
    kind = "attribute" if op == "not" and proposal.kind == "terminal_action" else proposal.kind
    key = proposal.key.strip() or kind.replace("_", " ")
    return stated_constraint(kind, key, value, op, proposal.unit.strip() or None)


def is_stated_in_request(constraint: Constraint, quoted: str, user_text: str) -> bool:
    """Returns whether the user stated the value, given the words that the model `quoted` for it.

    The model may rephrase the value, for example as a date or a translation. But a quotation such as "my usual size"
    only names the choice, and states no value.
    """
    if all(contains_all_words(user_text, text) for text in constraint.texts):
        return True
    if not (contains_all_words(user_text, quoted) or set(singular_words(quoted)) & set(singular_words(user_text))):
        return False
    only_names_key = set(singular_words(quoted)) <= {"my", "our", *singular_words(constraint.key)}
    return not contains_listed_phrase(quoted, "request.usual") and (
        not only_names_key or _checkbox_state(constraint) is not None
    )


def contains_host(text: str, host: str) -> bool:
    """Returns whether the text contains the host or a subdomain of it. "netflix.com" does not contain "x.com"."""
    return bool(re.search(rf"(?<![\w-]){re.escape(host)}(?![\w-]|\.\w)", text.lower(), re.ASCII))


def ground_in_events(constraint: Constraint, cited: Sequence[Event], user_text: str) -> Grounding | None:
    """Returns the part of the constraint that the user's own events support, or None if they support none of it."""
    usable = [event for event in cited if not event.by_agent and (constraint.op == "not" or event.shows_preference)]
    values = []
    supporting: dict[str, Event] = {}
    for value in value_list(constraint.value):
        if events := _supporting_events(value, constraint, usable, user_text):
            values.append(value)
            supporting |= {event.id: event for event in events}
    if not values or (constraint.op == "between" and len(values) < 2):
        return None
    op = "eq" if constraint.op == "in" and len(values) == 1 else constraint.op
    grounded = constraint.model_copy(update={"value": values if len(values) > 1 else values[0], "op": op})
    return Grounding(grounded, list(supporting.values()))


def has_same_value(first: Constraint, second: Constraint) -> bool:
    return first.op == second.op and [*map(singular_words, first.texts)] == [*map(singular_words, second.texts)]


def with_via(constraint: Constraint, choices: Sequence[SiteChoice], events: Sequence[Event]) -> Constraint:
    """Attaches the control or URL parameter through which the site is known to accept exactly this value.

    Unlike `match_site_choice`, it accepts no near match for a text, which would change what was asked for.
    """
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
    """Returns the event's control, if the event set exactly the constraint's value with it."""
    target = event.target
    if constraint.op != "eq" or target is None or not target.name:
        return None
    value_words = singular_words(constraint.texts[0])
    via = Via(**target.model_dump())
    if event.action in ("type", "select"):
        is_same_value = singular_words(event.value or "") == value_words
        return via.model_copy(update={"option": constraint.texts[0]}) if is_same_value else None
    # For "gift wrap: yes", the checkbox is labelled with the key rather than the value.
    label = singular_words(constraint.key) if _checkbox_state(constraint) and event.action == "check" else value_words
    return via if event.action in ("click", "check") and singular_words(target.name) == label else None


def _checkbox_state(constraint: Constraint) -> bool | None:
    """Returns True for a value such as "yes", False for one such as "no", and None for any other."""
    text = str(constraint.value).lower()
    if text in word_list("labels.yes"):
        return True
    return False if text in word_list("labels.no") else None


def _supporting_events(
    value: str | float, constraint: Constraint, events: Sequence[Event], user_text: str
) -> list[Event]:
    """Returns the events that show one of the constraint's values."""
    if not isinstance(value, str):
        return [event for event in events if _supports_number(event, value, constraint)]
    if constraint.op in BOUND_OPS and parse_numbers(value):
        # Times and dates are written in too many ways to compare, so any event with a number is accepted.
        return [event for event in events if parse_numbers(_citable_text(event))]
    state = _checkbox_state(constraint)
    if constraint.op != "not":
        opposite_action = "check" if state is False else "uncheck"
        events = [event for event in events if event.action != opposite_action]

    value_stems = _word_stems(value if state is None else constraint.key)
    without_key = value_stems - _word_stems(constraint.key)
    # A habitual text may have details from this request filled in, but its other words must come from the events.
    required = (without_key - _word_stems(user_text)) or without_key or value_stems
    matches = [(event, required & _word_stems(_citable_text(event))) for event in events]
    covered = {stem for _, stems in matches for stem in stems}
    if not required or covered != required:
        # Some scripts have no spaces between words, so a non-ASCII value may also match as a substring.
        return [event for event in events if state is None and not value.isascii() and value in _citable_text(event)]
    complete = [event for event, stems in matches if stems == required]
    return complete or [event for event, stems in matches if stems]


def _supports_number(event: Event, value: float, constraint: Constraint) -> bool:
    """Returns whether the event shows this number or, for a bound, a number not far inside it."""
    text = _citable_text(event)
    amounts = find_amounts(text)
    prices = [number for amount in amounts if amount.measure == "price" for number in (amount.low, amount.high)]
    if event.price is not None:
        prices.append(event.price)
    numbers = parse_numbers(text)
    # Where the text marks its prices, a size or a rating cannot pass for one.
    is_price = prices and is_same_choice("filter", constraint.key, "filter", "price")
    candidates = prices if is_price else [*numbers, *prices, *(amount.low for amount in amounts)]
    op = constraint.op
    if op == "between" and isinstance(constraint.value, list):
        op = "gte" if value == constraint.value[0] else "lte"
    if op == "lte":
        return any(value * (1 - BOUND_TOLERANCE) <= number <= value for number in candidates)
    if op == "gte":
        return any(number * (1 - BOUND_TOLERANCE) <= value <= number for number in candidates)
    return value in candidates


def _word_stems(text: str) -> set[tuple[str, str]]:
    """Returns each word's stem with its first letters, since a stem alone would let "organ" ground "organic"."""
    return {stem_with_prefix(word, GROUNDED_PREFIX_CHARS) for word in singular_words(text)}


def _citable_text(event: Event) -> str:
    """Returns everything that a model is shown of an event, and can therefore cite it for."""
    control = (event.target.name, event.target.group) if event.target else ()
    path_and_query = unquote_plus((event.url or "").partition("//")[2].partition("/")[2])
    return " ; ".join(
        filter(None, [event.title, event.text, *control, event.value, *event.attributes.values(), path_and_query])
    )
