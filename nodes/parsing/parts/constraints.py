"""What a request states outright: the site, amounts, exclusions, and where to keep an item."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from asusual.core.constraints import Constraint
from asusual.core.habits import ConstraintKind, ConstraintOp, ConstraintValue
from asusual.core.vocabulary.meanings import parse_keep_destination
from asusual.nodes.parsing.amounts import CLOCK_TIME, ParsedAmount, find_amounts
from asusual.nodes.parsing.scanner import (
    CLAUSE_START,
    CONSUMED_MARK,
    WORD,
    TextScanner,
    compile_pattern,
    contains_pattern,
    exact_sense,
    matches_pattern,
)
from asusual.nodes.parsing.site_names import find_avoided_mentions, find_urls

KEEP_LABELS = {"cart": "Add to cart", "wish list": "Add to wish list", "follow": "Follow"}
KEEP_COMMAND = rf"{CLAUSE_START}\s*(?!@search_verbs)(?P<verb>@keep_verbs|@save_verbs)"

_BEFORE_ANOTHER_SITE = rf"(?:(?!@grammar|@verbs){WORD} ){{0,2}}(?:on|at)"
_KEEP_IN_STANDARD_LIST = (
    r"\b(?:to|in|into|on|onto|as) (?:(?:my|the|our|a) )?(?:shopping )?(?P<place>@keep.destinations*)"
)
_KEEP_IN_OWN_LIST = rf"\b(?:to|in|into|on|onto) (?:my|our) (?P<place>(?!@usual){WORD} @own_lists)"
_KEEP_BY_VERB = rf"{CLAUSE_START}\s*(?P<place>@keep.verbs*)(?=\s*(?:$|[.,!¦])| (?:@determiners|@pronouns))"
_KEEP_UNSPECIFIED = r"@save_verbs|keep (?:the|that|an?|me|one|hold)\b|keep (?:it|them)\s*(?:$|[.,!¦]|for\b)"
_EXCLUDED_WORD = (
    rf"(?!@grammar|@match_verbs|@verbs|@exclusion_suffixes|@containers|@vague_adjectives|sure\b|idea\b){WORD}"
)
_EXCLUSIONS = (
    r"@excluding (?:an? |any |the |from |by |in )?"
    rf"(?P<things>{_EXCLUDED_WORD}(?:(?:,? n?or)? {_EXCLUDED_WORD}){{0,4}})(?: @exclusion_suffixes)?",
    rf"(?P<things>{_EXCLUDED_WORD}(?: {_EXCLUDED_WORD})?) @exclusion_suffixes",
)
# "I'm not fussy" and "we have no milk" exclude nothing.
_NOT_AN_EXCLUSION = r"\b(?:i'm|im|am|it's|its|is|i've|we've|got|have|has|there's)"


def stated_constraint(
    kind: ConstraintKind, key: str, value: ConstraintValue, op: ConstraintOp = "eq", unit: str | None = None
) -> Constraint:
    return Constraint(kind=kind, key=key, op=op, value=value, unit=unit, source="request", why="you said so")


def take_avoided_sites(sentence: TextScanner, known: Sequence[str]) -> list[str]:
    """A name that may be a brand's too stays, to be excluded as one as well."""
    mentions = find_avoided_mentions(sentence.text, known)
    for mention in mentions:
        if mention.is_unambiguous:
            sentence.take(mention.start, mention.end)
    return [site for mention in mentions for site in mention.sites]


def take_site(sentence: TextScanner) -> list[Constraint]:
    mentions = [each for each in find_urls(sentence.text) if sentence.rest[each.start] != CONSUMED_MARK]
    sites = []
    for mention, later in zip_longest(mentions, mentions[1:]):
        # Things are called such names too: "a guide to socket.io on books.example".
        is_bare = matches_pattern(sentence.text[mention.start : mention.end], r"(?!www\.)[^/:]+")
        is_followed = later is not None and matches_pattern(
            sentence.text[mention.end : later.start], _BEFORE_ANOTHER_SITE
        )
        if not (is_bare and (is_followed or sentence.is_preceded_by(mention.start, r"\b(?:about|regarding)"))):
            sentence.take_before(mention.start, "on|at|from|via|using|go to|open|visit")
            sentence.take(mention.start, mention.end)
            sites.append(stated_constraint("site", "site", mention.sites[0]))
    return sites


def take_keep_action(sentence: TextScanner, asked: range) -> tuple[bool, list[Constraint]]:
    """Whether an item is to be kept, and where if the request says. A verb stays, to point at the subject.

    Only an order keeps anything: "in my cart" with no imperative verb, or inside the question `asked`, does not.
    """
    if (found := sentence.find(_KEEP_BY_VERB)) and found.start("place") not in asked:
        sentence.rewrite(*found.span("place"), "add")
        place = exact_sense(found["place"], "keep.verbs")
        return True, [stated_constraint("terminal_action", "action", KEEP_LABELS.get(place or "", found["place"]))]
    if all(found.start("verb") in asked for found in sentence.find_all(KEEP_COMMAND)):
        return False, []
    if found := sentence.take_first(_KEEP_IN_STANDARD_LIST):
        label = KEEP_LABELS.get(parse_keep_destination(found["place"]) or "", found["place"])
        return True, [stated_constraint("terminal_action", "action", label)]
    if found := sentence.take_first(_KEEP_IN_OWN_LIST):
        return True, [stated_constraint("terminal_action", "action", f"Add to {found['place']}")]
    return bool(sentence.take_first("@set_aside") or sentence.find(rf"{CLAUSE_START}\s*(?:{_KEEP_UNSPECIFIED})")), []


def take_amounts(sentence: TextScanner) -> list[Constraint]:
    """Bounds, prices, ratings and head counts. A plain measure, as in "27 inch screen", describes the subject."""
    constraints = []
    for found in sentence.find_all(CLOCK_TIME):
        sentence.take(*found.span())
        constraints.append(stated_constraint("attribute", "time", found[0]))
    for amount in find_amounts(sentence.rest):
        if amount.op == "eq" and amount.measure not in ("price", "rating", "party"):
            continue
        # A price with no bound may be what was paid, or what something else costs.
        capped = compile_pattern(r" @amounts.caps").match(sentence.rest, amount.end)
        is_cap = capped or contains_pattern(sentence.rest[amount.start : amount.end], "@amounts.caps")
        if amount.op == "eq" and amount.measure == "price" and not is_cap:
            continue
        key, end = (amount.measure, amount.end) if amount.measure else _infer_measure(sentence, amount)
        if key is None:
            continue
        if per := compile_pattern(r"(?:/| per )\w+| @history_text.per_unit| @amounts.caps").match(sentence.rest, end):
            end = per.end()
        sentence.take(amount.start, end)
        op: ConstraintOp = amount.op if amount.op != "eq" or key == "party" else "lte" if key == "price" else "gte"
        unit = None if key in ("rating", "reviews", "party") else amount.unit
        constraints.append(stated_constraint("filter", key, amount.value, op, unit))
    return constraints


def _infer_measure(sentence: TextScanner, amount: ParsedAmount) -> tuple[str | None, int]:
    """What a number without a unit counts, and where those words end."""
    rest, end = sentence.rest, amount.end
    if rating := compile_pattern(r" (?!@grammar)(?:\w+ ){0,2}?(?:rating|score)\b").match(rest, end):
        return "rating", rating.end()
    noun = compile_pattern(rf" (?!@grammar|@operators|@verbs|@match_verbs){WORD}").match(rest, end)
    if amount.op == "between" and not contains_pattern(rest[amount.start : end], "between|from"):
        return None if noun else "party" if sentence.is_preceded_by(amount.start, r"\bfor") else "price", end
    if noun:
        return noun[0].strip().lower(), noun.end()
    if column := compile_pattern(rf"\b(?:with|where|whose|having) (?:an? |the )?({WORD})(?: is| of)? $").search(
        rest, 0, amount.start
    ):
        sentence.take(*column.span())
        return column[1].lower(), end
    # In "toys for kids under 10" the number is no price.
    return None if sentence.is_preceded_by(amount.start, r"\bfor(?: \w+){1,3}") else "price", end


def take_exclusions(sentence: TextScanner) -> list[Constraint]:
    # Nobody asks to be shown nothing, so in "show me no knead bread" it is part of the name.
    for found in sentence.find_all(
        rf"@search_verbs(?: me)?(?: an?| some)? (?P<name>no {_EXCLUDED_WORD})(?= {_EXCLUDED_WORD})"
    ):
        sentence.rewrite(*found.span("name"), found["name"].replace(" ", "-"))
    constraints = []
    for template in _EXCLUSIONS:
        for found in sentence.find_all(template):
            if not sentence.is_preceded_by(found.start(), _NOT_AN_EXCLUSION) or contains_pattern(
                found[0], "allerg|intoleran"
            ):
                sentence.take(*found.span())
                constraints += [
                    stated_constraint("attribute", "exclude", name, "not")
                    for name in re.split(r",? n?or ", found["things"])
                ]
    return constraints


def take_waived_choices(sentence: TextScanner) -> list[str]:
    """The habits that are not wanted this time: "any brand", "don't sort them". `everything` stands for all."""
    waived = ["everything"] if sentence.take_first(r"@unfiltered(?: @request.slots*)?") else []
    if sentence.take_first(
        r"\b(?:don'?t|do not|no|without) @sort_verbs(?: them| it)?(?! by\b)|\bunsorted\b|\bin any order\b"
    ):
        waived.append("sort")
    for found in sentence.find_all(
        r"\b(?:any|all|whatever|regardless of|never mind the) (?P<name>@request.slots*)(?! \w+s\b)"
    ):
        sentence.take(*found.span())
        waived.append(found["name"].lower())
    return waived
