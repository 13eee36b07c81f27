"""Finds the slots of a request: preferences that it refers to without a value, such as "my usual size"."""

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
# A preposition with no object after it, as in "the shop I usually buy from".
_STRANDED_PREPOSITION = (
    r"(?:at|on|with|from|for|to)\b(?=$|\W(?:$|\W|@prepositions|@courtesies|(?:and|that|it|them|things)\b))"
)
# One verb and its particles. Further words are left unconsumed, so that `coverage` can report them.
_VERB_PHRASE = (
    r"(?: (?!(?!(?:do|have|like)\b)@grammar|@operators|@search_verbs (?:me|the|a)\b"
    r"|@travel.modes*(?:[.?!,]|$))[a-z]+\b(?!'))?"
    rf"(?: (?:it|them|things|stuff|off|out|around|about)\b| {_STRANDED_PREPOSITION})*"
)
# "the way I usually do", "where I always put things"
_THE_WAY_I_DO = (
    r"(?:\bdo )?(?:in )?(?:the )?(?:same )?\b(?P<how>way|how|like|as|whatever|what|wherever|where)(?: that)? "
    rf"(?:{_I_USUALLY}|i (?=like\b|prefer\b|do\b)|(?:it|they|things|stuff) @habitually)"
    rf"(?P<doing>(?:like|prefer|do)?{_VERB_PHRASE})"
)
_MY_USUAL_X = (
    r"(?:\b(?:my|our|the) (?:own )?@usual|\b(?:usual|preferred)\b|\bpreviously \w+ed)"
    rf"(?: @usual)?(?: (?P<name>{_SLOT_NAME})| thing\b)?"
)
# "the brand I usually buy", "the colour I like best"
_THE_X_I_USUALLY = (
    rf"(?:\bthe (?:same )?(?:@portions of )?(?P<name>{_SLOT_NAME}(?: and {_SLOT_NAME})?)"
    rf"|(?<![\w-])(?!@verbs)(?P<noun>{_CONTENT_WORD}))(?: that| which)? "
    rf"(?:{_I_USUALLY} (?!like to)(?:(?:start|leave|set off|set out) from|\w+)(?: (?:it|them|{_STRANDED_PREPOSITION}))?"
    r"|(?:i|we) (?:\w+ last time|@like_verbs(?! to\b| an?\b)(?: before| best| most)?))"
)
# "the airline I fly most"
_THE_X_I_VERB = (
    rf"\bthe (?P<name>{_SLOT_NAME})(?: that)? i (?!@want_verbs|@travel_verbs|said|asked)[\w']+(?: (?:to|with|in|at)\b)?"
    r"(?P<most>(?: the)? most\b)?"
)
_MY_X = rf"\b(?:my|our) (?:\w+'s )?(?P<name>{_SLOT_NAME})"
_X_PREFERENCES = rf"(?P<name>{_CONTENT_WORD} preferences?)\b"
_SORTED = "sorted|ordered|ranked|arranged"
# ", colour" and " and brand" in "my usual size, colour and brand"
_NEXT_LIST_ITEM = rf"(?:,? and|,) (?P<own>(?:my|our) (?:@usual )?|@usual )?(?P<name>{_SLOT_NAME})"
# When a name matches several value types, these vaguer ones lose to the rest.
_VALUE_TYPE_PRIORITY = {"choice": 0, "everything": 0, "place": 2, "count": 2}
_DEFAULT_PRIORITY = 3


@dataclass(frozen=True)
class PreferenceSlot:
    """A preference that the request refers to without giving its value."""

    name: str
    value_type: str
    """One of `request.slots` in the vocabulary, or `limit` for a bound on something that it does not list."""
    start: int = 0
    route_end: str | None = None
    """`from` or `to`, if it is the start or the destination of a route."""
    required: bool = False
    """Whether the task cannot go on without it, although the request did not mention it."""
    options: tuple[str, ...] = ()
    """The values that the page offers."""
    tentative: bool = False
    """Whether it may be only a remark. If it cannot be filled, it is declined instead of asked about."""


def value_type_of(name: str) -> str | None:
    """Returns the type of value that a slot's name calls for. The last noun decides: a "ticket price" is a price."""
    words = singular_words(name)
    candidates = [
        (
            _VALUE_TYPE_PRIORITY.get(value_type, _DEFAULT_PRIORITY),
            _end_of_last_match(words, singular_words(phrase)),
            len(phrase),
            value_type,
        )
        for value_type, phrases in word_table("request.slots").items()
        for phrase in phrases
        if contains_phrase(name, phrase)
    ]
    priority, match_end, _, best_type = max(candidates, default=(0, 0, 0, None))
    if priority < 2 and contains_pattern(name, "@amounts.caps|@amounts.floors|thresholds|standards"):
        return "limit"
    # "Delivery settings" is one choice, although "settings" alone would mean all of the user's habits.
    stands_alone = matches_pattern(name, r"(?:(?:sort|search|list) )?@request.slots*")
    if best_type in ("everything", "action", "sort", "mode") and not stands_alone:
        return "choice"
    # "Allergy medicine" is a kind of medicine, and not an allergy.
    if best_type in ("avoid", "site", "day", "place") and not _is_head_noun(name, words[match_end:]):
        return "choice"
    return best_type


def _end_of_last_match(words: tuple[str, ...], phrase: tuple[str, ...]) -> int:
    return max(index + len(phrase) for index in range(len(words)) if words[index : index + len(phrase)] == phrase)


def _is_head_noun(name: str, rest: tuple[str, ...]) -> bool:
    return not rest or contains_pattern(name, r"(?:preference|filter|requirement|option|choice|list|setting|need)s?$")


def slot_from_name(name: str, start: int = 0, end: str | None = None) -> PreferenceSlot:
    return PreferenceSlot(name, value_type_of(name) or "choice", start, end)


def take_slots(scanner: TextScanner) -> list[PreferenceSlot]:
    """Consumes every reference to a preference, and returns the slots in the order of the text."""
    slots = [_take_manner_slot(scanner, match) for match in scanner.find_all(_THE_WAY_I_DO)]
    if match := scanner.take_first("@as_usual"):
        is_sort = scanner.take_before(match.start(), _SORTED)
        slots.append(
            PreferenceSlot("sort", "sort", match.start())
            if is_sort
            else PreferenceSlot("way", "everything", match.start())
        )
    for match in scanner.find_all(_MY_USUAL_X):
        default_name = "thing" if scanner.is_preceded_by(match.start(), r"\bdo") else "way"
        slots += _take_slot_list(scanner, match, match["name"] or default_name)
    for match in scanner.find_all(_THE_X_I_USUALLY):
        slots += _take_slot_list(scanner, match, match["name"] or match["noun"])
    for match in scanner.find_all(_THE_X_I_VERB):
        is_certain = bool(match["most"]) or value_type_of(match["name"]) is not None
        slots += [replace(slot, tentative=not is_certain) for slot in _take_slot_list(scanner, match, match["name"])]
    for match in scanner.find_all(_MY_X):
        if (certainty := _is_preference(scanner, match)) is not None:
            slots += [replace(slot, tentative=not certainty) for slot in _take_slot_list(scanner, match, match["name"])]
    for match in scanner.find_all(_X_PREFERENCES):
        slots += _take_slot_list(scanner, match, match["name"])
    return sorted(slots, key=lambda slot: slot.start)


def _take_manner_slot(scanner: TextScanner, match: re.Match[str]) -> PreferenceSlot:
    """Consumes a match of `_THE_WAY_I_DO`, and infers the slot from its verb: "what I usually pay" is a budget."""
    scanner.take(*match.span())
    how, verb_phrase, start = match["how"].lower(), match["doing"], match.start()
    if how.startswith("where") and (
        scanner.is_preceded_by(start, r"\bfrom") or find_meaning(verb_phrase, "travel.endpoints") == "from"
    ):
        return PreferenceSlot("starting point", "place", start, "from")
    if how.startswith("where") and contains_pattern(verb_phrase, r"\b(?:shop|buy|order|book|look|search)\b"):
        return PreferenceSlot("shop" if contains_pattern(verb_phrase, r"\b(?:shop|buy)\b") else "site", "site", start)
    if how.startswith("where") or match[0].lower().startswith("do what"):
        return PreferenceSlot("action", "action", start)
    if scanner.take_before(start, r"(?:rated|reviewed) as \w+|as \w+[ -](?:rated|reviewed)"):
        return PreferenceSlot("rating", "rating", start)
    if contains_pattern(verb_phrase, r"\b(?:pay|spend)\b"):
        return PreferenceSlot("budget", "price", start)
    if contains_pattern(verb_phrase, "@sort_verbs") or scanner.is_preceded_by(
        start, r"(?:sorted|ordered|ranked|arranged|(?:sort|rank|arrange)(?: [\w'-]+){0,4})"
    ):
        scanner.take_before(start, _SORTED)
        return PreferenceSlot("sort", "sort", start)
    if contains_pattern(verb_phrase, r"\bfilter") or scanner.take_before(start, "filtered|narrowed(?: down)?"):
        return PreferenceSlot("filter", "everything", start)
    if contains_pattern(verb_phrase, r"\b(?:travel|get around|get about|commute)\b"):
        return PreferenceSlot("travel mode", "mode", start)
    return PreferenceSlot("way", "everything", start)


def _is_preference(scanner: TextScanner, match: re.Match[str]) -> bool | None:
    """Classifies a phrase of the form "my X".

    Returns True if it is certainly a preference ("in my size"), False if it may be one ("with my laptop"), and None
    if it is not ("my sister", "dropped my keys").
    """
    name, start = match["name"], match.start()
    if contains_pattern(name, r"@other_people|@keep.destinations*|'s\b| @own_lists$"):
        return None
    if scanner.is_preceded_by(start, r"@match_verbs(?: to| with| for| on)?"):
        return True
    if value_type_of(name) in (None, "site", "sort", "action") or matches_pattern(name, "time|day|home"):
        return False if scanner.is_preceded_by(start, r"\b(?:with|in|near|at|from|within|under)") else None
    return True if scanner.is_preceded_by(start, r"@prepositions|@excluding|\band|,|^") else None


def _take_slot_list(scanner: TextScanner, match: re.Match[str], name: str) -> list[PreferenceSlot]:
    """Consumes a slot and any that are listed after it, as in "my usual size, colour and brand"."""
    start, end = match.span()
    route_end = next(
        (route_end for route_end in ("from", "to") if scanner.is_preceded_by(start, rf"\b{route_end}")), None
    )
    # In "to my usual gym walking" the last word is the way to get there.
    if route_end and match[0].endswith(name) and (mode := compile_pattern(r" @travel.modes*(?<=ing)$").search(name)):
        name, end = name[: mode.start()], end - len(mode[0])
    slots = [slot_from_name(part, start, route_end) for part in _split_slot_name(name)]
    if contains_pattern(match[0], r"\bi(?: @habitually)? @dislike_verbs") or scanner.is_preceded_by(
        start, r"(?:avoids?|excludes?|without|not contain|free of)"
    ):
        slots = [replace(slot, value_type="avoid") if slot.value_type == "choice" else slot for slot in slots]
    while (next_item := compile_pattern(_NEXT_LIST_ITEM).match(scanner.rest, end)) and _continues_list(
        scanner, next_item
    ):
        slots += [slot_from_name(part, next_item.start("name")) for part in _split_slot_name(next_item["name"])]
        end = next_item.end()
    scanner.take(start, end)
    return slots


def _split_slot_name(name: str) -> list[str]:
    """Splits a name at "and", or at a slash between value types: "day/time" is two slots, "waist/inseam" one."""
    halves = name.split("/")
    return halves if len({value_type_of(half) or "choice" for half in halves}) > 1 else name.split(" and ")


def _continues_list(scanner: TextScanner, next_item: re.Match[str]) -> bool:
    """Returns whether the words after a comma or "and" name another slot, and do not start a new clause."""
    name, after = next_item["name"], scanner.rest[next_item.end() :]
    if next_item["own"]:
        return not contains_pattern(name, "@other_people|@keep.destinations*")
    if contains_pattern(after, r"^ (?:the|an?|it|them|me|my)\b") or (
        contains_pattern(name, "^@verbs") and not contains_pattern(name, r"^@request.slots*(?:$| @request.slots*)")
    ):
        return False
    ends_phrase = contains_pattern(after, r"^(?:\s*[.,;!?]|\s*$| and\b| @prepositions| that\b)")
    return value_type_of(name) is not None or (
        ends_phrase and contains_pattern(f"{next_item[0]}{after[:5]}", r"\band\b")
    )
