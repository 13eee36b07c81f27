"""Matches one clause against the forms that a statement can take, such as "I never buy X" or "my X is Y"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from asusual.core.habits import ConstraintKind, ConstraintOp, ConstraintValue
from asusual.core.text.strings import collapse_whitespace
from asusual.nodes.parsing.amounts import find_amounts
from asusual.nodes.parsing.parts.slots import value_type_of
from asusual.nodes.parsing.parts.sorting import take_sort_order
from asusual.nodes.parsing.scanner import (
    CONSUMED_MARK,
    WORD,
    TextScanner,
    compile_pattern,
    contains_pattern,
    matches_pattern,
)
from asusual.nodes.parsing.statement_patterns import (
    ANY_VERB,
    CONTENT_WORD,
    DISLIKE_LEAD,
    GENERIC_NOUN,
    LIKE_LEAD,
    NEGATION,
    PHRASE,
    PHRASE_LIST,
    PROPER_NOUN,
    SIZE,
    TOPIC,
)

# How to read a bare amount: a price is an upper bound, and a rating a lower one.
DEFAULT_BOUND_OPS: dict[str, ConstraintOp] = {
    "price": "lte",
    "duration": "lte",
    "distance": "lte",
    "rating": "gte",
    "reviews": "gte",
}
_OPPOSITE_OPS: dict[ConstraintOp, ConstraintOp] = {"lte": "gte", "gte": "lte"}


@dataclass(frozen=True)
class StatementFields:
    """The arguments for `new_statement` that a clause gives."""

    key: str
    value: ConstraintValue
    kind: ConstraintKind = "attribute"
    op: ConstraintOp = "eq"
    unit: str | None = None
    topics: tuple[str, ...] = ()
    enabled: bool = True


def match_clause_forms(body: str, clause: str, is_scoped: bool) -> Iterator[StatementFields]:
    """Yields the preferences from the first form that matches the whole of `body`.

    `body` is the clause without its courtesies, site and topic. `is_scoped` says whether it had a site or a topic.
    """

    def form(template: str) -> re.Match[str] | None:
        return compile_pattern(template).fullmatch(body)

    i_am = r"i(?:'?m| am)(?P<ended> no longer| not)?"
    named = rf"(?P<usual>@usual )?(?P<name>{PHRASE})(?: (?:for|of|in) {TOPIC})?"
    if match := form(rf"{i_am} allergic to (?P<things>{PHRASE_LIST})"):
        for thing in split_list(match["things"]):
            yield StatementFields("exclude", thing, op="not", enabled=not match["ended"])
    elif match := form(rf"{i_am}(?: an?)? (?P<diet>\w+[ae]tarian|vegan)"):
        yield StatementFields(
            "diet", match["diet"], topics=("food", "recipe", "restaurant"), enabled=not match["ended"]
        )
    elif match := form(rf"i(?: now)? live in (?P<place>{PHRASE}(?:, {PROPER_NOUN})?)"):
        yield StatementFields("home", match["place"], "location")
    elif match := form(
        r"i(?: now| @habitually)?(?P<verb> wear| take|'?m| am)(?: now)?(?: an?)?(?P<label> size)? "
        rf"(?P<size>{SIZE})(?(label)|(?: size)?)(?P<link> in)?(?: {TOPIC})?"
    ):
        yield from _parse_size(match)
    elif match := form(rf"my {named}(?: is| are|'s|:)(?: now| @habitually)? (?P<value>.+)") or form(
        rf"(?P<value>{PHRASE}) (?:is|are) my {named}"
    ):
        yield from _parse_named_value(match)
    elif match := form(rf"(?P<lead>{DISLIKE_LEAD}) (?P<object>.+)"):
        yield from _parse_dislike(match["lead"], match["object"], clause)
    elif match := form(rf"(?P<lead>{LIKE_LEAD}) (?P<object>.+)"):
        yield from _parse_like(match["lead"], match["object"], is_scoped)


def parse_site_choice(body: str, site: str) -> StatementFields | None:
    """Parses a clause whose preference is the site itself: "I buy books at X", "never X again"."""
    topic = rf"(?: (?:{GENERIC_NOUN}|(?!{PROPER_NOUN}|@sort_verbs){TOPIC}))?"
    if match := compile_pattern(rf"(?:{DISLIKE_LEAD}|{NEGATION})(?: {ANY_VERB})?{topic}").fullmatch(body):
        return StatementFields("site", site, "site", "not", topics=split_list(match["topic"]))
    match = compile_pattern(rf"{LIKE_LEAD}{topic}").fullmatch(body) or compile_pattern(
        rf"my @usual (?=.*@request.slots.site)(?:@request.slots.site for )?(?:{TOPIC} )??(?:@request.slots.site )?is"
    ).fullmatch(body)
    return StatementFields("site", site, "site", topics=split_list(match["topic"])) if match else None


def _parse_size(match: re.Match[str]) -> Iterator[StatementFields]:
    """Yields a size if the wording shows that it is one: "I wear 43", but not "I am 43" or "I take 2 sugars"."""
    verb, is_letter = match["verb"].strip().lower(), not re.search(r"\d", match["size"])
    has_article = contains_pattern(match[0], r"\ban? ") and (match["link"] or is_letter)
    if verb == "wear" or contains_pattern(match[0], r"\bsize\b") or has_article:
        yield StatementFields(
            "size", match["size"], topics=split_list(match["topic"]) or _topics_implied_by_size(match["size"])
        )


def _topics_implied_by_size(size: str) -> tuple[str, ...]:
    """Letter sizes, such as "M" or "2XL", apply to clothing."""
    return ("clothing",) if matches_pattern(size, r"\d?[a-z -]+") else ()


def _parse_named_value(match: re.Match[str]) -> Iterator[StatementFields]:
    """Parses "my NAME is VALUE", as in "my shoe size is 43".

    The name must be a known kind of choice or be called usual, so "my cat is Tom" states nothing.
    """
    name, value, topics = match["name"].lower(), match["value"], split_list(match["topic"])
    ending = compile_pattern(r"(?:^| )(?P<key>@request.slots*)(?: @amounts.caps)?$").search(name)
    if contains_pattern(name, r"@other_people|'s\b") or not (ending or match["usual"]):
        return
    key, value_type = (ending["key"], value_type_of(ending["key"]) or "choice") if ending else (name, "choice")
    before = compile_pattern("@amounts.caps|@amounts.floors").sub("", name[: ending.start()]).strip() if ending else ""
    topics = topics or split_list(before)
    # "My time is limited" is only a description. A choice has a topic, a proper noun, a number or a known key.
    is_choice = (
        match["usual"]
        or topics
        or contains_pattern(value, rf"^(?:{PROPER_NOUN}|\d)")
        or matches_pattern(key, "@filters.synonyms*|diet")
    )
    if value_type in DEFAULT_BOUND_OPS:
        amount = next(iter(find_amounts(value)), None)
        if amount and matches_pattern(value[: amount.start] + value[amount.end :], "about|around|"):
            op = DEFAULT_BOUND_OPS[value_type] if amount.op == "eq" else amount.op
            yield StatementFields(value_type, amount.value, "filter", op, amount.unit, topics)
    elif value_type == "sort":
        if match["usual"] or contains_pattern(name, "sort"):
            yield from _parse_sort_order(f"sort by {value}" if contains_pattern(value, "^@sort.fields*") else value)
    elif value_type == "size":
        size = compile_pattern(rf"(?:an? )?(?P<size>{SIZE}|\d+ ?@amounts.units.size)(?: in {TOPIC})?").fullmatch(value)
        if size:
            yield StatementFields(
                key, size["size"], topics=topics or split_list(size["topic"]) or _topics_implied_by_size(size["size"])
            )
    elif value_type == "place":
        if matches_pattern(value, rf"(?:{PROPER_NOUN}|\d){WORD}?(?:,? {CONTENT_WORD})*") or matches_pattern(
            value, rf"{PROPER_NOUN}(?:,? {CONTENT_WORD})*"
        ):
            yield StatementFields(name, value, "location")
    elif value_type == "choice" and matches_pattern(value, PHRASE_LIST) and is_choice:
        yield _fields_for_values(key, split_list(value), topics)


def _parse_dislike(lead: str, words: str, clause: str) -> Iterator[StatementFields]:
    """Parses what follows a lead such as "I never buy": a bound, or the brands or things to exclude."""
    if bound := _parse_bound(lead, words):
        if bound.op in _OPPOSITE_OPS:
            yield replace(bound, op=_OPPOSITE_OPS[bound.op])
        return
    match = compile_pattern(
        rf"(?:(?:(?:{GENERIC_NOUN}|{TOPIC}) )?(?:(?P<maker>from|(?:made )?by|at)|with|containing|made of) |any )?"
        rf"(?P<things>{PHRASE_LIST})"
    ).fullmatch(words)
    if not match or (
        contains_pattern(lead, r"^never(?: again)?$")
        and not contains_pattern(f"{words} {clause}", rf"^{PROPER_NOUN}|\bagain\b")
    ):
        return
    if matches_pattern(match["things"], SIZE) or contains_pattern(match["things"], "@dates"):
        return
    is_food = contains_pattern(lead, "eat|drink|have")
    things = [compile_pattern(r" (?:products?|items?|stuff)$").sub("", thing) for thing in split_list(match["things"])]
    last, topic = (
        (things[-1], None) if is_food or match["topic"] or match["maker"] else _split_value_and_topic(things[-1])
    )
    if topic and not contains_pattern(last, f"^{PROPER_NOUN}") and not topic.endswith("s"):
        last, topic = things[-1], None
    for thing in (*things[:-1], last):
        # People write names without capitals, and "never ... again" is mostly said of a name.
        is_name = (
            match["maker"]
            or contains_pattern(thing, f"^{PROPER_NOUN}")
            or (contains_pattern(clause, r"\bagain\b") and thing[-1] != "s")
        )
        key = "brand" if is_name and not is_food else "exclude"
        yield StatementFields(key, thing, op="not", topics=split_list(match["topic"] or topic))


def _parse_like(lead: str, words: str, is_scoped: bool) -> Iterator[StatementFields]:
    """Parses what follows a lead such as "I prefer": a bound, a sort order, or brands or features."""
    if bound := _parse_bound(lead, words):
        yield replace(bound, op=DEFAULT_BOUND_OPS[bound.key] if bound.op == "eq" else bound.op)
    elif order := list(_parse_sort_order(words)):
        yield from order
    elif not contains_pattern(lead, r"(?:@habitually|only)$") and (
        match := compile_pattern(
            rf"(?:{TOPIC} (?P<link>from|by|in) )?(?P<things>{PHRASE_LIST})"
            rf"(?: (?:over|to|rather than|instead of) {PHRASE})?"
        ).fullmatch(words)
    ):
        *others, last = split_list(match["things"])
        last, topic = (last, match["topic"]) if match["topic"] else _split_value_and_topic(last, is_scoped)
        is_name = contains_pattern(last, f"^{PROPER_NOUN}") and match["link"] != "in"
        # "I like turtles" does not say what is to be chosen, or where.
        if (is_name or topic or is_scoped) and not contains_pattern(last, r"day$|days$"):
            yield _fields_for_values("brand" if is_name else "feature", (*others, last), split_list(topic))


def _parse_bound(lead: str, words: str) -> StatementFields | None:
    """Parses an amount with an optional topic: "more than 40 euros on wine", "things rated 4 stars or more"."""
    if len(amounts := find_amounts(words)) != 1:
        return None
    amount = amounts[0]
    measure = amount.measure or ("price" if contains_pattern(lead, "spend|pay") else "")
    around = f"{words[: amount.start]} {words[amount.end :]}".split()
    match = compile_pattern(rf"(?:on )?(?:{GENERIC_NOUN}|{TOPIC})?(?: ?(?:with|that costs?))?").fullmatch(
        " ".join(around)
    )
    if measure not in DEFAULT_BOUND_OPS or not match:
        return None
    unit = None if DEFAULT_BOUND_OPS[measure] == "gte" else amount.unit
    return StatementFields(measure, amount.value, "filter", amount.op, unit, split_list(match["topic"]))


def _parse_sort_order(words: str) -> Iterator[StatementFields]:
    scanner = TextScanner(words)
    sorts = take_sort_order(scanner)
    leftover = collapse_whitespace(compile_pattern(rf"{CONSUMED_MARK}|@sort_verbs|\bthe\b").sub(" ", scanner.rest))
    if sorts and (match := compile_pattern(rf"(?:{GENERIC_NOUN}|them|ones?|{TOPIC})?").fullmatch(leftover)):
        yield StatementFields("sort", sorts[0].value, "sort", topics=split_list(match["topic"]))


def _split_value_and_topic(phrase: str, is_scoped: bool = False) -> tuple[str, str | None]:
    """Splits a phrase after a proper noun, or else before its last word: "Sony | headphones", "oat | milk"."""
    if name := compile_pattern(rf"{PROPER_NOUN}(?: (?:& )?{PROPER_NOUN})*").match(phrase):
        return name[0], phrase[name.end() :].strip() or None
    value, _, noun = phrase.rpartition(" ")
    return (value, noun) if value and not is_scoped else (phrase, None)


def _fields_for_values(key: str, values: tuple[str, ...], topics: tuple[str, ...]) -> StatementFields:
    return (
        StatementFields(key, values[0], topics=topics)
        if len(values) == 1
        else StatementFields(key, [*values], op="in", topics=topics)
    )


def split_list(listed: str | None) -> tuple[str, ...]:
    return tuple(compile_pattern(r",? (?:and|n?or) |, ").split(listed)) if listed else ()
