"""The user's words, matched to the choices that a site is known to take."""

import re
from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.habits import Choice, Kind
from asusual.core.meanings import Order, keep_meaning, sort_meaning, travel_meaning
from asusual.core.text import mentions, stems
from asusual.core.vocabulary import sense
from asusual.nodes.reading.allusions import sort_of
from asusual.nodes.reading.amounts import amounts_in
from asusual.nodes.reading.sentence import WORD, pattern
from asusual.nodes.reading.statements import stated

_NAMED_VALUE = (
    rf"\b(?:in|for|from|of|with) the (?!@grammar|@usual|@degrees|@superlatives|@praise)(?P<value>{WORD}) "
    r"(?P<key>\w+)\b(?! (?:that |which )?(?:i|we)\b)"
)
_ONCE: tuple[Kind, ...] = ("site", "sort", "episode", "terminal_action")


def journey_end(key: str) -> str | None:
    return sense(key, "request.ends")


def same_choice(kind: Kind, key: str, other_kind: Kind, other_key: str) -> bool:
    """Whether two constraints or habits decide the same thing, so that only one of them can apply."""
    if kind in _ONCE or other_kind in _ONCE:
        return kind == other_kind
    if stems(key) == stems(other_key):
        return True
    if kind == other_kind == "mode":
        return "mode" in (sort_of(key), sort_of(other_key))
    if kind == other_kind == "location" and journey_end(key):
        return journey_end(key) == journey_end(other_key)
    return _measure(key) in ("price", "rating", "reviews", "party", "distance") and _measure(key) == _measure(other_key)


def _measure(key: str) -> str | None:
    """In a request "reviews" may be how good they are; as a key it is how many."""
    return "reviews" if stems(key) == ("review",) else sort_of(key)


def as_known(constraint: Constraint, choices: Sequence[Choice]) -> Constraint:
    """The constraint in the site's own terms, with the way to apply it, if the site is known to take it."""
    for choice in choices:
        if _means(constraint, choice):
            return constraint.model_copy(
                update={name: getattr(choice, name) for name in ("kind", "key", "op", "value", "via")}
                | {"unit": None if isinstance(choice.value, str) else constraint.unit}
            )
    return constraint


def _means(constraint: Constraint, choice: Choice) -> bool:
    said, label, raw = str(constraint.value), str(choice.value), choice.via.raw or ""
    if constraint.kind in ("attribute", "filter"):
        if choice.kind not in ("attribute", "filter", "mode") or constraint.op in ("not", "in"):
            return False
        if not isinstance(constraint.value, str):
            return same_choice(constraint.kind, constraint.key, choice.kind, choice.key) and _same_bounds(
                constraint, choice
            )
        return _same_words(said, choice.key if label.lower() in ("true", "on", "yes") else label)
    if constraint.kind != choice.kind:
        return False
    if constraint.kind == "sort":
        orders = sort_meaning(said), sort_meaning(label), sort_meaning(raw)
        return stems(said) == stems(label) or _same_order(*orders, on_a_menu=choice.via.option is not None)
    if constraint.kind == "terminal_action":
        return keep_meaning(said) is not None and keep_meaning(said) == keep_meaning(label)
    if constraint.kind == "mode":
        return travel_meaning(said) is not None and travel_meaning(said) == (
            travel_meaning(label) or travel_meaning(raw)
        )
    return False


def _same_order(said: Order, label: Order, raw: Order, *, on_a_menu: bool) -> bool:
    known = Order(label.field or raw.field, label.direction or raw.direction)
    if known.direction is None and said.direction is not None:
        # In a menu a bare "Rating" or "Date" puts the highest first. "Price", or a column's head, may go either way.
        return on_a_menu and said.agrees(known) and said.direction == "desc" and said.field not in ("price", "name")
    return said.agrees(known)


def _same_bounds(constraint: Constraint, choice: Choice) -> bool:
    if not isinstance(choice.value, str):
        return (choice.op, choice.value) == (constraint.op, constraint.value)
    return any((amount.op, amount.value) == (constraint.op, constraint.value) for amount in amounts_in(choice.value))


def _same_words(said: str, label: str) -> bool:
    def roots(text: str) -> list[str]:
        return sorted(re.sub(r"(?<=\w{3})(\w)\1?(?:ing|ed)$", r"\1", word) for word in stems(text))

    return bool(stems(said)) and roots(said) == roots(label)


def filters_in_subject(subject: str, choices: Sequence[Choice]) -> tuple[str, list[Constraint]]:
    """The subject without leading words that are known filter values, and those filters."""
    found = []
    for choice in choices:
        if choice.kind != "filter" or not isinstance(choice.value, str) or choice.default:
            continue
        before, *after = re.split(rf"(?i)(?<![\w-]){re.escape(choice.value)}(?![\w-])", subject, maxsplit=1)
        if after and after[0].strip() and not mentions(choice.key, "category") and not choice.value.isdigit():
            subject = " ".join(f"{before} {after[0]}".split())
            found.append(as_known(stated("filter", choice.key, choice.value), [choice]))
    return subject, found


def filters_by_name(text: str, choices: Sequence[Choice]) -> list[Constraint]:
    """A value that stands before the name of one of the site's filters: "in the northern region"."""
    named = {choice.key.lower(): choice for choice in choices if choice.kind in ("filter", "location")}
    found = pattern(_NAMED_VALUE).finditer(text)
    return [
        as_known(stated(choice.kind, choice.key, each["value"]), choices)
        for each in found
        if (choice := named.get(each["key"].lower()))
    ]
