"""What a request states outright: the site, amounts, exclusions, and where to keep an item."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from asusual.core.constraints import Constraint
from asusual.core.habits import Kind, Op, Value
from asusual.core.meanings import keep_meaning
from asusual.nodes.reading.amounts import CLOCK, Amount, amounts_in
from asusual.nodes.reading.sentence import CLAUSE_START, GAP, WORD, Sentence, holds, is_a, meaning, pattern
from asusual.nodes.reading.site_names import addresses_in, ruled_out

KEEP_LABELS = {"cart": "Add to cart", "wish list": "Add to wish list", "follow": "Follow"}
KEEPING_ORDER = rf"{CLAUSE_START}\s*(?!@looking)(?P<verb>@keeping|@keeping_alone)"

_THEN_A_PLACE = rf"(?:(?!@grammar|@verbs){WORD} ){{0,2}}(?:on|at)"
_KEPT_IN = r"\b(?:to|in|into|on|onto|as) (?:(?:my|the|our|a) )?(?:shopping )?(?P<place>@keep.places*)"
_KEPT_IN_OWN = rf"\b(?:to|in|into|on|onto) (?:my|our) (?P<place>(?!@usual){WORD} @lists)"
_KEPT_BY_VERB = rf"{CLAUSE_START}\s*(?P<place>@request.keeping_verbs*)(?=\s*(?:$|[.,!¦])| (?:@determiners|@pronouns))"
_KEPT_SOMEWHERE = r"@keeping_alone|keep (?:the|that|an?|me|one|hold)\b|keep (?:it|them)\s*(?:$|[.,!¦]|for\b)"
_THING = rf"(?!@grammar|@fitting|@verbs|@excluded|@containers|@praise|sure\b|idea\b){WORD}"
_EXCLUSIONS = (
    rf"@excluding (?:an? |any |the |from |by |in )?(?P<things>{_THING}(?:(?:,? n?or)? {_THING}){{0,4}})(?: @excluded)?",
    rf"(?P<things>{_THING}(?: {_THING})?) @excluded",
)
# "I'm not fussy" and "we have no milk" exclude nothing.
_REMARK = r"\b(?:i'm|im|am|it's|its|is|i've|we've|got|have|has|there's)"


def stated(kind: Kind, key: str, value: Value, op: Op = "eq", unit: str | None = None) -> Constraint:
    return Constraint(kind=kind, key=key, op=op, value=value, unit=unit, source="request", why="you said so")


def take_avoided_sites(sentence: Sentence, known: Sequence[str]) -> list[str]:
    """A name that may be a brand's too stays, to be excluded as one as well."""
    mentions = ruled_out(sentence.text, known)
    for mention in mentions:
        if mention.is_only_site:
            sentence.take(mention.start, mention.end)
    return [site for mention in mentions for site in mention.sites]


def take_site(sentence: Sentence) -> list[Constraint]:
    mentions = [each for each in addresses_in(sentence.text) if sentence.rest[each.start] != GAP]
    sites = []
    for mention, later in zip_longest(mentions, mentions[1:]):
        # Things are called such names too: "a guide to socket.io on books.example".
        is_bare = is_a(sentence.text[mention.start : mention.end], r"(?!www\.)[^/:]+")
        is_followed = later is not None and is_a(sentence.text[mention.end : later.start], _THEN_A_PLACE)
        if not (is_bare and (is_followed or sentence.follows(mention.start, r"\b(?:about|regarding)"))):
            sentence.take_before(mention.start, "on|at|from|via|using|go to|open|visit")
            sentence.take(mention.start, mention.end)
            sites.append(stated("site", "site", mention.sites[0]))
    return sites


def take_keeping(sentence: Sentence, asked: range) -> tuple[bool, list[Constraint]]:
    """Whether an item is to be kept, and where if the request says. A verb stays, to point at the subject.

    Only an order keeps anything: "in my cart" with no imperative verb, or inside the question `asked`, does not.
    """
    if (found := sentence.find(_KEPT_BY_VERB)) and found.start("place") not in asked:
        sentence.reword(*found.span("place"), "add")
        place = meaning(found["place"], "request.keeping_verbs")
        return True, [stated("terminal_action", "action", KEEP_LABELS.get(place or "", found["place"]))]
    if all(found.start("verb") in asked for found in sentence.each(KEEPING_ORDER)):
        return False, []
    if found := sentence.take_first(_KEPT_IN):
        label = KEEP_LABELS.get(keep_meaning(found["place"]) or "", found["place"])
        return True, [stated("terminal_action", "action", label)]
    if found := sentence.take_first(_KEPT_IN_OWN):
        return True, [stated("terminal_action", "action", f"Add to {found['place']}")]
    return bool(sentence.take_first("@aside") or sentence.find(rf"{CLAUSE_START}\s*(?:{_KEPT_SOMEWHERE})")), []


def take_amounts(sentence: Sentence) -> list[Constraint]:
    """Bounds, prices, ratings and head counts. A plain measure, as in "27 inch screen", describes the subject."""
    constraints = []
    for found in sentence.each(CLOCK):
        sentence.take(*found.span())
        constraints.append(stated("attribute", "time", found[0]))
    for amount in amounts_in(sentence.rest):
        if amount.op == "eq" and amount.measure not in ("price", "rating", "party"):
            continue
        # A price with no bound may be what was paid, or what something else costs.
        capped = pattern(r" @amounts.caps").match(sentence.rest, amount.end)
        is_cap = capped or holds(sentence.rest[amount.start : amount.end], "@amounts.caps")
        if amount.op == "eq" and amount.measure == "price" and not is_cap:
            continue
        key, end = (amount.measure, amount.end) if amount.measure else _measured(sentence, amount)
        if key is None:
            continue
        if per := pattern(r"(?:/| per )\w+| @evidence.per_unit| @amounts.caps").match(sentence.rest, end):
            end = per.end()
        sentence.take(amount.start, end)
        op: Op = amount.op if amount.op != "eq" or key == "party" else "lte" if key == "price" else "gte"
        unit = None if key in ("rating", "reviews", "party") else amount.unit
        constraints.append(stated("filter", key, amount.value, op, unit))
    return constraints


def _measured(sentence: Sentence, amount: Amount) -> tuple[str | None, int]:
    """What a number without a unit counts, and where those words end."""
    rest, end = sentence.rest, amount.end
    if rating := pattern(r" (?!@grammar)(?:\w+ ){0,2}?(?:rating|score)\b").match(rest, end):
        return "rating", rating.end()
    noun = pattern(rf" (?!@grammar|@operators|@verbs|@fitting){WORD}").match(rest, end)
    if amount.op == "between" and not holds(rest[amount.start : end], "between|from"):
        return None if noun else "party" if sentence.follows(amount.start, r"\bfor") else "price", end
    if noun:
        return noun[0].strip().lower(), noun.end()
    if column := pattern(rf"\b(?:with|where|whose|having) (?:an? |the )?({WORD})(?: is| of)? $").search(
        rest, 0, amount.start
    ):
        sentence.take(*column.span())
        return column[1].lower(), end
    # In "toys for kids under 10" the number is no price.
    return None if sentence.follows(amount.start, r"\bfor(?: \w+){1,3}") else "price", end


def take_exclusions(sentence: Sentence) -> list[Constraint]:
    # Nobody asks to be shown nothing, so in "show me no knead bread" it is part of the name.
    for found in sentence.each(rf"@looking(?: me)?(?: an?| some)? (?P<name>no {_THING})(?= {_THING})"):
        sentence.reword(*found.span("name"), found["name"].replace(" ", "-"))
    constraints = []
    for template in _EXCLUSIONS:
        for found in sentence.each(template):
            if not sentence.follows(found.start(), _REMARK) or holds(found[0], "allerg|intoleran"):
                sentence.take(*found.span())
                constraints += [
                    stated("attribute", "exclude", name, "not") for name in re.split(r",? n?or ", found["things"])
                ]
    return constraints


def take_waivers(sentence: Sentence) -> list[str]:
    """The habits that are not wanted this time: "any brand", "don't sort them". `everything` stands for all."""
    waived = ["everything"] if sentence.take_first(r"@unfiltered(?: @request.slots*)?") else []
    if sentence.take_first(
        r"\b(?:don'?t|do not|no|without) @sorting(?: them| it)?(?! by\b)|\bunsorted\b|\bin any order\b"
    ):
        waived.append("sort")
    for found in sentence.each(
        r"\b(?:any|all|whatever|regardless of|never mind the) (?P<name>@request.slots*)(?! \w+s\b)"
    ):
        sentence.take(*found.span())
        waived.append(found["name"].lower())
    return waived
