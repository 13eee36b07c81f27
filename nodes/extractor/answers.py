"""The user's answers: what they mean now, and how they are remembered."""

import re
from collections.abc import Sequence

from asusual.core.constraints import Constraint, Request, Resolution
from asusual.core.habits import Choice, Habit, habit_id
from asusual.core.sites import site_of
from asusual.core.text import mentions, stems, words
from asusual.memory.statements import values_of
from asusual.nodes.common.choices import as_known
from asusual.nodes.reading.allusions import sort_of
from asusual.nodes.reading.amounts import amounts_in
from asusual.nodes.reading.preferences import read_message
from asusual.nodes.reading.read import read
from asusual.nodes.reading.sentence import holds, is_a, pattern

LONGEST_VALUE = 6  # words

_NO_PREFERENCE = (
    r"(?:@indifferent|any (?:@request.slots*|one|of them))"
    r"(?: (?:is|are) (?:fine|@praise)| will do| works| you (?:@liking|think))?"
    r"|(?:i |it )?(?:do|does|can)(?: not|n?'?t|not) (?:know|care|mind|matter|remember|have (?:one|an? \w+))"
    r"|(?:i(?:'?m| am| have)? )?(?:not sure|no (?:idea|clue|preference))|dunno|idk"
    r"|(?:it'?s )?up to you|you (?:@getting|decide)"
)
# "No Fear" and "Not Another Brand" are names.
_REFUSAL = (
    r"(?:(?:any\w*(?: \w+)? )?(?:but|except)|i (?:do not|don'?t) (?:@liking|@wanting)"
    r"|(?-i:(?![A-Z]\w* [A-Z]\w* [A-Z]))(?:not|never|no(?= (?-i:[a-z]))|without|avoid))"
    r" (?P<things>(?!@grammar|@degrees|@dates)[^\s?]+(?: [^\s?]+){0,3}?)(?: again)?"
)
# A capital after one of these may go on with a name: "Hello Kitty", "Just Eat".
_LEAD_IN = (
    r"(?:@courtesies|yes|well), |(?-i:(?![A-Z]\w* [A-Z]))(?:@courtesies|@adverbs) |(?:maybe|probably|@habitually) "
    r"|i (?:think|guess) |it(?:'s| is) |make it |(?:i(?:'d|'ll| would| will)?|let'?s)(?: @habitually)? "
    r"(?:@liking|@wanting|@getting|go with|have|buy|say) |go (?:with|for) |(?-i:the) "
)
_SIGN_OFF = (
    r"(?:,? (?:please|pls|thanks|thank you|i (?:think|guess)|(?:is|would be) (?:fine|@praise)|(?-i:ones?|this time)))*"
    r"(?:(?<!\b\w\.\w)[.!]+)?$"
)
# In a name, a word of grammar has a capital or only joins the others: "Fruit of the Loom".
_LOOSE_WORD = r"\b(?-i:(?=[a-z]{2}))(?!(?:and|of|the)\b)(?:@grammar|@superlatives)\b"
_BOUNDS = {"price": "lte", "duration": "lte", "distance": "lte", "rating": "gte", "reviews": "gte", "party": "eq"}
_ANSWERED = {"source": "user", "confidence": 1.0, "hard": True, "answered": True, "why": "your answer"}


def as_option(candidate: Constraint) -> str:
    return candidate.describe().removeprefix(f"{candidate.key}: ")


def read_answer(
    answer: str, blank: Constraint, candidates: Sequence[Constraint], choices: Sequence[Choice]
) -> list[Constraint]:
    """The constraints in an answer to a question about `blank`'s kind and key; none for "no preference"."""
    answer = answer.strip()
    exact = [
        each for each in candidates if stems(as_option(each)) == stems(answer) and not is_a(answer, "@indifferent")
    ]
    is_typed_as_is = sort_of(blank.key) in (None, "place") and blank.kind not in ("site", "sort", "episode")
    is_blank = (
        not is_typed_as_is and _is_placeholder(answer) and not any(mentions(str(c.value), answer) for c in choices)
    )
    if not exact and (is_no_preference(answer) or is_blank):
        return []
    if exact:
        found = exact[:1]
    elif (things := _refused(_core(answer, blank.key))) and blank.kind == "site":
        others = [each for each in candidates if not mentions(as_option(each), things)]
        found = others if len(others) == 1 else []
    elif things:
        found = _in_own_words(answer, blank) if _is_bounded(blank) else [_ruled_out(things, blank)]
    elif chosen := _chosen(_core(answer, blank.key), candidates):
        found = [chosen]
    else:
        found = [as_known(each, choices) for each in _in_own_words(answer, blank)]
    return [each.model_copy(update=_ANSWERED) for each in found]


def is_no_preference(answer: str) -> bool:
    """Each clause says only that the user does not know or does not mind."""
    clauses = re.split(r"[,.;!]", answer.replace("’", "'"))
    bare = [text for clause in clauses if (text := pattern(r"@courtesies|@adverbs").sub("", clause).strip())]
    return not answer.strip() or (bool(bare) and all(is_a(" ".join(each.split()), _NO_PREFERENCE) for each in bare))


def _is_placeholder(answer: str) -> bool:
    """It holds no word and no number, as "n/a" and "-" do. A letter by itself, "H&M" and "S/M" are values."""
    if re.search(r"[^\W_]{2}|[^\W_a-zA-Z]|[&+]|^\w\W?$", answer):
        return False
    return not (words(answer) and all(is_a(each, "@evidence.letter_sizes") for each in words(answer)))


def _core(answer: str, key: str) -> str:
    """The value without the words around it: "Sony" of "I'd like Sony, please". A text to be typed stays whole."""
    for statement in read_message(answer, to_remember=True).statements[:1]:
        if statement.op in ("eq", "in") and stems(statement.key) == stems(key)[-1:]:
            return " or ".join(values_of(statement))
    bare = pattern(rf"^(?:{_LEAD_IN})+").sub("", pattern(_SIGN_OFF).sub("", answer.replace("’", "'"), count=1))
    name = re.escape(key.split()[-1] if key.split() else key)
    bare = re.sub(rf"(?i)^(?:an? )?{name}(?: is|:)? (?=\S)", "", bare)
    is_text = sort_of(key) is None and answer.rstrip(".!") == bare
    return bare if bare and not is_text and (_is_value(bare) or _refused(bare)) else answer


def _refused(text: str) -> str | None:
    """What is ruled out by an answer such as "anything but Sony"."""
    found = pattern(_REFUSAL).fullmatch(text)
    return found["things"] if found and _is_value(found["things"]) else None


def _is_value(text: str) -> bool:
    """A few words that name something, and do not make a sentence."""
    return len(text.split()) <= LONGEST_VALUE and not holds(text, r"\?|(?-i:\bI\b|(?![A-Z]))(?:@pronouns|@auxiliaries)")


def _is_bounded(blank: Constraint) -> bool:
    return blank.kind in ("sort", "episode", "terminal_action") or sort_of(blank.key) in (*_BOUNDS, "everything")


def _ruled_out(things: str, blank: Constraint) -> Constraint:
    names = pattern(r",? (?:and|n?or) |, ?").split(things)
    return blank.model_copy(update={"op": "not", "value": names[0] if len(names) == 1 else names})


def _chosen(answer: str, candidates: Sequence[Constraint]) -> Constraint | None:
    shown = [as_option(candidate) for candidate in candidates]
    exact = [each for each, text in zip(candidates, shown, strict=True) if stems(text) == stems(answer)]
    near = [
        each for each, text in zip(candidates, shown, strict=True) if mentions(text, answer) or mentions(answer, text)
    ]
    if exact or (len(near) == 1 and not is_a(answer, r"@excluding .*|[\d.]+")):
        return (exact or near)[0]
    return candidates[0] if len(candidates) == 1 and is_a(answer, r"(?:y|yes|yeah|yep|ok|sure)[.!]?") else None


def _in_own_words(answer: str, blank: Constraint) -> list[Constraint]:
    sort, answer = sort_of(blank.key), _core(answer, blank.key)
    change: dict[str, object] = {"value": answer}
    if blank.kind == "site":
        change = {"value": site_of(answer) or answer}
    elif sort == "everything":
        return list(read(f"show things with {answer}").stated)
    elif blank.kind == "sort" and (stated := read(answer).states("sort")):
        change = {"value": stated.value}
    elif sort == "avoid":
        return [_ruled_out(pattern("^(?:i'm |i am )?@excluding ").sub("", answer), blank)]
    elif sort in _BOUNDS and (amounts := amounts_in(answer)):
        amount = amounts[0]
        change = {"op": _BOUNDS[sort] if amount.op == "eq" else amount.op, "value": amount.value, "unit": amount.unit}
    elif sort in ("choice", "size") and " or " in answer and _is_value(answer):
        change = {"op": "in", "value": re.split(r",? or |, ", answer)}
    return [blank.model_copy(update=change)]


def _was_understood(answered: Constraint) -> bool:
    """Words that are no value, such as "same as last time" for a brand or "cheap" for a price, must not last."""
    sort = sort_of(answered.key)
    if not answered.via and any(map(_is_placeholder, answered.texts)):
        return False
    if answered.via or sort not in ("choice", "size", *_BOUNDS):
        return True
    if sort in _BOUNDS:
        return any(map(str.isdigit, "".join(answered.texts)))
    return all(
        _is_value(text) and is_a(text, r".*[^\W_].*") and not holds(text, _LOOSE_WORD) for text in answered.texts
    )


def habits_from_answers(request: Request, resolution: Resolution) -> list[Habit]:
    """What to save so that the same question is not asked again. `resolution` is the one made with the answers."""
    site = next((str(each.value) for each in resolution.constraints if each.kind == "site"), None)
    subject = resolution.intent.subject
    habits = []
    for constraint in resolution.constraints:
        if not constraint.answered or constraint.kind == "episode" or constraint.id == "location-to":
            continue
        if not _was_understood(constraint):
            continue
        # A budget or a brand for one sort of thing says nothing about another.
        topical = bool(subject) and constraint.kind in ("filter", "attribute", "site")
        topics = [subject] if topical else [request.text] if constraint.kind == "site" else []
        key = (
            constraint.id.removeprefix("location-").replace("-", " ")
            if constraint.kind == "location"
            else constraint.key
        )
        overridden = None if topics else constraint.habit_id
        habits.append(
            Habit(
                **constraint.model_dump(include={"kind", "op", "value", "unit", "via"}),
                id=overridden
                or habit_id(site, constraint.kind, key, "answer", constraint.id, *stems(" ".join(topics))),
                key=key,
                site=site,
                scope="topic" if topics else "site" if site else "everywhere",
                topics=topics,
                confidence=1.0,
                last_seen=request.now,
                source="user",
            )
        )
    return habits
