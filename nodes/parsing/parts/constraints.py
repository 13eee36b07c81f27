"""Parses the constraints that a request states: the site, amounts, exclusions and the keep action."""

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
# "to my cart"
_KEEP_IN_STANDARD_LIST = (
    r"\b(?:to|in|into|on|onto|as) (?:(?:my|the|our|a) )?(?:shopping )?(?P<place>@keep.destinations*)"
)
# "to my birthday list"
_KEEP_IN_OWN_LIST = rf"\b(?:to|in|into|on|onto) (?:my|our) (?P<place>(?!@usual){WORD} @own_lists)"
# A verb that implies the destination: "follow it".
_KEEP_BY_VERB = rf"{CLAUSE_START}\s*(?P<place>@keep.verbs*)(?=\s*(?:$|[.,!¦])| (?:@determiners|@pronouns))"
# A keep action with no destination: "save it", "keep one".
_KEEP_UNSPECIFIED = r"@save_verbs|keep (?:the|that|an?|me|one|hold)\b|keep (?:it|them)\s*(?:$|[.,!¦]|for\b)"
_EXCLUDED_WORD = (
    rf"(?!@grammar|@match_verbs|@verbs|@exclusion_suffixes|@containers|@vague_adjectives|sure\b|idea\b){WORD}"
)
# The excluded things come after the cue ("without nuts or eggs") or before it ("nut allergy").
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


def take_avoided_sites(scanner: TextScanner, known: Sequence[str]) -> list[str]:
    """Consumes and returns the sites that are ruled out.

    A name that may also be a brand is not consumed, so that `take_exclusions` excludes the brand as well.
    """
    mentions = find_avoided_mentions(scanner.text, known)
    for mention in mentions:
        if mention.is_unambiguous:
            scanner.take(mention.start, mention.end)
    return [site for mention in mentions for site in mention.sites]


def take_site(scanner: TextScanner) -> list[Constraint]:
    mentions = [url for url in find_urls(scanner.text) if scanner.rest[url.start] != CONSUMED_MARK]
    sites = []
    for mention, next_mention in zip_longest(mentions, mentions[1:]):
        # A bare host may be a topic instead of a site, as socket.io is in "a guide to socket.io on books.example".
        is_bare = matches_pattern(scanner.text[mention.start : mention.end], r"(?!www\.)[^/:]+")
        is_followed = next_mention is not None and matches_pattern(
            scanner.text[mention.end : next_mention.start], _BEFORE_ANOTHER_SITE
        )
        if not (is_bare and (is_followed or scanner.is_preceded_by(mention.start, r"\b(?:about|regarding)"))):
            scanner.take_before(mention.start, "on|at|from|via|using|go to|open|visit")
            scanner.take(mention.start, mention.end)
            sites.append(stated_constraint("site", "site", mention.sites[0]))
    return sites


def take_keep_action(scanner: TextScanner, question_span: range) -> tuple[bool, list[Constraint]]:
    """Returns whether the request asks to keep an item, and a constraint for the destination if it names one.

    Only a command counts: "in my cart" without an imperative verb, or inside the question, does not. The verb is
    left unconsumed, because it is a cue for the subject.
    """
    if (match := scanner.find(_KEEP_BY_VERB)) and match.start("place") not in question_span:
        scanner.rewrite(*match.span("place"), "add")
        place = exact_sense(match["place"], "keep.verbs")
        return True, [stated_constraint("terminal_action", "action", KEEP_LABELS.get(place or "", match["place"]))]
    if all(match.start("verb") in question_span for match in scanner.find_all(KEEP_COMMAND)):
        return False, []
    if match := scanner.take_first(_KEEP_IN_STANDARD_LIST):
        label = KEEP_LABELS.get(parse_keep_destination(match["place"]) or "", match["place"])
        return True, [stated_constraint("terminal_action", "action", label)]
    if match := scanner.take_first(_KEEP_IN_OWN_LIST):
        return True, [stated_constraint("terminal_action", "action", f"Add to {match['place']}")]
    return bool(scanner.take_first("@set_aside") or scanner.find(rf"{CLAUSE_START}\s*(?:{_KEEP_UNSPECIFIED})")), []


def take_amounts(scanner: TextScanner) -> list[Constraint]:
    """Consumes times, bounds, prices, ratings and party sizes. A plain measure ("27 inch") stays in the subject."""
    constraints = []
    for match in scanner.find_all(CLOCK_TIME):
        scanner.take(*match.span())
        constraints.append(stated_constraint("attribute", "time", match[0]))
    for amount in find_amounts(scanner.rest):
        if amount.op == "eq" and amount.measure not in ("price", "rating", "party"):
            continue
        # A price with no bound may be what was paid, or what something else costs.
        capped = compile_pattern(r" @amounts.caps").match(scanner.rest, amount.end)
        is_cap = capped or contains_pattern(scanner.rest[amount.start : amount.end], "@amounts.caps")
        if amount.op == "eq" and amount.measure == "price" and not is_cap:
            continue
        key, end = (amount.measure, amount.end) if amount.measure else _infer_measure(scanner, amount)
        if key is None:
            continue
        if suffix := compile_pattern(r"(?:/| per )\w+| @history_text.per_unit| @amounts.caps").match(scanner.rest, end):
            end = suffix.end()
        scanner.take(amount.start, end)
        op = amount.op
        if op == "eq" and key != "party":
            op = "lte" if key == "price" else "gte"
        unit = None if key in ("rating", "reviews", "party") else amount.unit
        constraints.append(stated_constraint("filter", key, amount.value, op, unit))
    return constraints


def _infer_measure(scanner: TextScanner, amount: ParsedAmount) -> tuple[str | None, int]:
    """Returns what a number without a unit measures, or None, and the offset at which its phrase ends."""
    rest, end = scanner.rest, amount.end
    if rating := compile_pattern(r" (?!@grammar)(?:\w+ ){0,2}?(?:rating|score)\b").match(rest, end):
        return "rating", rating.end()
    noun = compile_pattern(rf" (?!@grammar|@operators|@verbs|@match_verbs){WORD}").match(rest, end)
    if amount.op == "between" and not contains_pattern(rest[amount.start : end], "between|from"):
        if noun:
            return None, end
        return ("party" if scanner.is_preceded_by(amount.start, r"\bfor") else "price"), end
    if noun:
        return noun[0].strip().lower(), noun.end()
    if column := compile_pattern(rf"\b(?:with|where|whose|having) (?:an? |the )?({WORD})(?: is| of)? $").search(
        rest, 0, amount.start
    ):
        scanner.take(*column.span())
        return column[1].lower(), end
    # In "toys for kids under 10" the number is not a price.
    if scanner.is_preceded_by(amount.start, r"\bfor(?: \w+){1,3}"):
        return None, end
    return "price", end


def take_exclusions(scanner: TextScanner) -> list[Constraint]:
    # Directly after a search verb, "no" is part of a name: "show me no knead bread".
    for match in scanner.find_all(
        rf"@search_verbs(?: me)?(?: an?| some)? (?P<name>no {_EXCLUDED_WORD})(?= {_EXCLUDED_WORD})"
    ):
        scanner.rewrite(*match.span("name"), match["name"].replace(" ", "-"))
    constraints = []
    for template in _EXCLUSIONS:
        for match in scanner.find_all(template):
            if not scanner.is_preceded_by(match.start(), _NOT_AN_EXCLUSION) or contains_pattern(
                match[0], "allerg|intoleran"
            ):
                scanner.take(*match.span())
                constraints += [
                    stated_constraint("attribute", "exclude", name, "not")
                    for name in re.split(r",? n?or ", match["things"])
                ]
    return constraints


def take_waived_choices(scanner: TextScanner) -> list[str]:
    """Consumes phrases that switch habits off ("any brand", "don't sort them"), and returns the choices' names.

    The name `everything` stands for all habits.
    """
    waived = ["everything"] if scanner.take_first(r"@unfiltered(?: @request.slots*)?") else []
    if scanner.take_first(
        r"\b(?:don'?t|do not|no|without) @sort_verbs(?: them| it)?(?! by\b)|\bunsorted\b|\bin any order\b"
    ):
        waived.append("sort")
    for match in scanner.find_all(
        r"\b(?:any|all|whatever|regardless of|never mind the) (?P<name>@request.slots*)(?! \w+s\b)"
    ):
        scanner.take(*match.span())
        waived.append(match["name"].lower())
    return waived
