"""Whether a value that a model gives is borne out by what it cites. One that is not is dropped."""

import re
from collections.abc import Sequence

from asusual.core.constraints import Constraint, Request
from asusual.core.events import Event
from asusual.core.habits import Value
from asusual.core.meanings import keep_meaning, sort_meaning, travel_meaning
from asusual.core.text import mentions, stems
from asusual.core.vocabulary import says, terms
from asusual.nodes.extractor.model_evidence import shown_words
from asusual.nodes.extractor.model_reply import Addition
from asusual.nodes.reading.allusions import sort_of
from asusual.nodes.reading.amounts import amounts_in
from asusual.nodes.reading.sentence import holds, is_a

# How far past a figure in the history a bound may be rounded: a cap of 50 over a price of 38, or a floor of
# 50 reviews under one of 88.
ROUNDING = 0.5
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:[.,]\d+)?")
_FIGURE = re.compile(rf"[^\w\s-]?\s?(?P<number>-?{_NUMBER.pattern})\+?(?:\s?(?![ap]m\b)[^\W\d]+\.?)?", re.I)
_NAMES_A_CHOICE = r"(?:(?:@request.slots*|@amounts.caps|@amounts.floors|@amounts.ranges)\s*)+"
_BOUNDS = ("lte", "gte", "between")


def constraint_of(addition: Addition, request: Request, cited: Sequence[Event]) -> Constraint | None:
    """None unless the request calls for it, and the request, an answer or the cited events give its value."""
    draft = _drafted(addition)
    answer = next((text for text in request.answers.values() if _holds_words(text, addition.words)), None)
    asking = [request.text, *(need.key for need in request.needs), request.previous.request if request.previous else ""]
    called_for = _holds_words(" ".join(asking), addition.words)
    if not (called_for or answer):
        return None
    if addition.kind == "episode":
        return _page(cited)
    if draft is None:
        return None
    if answer and not called_for:
        return draft.model_copy(update={"source": "user", "answered": True, "why": "your answer"})
    if not addition.cites:
        return draft.model_copy(update={"why": "you said so"}) if _is_stated(draft, addition.words, request) else None
    return _from_events(draft, [event for event in cited if draft.op == "not" or not _is_aside(event)])


def _drafted(addition: Addition) -> Constraint | None:
    texts, op = [text.strip() for text in addition.values if text.strip()], addition.op
    if not texts or not addition.key.strip():
        return None
    values: list[str | float] = list(texts)
    figures = [_FIGURE.fullmatch(text) for text in texts]
    # A bare number may be a count, or a label such as a postcode, which must keep its zeros.
    counts = op == "eq" and all(re.fullmatch(r"[1-9]\d{0,2}(\.\d+)?", text) for text in texts)
    if (op in _BOUNDS or counts) and all(figures):
        values = sorted(_number(figure["number"]) for figure in figures if figure)
    if op == "between" and len(values) != 2:
        return None
    value: Value = values if len(values) > 1 and op not in ("lte", "gte") else values[-1 if op == "lte" else 0]
    if op in ("eq", "in"):
        op = "in" if len(values) > 1 else "eq"
    unit = addition.unit.strip() or None
    return Constraint(kind=addition.kind, key=addition.key.strip(), op=op, value=value, unit=unit, source="request")


def _is_stated(draft: Constraint, quoted: str, request: Request) -> bool:
    """A model may put the request's words in other terms (a date, a synonym), but "my usual" states no value."""
    if all(_shows(request.text, value, draft, rounding=0) for value in _values(draft)):
        return True
    alludes = any(says(quoted, f"request.{name}") for name in ("usual", "habitually", "as_usual"))
    if alludes or any(mentions(quoted, own) or mentions(request.text, f"{own} {quoted}") for own in ("my", "our")):
        return False
    if draft.kind in ("sort", "mode", "terminal_action"):
        return True
    if all(str(value).lower() in terms("page.yes") for value in _values(draft)):
        return True
    # Words that only name the choice, or that speak of the user, give no value for it.
    return not (mentions(draft.key, quoted) or is_a(quoted, _NAMES_A_CHOICE) or holds(quoted, r"\b(?:i|me|we|us)\b"))


def _from_events(draft: Constraint, cited: Sequence[Event]) -> Constraint | None:
    shown = [
        (value, [event for event in cited if _shows(shown_words(event), value, draft, ROUNDING)])
        for value in _values(draft)
    ]
    kept = [value for value, events in shown if events]
    if not kept or (draft.op == "between" and len(kept) < 2):
        return None
    evidence = list(dict.fromkeys(event.id for _, events in shown for event in events))
    count = len(evidence)
    return draft.model_copy(
        update={
            "value": kept if len(kept) > 1 else kept[0],
            "op": "eq" if draft.op == "in" and len(kept) == 1 else draft.op,
            "source": "history",
            "evidence": evidence,
            "confidence": round(count / (count + 1), 2),
            "why": f"{count} events in your history" if count > 1 else "one event in your history",
        }
    )


def _page(cited: Sequence[Event]) -> Constraint | None:
    event = next((event for event in cited if event.url), None)
    if event is None:
        return None
    return Constraint(
        kind="episode",
        key="page",
        value=event.url or "",
        title=event.title,
        source="history",
        confidence=0.5,
        evidence=[event.id],
        why=f"you were there on {event.time:%d %B %Y}",
    )


def _is_aside(event: Event) -> bool:
    return event.gift or event.action == "cancel"


def _values(constraint: Constraint) -> list[str | float]:
    return constraint.value if isinstance(constraint.value, list) else [constraint.value]


def _shows(text: str, value: str | float, constraint: Constraint, rounding: float) -> bool:
    if isinstance(value, str):
        if constraint.op in _BOUNDS and _NUMBER.search(value):
            return bool(_NUMBER.search(text))  # a time of day or a date, which is written in too many ways to compare
        meaning = {"sort": sort_meaning, "mode": travel_meaning, "terminal_action": keep_meaning}.get(constraint.kind)
        if meaning and meaning(value) not in (None, (None, None)) and meaning(value) == meaning(text):
            return True
        return _holds_words(text, constraint.key if value.lower() in terms("page.yes") else value)
    figures = _figures(text, sort_of(constraint.key))
    op = constraint.op if constraint.op != "between" else "gte" if value == _values(constraint)[0] else "lte"
    if op == "lte":
        return any(value * (1 - rounding) <= figure <= value for figure in figures)
    if op == "gte":
        return any(value <= figure and figure * (1 - rounding) <= value for figure in figures)
    return value in figures


def _figures(text: str, measure: str | None) -> list[float]:
    """Where the text marks its prices, a size or a rating cannot pass for one."""
    amounts = amounts_in(text)
    prices = [figure for amount in amounts if amount.measure == "price" for figure in (amount.low, amount.high)]
    if measure == "price" and prices:
        return prices
    return [*(_number(found) for found in _NUMBER.findall(text)), *(amount.low for amount in amounts)]


def _holds_words(text: str, phrase: str) -> bool:
    wanted = set(stems(phrase))
    return bool(wanted) and wanted <= set(stems(text))


def _number(text: str) -> float:
    return float(re.sub(r",(?=\d{3})", "", text).replace(",", "."))
