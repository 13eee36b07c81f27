"""What a request leaves open: "my usual size", "where I always put things", "the usual way"."""

import re
from dataclasses import dataclass

from asusual.core.text import mentions, stems
from asusual.core.vocabulary import sense, senses
from asusual.nodes.extractor.reading.sentence import WORD, Sentence, holds, is_a, pattern

_PLAIN = rf"(?!@grammar|@fitting|@aside|@usual\s|@degrees|@superlatives|first\b|tonight|today|tomorrow|\d){WORD}"
_NAME = rf"(?:time of day|(?:number|way) of \w+|{_PLAIN}(?: (?!@looking (?:me|the|a|for)\b){_PLAIN}){{0,4}})"
_I = r"\b(?:i|we)(?:'d(?: @habitually)?|(?: @habitually){1,2})"
_DOING = r"(?: (?!and\b|then\b|but\b|to\b|for\b|@looking (?:me|the|a)\b)[\w']+){0,4}"
_MANNER = (
    r"(?:\bdo )?(?:in )?(?:the )?(?:same )?\b(?P<how>way|how|like|as|whatever|what|wherever|where)(?: that)? "
    rf"(?:{_I}|i (?=like\b|prefer\b|do\b))(?P<doing>(?:like|prefer|do)?{_DOING})"
)
_OWNED = (
    rf"(?:\b(?:my|our|the) (?:own )?@usual|\b(?:usual|preferred)\b|previously \w+ed)(?: @usual)?(?: (?P<name>{_NAME}))?"
)
_RELATIVE = (
    rf"(?:\bthe (?:same )?(?P<name>{_NAME})|(?<![\w-])(?!@verbs)(?P<noun>{_PLAIN}))(?: that| which)? "
    rf"(?:{_I} (?!like to)\w+(?: (?:it|them|for|with|at|to(?! \w)))?"
    r"|(?:i|we) @liking(?! to\b| an?\b)(?: last time| before| best| most)?)"
)
_POSSESSED = rf"\b(?:my|our) (?P<name>{_NAME})"
_NEXT = rf"(?:,? and|,) (?P<own>(?:my|our) (?:@usual )?)?(?P<name>{_NAME})"


@dataclass(frozen=True)
class Slot:
    """A preference that the request refers to without giving its value."""

    name: str
    sort: str
    """One of `request.slots` in the vocabulary."""
    start: int = 0
    end: str | None = None
    """`from` or `to`, if it is an end of a journey."""
    needed: bool = False
    """The task cannot go on without it, though the request did not mention it."""
    options: tuple[str, ...] = ()
    """The values that the page offers."""
    counted: tuple[str, ...] = ()


def sort_of(name: str) -> str | None:
    """The sort of value that a name calls for. In English the last noun decides: a "price range" is a price."""
    words = stems(name)
    found = [
        (sort != "choice" and sort != "everything", _last(words, stems(phrase)), len(phrase), sort)
        for sort, group in senses("request.slots").items()
        for phrase in group
        if mentions(name, phrase)
    ]
    if not found:
        return None
    *_, sort = max(found)
    # These name a whole way of working, and only when nothing narrows them: "delivery settings" is a choice.
    narrowed = sort in ("everything", "action", "sort") and not is_a(name, r"(?:(?:sort|search|list) )?@request.slots*")
    return "choice" if narrowed else sort


def _last(words: tuple[str, ...], phrase: tuple[str, ...]) -> int:
    return max(at + len(phrase) for at in range(len(words)) if words[at : at + len(phrase)] == phrase)


def take_slots(sentence: Sentence) -> list[Slot]:
    slots = [_manner(sentence, found) for found in sentence.each(_MANNER)]
    if found := sentence.take_first("@as_usual"):
        slots.append(Slot("way", "everything", found.start()))
    for found in sentence.each(_OWNED):
        if found["name"] or not holds(found[0], "@keep.places*"):
            slots += _listed(
                sentence, found, found["name"] or ("thing" if sentence.follows(found.start(), r"\bdo") else "way")
            )
    for found in sentence.each(_RELATIVE):
        slots += _listed(sentence, found, found["name"] or found["noun"])
    for found in sentence.each(_POSSESSED):
        if _is_preference(sentence, found):
            slots += _listed(sentence, found, found["name"])
    return sorted(slots, key=lambda slot: slot.start)


def _manner(sentence: Sentence, found: re.Match[str]) -> Slot:
    sentence.take(*found.span())
    how, doing, start = found["how"].lower(), found["doing"], found.start()
    if how.startswith("where") and (sentence.follows(start, r"\bfrom") or sense(doing, "request.ends") == "from"):
        return Slot("starting point", "place", start, "from")
    if how.startswith("where") and holds(doing, r"\b(?:shop|buy|order|book|look|search)\b"):
        return Slot("site", "site", start)
    if how.startswith("where") or found[0].lower().startswith("do what"):
        return Slot("action", "action", start)
    if holds(doing, r"\b(?:pay|spend)\b"):
        return Slot("budget", "price", start)
    if holds(doing, "@sorting") or sentence.follows(start, r"(?:sorted|ordered|ranked|sort (?:them|it))"):
        return Slot("sort", "sort", start)
    if holds(doing, r"\b(?:travel|get around|get about|commute)\b"):
        return Slot("travel mode", "mode", start)
    return Slot("way", "everything", start)


def _is_preference(sentence: Sentence, found: re.Match[str]) -> bool:
    """ "In my size" is one; "my sister", "my cart" and "dropped my keys" are not."""
    name = found["name"]
    if holds(name, r"@relations|@keep.places*|'s\b"):
        return False
    if sort_of(name) in (None, "site", "sort", "action", "time"):
        return sentence.follows(found.start(), r"@fitting(?: to| with| for| on)?")
    return sentence.follows(found.start(), r"@prepositions|@fitting|\band|,|^")


def _listed(sentence: Sentence, found: re.Match[str], name: str) -> list[Slot]:
    """The slot, and those that share its "my usual": "my usual size, colour and brand"."""
    start, end = found.span()
    side = next((side for side in ("from", "to") if sentence.follows(start, rf"\b{side}")), None)
    slots = [Slot(name, sort_of(name) or "choice", start, side)]
    while more := pattern(_NEXT).match(sentence.rest, end):
        name = more["name"]
        closes = holds(sentence.rest[more.end() :], r"^(?:\s*[.,;!?]|\s*$| and\b| @prepositions)")
        a_verb = holds(name, "^@verbs") and not holds(name, r"^@request.slots*(?:$| @request.slots*)")
        a_verb = a_verb or holds(sentence.rest[more.end() :], r"^ (?:the|an?|it|them|me|my)\b")
        if a_verb or not (more["own"] or sort_of(name) or (closes and "and" in more[0].split())):
            break
        slots.append(Slot(name, sort_of(name) or "choice", more.start("name")))
        end = more.end()
    sentence.take(start, end)
    return slots
