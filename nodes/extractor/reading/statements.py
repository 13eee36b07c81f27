"""What a request states outright: the site, an order, amounts, exclusions, where to keep an item, a journey."""

import re

from asusual.core.constraints import Constraint
from asusual.core.habits import Kind, Op, Value
from asusual.core.meanings import Order, keep_meaning, sort_meaning, travel_meaning
from asusual.core.sites import site_of
from asusual.core.vocabulary import sense
from asusual.nodes.extractor.reading.amounts import CLOCK, amounts_in
from asusual.nodes.extractor.reading.sentence import WORD, Sentence, holds, pattern

KEEP_LABELS = {"cart": "Add to cart", "wish list": "Add to wish list", "follow": "Follow"}
CLAUSE_START = r"(?:^|[.,;:!?¦]|\s-|\b(?:and|then|so|but)\b|@fillers|@leading)"

_ADDRESS = (
    r"(?:\b(?:on|at|from|via|using|go to|open|visit) )?(?<![\w@.-])(?P<address>https?://[^\s,]*[^\s,.;!?)]"
    r"|(?:localhost|\d{1,3}(?:\.\d{1,3}){3})(?::\d+)?(?:/[^\s,]*)?"
    r"|(?:[a-z0-9][a-z0-9-]*\.)+(?:com|org|net|gov|edu|io|co|info|app|dev|shop|example|test|tv|uk|de|fr|es|nl|ca|au|eu|ch|jp|nz)"
    r"(?::\d+)?(?:/[^\s,]*[^\s,.;!?)])?)(?![\w-])"
)
_FIELD = r"(?:(?:customer|user|average|number of) )?@sort.fields*(?: @sort.fields*| listed| posted| arrivals)?"
_RANKED = rf"(?:@degrees[\s-]{_FIELD}|@superlatives)"
_SORTS = (
    rf"@sorting(?: (?:them|it|the \w+|results))? (?:by|on) (?:the )?(?P<order>(?:@degrees )?(?:\w+ )??{_FIELD}"
    r"(?:[,:]? \(?(?:from )?(?:@spans|@degrees(?= first))\)?)?)(?: @on_top)?",
    rf"(?:@sorting )?(?:by |from )?(?P<order>(?:{_FIELD}[,:]? )?(?:from )?@spans)",
    rf"(?:\b(?:put|with) )?(?:the )?(?P<order>{_RANKED}|latest|recent|new)(?: ones?| @containers)? @on_top",
    rf"(?:@sorting |starting with the |\bby )?(?P<order>{_RANKED})",
    rf"\bby (?P<order>{_FIELD})",
)
_PLACE = (
    rf"(?:the )?(?P<place>(?!@grammar|(?-i:@travel.modes*(?! st)|@dates)){WORD}"
    rf"(?: (?:of )?(?!@grammar|@routing|(?-i:@dates|@travel.modes*(?! st))){WORD}){{0,5}})"
)


def stated(kind: Kind, key: str, value: Value, op: Op = "eq", unit: str | None = None) -> Constraint:
    return Constraint(kind=kind, key=key, op=op, value=value, unit=unit, source="request", why="you said so")


def take_site(sentence: Sentence) -> list[Constraint]:
    sites = []
    for found in sentence.each(_ADDRESS):
        if site := site_of(found["address"]):
            sentence.take(*found.span())
            sites.append(stated("site", "site", site))
    return sites


def take_sort(sentence: Sentence) -> list[Constraint]:
    for template in _SORTS:
        if found := sentence.take_first(template):
            words = found["order"].lower()
            order = sort_meaning(words)
            if holds(words, r"\b(?:less|least) (?:expensive|pricey)|^cheap"):
                order = Order("price", "asc")
            # "Low to high" on its own is about price, on every site that sells.
            if order.field == "price" or (order.field is None and holds(words, "low")):
                words = {"asc": "price low to high", "desc": "price high to low"}.get(order.direction or "", "price")
            return [stated("sort", "sort", words)]
    return []


def take_keeping(sentence: Sentence) -> tuple[bool, list[Constraint]]:
    """Whether an item is to be kept, and where if the request says. The verb stays, to point at the subject."""
    found = sentence.take_first(
        r"\b(?:to|in|into|on|onto|as) (?:(?:my|the|our|a) )?(?:shopping )?(?P<place>@keep.places*)"
    )
    if found is None and (
        found := sentence.find(
            rf"{CLAUSE_START}\s*(?P<place>follow|subscribe(?: to)?|bookmark|wish ?list|favou?rite|shortlist)\b"
        )
    ):
        start, end = found.span("place")
        sentence.rest = sentence.rest[:start] + "add".rjust(end - start) + sentence.rest[end:]
    if found:
        return True, [stated("terminal_action", "action", KEEP_LABELS[keep_meaning(found["place"]) or "wish list"])]
    aside = sentence.find("@keeping") and sentence.take_first("@aside")
    kept = r"keep (?:the|that|an?|me|one|hold|track)\b|keep (?:it|them)\s*(?:$|[.,!¦]|for\b)"
    return bool(aside or sentence.find(rf"{CLAUSE_START}\s*(?:@keeping_alone|{kept})")), []


def take_amounts(sentence: Sentence) -> list[Constraint]:
    constraints = []
    for found in sentence.each(CLOCK):
        sentence.take(*found.span())
        constraints.append(stated("attribute", "time", found[0]))
    for amount in amounts_in(sentence.rest):
        measure, op, end = amount.measure, amount.op, amount.end
        if op == "eq" and measure not in ("price", "rating", "party"):
            continue
        unit = amount.unit
        if measure is None:
            noun = pattern(rf" (?!@grammar)(?:\w+ ){{0,2}}?(?:rating|score)\b| (?!@grammar|@verbs){WORD}").match(
                sentence.rest, end
            )
            if op == "between" and not holds(sentence.rest[amount.start : end], "between|from") and noun:
                continue
            measure = (
                ("rating" if holds(noun[0], "rating|score") else noun[0].strip().lower())
                if noun
                else "price"
                if op != "between" or holds(sentence.rest[amount.start : end], "between")
                else "number"
            )
            end = noun.end() if noun else end
        if per := pattern(r"(?:/| per | an? | each\b)(?:(?<!each)\w+)?| total\b").match(sentence.rest, end):
            end = per.end()
        if op == "eq" and measure != "party":
            op = "lte" if measure == "price" else "gte"
        sentence.take(amount.start, end)
        constraints.append(stated("filter", measure, amount.value, op, unit if measure != "rating" else None))
    return constraints


def take_exclusions(sentence: Sentence) -> list[Constraint]:
    thing = rf"(?!@grammar|@fitting|@verbs|@excluded|@containers|sure\b|idea\b){WORD}"
    things = rf"(?P<things>{thing}(?: {thing}){{0,2}}(?:,? (?:or|nor) {thing}(?: {thing})?)*)"
    constraints = []
    for template in (
        rf"@excluding (?:an? |any |the |from |by |in )?{things}",
        rf"(?P<things>{thing}(?: {thing})?) @excluded",
    ):
        for found in sentence.each(template):
            if sentence.follows(found.start(), r"\b(?:i'm|im|am|it's|its|is|i have|i've|got|have|there's)"):
                continue
            sentence.take(*found.span())
            names = re.split(r",? n?or ", found["things"])
            constraints += [stated("attribute", "exclude", name, "not") for name in names]
    return constraints


def is_journey(sentence: Sentence) -> bool:
    moving = r"@travel.modes*(?: me| over| down| back)? (?:to|from)\b|\b(?:by|on) @travel.modes*"
    ends = sentence.find(r"\b(?:to|from)\b")
    return bool(ends and sentence.find(rf"@routing|{moving}") and not sentence.find(r"\bflights?\b|@keep.places*"))


def take_journey(sentence: Sentence) -> list[Constraint]:
    constraints = []
    sentence.take_first(r"\bon (?:the|a) map\b")
    to, origin = None, None
    for found in sentence.each(rf"\b(?:to|for(?= the))\b {_PLACE}"):
        if not holds(found["place"], r"^(?:@verbs|go\b|know\b|travel\b|take\b|plan\b|meet\b|be\b|head\b)") or holds(
            found["place"], r"^(?-i:[A-Z])"
        ):
            to = found if to is None or found[0].lower().startswith("to") else to
    if to:
        sentence.take(*to.span())
        before = sentence.rest[: to.start()]
        origin = pattern(rf"(?:^|[.,;:!?]\s*|@routing ){_PLACE}\s*$").search(before)
        if (
            origin
            and holds(origin["place"], r"@routing|^@verbs|@travel.modes*$|^(?:heading|going|off|way|plan|take|trip)\b")
            and not holds(origin["place"], r"(?-i:^[A-Z]\w+ [A-Z])")
        ):
            origin = None
    origin = sentence.find(rf"\b(?:from|starting at|start at|i'm at|im at|i am at) {_PLACE}") or origin
    for key, end in (("from", origin), ("to", to)):
        if end:
            sentence.take(*end.span("place"))
            constraints.append(stated("location", key, end["place"]))
    for found in sentence.each("@travel.modes*|\\bride\\b"):
        refused = sentence.follows(
            found.start(), r"(?:\bnot|\bno|n't|cant|instead of|rather than|without)(?: \w+){0,2}"
        )
        if not refused and not holds(sentence.rest[found.end() :], r"^(?:'s| is| has| broke| got)\b"):
            constraints = [each for each in constraints if each.kind != "mode"]
            constraints.append(stated("mode", "mode", travel_meaning(found[0]) or "bike"))
    return constraints


def take_pick(sentence: Sentence) -> int | None:
    """The place in the list of the one item that is wanted."""
    whole = r"(?:(?P<nth>@request.ordinals*)|best)(?: (?:one\b|@containers(?<!s))| (?:on|in|of|from) the \w+)"
    before_subject = (
        r"(?<=\bthe )(?P<nth>@request.ordinals*)(?! (?:\d|@amounts.numbers*|@dates|class|aid|hand|edition))"
    )
    if found := sentence.take_first(r"\bnumber (?P<nth>[1-9])\b"):
        return int(found["nth"])
    found = sentence.take_first(rf"(?:\bthe )?{whole}") or sentence.take_first(before_subject)
    return int(sense(found["nth"] or "first", "request.ordinals") or 1) if found else None
