"""The order in which a request wants its list, and which place in it."""

from asusual.core.constraints import Constraint
from asusual.core.meanings import sort_meaning
from asusual.core.vocabulary import sense
from asusual.nodes.reading.sentence import WORD, Sentence, holds, is_a
from asusual.nodes.reading.statements import stated

_FIELD = r"(?:(?:customer|user|average|number of) )?@sort.fields*(?: @sort.fields*| listed| posted)?"
_COLUMN = rf"(?!@grammar|@spans){WORD}(?: (?!@grammar|@spans|@degrees|@superlatives|@on_top){WORD}){{0,2}}"
_RANKED = rf"(?:@degrees[\s-]{_FIELD}|@superlatives)"
_DIRECTION = (
    r"(?:[,:]? \(?(?:from |in |with the )?(?P<direction>@spans|(?:@degrees|@superlatives)(?= @on_top))\)?(?: order)?)?"
)
# The most explicit first.
_SORTS = (
    rf"@sorting(?P<object>(?: (?!by\b){WORD}){{0,4}}) (?:by|according to) (?:the )?(?P<field>{_COLUMN}){_DIRECTION}",
    rf"\bby (?P<field>{_FIELD}|{_COLUMN}(?=,? (?:@spans|@degrees first))){_DIRECTION}",
    rf"(?:@sorting )?(?:in )?(?P<direction>ascending|descending) (?:order of )?(?P<field>{_FIELD})(?: order)?",
    rf"(?:@sorting )?(?:(?P<field>{_FIELD})[,:]? )?(?:from )?(?P<direction>@spans)",
    rf"(?:\b(?:put|with) )?(?:the )?(?P<field>{_RANKED}|recent|new|@degrees {WORD})(?: ones?| @containers)? @on_top",
    rf"(?:@sorting |start(?:ing)? with the |\bby )?(?P<field>{_RANKED})(?: order\b)?",
    rf"\bin (?P<field>{_FIELD}) order\b",
)
_NTH = r"(?P<nth>@request.ordinals*)"
_PICKS = (
    r"\bnumber (?P<nth>[1-9])\b",
    rf"(?:\bthe )?{_NTH}(?: (?:one\b(?!-)|@containers(?<!s))| (?:on|in|of|from) the \w+)",
    rf"\b(?:comes?|is|appears) {_NTH}\b(?! \w+s\b)",
    rf"(?<=\bthe ){_NTH}(?! (?:\d|@amounts.numbers*|@dates|@containers|@not_places))",
)


def take_sort(sentence: Sentence) -> list[Constraint]:
    for pair in sentence.each(r"(?<![\w-])(?P<degree>\w+)-(?P<field>\w+)\b(?!-)"):
        if is_a(pair["degree"], "@degrees") and is_a(pair["field"], "@sort.fields*"):
            sentence.reword(*pair.span(), pair[0].replace("-", " "))
    for template in _SORTS:
        if found := sentence.find(template):
            parts = found.groupdict()
            sentence.take(found.end("object") if parts.get("object") else found.start(), found.end())
            sentence.take_first(r"(?<=¦) @on_top")
            return [
                stated(
                    "sort",
                    "sort",
                    _in_plain_words((parts["field"] or "").lower(), (parts.get("direction") or "").lower()),
                )
            ]
    return []


def _in_plain_words(field: str, direction: str) -> str:
    """Words that `sort_meaning` reads, or a column's name and then its direction."""
    words = f"{field} {direction}".strip()
    order = sort_meaning(words)
    way = "asc" if holds(words, r"\bless expensive") else sort_meaning(direction).direction or order.direction
    # "Low to high" on its own is about price, on every site that sells.
    if order.field == "price" or (not field and holds(direction, "low")):
        return {"asc": "price low to high", "desc": "price high to low"}.get(way or "", "price")
    if field and way and (direction or order.field is None):
        column = field if direction else field.split(maxsplit=1)[-1]
        return f"{column} {'ascending' if way == 'asc' else 'descending'}"
    return words


def take_pick(sentence: Sentence) -> int | None:
    """The place in the list of the one item that is wanted."""
    for template in _PICKS:
        if found := sentence.take_first(template):
            nth = found["nth"]
            return int(nth if nth.isdigit() else sense(nth, "request.ordinals") or 1)
    return None
