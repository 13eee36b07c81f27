"""Parses a request for directions into its origin, destination and travel mode."""

import re

from asusual.core.constraints import Constraint
from asusual.core.vocabulary.meanings import parse_travel_mode
from asusual.nodes.parsing.parts.constraints import stated_constraint
from asusual.nodes.parsing.parts.slots import PreferenceSlot
from asusual.nodes.parsing.scanner import WORD, TextScanner, compile_pattern, contains_pattern, matches_pattern

# Words that end a place name. Those inside `(?-i:...)` do so only in lower case, as names may contain them.
_NOT_A_NAME = r"@grammar|(?-i:@dates|@excluding|@operators|(?:using|taking|travell?ing)\b|@travel.modes*(?! st))"
_PLACE = (
    rf"(?P<article>the )?(?P<place>(?!{_NOT_A_NAME}){WORD}(?: (?:of )?(?!{_NOT_A_NAME}|@route_phrases){WORD}){{0,5}})"
)
_TRAVEL_PHRASE = (
    r"\b(?:go|going|get|travel) from \w[^.?!]* to \w"
    r"|@travel.modes*(?: me| over| down| back)? (?:to|from|home)\b|\b(?:by|on) @travel.modes*"
)
_NEGATION_BEFORE = r"(?:\bnot|\bno|n't|cant|instead of|rather than|without)(?: \w+){0,2}"
# Places whose location has to come from the user's history.
_OWN_PLACES = r"home|work|my (?:house|place|flat|office)"


def asks_for_directions(scanner: TextScanner) -> bool:
    has_route_end = scanner.find(r"\b(?:to|from|home)\b")
    return bool(
        has_route_end
        and scanner.find(rf"@route_phrases|{_TRAVEL_PHRASE}")
        and not scanner.find("@not_routes|@keep.destinations*")
    )


def take_directions(scanner: TextScanner) -> tuple[list[Constraint], list[PreferenceSlot]]:
    """Consumes a route, and returns constraints for its named ends and mode, and slots for ends such as "home"."""
    scanner.take_first(r"\bon (?:the|a) map\b")
    constraints, slots = [], []
    for route_end, template in (
        ("from", rf"\bfrom (?P<place>{_OWN_PLACES})\b"),
        ("to", rf"\b(?:to |(?=home))(?P<place>{_OWN_PLACES})\b"),
    ):
        if own_place := scanner.take_first(template):
            slots.append(
                PreferenceSlot(own_place["place"].lower().removeprefix("my "), "choice", own_place.start(), route_end)
            )
    destinations = [match for match in scanner.find_all(rf"\bto (?={_PLACE})") if not _is_infinitive(match)]
    origin = scanner.find(rf"@origin_phrases {_PLACE}") or (
        _find_unmarked_origin(scanner, destinations[-1].start()) if destinations else None
    )
    for key, match in (("from", origin), ("to", destinations[-1] if destinations else None)):
        if match:
            scanner.take(*match.span("place"))
            constraints.append(stated_constraint("location", key, match["place"]))
    modes = [
        match
        for match in scanner.find_all("@travel.modes*")
        if not scanner.is_preceded_by(match.start(), _NEGATION_BEFORE)
        if not contains_pattern(scanner.rest[match.end() :], r"^ (?:is|has|got|@breakage)\b")
    ]
    if modes:
        mode = modes[-1]
        scanner.take(*mode.span())
        constraints.append(stated_constraint("mode", "mode", parse_travel_mode(mode[0]) or mode[0]))
    return constraints, slots


def _is_infinitive(match: re.Match[str]) -> bool:
    """Returns whether "to" introduces a verb, as in "I want to plan", and not a destination."""
    return (
        not match["article"]
        and match["place"][0].islower()
        and contains_pattern(match["place"], r"^(?:@verbs|@travel_verbs)")
    )


def _find_unmarked_origin(scanner: TextScanner, position: int) -> re.Match[str] | None:
    """Finds the origin in "A to B", where no "from" marks it. `position` is the offset of "to"."""
    match = compile_pattern(rf"(?:^|[.,;:!?] |@route_phrases (?:for )?|@travel.modes* ){_PLACE} $").search(
        scanner.rest, 0, position
    )
    if match is None or contains_pattern(
        f"{match['place']} to", r"@route_phrases|(?:^| )(?:@travel_verbs|@want_verbs) to$"
    ):
        return None
    return None if matches_pattern(match["place"], r"@verbs|(?-i:@travel.modes*)") else match
