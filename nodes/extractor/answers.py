"""The user's answers: what they mean now, and how they are remembered."""

import re
from collections.abc import Sequence

from asusual.core.constraints import Constraint, Request, Resolution
from asusual.core.habits import Habit, SiteChoice, habit_id
from asusual.core.text.matching import contains_phrase, either_contains, singular_words, split_words
from asusual.core.text.strings import collapse_whitespace
from asusual.core.web.sites import site_of
from asusual.memory.profile.statements import habit_value_texts
from asusual.nodes.common.choices import match_site_choice
from asusual.nodes.parsing.amounts import find_amounts
from asusual.nodes.parsing.parts.slots import value_type_of
from asusual.nodes.parsing.request import parse_request
from asusual.nodes.parsing.scanner import compile_pattern, contains_pattern, matches_pattern
from asusual.nodes.parsing.statements import parse_statements

MAX_VALUE_WORDS = 6  # words

_NO_PREFERENCE = (
    r"(?:@no_preference|any (?:@request.slots*|one|of them))"
    r"(?: (?:is|are) (?:fine|@vague_adjectives)| will do| works| you (?:@like_verbs|think))?"
    r"|(?:i |it )?(?:do|does|can)(?: not|n?'?t|not) (?:know|care|mind|matter|remember|have (?:one|an? \w+))"
    r"|(?:i(?:'?m| am| have)? )?(?:not sure|no (?:idea|clue|preference))|dunno|idk"
    r"|(?:it'?s )?up to you|you (?:@pick_verbs|decide)"
)
# "No Fear" and "Not Another Brand" are names.
_EXCLUSION = (
    r"(?:(?:any\w*(?: \w+)? )?(?:but|except)|i (?:do not|don'?t) (?:@like_verbs|@want_verbs)"
    r"|(?-i:(?![A-Z]\w* [A-Z]\w* [A-Z]))(?:not|never|no(?= (?-i:[a-z]))|without|avoid))"
    r" (?P<things>(?!@grammar|@degree_words|@dates)[^\s?]+(?: [^\s?]+){0,3}?)(?: again)?"
)
# A capital after one of these may go on with a name: "Hello Kitty", "Just Eat".
_LEAD_IN = (
    r"(?:@courtesies|yes|well), |(?-i:(?![A-Z]\w* [A-Z]))(?:@courtesies|@adverbs) |(?:maybe|probably|@habitually) "
    r"|i (?:think|guess) |it(?:'s| is) |make it |(?:i(?:'d|'ll| would| will)?|let'?s)(?: @habitually)? "
    r"(?:@like_verbs|@want_verbs|@pick_verbs|go with|have|buy|say) |go (?:with|for) |(?-i:the) "
)
_SIGN_OFF = (
    r"(?:,? (?:please|pls|thanks|thank you|i (?:think|guess)|(?:is|would be) (?:fine|@vague_adjectives)|"
    r"(?-i:ones?|this time)))*"
    r"(?:(?<!\b\w\.\w)[.!]+)?$"
)
# In a name, a word of grammar has a capital or only joins the others: "Fruit of the Loom".
_FUNCTION_WORD = r"\b(?-i:(?=[a-z]{2}))(?!(?:and|of|the)\b)(?:@grammar|@superlatives)\b"
_DEFAULT_BOUND_OPS = {
    "price": "lte",
    "duration": "lte",
    "distance": "lte",
    "rating": "gte",
    "reviews": "gte",
    "party": "eq",
}
_ANSWER_FIELDS = {"source": "user", "confidence": 1.0, "hard": True, "answered": True, "why": "your answer"}


def format_option(candidate: Constraint) -> str:
    return candidate.describe().removeprefix(f"{candidate.key}: ")


def parse_answer(
    answer: str, blank: Constraint, candidates: Sequence[Constraint], choices: Sequence[SiteChoice]
) -> list[Constraint]:
    """The constraints in an answer to a question about `blank`'s kind and key; none for "no preference"."""
    answer = answer.strip()
    exact = [
        each
        for each in candidates
        if singular_words(format_option(each)) == singular_words(answer)
        and not matches_pattern(answer, "@no_preference")
    ]
    is_typed_as_is = value_type_of(blank.key) in (None, "place") and blank.kind not in ("site", "sort", "episode")
    is_blank = (
        not is_typed_as_is
        and _is_placeholder(answer)
        and not any(contains_phrase(str(c.value), answer) for c in choices)
    )
    if not exact and (is_no_preference(answer) or is_blank):
        return []
    if exact:
        found = exact[:1]
    elif (things := _parse_exclusion(_extract_value(answer, blank.key))) and blank.kind == "site":
        others = [each for each in candidates if not contains_phrase(format_option(each), things)]
        found = others if len(others) == 1 else []
    elif things:
        found = _parse_free_text(answer, blank) if _cannot_be_negated(blank) else [_exclusion_constraint(things, blank)]
    elif chosen := _match_candidate(_extract_value(answer, blank.key), candidates):
        found = [chosen]
    else:
        found = [match_site_choice(each, choices) for each in _parse_free_text(answer, blank)]
    return [each.model_copy(update=_ANSWER_FIELDS) for each in found]


def is_no_preference(answer: str) -> bool:
    """Each clause says only that the user does not know or does not mind."""
    clauses = re.split(r"[,.;!]", answer.replace("’", "'"))
    bare = [text for clause in clauses if (text := compile_pattern(r"@courtesies|@adverbs").sub("", clause).strip())]
    return not answer.strip() or (
        bool(bare) and all(matches_pattern(collapse_whitespace(each), _NO_PREFERENCE) for each in bare)
    )


def _is_placeholder(answer: str) -> bool:
    """It holds no word and no number, as "n/a" and "-" do. A letter by itself, "H&M" and "S/M" are values."""
    if re.search(r"[^\W_]{2}|[^\W_a-zA-Z]|[&+]|^\w\W?$", answer):
        return False
    return not (
        split_words(answer) and all(matches_pattern(each, "@history_text.letter_sizes") for each in split_words(answer))
    )


def _extract_value(answer: str, key: str) -> str:
    """The value without the words around it: "Sony" of "I'd like Sony, please". A text to be typed stays whole."""
    for statement in parse_statements(answer, to_remember=True).statements[:1]:
        if statement.op in ("eq", "in") and singular_words(statement.key) == singular_words(key)[-1:]:
            return " or ".join(habit_value_texts(statement))
    bare = compile_pattern(rf"^(?:{_LEAD_IN})+").sub(
        "", compile_pattern(_SIGN_OFF).sub("", answer.replace("’", "'"), count=1)
    )
    name = re.escape(key.split()[-1] if key.split() else key)
    bare = re.sub(rf"(?i)^(?:an? )?{name}(?: is|:)? (?=\S)", "", bare)
    is_text = value_type_of(key) is None and answer.rstrip(".!") == bare
    return bare if bare and not is_text and (_is_value(bare) or _parse_exclusion(bare)) else answer


def _parse_exclusion(text: str) -> str | None:
    """What is ruled out by an answer such as "anything but Sony"."""
    found = compile_pattern(_EXCLUSION).fullmatch(text)
    return found["things"] if found and _is_value(found["things"]) else None


def _is_value(text: str) -> bool:
    """A few words that name something, and do not make a sentence."""
    return len(text.split()) <= MAX_VALUE_WORDS and not contains_pattern(
        text, r"\?|(?-i:\bI\b|(?![A-Z]))(?:@pronouns|@auxiliaries)"
    )


def _cannot_be_negated(blank: Constraint) -> bool:
    return blank.kind in ("sort", "episode", "terminal_action") or value_type_of(blank.key) in (
        *_DEFAULT_BOUND_OPS,
        "everything",
    )


def _exclusion_constraint(things: str, blank: Constraint) -> Constraint:
    names = compile_pattern(r",? (?:and|n?or) |, ?").split(things)
    return blank.model_copy(update={"op": "not", "value": names[0] if len(names) == 1 else names})


def _match_candidate(answer: str, candidates: Sequence[Constraint]) -> Constraint | None:
    shown = [format_option(candidate) for candidate in candidates]
    exact = [
        each for each, text in zip(candidates, shown, strict=True) if singular_words(text) == singular_words(answer)
    ]
    near = [each for each, text in zip(candidates, shown, strict=True) if either_contains(text, answer)]
    if exact or (len(near) == 1 and not matches_pattern(answer, r"@excluding .*|[\d.]+")):
        return (exact or near)[0]
    return (
        candidates[0] if len(candidates) == 1 and matches_pattern(answer, r"(?:y|yes|yeah|yep|ok|sure)[.!]?") else None
    )


def _parse_free_text(answer: str, blank: Constraint) -> list[Constraint]:
    sort, answer = value_type_of(blank.key), _extract_value(answer, blank.key)
    change: dict[str, object] = {"value": answer}
    if blank.kind == "site":
        change = {"value": site_of(answer) or answer}
    elif sort == "everything":
        return list(parse_request(f"show things with {answer}").stated)
    elif blank.kind == "sort" and (stated := parse_request(answer).find_stated("sort")):
        change = {"value": stated.value}
    elif sort == "avoid":
        return [_exclusion_constraint(compile_pattern("^(?:i'm |i am )?@excluding ").sub("", answer), blank)]
    elif sort in _DEFAULT_BOUND_OPS and (amounts := find_amounts(answer)):
        amount = amounts[0]
        change = {
            "op": _DEFAULT_BOUND_OPS[sort] if amount.op == "eq" else amount.op,
            "value": amount.value,
            "unit": amount.unit,
        }
    elif sort in ("choice", "size") and " or " in answer and _is_value(answer):
        change = {"op": "in", "value": re.split(r",? or |, ", answer)}
    return [blank.model_copy(update=change)]


def _is_worth_saving(answered: Constraint) -> bool:
    """Words that are no value, such as "same as last time" for a brand or "cheap" for a price, must not last."""
    sort = value_type_of(answered.key)
    if not answered.via and any(map(_is_placeholder, answered.texts)):
        return False
    if answered.via or sort not in ("choice", "size", *_DEFAULT_BOUND_OPS):
        return True
    if sort in _DEFAULT_BOUND_OPS:
        return any(map(str.isdigit, "".join(answered.texts)))
    return all(
        _is_value(text) and matches_pattern(text, r".*[^\W_].*") and not contains_pattern(text, _FUNCTION_WORD)
        for text in answered.texts
    )


def habits_from_answers(request: Request, resolution: Resolution) -> list[Habit]:
    """What to save so that the same question is not asked again. `resolution` is the one made with the answers."""
    site = next((str(each.value) for each in resolution.constraints if each.kind == "site"), None)
    subject = resolution.intent.subject
    habits = []
    for constraint in resolution.constraints:
        if not constraint.answered or constraint.kind == "episode" or constraint.id == "location-to":
            continue
        if not _is_worth_saving(constraint):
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
                or habit_id(site, constraint.kind, key, "answer", constraint.id, *singular_words(" ".join(topics))),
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
