"""The lasting preferences that a message states: "my shoe size is 43", "never Acme again".

Each is found by the form of its clause, and only if every word of the clause has a place in that form.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from asusual.core.habits import ConstraintKind, ConstraintOp, ConstraintValue, Habit
from asusual.core.text.strings import collapse_whitespace
from asusual.core.web.sites import site_of
from asusual.memory.profile.statements import new_statement
from asusual.nodes.parsing.amounts import find_amounts
from asusual.nodes.parsing.parts.slots import value_type_of
from asusual.nodes.parsing.parts.sorting import take_sort_order
from asusual.nodes.parsing.scanner import (
    CLAUSE_START,
    CONSUMED_MARK,
    WORD,
    TextScanner,
    compile_pattern,
    contains_pattern,
    matches_pattern,
)

# A longer clause is prose, and trying each way to cut it would be slow.
MAX_CLAUSE_CHARS = 200

_PROPER_NOUN = rf"(?-i:(?!I\b)(?=[^\W\d_]*[A-ZÀ-Þ])){WORD}"
_CONTENT_WORD = rf"(?:{_PROPER_NOUN}|(?!@grammar|@operators|@dates|@superlatives|@degree_words){WORD})"
_PHRASE = rf"{_CONTENT_WORD}(?: (?:& )?{_CONTENT_WORD}){{0,3}}"
_PHRASE_LIST = rf"{_PHRASE}(?:(?:,? (?:and|n?or)|,) {_PHRASE})*"
_TOPIC = rf"(?:(?:my|our|an?) )?(?P<topic>{_PHRASE}(?: (?:and|or) {_PHRASE})?)"
_GENERIC_NOUN = r"(?:(?:the|my|any) )?(?:\w*things?|stuff|@containers)"
_FROM_NOW = r"from now on|in (?:the )?future"
_LEAD_IN = rf"(?:@courtesies|{_FROM_NOW}|also|and|by the way|(?:@openers )?(?:remember|note)(?: that)?)[,:]? "
_SIGN_OFF = (
    rf"(?:,? (?-i:(?![A-Z]))(?:@courtesies|{_FROM_NOW}|again|ever|any ?more|instead|too)|, not \w+(?=\W*$))*"
    r"[.;!,\s]*$"
)
_SITE = r"(?:\b(?:on|at|from) )?(?P<site>(?:[\w-]+\.)+@domains|https?://[^\s,]+)(?::\d+)?,?"
_FOR_TOPIC = (
    rf"^(?:for|with|when it comes to|when (?:i )?\w+(?: for)?) {_TOPIC},? (?=(?:i|i'm|my|never|always)\b)",
    rf" (?:for|when (?:i )?(?:buy|shop)\w*(?: for)?) {_TOPIC}$",
)
_CHOICE_VERB = r"(?!\w+ed\b|bought|own)(?:@like_verbs|buy|order|book|shop|choose|eat|drink|fly|spend|pay)"
_ANY_VERB = (
    r"(?:(?:want|like) to )?"
    rf"(?:{_CHOICE_VERB}|@want_verbs|@pick_verbs|@search_verbs|(?:show|buy|suggest|recommend)\w*)(?: me)?"
)
_LASTING = rf"{_FROM_NOW}|\b(?:never(?= {_ANY_VERB}\b|.* again\b)|always|ever|any ?more|remember)\b"
_NEGATION = r"(?:i(?: will|'ll|'m|'d)? )?(?:never(?: ever| again)?|(?:do not|don'?t|won'?t)(?: ever)?|no longer|stop)"
_DISLIKE_LEAD = (
    rf"(?:{_NEGATION} {_ANY_VERB}|(?:i )?(?:@habitually )?(?:avoid|dislike|hate)|i can(?:'t|not) (?:stand|eat|have)"
    rf"|never(?: again)?(?! mind| {_ANY_VERB}\b)|no more|nothing|@excluding)"
)
_LIKE_LEAD = rf"(?:(?:i (?:(?!would)@habitually|only)|always)(?: {_ANY_VERB})?|i (?:@adverbs |now )?{_CHOICE_VERB})"
# Unless more is said, these may be meant for one task, or be a title.
_MAYBE_ONE_OFF = (
    r"^(?!i |i'|my )(?!.* is my )|^i (?:do not|don'?t) (?!@like_verbs|eat|drink|buy|spend)|^i (?:like|love|use) \S+$"
)
_DEFAULT_BOUND_OPS: dict[str, ConstraintOp] = {
    "price": "lte",
    "duration": "lte",
    "distance": "lte",
    "rating": "gte",
    "reviews": "gte",
}
_OPPOSITE_OPS: dict[ConstraintOp, ConstraintOp] = {"lte": "gte", "gte": "lte"}
_SIZE = r"(?:(?:uk|us|eu) ?)?\d[\d.,/x½]*[a-z]{0,2}(?: ?(?:uk|us|eu))?|(?:extra[ -]|x+-)?@history_text.letter_sizes|x+l"
_CLAUSE_SEPARATOR = r"(?:,? (?:and|but|so)|,| -) "
# What follows a colon, a quotation mark or an order to write may be anybody's words.
_QUOTATION_START = rf'["“«]|:(?:\s|$)|{CLAUSE_START}\s*(?!buy|order|book)@other_verbs'
_TASK_START = r"^(?:@courtesies,? )*(?:@openers|@verbs|i(?:'d)? @want_verbs)"


class ParsedMessage(NamedTuple):
    statements: list[Habit]
    rest: str
    """The message without the clauses that state them."""


@dataclass(frozen=True)
class _StatementFields:
    key: str
    value: ConstraintValue
    kind: ConstraintKind = "attribute"
    op: ConstraintOp = "eq"
    unit: str | None = None
    topics: tuple[str, ...] = ()
    enabled: bool = True


@lru_cache(maxsize=256)
def parse_statements(text: str, *, to_remember: bool = False) -> ParsedMessage:
    """Unless it is given `to_remember`, what may be meant for one task only ("my budget is 30") is left in the rest."""
    statements: list[Habit] = []
    rest: list[str] = []
    for sentence in re.split(r"(?<=[.;!?])\s+|\s*\n\s*", text.strip()):
        is_own = not any(contains_pattern(each, _QUOTATION_START) for each in rest)
        found = _parse_sentence(collapse_whitespace(sentence), to_remember) if is_own else None
        statements += found.statements if found else []
        rest += filter(None, [found.rest if found else sentence])
    if not statements:
        return ParsedMessage([], text)
    return ParsedMessage(
        statements, " ".join(each for each in rest if not matches_pattern(each, r"(?:@courtesies|\W)+"))
    )


def _parse_sentence(sentence: str, to_remember: bool) -> ParsedMessage | None:
    if len(sentence) > 2 * MAX_CLAUSE_CHARS:
        return None
    if whole := _parse_clause(sentence, to_remember):
        return ParsedMessage(whole, "")
    for joint in compile_pattern(_CLAUSE_SEPARATOR).finditer(sentence):
        before, after = sentence[: joint.start()], sentence[joint.end() :]
        if first := _parse_clause(before, to_remember):
            if others := _parse_sentence(after, to_remember):
                return ParsedMessage([*first, *others.statements], others.rest)
            if contains_pattern(after, _TASK_START):
                return ParsedMessage(first, after)
        is_task = contains_pattern(before, _TASK_START) and not contains_pattern(
            before, rf"{_QUOTATION_START}|\bthat\b"
        )
        if is_task and (last := _parse_clause(after, to_remember)):
            return ParsedMessage(last, before)
    return None


def _parse_clause(clause: str, to_remember: bool) -> list[Habit]:
    if len(clause) > MAX_CLAUSE_CHARS or "?" in clause:
        return []
    body = compile_pattern(_SIGN_OFF).sub(
        "", compile_pattern(rf"^(?:{_LEAD_IN})+").sub("", clause.replace("’", "'")), count=1
    )
    site, topics = None, _split_list(None)
    if found := compile_pattern(_SITE).search(body):
        site, body = site_of(found[0].split()[-1].rstrip(",")), collapse_whitespace(body.replace(found[0], " "))
    for template in _FOR_TOPIC:
        if found := compile_pattern(template).search(body):
            topics, body = _split_list(found["topic"]), body.replace(found[0], "", 1)
    is_lasting = to_remember or contains_pattern(clause, _LASTING)
    if not is_lasting and contains_pattern(body, _MAYBE_ONE_OFF):
        return []
    if site and (chosen := _parse_site_choice(body, site)):
        preferences, site = [chosen], None
    else:
        preferences = list(_match_clause_forms(body, clause, bool(topics or site)))
    habits = []
    for each in (replace(each, topics=each.topics or topics) for each in preferences):
        if each.key == "price" and not (each.topics or is_lasting or contains_pattern(body, "@usual|@habitually")):
            return []
        is_rule = bool(each.topics) and contains_pattern(body, rf"^(?:{_NEGATION}|i only)\b")
        habits.append(new_statement(clause.strip(" ,;"), **vars(each), site=site, required=is_rule))
    return habits


def _match_clause_forms(body: str, clause: str, is_scoped: bool) -> Iterator[_StatementFields]:
    def form(template: str) -> re.Match[str] | None:
        return compile_pattern(template).fullmatch(body)

    i_am = r"i(?:'?m| am)(?P<ended> no longer| not)?"
    named = rf"(?P<usual>@usual )?(?P<name>{_PHRASE})(?: (?:for|of|in) {_TOPIC})?"
    if found := form(rf"{i_am} allergic to (?P<things>{_PHRASE_LIST})"):
        for thing in _split_list(found["things"]):
            yield _StatementFields("exclude", thing, op="not", enabled=not found["ended"])
    elif found := form(rf"{i_am}(?: an?)? (?P<diet>\w+[ae]tarian|vegan)"):
        yield _StatementFields(
            "diet", found["diet"], topics=("food", "recipe", "restaurant"), enabled=not found["ended"]
        )
    elif found := form(rf"i(?: now)? live in (?P<place>{_PHRASE}(?:, {_PROPER_NOUN})?)"):
        yield _StatementFields("home", found["place"], "location")
    elif found := form(
        r"i(?: now| @habitually)?(?P<verb> wear| take|'?m| am)(?: now)?(?: an?)?(?P<label> size)? "
        rf"(?P<size>{_SIZE})(?(label)|(?: size)?)(?P<link> in)?(?: {_TOPIC})?"
    ):
        yield from _parse_size(found)
    elif found := form(rf"my {named}(?: is| are|'s|:)(?: now| @habitually)? (?P<value>.+)") or form(
        rf"(?P<value>{_PHRASE}) (?:is|are) my {named}"
    ):
        yield from _parse_named_value(found)
    elif found := form(rf"(?P<lead>{_DISLIKE_LEAD}) (?P<object>.+)"):
        yield from _parse_dislike(found["lead"], found["object"], clause)
    elif found := form(rf"(?P<lead>{_LIKE_LEAD}) (?P<object>.+)"):
        yield from _parse_like(found["lead"], found["object"], is_scoped)


def _parse_site_choice(body: str, site: str) -> _StatementFields | None:
    """The clause names nothing to choose but the site: "I buy books at X", "never X again"."""
    topic = rf"(?: (?:{_GENERIC_NOUN}|(?!{_PROPER_NOUN}|@sort_verbs){_TOPIC}))?"
    if found := compile_pattern(rf"(?:{_DISLIKE_LEAD}|{_NEGATION})(?: {_ANY_VERB})?{topic}").fullmatch(body):
        return _StatementFields("site", site, "site", "not", topics=_split_list(found["topic"]))
    found = compile_pattern(rf"{_LIKE_LEAD}{topic}").fullmatch(body) or compile_pattern(
        rf"my @usual (?=.*@request.slots.site)(?:@request.slots.site for )?(?:{_TOPIC} )??(?:@request.slots.site )?is"
    ).fullmatch(body)
    return _StatementFields("site", site, "site", topics=_split_list(found["topic"])) if found else None


def _parse_size(found: re.Match[str]) -> Iterator[_StatementFields]:
    """There is no size in "I am 43" or "I take 2 sugars"."""
    verb, is_letter = found["verb"].strip().lower(), not re.search(r"\d", found["size"])
    has_article = contains_pattern(found[0], r"\ban? ") and (found["link"] or is_letter)
    if verb == "wear" or contains_pattern(found[0], r"\bsize\b") or has_article:
        yield _StatementFields(
            "size", found["size"], topics=_split_list(found["topic"]) or _topics_implied_by_size(found["size"])
        )


def _topics_implied_by_size(size: str) -> tuple[str, ...]:
    return ("clothing",) if matches_pattern(size, r"\d?[a-z -]+") else ()


def _parse_named_value(found: re.Match[str]) -> Iterator[_StatementFields]:
    """As in "my shoe size is 43". The name must be a known sort of choice, or be called usual: a cat is neither."""
    name, value, topics = found["name"].lower(), found["value"], _split_list(found["topic"])
    ending = compile_pattern(r"(?:^| )(?P<key>@request.slots*)(?: @amounts.caps)?$").search(name)
    if contains_pattern(name, r"@other_people|'s\b") or not (ending or found["usual"]):
        return
    key, sort = (ending["key"], value_type_of(ending["key"]) or "choice") if ending else (name, "choice")
    before = compile_pattern("@amounts.caps|@amounts.floors").sub("", name[: ending.start()]).strip() if ending else ""
    topics = topics or _split_list(before)
    # "My time is limited" only describes. A name, or a colour or the like, is a choice.
    is_choice = (
        found["usual"]
        or topics
        or contains_pattern(value, rf"^(?:{_PROPER_NOUN}|\d)")
        or matches_pattern(key, "@filters.synonyms*|diet")
    )
    if sort in _DEFAULT_BOUND_OPS:
        amount = next(iter(find_amounts(value)), None)
        if amount and matches_pattern(value[: amount.start] + value[amount.end :], "about|around|"):
            op = _DEFAULT_BOUND_OPS[sort] if amount.op == "eq" else amount.op
            yield _StatementFields(sort, amount.value, "filter", op, amount.unit, topics)
    elif sort == "sort":
        if found["usual"] or contains_pattern(name, "sort"):
            yield from _parse_sort_order(f"sort by {value}" if contains_pattern(value, "^@sort.fields*") else value)
    elif sort == "size":
        size = compile_pattern(rf"(?:an? )?(?P<size>{_SIZE}|\d+ ?@amounts.units.size)(?: in {_TOPIC})?").fullmatch(
            value
        )
        if size:
            yield _StatementFields(
                key, size["size"], topics=topics or _split_list(size["topic"]) or _topics_implied_by_size(size["size"])
            )
    elif sort == "place":
        if matches_pattern(value, rf"(?:{_PROPER_NOUN}|\d){WORD}?(?:,? {_CONTENT_WORD})*") or matches_pattern(
            value, rf"{_PROPER_NOUN}(?:,? {_CONTENT_WORD})*"
        ):
            yield _StatementFields(name, value, "location")
    elif sort == "choice" and matches_pattern(value, _PHRASE_LIST) and is_choice:
        yield _fields_for_values(key, _split_list(value), topics)


def _parse_dislike(lead: str, words: str, clause: str) -> Iterator[_StatementFields]:
    if bound := _parse_bound(lead, words):
        if bound.op in _OPPOSITE_OPS:
            yield replace(bound, op=_OPPOSITE_OPS[bound.op])
        return
    found = compile_pattern(
        rf"(?:(?:(?:{_GENERIC_NOUN}|{_TOPIC}) )?(?:(?P<maker>from|(?:made )?by|at)|with|containing|made of) |any )?"
        rf"(?P<things>{_PHRASE_LIST})"
    ).fullmatch(words)
    if not found or (
        contains_pattern(lead, r"^never(?: again)?$")
        and not contains_pattern(f"{words} {clause}", rf"^{_PROPER_NOUN}|\bagain\b")
    ):
        return
    if matches_pattern(found["things"], _SIZE) or contains_pattern(found["things"], "@dates"):
        return
    is_food = contains_pattern(lead, "eat|drink|have")
    things = [compile_pattern(r" (?:products?|items?|stuff)$").sub("", each) for each in _split_list(found["things"])]
    last, topic = (
        (things[-1], None) if is_food or found["topic"] or found["maker"] else _split_value_and_topic(things[-1])
    )
    if topic and not contains_pattern(last, f"^{_PROPER_NOUN}") and not topic.endswith("s"):
        last, topic = things[-1], None
    for thing in (*things[:-1], last):
        # People write names without capitals, and "never ... again" is mostly said of a name.
        is_name = (
            found["maker"]
            or contains_pattern(thing, f"^{_PROPER_NOUN}")
            or (contains_pattern(clause, r"\bagain\b") and thing[-1] != "s")
        )
        key = "brand" if is_name and not is_food else "exclude"
        yield _StatementFields(key, thing, op="not", topics=_split_list(found["topic"] or topic))


def _parse_like(lead: str, words: str, is_scoped: bool) -> Iterator[_StatementFields]:
    if bound := _parse_bound(lead, words):
        yield replace(bound, op=_DEFAULT_BOUND_OPS[bound.key]) if bound.op == "eq" else bound
    elif order := list(_parse_sort_order(words)):
        yield from order
    elif not contains_pattern(lead, r"(?:@habitually|only)$") and (
        found := compile_pattern(
            rf"(?:{_TOPIC} (?P<link>from|by|in) )?(?P<things>{_PHRASE_LIST})(?: (?:over|to|rather than|instead of) {_PHRASE})?"
        ).fullmatch(words)
    ):
        *others, last = _split_list(found["things"])
        last, topic = (last, found["topic"]) if found["topic"] else _split_value_and_topic(last, is_scoped)
        is_name = contains_pattern(last, f"^{_PROPER_NOUN}") and found["link"] != "in"
        # "I like turtles" does not say what is to be chosen, or where.
        if (is_name or topic or is_scoped) and not contains_pattern(last, r"day$|days$"):
            yield _fields_for_values("brand" if is_name else "feature", (*others, last), _split_list(topic))


def _parse_bound(lead: str, words: str) -> _StatementFields | None:
    """As in "more than 40 euros on wine" or "things rated 4 stars or more"."""
    if len(amounts := find_amounts(words)) != 1:
        return None
    amount = amounts[0]
    measure = amount.measure or ("price" if contains_pattern(lead, "spend|pay") else "")
    around = f"{words[: amount.start]} {words[amount.end :]}".split()
    found = compile_pattern(rf"(?:on )?(?:{_GENERIC_NOUN}|{_TOPIC})?(?: ?(?:with|that costs?))?").fullmatch(
        " ".join(around)
    )
    if measure not in _DEFAULT_BOUND_OPS or not found:
        return None
    unit = None if _DEFAULT_BOUND_OPS[measure] == "gte" else amount.unit
    return _StatementFields(measure, amount.value, "filter", amount.op, unit, _split_list(found["topic"]))


def _parse_sort_order(words: str) -> Iterator[_StatementFields]:
    sentence = TextScanner(words)
    sorts = take_sort_order(sentence)
    left = collapse_whitespace(compile_pattern(rf"{CONSUMED_MARK}|@sort_verbs|\bthe\b").sub(" ", sentence.rest))
    if sorts and (found := compile_pattern(rf"(?:{_GENERIC_NOUN}|them|ones?|{_TOPIC})?").fullmatch(left)):
        yield _StatementFields("sort", sorts[0].value, "sort", topics=_split_list(found["topic"]))


def _split_value_and_topic(phrase: str, is_scoped: bool = False) -> tuple[str, str | None]:
    """A name, or the words before the last noun, and then the kind of thing: "Sony | headphones", "oat | milk"."""
    if name := compile_pattern(rf"{_PROPER_NOUN}(?: (?:& )?{_PROPER_NOUN})*").match(phrase):
        return name[0], phrase[name.end() :].strip() or None
    value, _, noun = phrase.rpartition(" ")
    return (value, noun) if value and not is_scoped else (phrase, None)


def _fields_for_values(key: str, values: tuple[str, ...], topics: tuple[str, ...]) -> _StatementFields:
    return (
        _StatementFields(key, values[0], topics=topics)
        if len(values) == 1
        else _StatementFields(key, [*values], op="in", topics=topics)
    )


def _split_list(listed: str | None) -> tuple[str, ...]:
    return tuple(compile_pattern(r",? (?:and|n?or) |, ").split(listed)) if listed else ()
