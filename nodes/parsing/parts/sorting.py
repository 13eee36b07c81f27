"""Parses the sort order that a request asks for, and the position of the wanted item in the list."""

from asusual.core.constraints import Constraint
from asusual.core.vocabulary import find_meaning
from asusual.core.vocabulary.meanings import parse_sort_order
from asusual.nodes.parsing.parts.constraints import stated_constraint
from asusual.nodes.parsing.scanner import WORD, TextScanner, contains_pattern, matches_pattern

_FIELD = r"(?:(?:customer|user|average|number of) )?@sort.fields*(?: @sort.fields*| listed| posted)?"
_COLUMN = (
    rf"(?!@grammar|@sort_directions){WORD}"
    rf"(?: (?!@grammar|@sort_directions|@degree_words|@superlatives|@on_top){WORD}){{0,2}}"
)
_SUPERLATIVE = rf"(?:@degree_words[\s-]{_FIELD}|@superlatives)"
_DIRECTION = (
    r"(?:[,:]? \(?(?:from |in |with the )?"
    r"(?P<direction>@sort_directions|(?:@degree_words|@superlatives)(?= @on_top))\)?(?: order)?)?"
)
# Tried in order, from the most explicit ("sort by price, descending") to the least ("cheapest", "in date order").
_SORT_PATTERNS = (
    rf"@sort_verbs(?P<object>(?: (?!by\b){WORD}){{0,4}}) (?:by|according to) (?:the )?(?P<field>{_COLUMN}){_DIRECTION}",
    rf"\bby (?P<field>{_FIELD}|{_COLUMN}(?=,? (?:@sort_directions|@degree_words first))){_DIRECTION}",
    rf"(?:@sort_verbs )?(?:in )?(?P<direction>ascending|descending) (?:order of )?(?P<field>{_FIELD})(?: order)?",
    rf"(?:@sort_verbs )?(?:(?P<field>{_FIELD})[,:]? )?(?:from )?(?P<direction>@sort_directions)",
    rf"(?:\b(?:put|with) )?(?:the )?(?P<field>{_SUPERLATIVE}|recent|new|@degree_words {WORD})"
    r"(?: ones?| @containers)? @on_top",
    rf"(?:@sort_verbs |start(?:ing)? with the |\bby )?(?P<field>{_SUPERLATIVE})(?: order\b)?",
    rf"\bin (?P<field>{_FIELD}) order\b",
)
_ORDINAL = r"(?P<nth>@request.ordinals*)"
# "number 3", "the second one", "comes first"
_POSITION_PATTERNS = (
    r"\bnumber (?P<nth>[1-9])\b",
    rf"(?:\bthe )?{_ORDINAL}(?: (?:one\b(?!-)|@containers(?<!s))| (?:on|in|of|from) the \w+)",
    rf"\b(?:comes?|is|appears) {_ORDINAL}\b(?! \w+s\b)",
    rf"(?<=\bthe ){_ORDINAL}(?! (?:\d|@amounts.numbers*|@dates|@containers|@not_positions))",
)


def take_sort_order(scanner: TextScanner) -> list[Constraint]:
    """Consumes the sort order, and returns it as a list of at most one constraint."""
    # "Lowest-priced" is parsed like "lowest priced".
    for pair in scanner.find_all(r"(?<![\w-])(?P<degree>\w+)-(?P<field>\w+)\b(?!-)"):
        if matches_pattern(pair["degree"], "@degree_words") and matches_pattern(pair["field"], "@sort.fields*"):
            scanner.rewrite(*pair.span(), pair[0].replace("-", " "))
    for template in _SORT_PATTERNS:
        if match := scanner.find(template):
            groups = match.groupdict()
            scanner.take(match.end("object") if groups.get("object") else match.start(), match.end())
            scanner.take_first(r"(?<=¦) @on_top")
            order = _normalise_sort_order((groups["field"] or "").lower(), (groups.get("direction") or "").lower())
            return [stated_constraint("sort", "sort", order)]
    return []


def _normalise_sort_order(field: str, direction: str) -> str:
    """Returns a phrase that `parse_sort_order` understands, or a column's name followed by its direction."""
    words = f"{field} {direction}".strip()
    order = parse_sort_order(words)
    resolved_direction = (
        "asc"
        if contains_pattern(words, r"\bless expensive")
        else parse_sort_order(direction).direction or order.direction
    )
    # "Low to high" on its own is about price, on every site that sells.
    if order.field == "price" or (not field and contains_pattern(direction, "low")):
        return {"asc": "price low to high", "desc": "price high to low"}.get(resolved_direction or "", "price")
    if field and resolved_direction and (direction or order.field is None):
        column = field if direction else field.split(maxsplit=1)[-1]
        return f"{column} {'ascending' if resolved_direction == 'asc' else 'descending'}"
    return words


def take_list_position(scanner: TextScanner) -> int | None:
    """Consumes the position of the wanted item and returns it, counted from 1."""
    for template in _POSITION_PATTERNS:
        if match := scanner.take_first(template):
            ordinal = match["nth"]
            return int(ordinal if ordinal.isdigit() else find_meaning(ordinal, "request.ordinals") or 1)
    return None
