"""What a request leaves open: "my usual size", "where I always put things", "the usual way"."""

import re
from dataclasses import dataclass, replace

from asusual.core.text import mentions, stems
from asusual.core.vocabulary import sense, senses
from asusual.nodes.reading.sentence import WORD, Sentence, holds, is_a, pattern

_PLAIN = (
    r"(?!(?!can [a-z]+ [a-z])@grammar|@fitting|@aside|@degrees|@superlatives|first\b|tonight|today|tomorrow|\d)"
    rf"(?!@looking (?:me|the|an?)\b){WORD}"
)
_NAME = (
    r"(?:(?:time|day|night) of (?:the )?(?:day|week)|(?=\w+ of )@request.slots.mode|(?=\w+ing )@request.slots.place"
    r"|(?:number|way) of \w+"
    rf"|{_PLAIN}(?: {_PLAIN}){{0,4}})"
)
_I = r"\b(?:i|we)(?:'d(?: @habitually)?|(?: @habitually){1,2})"
_STRANDED = r"(?:at|on|with|from|for|to)\b(?=$|\W(?:$|\W|@prepositions|@courtesies|(?:and|that|it|them|things)\b))"
# One verb and its particles. Any further word would be thrown away, so it is left to be accounted for.
_DOING = (
    r"(?: (?!(?!(?:do|have|like)\b)@grammar|@operators|@looking (?:me|the|a)\b"
    r"|@travel.modes*(?:[.?!,]|$))[a-z]+\b(?!'))?"
    rf"(?: (?:it|them|things|stuff|off|out|around|about)\b| {_STRANDED})*"
)
_MANNER = (
    r"(?:\bdo )?(?:in )?(?:the )?(?:same )?\b(?P<how>way|how|like|as|whatever|what|wherever|where)(?: that)? "
    rf"(?:{_I}|i (?=like\b|prefer\b|do\b)|(?:it|they|things|stuff) @habitually)(?P<doing>(?:like|prefer|do)?{_DOING})"
)
_OWNED = (
    r"(?:\b(?:my|our|the) (?:own )?@usual|\b(?:usual|preferred)\b|\bpreviously \w+ed)"
    rf"(?: @usual)?(?: (?P<name>{_NAME})| thing\b)?"
)
_RELATIVE = (
    rf"(?:\bthe (?:same )?(?:@portions of )?(?P<name>{_NAME}(?: and {_NAME})?)"
    rf"|(?<![\w-])(?!@verbs)(?P<noun>{_PLAIN}))(?: that| which)? "
    rf"(?:{_I} (?!like to)(?:(?:start|leave|set off|set out) from|\w+)(?: (?:it|them|{_STRANDED}))?"
    r"|(?:i|we) (?:\w+ last time|@liking(?! to\b| an?\b)(?: before| best| most)?))"
)
_DESCRIBED = (
    rf"\bthe (?P<name>{_NAME})(?: that)? i (?!@wanting|@going|said|asked)[\w']+(?: (?:to|with|in|at)\b)?"
    r"(?P<most>(?: the)? most\b)?"
)
_POSSESSED = rf"\b(?:my|our) (?:\w+'s )?(?P<name>{_NAME})"
_PREFERENCES = rf"(?P<name>{_PLAIN} preferences?)\b"
_ORDERED = "sorted|ordered|ranked|arranged"
_NEXT = rf"(?:,? and|,) (?P<own>(?:my|our) (?:@usual )?|@usual )?(?P<name>{_NAME})"
# Words for these say less about the value than those for any other sort.
_WEAK = {"choice": 0, "everything": 0, "place": 2, "count": 2}


@dataclass(frozen=True)
class Slot:
    """A preference that the request refers to without giving its value."""

    name: str
    sort: str
    """One of `request.slots` in the vocabulary, or `limit` for a bound on something that it does not list."""
    start: int = 0
    end: str | None = None
    """`from` or `to`, if it is an end of a journey."""
    needed: bool = False
    """The task cannot go on without it, though the request did not mention it."""
    options: tuple[str, ...] = ()
    """The values that the page offers."""
    tentative: bool = False
    """The words may be no more than a remark, so if it cannot be filled it is declined, not asked about."""


def sort_of(name: str) -> str | None:
    """The sort of value that a name calls for. In English the last noun decides: a "ticket price" is a price."""
    words = stems(name)
    found = [
        (_WEAK.get(sort, 3), _last(words, stems(phrase)), len(phrase), sort)
        for sort, group in senses("request.slots").items()
        for phrase in group
        if mentions(name, phrase)
    ]
    rank, last, _, sort = max(found, default=(0, 0, 0, None))
    if rank < 2 and holds(name, "@amounts.caps|@amounts.floors|thresholds|standards"):
        return "limit"
    # "Delivery settings" are no whole way of working, and "allergy medicine" is no allergy.
    alone = is_a(name, r"(?:(?:sort|search|list) )?@request.slots*")
    narrowed = sort in ("everything", "action", "sort", "mode") and not alone
    return (
        "choice" if narrowed or (sort in ("avoid", "site", "day", "place") and not _ends(name, words[last:])) else sort
    )


def _last(words: tuple[str, ...], phrase: tuple[str, ...]) -> int:
    return max(at + len(phrase) for at in range(len(words)) if words[at : at + len(phrase)] == phrase)


def _ends(name: str, rest: tuple[str, ...]) -> bool:
    return not rest or holds(name, r"(?:preference|filter|requirement|option|choice|list|setting|need)s?$")


def slot_named(name: str, start: int = 0, end: str | None = None) -> Slot:
    return Slot(name, sort_of(name) or "choice", start, end)


def take_slots(sentence: Sentence) -> list[Slot]:
    slots = [_manner(sentence, found) for found in sentence.each(_MANNER)]
    if found := sentence.take_first("@as_usual"):
        ordered = sentence.take_before(found.start(), _ORDERED)
        slots.append(Slot("sort", "sort", found.start()) if ordered else Slot("way", "everything", found.start()))
    for found in sentence.each(_OWNED):
        unnamed = "thing" if sentence.follows(found.start(), r"\bdo") else "way"
        slots += _listed(sentence, found, found["name"] or unnamed)
    for found in sentence.each(_RELATIVE):
        slots += _listed(sentence, found, found["name"] or found["noun"])
    for found in sentence.each(_DESCRIBED):
        sure = bool(found["most"]) or sort_of(found["name"]) is not None
        slots += [replace(slot, tentative=not sure) for slot in _listed(sentence, found, found["name"])]
    for found in sentence.each(_POSSESSED):
        if (surely := _is_preference(sentence, found)) is not None:
            slots += [replace(slot, tentative=not surely) for slot in _listed(sentence, found, found["name"])]
    for found in sentence.each(_PREFERENCES):
        slots += _listed(sentence, found, found["name"])
    return sorted(slots, key=lambda slot: slot.start)


def _manner(sentence: Sentence, found: re.Match[str]) -> Slot:
    sentence.take(*found.span())
    how, doing, start = found["how"].lower(), found["doing"], found.start()
    if how.startswith("where") and (sentence.follows(start, r"\bfrom") or sense(doing, "request.ends") == "from"):
        return Slot("starting point", "place", start, "from")
    if how.startswith("where") and holds(doing, r"\b(?:shop|buy|order|book|look|search)\b"):
        return Slot("shop" if holds(doing, r"\b(?:shop|buy)\b") else "site", "site", start)
    if how.startswith("where") or found[0].lower().startswith("do what"):
        return Slot("action", "action", start)
    if sentence.take_before(start, r"(?:rated|reviewed) as \w+|as \w+[ -](?:rated|reviewed)"):
        return Slot("rating", "rating", start)
    if holds(doing, r"\b(?:pay|spend)\b"):
        return Slot("budget", "price", start)
    if holds(doing, "@sorting") or sentence.follows(
        start, r"(?:sorted|ordered|ranked|arranged|(?:sort|rank|arrange)(?: [\w'-]+){0,4})"
    ):
        sentence.take_before(start, _ORDERED)
        return Slot("sort", "sort", start)
    if holds(doing, r"\bfilter") or sentence.take_before(start, "filtered|narrowed(?: down)?"):
        return Slot("filter", "everything", start)
    if holds(doing, r"\b(?:travel|get around|get about|commute)\b"):
        return Slot("travel mode", "mode", start)
    return Slot("way", "everything", start)


def _is_preference(sentence: Sentence, found: re.Match[str]) -> bool | None:
    """Surely, as "in my size" is; perhaps, as "with my laptop"; or None, as "my sister" and "dropped my keys"."""
    name, start = found["name"], found.start()
    if holds(name, r"@relations|@keep.places*|'s\b| @lists$"):
        return None
    if sentence.follows(start, r"@fitting(?: to| with| for| on)?"):
        return True
    if sort_of(name) in (None, "site", "sort", "action") or is_a(name, "time|day|home"):
        return False if sentence.follows(start, r"\b(?:with|in|near|at|from|within|under)") else None
    return sentence.follows(start, r"@prepositions|@excluding|\band|,|^") or None


def _listed(sentence: Sentence, found: re.Match[str], name: str) -> list[Slot]:
    """The slot, and those that share its "my usual": "my usual size, colour and brand"."""
    start, end = found.span()
    side = next((side for side in ("from", "to") if sentence.follows(start, rf"\b{side}")), None)
    # In "to my usual gym walking" the last word is the way to get there.
    if side and found[0].endswith(name) and (mode := pattern(r" @travel.modes*(?<=ing)$").search(name)):
        name, end = name[: mode.start()], end - len(mode[0])
    slots = [slot_named(part, start, side) for part in _parts(name)]
    if holds(found[0], r"\bi(?: @habitually)? @shunning") or sentence.follows(
        start, r"(?:avoids?|excludes?|without|not contain|free of)"
    ):
        slots = [replace(slot, sort="avoid") if slot.sort == "choice" else slot for slot in slots]
    while (more := pattern(_NEXT).match(sentence.rest, end)) and _continues(sentence, more):
        slots += [slot_named(part, more.start("name")) for part in _parts(more["name"])]
        end = more.end()
    sentence.take(start, end)
    return slots


def _parts(name: str) -> list[str]:
    """A "day/time" is two slots, but a "waist/inseam" is one."""
    halves = name.split("/")
    return halves if len({sort_of(half) or "choice" for half in halves}) > 1 else name.split(" and ")


def _continues(sentence: Sentence, more: re.Match[str]) -> bool:
    name, after = more["name"], sentence.rest[more.end() :]
    if more["own"]:
        return not holds(name, "@relations|@keep.places*")
    if holds(after, r"^ (?:the|an?|it|them|me|my)\b") or (
        holds(name, "^@verbs") and not holds(name, r"^@request.slots*(?:$| @request.slots*)")
    ):
        return False
    closes = holds(after, r"^(?:\s*[.,;!?]|\s*$| and\b| @prepositions| that\b)")
    return sort_of(name) is not None or (closes and holds(f"{more[0]}{after[:5]}", r"\band\b"))
