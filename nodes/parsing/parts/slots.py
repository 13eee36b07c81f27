"""What a request leaves open: "my usual size", "where I always put things", "the usual way"."""

import re
from dataclasses import dataclass, replace

from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.vocabulary import find_meaning, word_table
from asusual.nodes.parsing.scanner import WORD, TextScanner, compile_pattern, contains_pattern, matches_pattern

_CONTENT_WORD = (
    r"(?!(?!can [a-z]+ [a-z])@grammar|@match_verbs|@set_aside|@degree_words|@superlatives|first\b|tonight"
    r"|today|tomorrow|\d)"
    rf"(?!@search_verbs (?:me|the|an?)\b){WORD}"
)
_SLOT_NAME = (
    r"(?:(?:time|day|night) of (?:the )?(?:day|week)|(?=\w+ of )@request.slots.mode|(?=\w+ing )@request.slots.place"
    r"|(?:number|way) of \w+"
    rf"|{_CONTENT_WORD}(?: {_CONTENT_WORD}){{0,4}})"
)
_I_USUALLY = r"\b(?:i|we)(?:'d(?: @habitually)?|(?: @habitually){1,2})"
_STRANDED_PREPOSITION = (
    r"(?:at|on|with|from|for|to)\b(?=$|\W(?:$|\W|@prepositions|@courtesies|(?:and|that|it|them|things)\b))"
)
# One verb and its particles. Any further word would be thrown away, so it is left to be accounted for.
_VERB_PHRASE = (
    r"(?: (?!(?!(?:do|have|like)\b)@grammar|@operators|@search_verbs (?:me|the|a)\b"
    r"|@travel.modes*(?:[.?!,]|$))[a-z]+\b(?!'))?"
    rf"(?: (?:it|them|things|stuff|off|out|around|about)\b| {_STRANDED_PREPOSITION})*"
)
_THE_WAY_I_DO = (
    r"(?:\bdo )?(?:in )?(?:the )?(?:same )?\b(?P<how>way|how|like|as|whatever|what|wherever|where)(?: that)? "
    rf"(?:{_I_USUALLY}|i (?=like\b|prefer\b|do\b)|(?:it|they|things|stuff) @habitually)"
    rf"(?P<doing>(?:like|prefer|do)?{_VERB_PHRASE})"
)
_MY_USUAL_X = (
    r"(?:\b(?:my|our|the) (?:own )?@usual|\b(?:usual|preferred)\b|\bpreviously \w+ed)"
    rf"(?: @usual)?(?: (?P<name>{_SLOT_NAME})| thing\b)?"
)
_THE_X_I_USUALLY = (
    rf"(?:\bthe (?:same )?(?:@portions of )?(?P<name>{_SLOT_NAME}(?: and {_SLOT_NAME})?)"
    rf"|(?<![\w-])(?!@verbs)(?P<noun>{_CONTENT_WORD}))(?: that| which)? "
    rf"(?:{_I_USUALLY} (?!like to)(?:(?:start|leave|set off|set out) from|\w+)(?: (?:it|them|{_STRANDED_PREPOSITION}))?"
    r"|(?:i|we) (?:\w+ last time|@like_verbs(?! to\b| an?\b)(?: before| best| most)?))"
)
_THE_X_I_VERB = (
    rf"\bthe (?P<name>{_SLOT_NAME})(?: that)? i (?!@want_verbs|@travel_verbs|said|asked)[\w']+(?: (?:to|with|in|at)\b)?"
    r"(?P<most>(?: the)? most\b)?"
)
_MY_X = rf"\b(?:my|our) (?:\w+'s )?(?P<name>{_SLOT_NAME})"
_X_PREFERENCES = rf"(?P<name>{_CONTENT_WORD} preferences?)\b"
_SORTED = "sorted|ordered|ranked|arranged"
_NEXT_LIST_ITEM = rf"(?:,? and|,) (?P<own>(?:my|our) (?:@usual )?|@usual )?(?P<name>{_SLOT_NAME})"
# Words for these say less about the value than those for any other sort.
_VALUE_TYPE_PRIORITY = {"choice": 0, "everything": 0, "place": 2, "count": 2}


@dataclass(frozen=True)
class PreferenceSlot:
    """A preference that the request refers to without giving its value."""

    name: str
    value_type: str
    """One of `request.slots` in the vocabulary, or `limit` for a bound on something that it does not list."""
    start: int = 0
    route_end: str | None = None
    """`from` or `to`, if it is an end of a journey."""
    required: bool = False
    """The task cannot go on without it, though the request did not mention it."""
    options: tuple[str, ...] = ()
    """The values that the page offers."""
    tentative: bool = False
    """The words may be no more than a remark, so if it cannot be filled it is declined, not asked about."""


def value_type_of(name: str) -> str | None:
    """The sort of value that a name calls for. In English the last noun decides: a "ticket price" is a price."""
    words = singular_words(name)
    found = [
        (_VALUE_TYPE_PRIORITY.get(sort, 3), _end_of_last_match(words, singular_words(phrase)), len(phrase), sort)
        for sort, group in word_table("request.slots").items()
        for phrase in group
        if contains_phrase(name, phrase)
    ]
    rank, last, _, sort = max(found, default=(0, 0, 0, None))
    if rank < 2 and contains_pattern(name, "@amounts.caps|@amounts.floors|thresholds|standards"):
        return "limit"
    # "Delivery settings" are no whole way of working, and "allergy medicine" is no allergy.
    alone = matches_pattern(name, r"(?:(?:sort|search|list) )?@request.slots*")
    narrowed = sort in ("everything", "action", "sort", "mode") and not alone
    return (
        "choice"
        if narrowed or (sort in ("avoid", "site", "day", "place") and not _is_head_noun(name, words[last:]))
        else sort
    )


def _end_of_last_match(words: tuple[str, ...], phrase: tuple[str, ...]) -> int:
    return max(at + len(phrase) for at in range(len(words)) if words[at : at + len(phrase)] == phrase)


def _is_head_noun(name: str, rest: tuple[str, ...]) -> bool:
    return not rest or contains_pattern(name, r"(?:preference|filter|requirement|option|choice|list|setting|need)s?$")


def slot_from_name(name: str, start: int = 0, end: str | None = None) -> PreferenceSlot:
    return PreferenceSlot(name, value_type_of(name) or "choice", start, end)


def take_slots(sentence: TextScanner) -> list[PreferenceSlot]:
    slots = [_take_manner_slot(sentence, found) for found in sentence.find_all(_THE_WAY_I_DO)]
    if found := sentence.take_first("@as_usual"):
        ordered = sentence.take_before(found.start(), _SORTED)
        slots.append(
            PreferenceSlot("sort", "sort", found.start())
            if ordered
            else PreferenceSlot("way", "everything", found.start())
        )
    for found in sentence.find_all(_MY_USUAL_X):
        unnamed = "thing" if sentence.is_preceded_by(found.start(), r"\bdo") else "way"
        slots += _take_slot_list(sentence, found, found["name"] or unnamed)
    for found in sentence.find_all(_THE_X_I_USUALLY):
        slots += _take_slot_list(sentence, found, found["name"] or found["noun"])
    for found in sentence.find_all(_THE_X_I_VERB):
        sure = bool(found["most"]) or value_type_of(found["name"]) is not None
        slots += [replace(slot, tentative=not sure) for slot in _take_slot_list(sentence, found, found["name"])]
    for found in sentence.find_all(_MY_X):
        if (surely := _is_preference(sentence, found)) is not None:
            slots += [replace(slot, tentative=not surely) for slot in _take_slot_list(sentence, found, found["name"])]
    for found in sentence.find_all(_X_PREFERENCES):
        slots += _take_slot_list(sentence, found, found["name"])
    return sorted(slots, key=lambda slot: slot.start)


def _take_manner_slot(sentence: TextScanner, found: re.Match[str]) -> PreferenceSlot:
    sentence.take(*found.span())
    how, doing, start = found["how"].lower(), found["doing"], found.start()
    if how.startswith("where") and (
        sentence.is_preceded_by(start, r"\bfrom") or find_meaning(doing, "travel.endpoints") == "from"
    ):
        return PreferenceSlot("starting point", "place", start, "from")
    if how.startswith("where") and contains_pattern(doing, r"\b(?:shop|buy|order|book|look|search)\b"):
        return PreferenceSlot("shop" if contains_pattern(doing, r"\b(?:shop|buy)\b") else "site", "site", start)
    if how.startswith("where") or found[0].lower().startswith("do what"):
        return PreferenceSlot("action", "action", start)
    if sentence.take_before(start, r"(?:rated|reviewed) as \w+|as \w+[ -](?:rated|reviewed)"):
        return PreferenceSlot("rating", "rating", start)
    if contains_pattern(doing, r"\b(?:pay|spend)\b"):
        return PreferenceSlot("budget", "price", start)
    if contains_pattern(doing, "@sort_verbs") or sentence.is_preceded_by(
        start, r"(?:sorted|ordered|ranked|arranged|(?:sort|rank|arrange)(?: [\w'-]+){0,4})"
    ):
        sentence.take_before(start, _SORTED)
        return PreferenceSlot("sort", "sort", start)
    if contains_pattern(doing, r"\bfilter") or sentence.take_before(start, "filtered|narrowed(?: down)?"):
        return PreferenceSlot("filter", "everything", start)
    if contains_pattern(doing, r"\b(?:travel|get around|get about|commute)\b"):
        return PreferenceSlot("travel mode", "mode", start)
    return PreferenceSlot("way", "everything", start)


def _is_preference(sentence: TextScanner, found: re.Match[str]) -> bool | None:
    """Surely, as "in my size" is; perhaps, as "with my laptop"; or None, as "my sister" and "dropped my keys"."""
    name, start = found["name"], found.start()
    if contains_pattern(name, r"@other_people|@keep.destinations*|'s\b| @own_lists$"):
        return None
    if sentence.is_preceded_by(start, r"@match_verbs(?: to| with| for| on)?"):
        return True
    if value_type_of(name) in (None, "site", "sort", "action") or matches_pattern(name, "time|day|home"):
        return False if sentence.is_preceded_by(start, r"\b(?:with|in|near|at|from|within|under)") else None
    return sentence.is_preceded_by(start, r"@prepositions|@excluding|\band|,|^") or None


def _take_slot_list(sentence: TextScanner, found: re.Match[str], name: str) -> list[PreferenceSlot]:
    """The slot, and those that share its "my usual": "my usual size, colour and brand"."""
    start, end = found.span()
    side = next((side for side in ("from", "to") if sentence.is_preceded_by(start, rf"\b{side}")), None)
    # In "to my usual gym walking" the last word is the way to get there.
    if side and found[0].endswith(name) and (mode := compile_pattern(r" @travel.modes*(?<=ing)$").search(name)):
        name, end = name[: mode.start()], end - len(mode[0])
    slots = [slot_from_name(part, start, side) for part in _split_slot_name(name)]
    if contains_pattern(found[0], r"\bi(?: @habitually)? @dislike_verbs") or sentence.is_preceded_by(
        start, r"(?:avoids?|excludes?|without|not contain|free of)"
    ):
        slots = [replace(slot, value_type="avoid") if slot.value_type == "choice" else slot for slot in slots]
    while (more := compile_pattern(_NEXT_LIST_ITEM).match(sentence.rest, end)) and _continues_list(sentence, more):
        slots += [slot_from_name(part, more.start("name")) for part in _split_slot_name(more["name"])]
        end = more.end()
    sentence.take(start, end)
    return slots


def _split_slot_name(name: str) -> list[str]:
    """A "day/time" is two slots, but a "waist/inseam" is one."""
    halves = name.split("/")
    return halves if len({value_type_of(half) or "choice" for half in halves}) > 1 else name.split(" and ")


def _continues_list(sentence: TextScanner, more: re.Match[str]) -> bool:
    name, after = more["name"], sentence.rest[more.end() :]
    if more["own"]:
        return not contains_pattern(name, "@other_people|@keep.destinations*")
    if contains_pattern(after, r"^ (?:the|an?|it|them|me|my)\b") or (
        contains_pattern(name, "^@verbs") and not contains_pattern(name, r"^@request.slots*(?:$| @request.slots*)")
    ):
        return False
    closes = contains_pattern(after, r"^(?:\s*[.,;!?]|\s*$| and\b| @prepositions| that\b)")
    return value_type_of(name) is not None or (closes and contains_pattern(f"{more[0]}{after[:5]}", r"\band\b"))
