"""Takes apart a request that points back: what, when, which of several, and beside what other event."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime

from asusual.core.text.matching import singularise
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import word_list, word_table
from asusual.memory.episodes.event_text import content_words
from asusual.memory.recall.date_phrases import COUNT_PATTERN, ORDINALS, regex_alternatives
from asusual.memory.recall.time_expressions import (
    PAST_ACTIVITY_CLAUSE,
    PAST_ACTIVITY_VERBS,
    TimeExpression,
    normalise_request,
    parse_time_expression,
)


@dataclass
class PageReference:
    subject: list[str] = field(default_factory=list)
    """The words that say what the page was about."""
    kind: str | None = None
    wants_view: bool = False
    """A list or a route as it was left, rather than one thing."""
    activity: str | None = None
    is_negated: bool = False
    """The deed is one that was not done: "but didn't buy"."""
    when: TimeExpression | None = None
    ordinal: int | None = None
    """Among several: 1 is the first, -1 the last."""
    anchor: "AnchorEvent | None" = None


@dataclass
class AnchorEvent:
    """Another event, by which the user dates the page."""

    reference: PageReference
    words: str
    unit: str | None = None
    """The day or week of that event; without one, the same sitting or as near as can be."""
    direction: str | None = None
    count: str | None = None


_UNIT = r"(?P<unit>day|morning|afternoon|evening|night|weekend|week)s?"
_DIRECTION = r"(?P<way>before|after)"
_SOON = r"(?:(?:right|just|straight|immediately|directly|shortly|soon) )?"
_CLAUSE = (
    r"(?P<clause>[^,.;?!]+?)(?=$|[,.;?!]| and (?!then)| (?:to|in|into|on) my | again\b| (?:i|we) (?:was|were|also) )"
)
_ANCHOR_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"\b(?:(?:the|that)(?: same)?|same|(?P<count>{COUNT_PATTERN})) {_UNIT} (?:{_DIRECTION} )?"
        rf"(?:that |when |as )?(?=(?:i|we) ){_CLAUSE}",
        rf"\b(?:the same {_UNIT} as|(?:the|(?P<count>{COUNT_PATTERN})) (?P<unit2>day|night|week|weekend)s? "
        rf"(?:{_DIRECTION}|of)) {_CLAUSE}",
        rf"\b{_SOON}{_DIRECTION} (?!that\b(?! \w)|that one|it\b|this\b|last\b|and\b)"
        rf"(?=i |we |the |that |those |my |\w+ing ){_CLAUSE}",
        rf"(?<!a )\b(?:when|while|(?:around |at )?the (?:same )?time(?: as| that)?) (?=(?:i|we) ){_CLAUSE}",
    )
]
# The other event is told first: "I read A, and then B", "I booked A. Open the B I saw that day".
_SEQUENCE_LINK = re.compile(
    rf"\b(?:{_SOON}{_DIRECTION}(?:wards?| (?:that one|that|it|this|them))(?=$|[,.;?!]| and| i | we )"
    r"|(?P<then>then|followed by)"
    rf"|(?:that|the) (?:same )?{_UNIT}(?=$|[,.;?!]| i | we )|the (?P<next>next|following|previous) (?:one|day))\b"
)
_ONE_BEFORE = re.compile(
    r"\b(?:one|\w+) before (?:that one|that|it|last|(?:the|my) (?:last|latest)(?: ones?)?)(?=$|[,.;?!]| and| to )"
)
ORDINAL_PHRASE = re.compile(
    rf"\b(?:(?P<nth>{regex_alternatives(ORDINALS)}|\d(?=st|nd|rd|th))(?:st|nd|rd|th)?(?P<back> (?:to |from )?last| most recent)?"
    r"(?! (?:aid|class|hand|edition|gen|generation)\b)"
    r"|(?P<last>last(?! time)|latest|most recent(?:ly)?|final|previous)|(?P<first>earliest)|(?P<but>penultimate))\b"
)
_NEGATED_ACTIVITY = re.compile(
    r"\b(?:but )?(?:didnt|did not|never|without) (?:\w+ )??(?P<verb>buy|bought|order|book|sav|add)\w*"
)
_ACTIVITY_BY_VERB = {verb: deed for deed, verbs in word_table("recall.action_verbs").items() for verb in verbs}
_KIND_BY_NOUN = {noun: kind for kind, nouns in word_table("recall.page_types").items() for noun in nouns}
_NON_SUBJECT_WORDS = {*word_list("recall.task_words"), "id", "ive", "im", "weve", "whats", "didnt", "lets"}


def parse_page_reference(request: str, now: datetime) -> PageReference:
    text = normalise_request(request)
    for pattern in _ANCHOR_PATTERNS:
        # "The week before the holidays" is a date, and "the day I saw it" no other event.
        if (found := pattern.search(text)) and not _is_date(found["clause"], now):
            clause = _anchor_clause(text, found)
            words, other = text[found.start() : found.start("clause")] + clause, _parse_description(clause, now)
            if other.subject or other.kind or other.activity:
                parts = found.groupdict()
                unit = parts.get("unit") or parts.get("unit2")
                anchor = AnchorEvent(other, words, unit, parts.get("way"), parts.get("count"))
                return _with_anchor(_parse_description(text.replace(words, " "), now), anchor)
    if found := _ONE_BEFORE.search(when.remaining_text if (when := parse_time_expression(text, now)) else text):
        # Of the same sort as the last, unless another event is told: "I saw A; open the B before that".
        pointer = _parse_description(text.replace("before last", ""), now)
        if not PAST_ACTIVITY_CLAUSE.search(text) or re.search(
            r"\b(?:not|last|latest|recent)\b", when.remaining_text if when else text
        ):
            return replace(pointer, ordinal=-2, when=when)
    return _parse_event_sequence(text, now) or _parse_description(text, now)


def _anchor_clause(text: str, found: re.Match[str]) -> str:
    """With no comma, "after reading A I opened B" runs on into the main clause."""
    main = PAST_ACTIVITY_CLAUSE.search(found["clause"], 1)
    is_told_elsewhere = PAST_ACTIVITY_CLAUSE.search(text[: found.start()]) or PAST_ACTIVITY_CLAUSE.search(
        text, found.end()
    )
    is_lead = found.start() == 0 or text[: found.start()].rstrip().endswith((",", ".", "?"))
    return found["clause"][: main.start()] if main and is_lead and not is_told_elsewhere else found["clause"]


def _is_date(clause: str, now: datetime) -> bool:
    when = parse_time_expression(f"after {clause}", now)
    return bool(when and when.phrase.startswith("after"))


def _parse_event_sequence(text: str, now: datetime) -> PageReference | None:
    if not (told := PAST_ACTIVITY_CLAUSE.search(text)) or not (link := _SEQUENCE_LINK.search(text, told.end())):
        return None
    breaks = [found.start() for found in re.finditer(r"[,.;?!]| and ", text[: link.start() + 1])]
    cut = next((at for at in breaks if at >= told.end()), link.start() if link["then"] else None)
    # "Open the lamp I saw, then add it" goes on to an order, not to another event.
    following = next(iter(text[link.end() :].split()), "")
    goes_on = (
        link["then"]
        and following in (*word_list("recall.task_words"), *word_list("recall.request_stop_words"))
        and following != "another"
    )
    if cut is None or goes_on:
        return None
    unit = link["unit"] or ("day" if link[0].endswith(" day") else None)
    way = None if link["unit"] else "before" if "before" in link[0] or link["next"] == "previous" else "after"
    pointer = _parse_description(_SEQUENCE_LINK.sub(" ", text[cut:]), now, whole=True)
    other = _parse_description(text[:cut], now)
    if pointer.ordinal == 1 and way == "after":
        return other
    return _with_anchor(replace(pointer, ordinal=None), AnchorEvent(other, text[told.start() : link.end()], unit, way))


def _with_anchor(pointer: PageReference, anchor: AnchorEvent) -> PageReference:
    if not (pointer.subject or pointer.kind):
        pointer.kind = anchor.reference.kind
    anchor.reference.when = anchor.reference.when or (None if anchor.unit and anchor.direction else pointer.when)
    return replace(pointer, anchor=anchor, when=None)


def _parse_description(text: str, now: datetime, *, whole: bool = False) -> PageReference:
    when = parse_time_expression(text, now)
    text = when.remaining_text if when else text
    pointer = PageReference(when=when)
    if undone := _NEGATED_ACTIVITY.search(text):
        pointer.activity = {"boo": "book", "sav": "keep", "add": "keep"}.get(undone["verb"][:3], "purchase")
        pointer.is_negated, text = True, text.replace(undone[0], " ")
    if place := ORDINAL_PHRASE.search(text):
        nth = place["nth"] and (ORDINALS.get(place["nth"]) or int(place["nth"]))
        pointer.ordinal = (
            (-nth if place["back"] else nth) if nth else -1 if place["last"] else 1 if place["first"] else -2
        )
        text = ORDINAL_PHRASE.sub(" ", text)
    text = collapse_whitespace(text)
    told = PAST_ACTIVITY_CLAUSE.search(text)
    verb = told["verb"] if told and told["verb"] else text.partition(" ")[0]
    pointer.activity = pointer.activity or _ACTIVITY_BY_VERB.get(verb)
    # What follows in other clauses is what to do with the page.
    clauses = [_strip_command(it) for it in re.split(r"[,.;?!](?: |$)| and (?=\w+ (?:it|them|me|that)\b)", text)]
    telling = [clause for clause in clauses if whole or PAST_ACTIVITY_CLAUSE.search(clause)]
    _fill_subject(pointer, " ".join(telling))
    if not pointer.subject:
        _fill_subject(pointer, " ".join(clauses))
    if pointer.activity == "search" and not pointer.kind and (not pointer.subject or not _has_noun_before_verb(text)):
        pointer.wants_view = True
    return pointer


def _strip_command(clause: str) -> str:
    """From "could you dig out the lamp I saw", only "the lamp I saw"."""
    told = PAST_ACTIVITY_CLAUSE.search(clause)
    lead = clause[: told.start()] if told else clause
    if named := re.search(r"\b(?:the|that|those|my|which|what|whatever|where)\b", lead):
        # In "open lamp that I saw", the noun comes first.
        is_pronoun = named[0] in ("that", "which") and not lead[named.end() :].strip()
        if not is_pronoun:
            return clause[named.start() :]
    return clause


def _has_noun_before_verb(text: str) -> bool:
    """True of "the soup I searched for"; false of "I searched for soup"."""
    told = PAST_ACTIVITY_CLAUSE.search(text)
    return bool(
        told and any(singularise(word) not in _NON_SUBJECT_WORDS for word in content_words(text[: told.start()]))
    )


def _fill_subject(pointer: PageReference, text: str) -> None:
    text = re.sub(r"\b(?:wish|shopping|reading|watch) ?list|\bthe way (?=i |it |they )|\bby the way\b", " ", text)
    text = (
        re.sub(rf"\b(?:{PAST_ACTIVITY_VERBS})\b", " ", PAST_ACTIVITY_CLAUSE.sub(" ", text))
        if PAST_ACTIVITY_CLAUSE.search(text) or pointer.activity
        else text
    )
    for word in content_words(text):
        stem = singularise(word)
        is_view = stem in word_list("recall.views") or word in word_list("recall.views")
        pointer.wants_view |= is_view
        pointer.kind = pointer.kind or _KIND_BY_NOUN.get(stem)
        if not (
            is_view
            or stem in _KIND_BY_NOUN
            or stem in _NON_SUBJECT_WORDS
            or word in _NON_SUBJECT_WORDS
            or word in pointer.subject
        ):
            pointer.subject.append(word)
