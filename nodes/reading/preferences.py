"""The lasting preferences that a message states: "my shoe size is 43", "never Acme again".

Each is found by the form of its clause, and only if every word of the clause has a place in that form.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from asusual.core.habits import Habit, Kind, Op, Value
from asusual.core.sites import site_of
from asusual.memory.statements import new_statement
from asusual.nodes.reading.allusions import sort_of
from asusual.nodes.reading.amounts import amounts_in
from asusual.nodes.reading.order import take_sort
from asusual.nodes.reading.sentence import CLAUSE_START, GAP, WORD, Sentence, holds, is_a, pattern

# A longer clause is prose, and trying each way to cut it would be slow.
LONGEST_CLAUSE = 200

_NAME = rf"(?-i:(?!I\b)(?=[^\W\d_]*[A-ZÀ-Þ])){WORD}"
_PLAIN = rf"(?:{_NAME}|(?!@grammar|@operators|@dates|@superlatives|@degrees){WORD})"
_PHRASE = rf"{_PLAIN}(?: (?:& )?{_PLAIN}){{0,3}}"
_LIST = rf"{_PHRASE}(?:(?:,? (?:and|n?or)|,) {_PHRASE})*"
_TOPIC = rf"(?:(?:my|our|an?) )?(?P<topic>{_PHRASE}(?: (?:and|or) {_PHRASE})?)"
_THINGS = r"(?:(?:the|my|any) )?(?:\w*things?|stuff|@containers)"
_FROM_NOW = r"from now on|in (?:the )?future"
_OPENING = rf"(?:@courtesies|{_FROM_NOW}|also|and|by the way|(?:@leading )?(?:remember|note)(?: that)?)[,:]? "
_CLOSING = (
    rf"(?:,? (?-i:(?![A-Z]))(?:@courtesies|{_FROM_NOW}|again|ever|any ?more|instead|too)|, not \w+(?=\W*$))*"
    r"[.;!,\s]*$"
)
_SITE = r"(?:\b(?:on|at|from) )?(?P<site>(?:[\w-]+\.)+@domains|https?://[^\s,]+)(?::\d+)?,?"
_FOR_TOPIC = (
    rf"^(?:for|with|when it comes to|when (?:i )?\w+(?: for)?) {_TOPIC},? (?=(?:i|i'm|my|never|always)\b)",
    rf" (?:for|when (?:i )?(?:buy|shop)\w*(?: for)?) {_TOPIC}$",
)
_CHOOSE = r"(?!\w+ed\b|bought|own)(?:@liking|buy|order|book|shop|choose|eat|drink|fly|spend|pay)"
_ANY_VERB = rf"(?:(?:want|like) to )?(?:{_CHOOSE}|@wanting|@getting|@looking|(?:show|buy|suggest|recommend)\w*)(?: me)?"
_LASTING = rf"{_FROM_NOW}|\b(?:never(?= {_ANY_VERB}\b|.* again\b)|always|ever|any ?more|remember)\b"
_NOT = r"(?:i(?: will|'ll|'m|'d)? )?(?:never(?: ever| again)?|(?:do not|don'?t|won'?t)(?: ever)?|no longer|stop)"
_REFUSING = (
    rf"(?:{_NOT} {_ANY_VERB}|(?:i )?(?:@habitually )?(?:avoid|dislike|hate)|i can(?:'t|not) (?:stand|eat|have)"
    rf"|never(?: again)?(?! mind| {_ANY_VERB}\b)|no more|nothing|@excluding)"
)
_CHOOSING = rf"(?:(?:i (?:(?!would)@habitually|only)|always)(?: {_ANY_VERB})?|i (?:@adverbs |now )?{_CHOOSE})"
# Unless more is said, these may be meant for one task, or be a title.
_FOR_NOW = r"^(?!i |i'|my )(?!.* is my )|^i (?:do not|don'?t) (?!@liking|eat|drink|buy|spend)|^i (?:like|love|use) \S+$"
_BOUNDS: dict[str, Op] = {
    "price": "lte",
    "duration": "lte",
    "distance": "lte",
    "rating": "gte",
    "reviews": "gte",
}
_OPPOSITE: dict[Op, Op] = {"lte": "gte", "gte": "lte"}
_SIZE = r"(?:(?:uk|us|eu) ?)?\d[\d.,/x½]*[a-z]{0,2}(?: ?(?:uk|us|eu))?|(?:extra[ -]|x+-)?@evidence.letter_sizes|x+l"
_JOINT = r"(?:,? (?:and|but|so)|,| -) "
# What follows a colon, a quotation mark or an order to write may be anybody's words.
_OTHERS_WORDS = rf'["“«]|:(?:\s|$)|{CLAUSE_START}\s*(?!buy|order|book)@other_work'
_TASK = r"^(?:@courtesies,? )*(?:@leading|@verbs|i(?:'d)? @wanting)"


class Message(NamedTuple):
    statements: list[Habit]
    rest: str
    """The message without the clauses that state them."""


@dataclass(frozen=True)
class _Preference:
    key: str
    value: Value
    kind: Kind = "attribute"
    op: Op = "eq"
    unit: str | None = None
    topics: tuple[str, ...] = ()
    enabled: bool = True


@lru_cache(maxsize=256)
def read_message(text: str, *, to_remember: bool = False) -> Message:
    """Unless it is given `to_remember`, what may be meant for one task only ("my budget is 30") is left in the rest."""
    statements: list[Habit] = []
    rest: list[str] = []
    for sentence in re.split(r"(?<=[.;!?])\s+|\s*\n\s*", text.strip()):
        is_own = not any(holds(each, _OTHERS_WORDS) for each in rest)
        found = _in_sentence(" ".join(sentence.split()), to_remember) if is_own else None
        statements += found.statements if found else []
        rest += filter(None, [found.rest if found else sentence])
    if not statements:
        return Message([], text)
    return Message(statements, " ".join(each for each in rest if not is_a(each, r"(?:@courtesies|\W)+")))


def _in_sentence(sentence: str, to_remember: bool) -> Message | None:
    if len(sentence) > 2 * LONGEST_CLAUSE:
        return None
    if whole := _in_clause(sentence, to_remember):
        return Message(whole, "")
    for joint in pattern(_JOINT).finditer(sentence):
        before, after = sentence[: joint.start()], sentence[joint.end() :]
        if first := _in_clause(before, to_remember):
            if others := _in_sentence(after, to_remember):
                return Message([*first, *others.statements], others.rest)
            if holds(after, _TASK):
                return Message(first, after)
        is_task = holds(before, _TASK) and not holds(before, rf"{_OTHERS_WORDS}|\bthat\b")
        if is_task and (last := _in_clause(after, to_remember)):
            return Message(last, before)
    return None


def _in_clause(clause: str, to_remember: bool) -> list[Habit]:
    if len(clause) > LONGEST_CLAUSE or "?" in clause:
        return []
    body = pattern(_CLOSING).sub("", pattern(rf"^(?:{_OPENING})+").sub("", clause.replace("’", "'")), count=1)
    site, topics = None, _parts(None)
    if found := pattern(_SITE).search(body):
        site, body = site_of(found[0].split()[-1].rstrip(",")), " ".join(body.replace(found[0], " ").split())
    for template in _FOR_TOPIC:
        if found := pattern(template).search(body):
            topics, body = _parts(found["topic"]), body.replace(found[0], "", 1)
    is_lasting = to_remember or holds(clause, _LASTING)
    if not is_lasting and holds(body, _FOR_NOW):
        return []
    if site and (chosen := _site_choice(body, site)):
        preferences, site = [chosen], None
    else:
        preferences = list(_preferences(body, clause, bool(topics or site)))
    habits = []
    for each in (replace(each, topics=each.topics or topics) for each in preferences):
        if each.key == "price" and not (each.topics or is_lasting or holds(body, "@usual|@habitually")):
            return []
        is_rule = bool(each.topics) and holds(body, rf"^(?:{_NOT}|i only)\b")
        habits.append(new_statement(clause.strip(" ,;"), **vars(each), site=site, required=is_rule))
    return habits


def _preferences(body: str, clause: str, is_scoped: bool) -> Iterator[_Preference]:
    def form(template: str) -> re.Match[str] | None:
        return pattern(template).fullmatch(body)

    i_am = r"i(?:'?m| am)(?P<ended> no longer| not)?"
    named = rf"(?P<usual>@usual )?(?P<name>{_PHRASE})(?: (?:for|of|in) {_TOPIC})?"
    if found := form(rf"{i_am} allergic to (?P<things>{_LIST})"):
        for thing in _parts(found["things"]):
            yield _Preference("exclude", thing, op="not", enabled=not found["ended"])
    elif found := form(rf"{i_am}(?: an?)? (?P<diet>\w+[ae]tarian|vegan)"):
        yield _Preference("diet", found["diet"], topics=("food", "recipe", "restaurant"), enabled=not found["ended"])
    elif found := form(rf"i(?: now)? live in (?P<place>{_PHRASE}(?:, {_NAME})?)"):
        yield _Preference("home", found["place"], "location")
    elif found := form(
        r"i(?: now| @habitually)?(?P<verb> wear| take|'?m| am)(?: now)?(?: an?)?(?P<label> size)? "
        rf"(?P<size>{_SIZE})(?(label)|(?: size)?)(?P<link> in)?(?: {_TOPIC})?"
    ):
        yield from _size(found)
    elif found := form(rf"my {named}(?: is| are|'s|:)(?: now| @habitually)? (?P<value>.+)") or form(
        rf"(?P<value>{_PHRASE}) (?:is|are) my {named}"
    ):
        yield from _named(found)
    elif found := form(rf"(?P<lead>{_REFUSING}) (?P<object>.+)"):
        yield from _refused(found["lead"], found["object"], clause)
    elif found := form(rf"(?P<lead>{_CHOOSING}) (?P<object>.+)"):
        yield from _chosen(found["lead"], found["object"], is_scoped)


def _site_choice(body: str, site: str) -> _Preference | None:
    """The clause names nothing to choose but the site: "I buy books at X", "never X again"."""
    topic = rf"(?: (?:{_THINGS}|(?!{_NAME}|@sorting){_TOPIC}))?"
    if found := pattern(rf"(?:{_REFUSING}|{_NOT})(?: {_ANY_VERB})?{topic}").fullmatch(body):
        return _Preference("site", site, "site", "not", topics=_parts(found["topic"]))
    found = pattern(rf"{_CHOOSING}{topic}").fullmatch(body) or pattern(
        rf"my @usual (?=.*@request.slots.site)(?:@request.slots.site for )?(?:{_TOPIC} )??(?:@request.slots.site )?is"
    ).fullmatch(body)
    return _Preference("site", site, "site", topics=_parts(found["topic"])) if found else None


def _size(found: re.Match[str]) -> Iterator[_Preference]:
    """There is no size in "I am 43" or "I take 2 sugars"."""
    verb, is_letter = found["verb"].strip().lower(), not re.search(r"\d", found["size"])
    has_article = holds(found[0], r"\ban? ") and (found["link"] or is_letter)
    if verb == "wear" or holds(found[0], r"\bsize\b") or has_article:
        yield _Preference("size", found["size"], topics=_parts(found["topic"]) or _implied(found["size"]))


def _implied(size: str) -> tuple[str, ...]:
    return ("clothing",) if is_a(size, r"\d?[a-z -]+") else ()


def _named(found: re.Match[str]) -> Iterator[_Preference]:
    """As in "my shoe size is 43". The name must be a known sort of choice, or be called usual: a cat is neither."""
    name, value, topics = found["name"].lower(), found["value"], _parts(found["topic"])
    ending = pattern(r"(?:^| )(?P<key>@request.slots*)(?: @amounts.caps)?$").search(name)
    if holds(name, r"@relations|'s\b") or not (ending or found["usual"]):
        return
    key, sort = (ending["key"], sort_of(ending["key"]) or "choice") if ending else (name, "choice")
    before = pattern("@amounts.caps|@amounts.floors").sub("", name[: ending.start()]).strip() if ending else ""
    topics = topics or _parts(before)
    # "My time is limited" only describes. A name, or a colour or the like, is a choice.
    is_choice = found["usual"] or topics or holds(value, rf"^(?:{_NAME}|\d)") or is_a(key, "@request.synonyms*|diet")
    if sort in _BOUNDS:
        amount = next(iter(amounts_in(value)), None)
        if amount and is_a(value[: amount.start] + value[amount.end :], "about|around|"):
            op = _BOUNDS[sort] if amount.op == "eq" else amount.op
            yield _Preference(sort, amount.value, "filter", op, amount.unit, topics)
    elif sort == "sort":
        if found["usual"] or holds(name, "sort"):
            yield from _order(f"sort by {value}" if holds(value, "^@sort.fields*") else value)
    elif sort == "size":
        size = pattern(rf"(?:an? )?(?P<size>{_SIZE}|\d+ ?@amounts.units.size)(?: in {_TOPIC})?").fullmatch(value)
        if size:
            yield _Preference(key, size["size"], topics=topics or _parts(size["topic"]) or _implied(size["size"]))
    elif sort == "place":
        if is_a(value, rf"(?:{_NAME}|\d){WORD}?(?:,? {_PLAIN})*") or is_a(value, rf"{_NAME}(?:,? {_PLAIN})*"):
            yield _Preference(name, value, "location")
    elif sort == "choice" and is_a(value, _LIST) and is_choice:
        yield _one_of(key, _parts(value), topics)


def _refused(lead: str, words: str, clause: str) -> Iterator[_Preference]:
    if bound := _bound(lead, words):
        if bound.op in _OPPOSITE:
            yield replace(bound, op=_OPPOSITE[bound.op])
        return
    found = pattern(
        rf"(?:(?:(?:{_THINGS}|{_TOPIC}) )?(?:(?P<maker>from|(?:made )?by|at)|with|containing|made of) |any )?"
        rf"(?P<things>{_LIST})"
    ).fullmatch(words)
    if not found or (holds(lead, r"^never(?: again)?$") and not holds(f"{words} {clause}", rf"^{_NAME}|\bagain\b")):
        return
    if is_a(found["things"], _SIZE) or holds(found["things"], "@dates"):
        return
    is_food = holds(lead, "eat|drink|have")
    things = [pattern(r" (?:products?|items?|stuff)$").sub("", each) for each in _parts(found["things"])]
    last, topic = (things[-1], None) if is_food or found["topic"] or found["maker"] else _value_and_topic(things[-1])
    if topic and not holds(last, f"^{_NAME}") and not topic.endswith("s"):
        last, topic = things[-1], None
    for thing in (*things[:-1], last):
        # People write names without capitals, and "never ... again" is mostly said of a name.
        is_name = found["maker"] or holds(thing, f"^{_NAME}") or (holds(clause, r"\bagain\b") and thing[-1] != "s")
        key = "brand" if is_name and not is_food else "exclude"
        yield _Preference(key, thing, op="not", topics=_parts(found["topic"] or topic))


def _chosen(lead: str, words: str, is_scoped: bool) -> Iterator[_Preference]:
    if bound := _bound(lead, words):
        yield replace(bound, op=_BOUNDS[bound.key]) if bound.op == "eq" else bound
    elif order := list(_order(words)):
        yield from order
    elif not holds(lead, r"(?:@habitually|only)$") and (
        found := pattern(
            rf"(?:{_TOPIC} (?P<link>from|by|in) )?(?P<things>{_LIST})(?: (?:over|to|rather than|instead of) {_PHRASE})?"
        ).fullmatch(words)
    ):
        *others, last = _parts(found["things"])
        last, topic = (last, found["topic"]) if found["topic"] else _value_and_topic(last, is_scoped)
        is_name = holds(last, f"^{_NAME}") and found["link"] != "in"
        # "I like turtles" does not say what is to be chosen, or where.
        if (is_name or topic or is_scoped) and not holds(last, r"day$|days$"):
            yield _one_of("brand" if is_name else "feature", (*others, last), _parts(topic))


def _bound(lead: str, words: str) -> _Preference | None:
    """As in "more than 40 euros on wine" or "things rated 4 stars or more"."""
    if len(amounts := amounts_in(words)) != 1:
        return None
    amount = amounts[0]
    measure = amount.measure or ("price" if holds(lead, "spend|pay") else "")
    around = f"{words[: amount.start]} {words[amount.end :]}".split()
    found = pattern(rf"(?:on )?(?:{_THINGS}|{_TOPIC})?(?: ?(?:with|that costs?))?").fullmatch(" ".join(around))
    if measure not in _BOUNDS or not found:
        return None
    unit = None if _BOUNDS[measure] == "gte" else amount.unit
    return _Preference(measure, amount.value, "filter", amount.op, unit, _parts(found["topic"]))


def _order(words: str) -> Iterator[_Preference]:
    sentence = Sentence(words)
    sorts = take_sort(sentence)
    left = " ".join(pattern(rf"{GAP}|@sorting|\bthe\b").sub(" ", sentence.rest).split())
    if sorts and (found := pattern(rf"(?:{_THINGS}|them|ones?|{_TOPIC})?").fullmatch(left)):
        yield _Preference("sort", sorts[0].value, "sort", topics=_parts(found["topic"]))


def _value_and_topic(phrase: str, is_scoped: bool = False) -> tuple[str, str | None]:
    """A name, or the words before the last noun, and then the kind of thing: "Sony | headphones", "oat | milk"."""
    if name := pattern(rf"{_NAME}(?: (?:& )?{_NAME})*").match(phrase):
        return name[0], phrase[name.end() :].strip() or None
    value, _, noun = phrase.rpartition(" ")
    return (value, noun) if value and not is_scoped else (phrase, None)


def _one_of(key: str, values: tuple[str, ...], topics: tuple[str, ...]) -> _Preference:
    return (
        _Preference(key, values[0], topics=topics)
        if len(values) == 1
        else _Preference(key, [*values], op="in", topics=topics)
    )


def _parts(listed: str | None) -> tuple[str, ...]:
    return tuple(pattern(r",? (?:and|n?or) |, ").split(listed)) if listed else ()
