"""Takes apart a request that points back: what, when, which of several, and beside what other event."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime

from asusual.core.text import singular
from asusual.core.vocabulary import senses, terms
from asusual.memory.gist import telling_words
from asusual.memory.recall.days import COUNT, ORDINALS, one_of
from asusual.memory.when import TOLD, VERBS, When, plain, read_time


@dataclass
class Pointer:
    subject: list[str] = field(default_factory=list)
    """The words that say what the page was about."""
    kind: str | None = None
    wants_view: bool = False
    """A list or a route as it was left, rather than one thing."""
    deed: str | None = None
    undone: bool = False
    """The deed is one that was not done: "but didn't buy"."""
    when: When | None = None
    place: int | None = None
    """Among several: 1 is the first, -1 the last."""
    anchor: "Anchor | None" = None


@dataclass
class Anchor:
    """Another event, by which the user dates the page."""

    pointer: Pointer
    words: str
    unit: str | None = None
    """The day or week of that event; without one, the same sitting or as near as can be."""
    way: str | None = None
    count: str | None = None


_UNIT = r"(?P<unit>day|morning|afternoon|evening|night|weekend|week)s?"
_WAY = r"(?P<way>before|after)"
_SOON = r"(?:(?:right|just|straight|immediately|directly|shortly|soon) )?"
_CLAUSE = (
    r"(?P<clause>[^,.;?!]+?)(?=$|[,.;?!]| and (?!then)| (?:to|in|into|on) my | again\b| (?:i|we) (?:was|were|also) )"
)
_BY_ANOTHER = [
    re.compile(pattern)
    for pattern in (
        rf"\b(?:(?:the|that)(?: same)?|same|(?P<count>{COUNT})) {_UNIT} (?:{_WAY} )?"
        rf"(?:that |when |as )?(?=(?:i|we) ){_CLAUSE}",
        rf"\b(?:the same {_UNIT} as|(?:the|(?P<count>{COUNT})) (?P<unit2>day|night|week|weekend)s? "
        rf"(?:{_WAY}|of)) {_CLAUSE}",
        rf"\b{_SOON}{_WAY} (?!that\b(?! \w)|that one|it\b|this\b|last\b|and\b)"
        rf"(?=i |we |the |that |those |my |\w+ing ){_CLAUSE}",
        rf"(?<!a )\b(?:when|while|(?:around |at )?the (?:same )?time(?: as| that)?) (?=(?:i|we) ){_CLAUSE}",
    )
]
# The other event is told first: "I read A, and then B", "I booked A. Open the B I saw that day".
_THEN = re.compile(
    rf"\b(?:{_SOON}{_WAY}(?:wards?| (?:that one|that|it|this|them))(?=$|[,.;?!]| and| i | we )"
    r"|(?P<then>then|followed by)"
    rf"|(?:that|the) (?:same )?{_UNIT}(?=$|[,.;?!]| i | we )|the (?P<next>next|following|previous) (?:one|day))\b"
)
_ONE_BEFORE = re.compile(
    r"\b(?:one|\w+) before (?:that one|that|it|last|(?:the|my) (?:last|latest)(?: ones?)?)(?=$|[,.;?!]| and| to )"
)
PLACE = re.compile(
    rf"\b(?:(?P<nth>{one_of(ORDINALS)}|\d(?=st|nd|rd|th))(?:st|nd|rd|th)?(?P<back> (?:to |from )?last| most recent)?"
    r"(?! (?:aid|class|hand|edition|gen|generation)\b)"
    r"|(?P<last>last(?! time)|latest|most recent(?:ly)?|final|previous)|(?P<first>earliest)|(?P<but>penultimate))\b"
)
_UNDONE = re.compile(r"\b(?:but )?(?:didnt|did not|never|without) (?:\w+ )??(?P<verb>buy|bought|order|book|sav|add)\w*")
_DEEDS = {verb: deed for deed, verbs in senses("recall.deeds").items() for verb in verbs}
_KINDS = {noun: kind for kind, nouns in senses("recall.kinds").items() for noun in nouns}
_ASIDES = {*terms("recall.asking"), "id", "ive", "im", "weve", "whats", "didnt", "lets"}


def read_pointer(request: str, now: datetime) -> Pointer:
    text = plain(request)
    for pattern in _BY_ANOTHER:
        # "The week before the holidays" is a date, and "the day I saw it" no other event.
        if (found := pattern.search(text)) and not _is_date(found["clause"], now):
            clause = _own_clause(text, found)
            words, other = text[found.start() : found.start("clause")] + clause, _describe(clause, now)
            if other.subject or other.kind or other.deed:
                parts = found.groupdict()
                unit = parts.get("unit") or parts.get("unit2")
                anchor = Anchor(other, words, unit, parts.get("way"), parts.get("count"))
                return _anchored(_describe(text.replace(words, " "), now), anchor)
    if found := _ONE_BEFORE.search(when.rest if (when := read_time(text, now)) else text):
        # Of the same sort as the last, unless another event is told: "I saw A; open the B before that".
        pointer = _describe(text.replace("before last", ""), now)
        if not TOLD.search(text) or re.search(r"\b(?:not|last|latest|recent)\b", when.rest if when else text):
            return replace(pointer, place=-2, when=when)
    return _told_in_order(text, now) or _describe(text, now)


def _own_clause(text: str, found: re.Match[str]) -> str:
    """With no comma, "after reading A I opened B" runs on into the main clause."""
    main = TOLD.search(found["clause"], 1)
    is_told_elsewhere = TOLD.search(text[: found.start()]) or TOLD.search(text, found.end())
    is_lead = found.start() == 0 or text[: found.start()].rstrip().endswith((",", ".", "?"))
    return found["clause"][: main.start()] if main and is_lead and not is_told_elsewhere else found["clause"]


def _is_date(clause: str, now: datetime) -> bool:
    when = read_time(f"after {clause}", now)
    return bool(when and when.words.startswith("after"))


def _told_in_order(text: str, now: datetime) -> Pointer | None:
    if not (told := TOLD.search(text)) or not (link := _THEN.search(text, told.end())):
        return None
    breaks = [found.start() for found in re.finditer(r"[,.;?!]| and ", text[: link.start() + 1])]
    cut = next((at for at in breaks if at >= told.end()), link.start() if link["then"] else None)
    # "Open the lamp I saw, then add it" goes on to an order, not to another event.
    following = next(iter(text[link.end() :].split()), "")
    goes_on = (
        link["then"] and following in (*terms("recall.asking"), *terms("recall.errand")) and following != "another"
    )
    if cut is None or goes_on:
        return None
    unit = link["unit"] or ("day" if link[0].endswith(" day") else None)
    way = None if link["unit"] else "before" if "before" in link[0] or link["next"] == "previous" else "after"
    pointer = _describe(_THEN.sub(" ", text[cut:]), now, whole=True)
    other = _describe(text[:cut], now)
    if pointer.place == 1 and way == "after":
        return other
    return _anchored(replace(pointer, place=None), Anchor(other, text[told.start() : link.end()], unit, way))


def _anchored(pointer: Pointer, anchor: Anchor) -> Pointer:
    if not (pointer.subject or pointer.kind):
        pointer.kind = anchor.pointer.kind
    anchor.pointer.when = anchor.pointer.when or (None if anchor.unit and anchor.way else pointer.when)
    return replace(pointer, anchor=anchor, when=None)


def _describe(text: str, now: datetime, *, whole: bool = False) -> Pointer:
    when = read_time(text, now)
    text = when.rest if when else text
    pointer = Pointer(when=when)
    if undone := _UNDONE.search(text):
        pointer.deed = {"boo": "book", "sav": "keep", "add": "keep"}.get(undone["verb"][:3], "purchase")
        pointer.undone, text = True, text.replace(undone[0], " ")
    if place := PLACE.search(text):
        nth = place["nth"] and (ORDINALS.get(place["nth"]) or int(place["nth"]))
        pointer.place = (
            (-nth if place["back"] else nth) if nth else -1 if place["last"] else 1 if place["first"] else -2
        )
        text = PLACE.sub(" ", text)
    text = " ".join(text.split())
    told = TOLD.search(text)
    verb = told["verb"] if told and told["verb"] else text.partition(" ")[0]
    pointer.deed = pointer.deed or _DEEDS.get(verb)
    # What follows in other clauses is what to do with the page.
    clauses = [_without_order(it) for it in re.split(r"[,.;?!](?: |$)| and (?=\w+ (?:it|them|me|that)\b)", text)]
    telling = [clause for clause in clauses if whole or TOLD.search(clause)]
    _name(pointer, " ".join(telling))
    if not pointer.subject:
        _name(pointer, " ".join(clauses))
    if pointer.deed == "search" and not pointer.kind and (not pointer.subject or not _names_a_thing(text)):
        pointer.wants_view = True
    return pointer


def _without_order(clause: str) -> str:
    """From "could you dig out the lamp I saw", only "the lamp I saw"."""
    told = TOLD.search(clause)
    lead = clause[: told.start()] if told else clause
    if named := re.search(r"\b(?:the|that|those|my|which|what|whatever|where)\b", lead):
        # In "open lamp that I saw", the noun comes first.
        is_pronoun = named[0] in ("that", "which") and not lead[named.end() :].strip()
        if not is_pronoun:
            return clause[named.start() :]
    return clause


def _names_a_thing(text: str) -> bool:
    """True of "the soup I searched for"; false of "I searched for soup"."""
    told = TOLD.search(text)
    return bool(told and any(singular(word) not in _ASIDES for word in telling_words(text[: told.start()])))


def _name(pointer: Pointer, text: str) -> None:
    text = re.sub(r"\b(?:wish|shopping|reading|watch) ?list|\bthe way (?=i |it |they )|\bby the way\b", " ", text)
    text = re.sub(rf"\b(?:{VERBS})\b", " ", TOLD.sub(" ", text)) if TOLD.search(text) or pointer.deed else text
    for word in telling_words(text):
        stem = singular(word)
        is_view = stem in terms("recall.views") or word in terms("recall.views")
        pointer.wants_view |= is_view
        pointer.kind = pointer.kind or _KINDS.get(stem)
        if not (is_view or stem in _KINDS or stem in _ASIDES or word in _ASIDES or word in pointer.subject):
            pointer.subject.append(word)
