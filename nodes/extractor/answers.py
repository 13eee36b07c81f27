"""Parses the user's answers to questions into constraints, and turns answers into habits to be saved.

Names such as `@courtesies` in the patterns stand for word lists (see `parsing.scanner.compile_pattern`).
"""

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
from asusual.nodes.parsing.statement_forms import DEFAULT_BOUND_OPS
from asusual.nodes.parsing.statements import parse_statements

# Anything longer is taken for a sentence rather than a value.
MAX_VALUE_WORDS = 6

# "any colour is fine", "I don't mind", "not sure", "up to you"
_NO_PREFERENCE = (
    r"(?:@no_preference|any (?:@request.slots*|one|of them))"
    r"(?: (?:is|are) (?:fine|@vague_adjectives)| will do| works| you (?:@like_verbs|think))?"
    r"|(?:i |it )?(?:do|does|can)(?: not|n?'?t|not) (?:know|care|mind|matter|remember|have (?:one|an? \w+))"
    r"|(?:i(?:'?m| am| have)? )?(?:not sure|no (?:idea|clue|preference))|dunno|idk"
    r"|(?:it'?s )?up to you|you (?:@pick_verbs|decide)"
)
# "anything but Sony", "I don't like nuts", "no dairy". Capitalised names such as "No Fear" and "Not Another Brand" do
# not match.
_EXCLUSION = (
    r"(?:(?:any\w*(?: \w+)? )?(?:but|except)|i (?:do not|don'?t) (?:@like_verbs|@want_verbs)"
    r"|(?-i:(?![A-Z]\w* [A-Z]\w* [A-Z]))(?:not|never|no(?= (?-i:[a-z]))|without|avoid))"
    r" (?P<things>(?!@grammar|@degree_words|@dates)[^\s?]+(?: [^\s?]+){0,3}?)(?: again)?"
)
# Words before the value: "yes, ", "I'd like ", "go with ". The first word of a capitalised name such as "Hello Kitty"
# or "Just Eat" does not match.
_LEAD_IN = (
    r"(?:@courtesies|yes|well), |(?-i:(?![A-Z]\w* [A-Z]))(?:@courtesies|@adverbs) |(?:maybe|probably|@habitually) "
    r"|i (?:think|guess) |it(?:'s| is) |make it |(?:i(?:'d|'ll| would| will)?|let'?s)(?: @habitually)? "
    r"(?:@like_verbs|@want_verbs|@pick_verbs|go with|have|buy|say) |go (?:with|for) |(?-i:the) "
)
# Words after the value: ", please", " is fine", " this time".
_SIGN_OFF = (
    r"(?:,? (?:please|pls|thanks|thank you|i (?:think|guess)|(?:is|would be) (?:fine|@vague_adjectives)|"
    r"(?-i:ones?|this time)))*"
    r"(?:(?<!\b\w\.\w)[.!]+)?$"
)
# A lower-case function word, which shows that a text is not a name. "And", "of" and "the" do not count, because of
# names such as "Fruit of the Loom".
_FUNCTION_WORD = r"\b(?-i:(?=[a-z]{2}))(?!(?:and|of|the)\b)(?:@grammar|@superlatives)\b"
# The operator that a bare number implies: "30" is at most 30 as a price, and "4" is at least 4 as a rating.
_DEFAULT_OPS = {**DEFAULT_BOUND_OPS, "party": "eq"}
_ANSWER_FIELDS = {"source": "user", "confidence": 1.0, "hard": True, "answered": True, "why": "your answer"}


def format_option(candidate: Constraint) -> str:
    """Returns the candidate as it is shown among a question's options: its description without the key."""
    return candidate.describe().removeprefix(f"{candidate.key}: ")


def parse_answer(
    answer: str, blank: Constraint, candidates: Sequence[Constraint], choices: Sequence[SiteChoice]
) -> list[Constraint]:
    """Returns the constraints that an answer gives, or an empty list if it expresses no preference.

    `blank` has the kind and key that were asked about, `candidates` are the options that were offered, and `choices`
    are the values that the site is known to accept.
    """
    constraints = _constraints_in_answer(answer.strip(), blank, candidates, choices)
    return [constraint.model_copy(update=_ANSWER_FIELDS) for constraint in constraints]


def _constraints_in_answer(
    answer: str, blank: Constraint, candidates: Sequence[Constraint], choices: Sequence[SiteChoice]
) -> list[Constraint]:
    exact = _find_exact_candidate(answer, candidates)
    if exact and not matches_pattern(answer, "@no_preference"):
        return [exact]
    if _is_no_preference(answer) or _leaves_blank(answer, blank, choices):
        return []

    value = _extract_value(answer, blank.key)
    if excluded := _parse_exclusion(value):
        if blank.kind == "site":
            # Excluding a site answers the question only if it leaves exactly one option.
            others = [candidate for candidate in candidates if not contains_phrase(format_option(candidate), excluded)]
            return others if len(others) == 1 else []
        if _cannot_be_negated(blank):
            return _parse_free_text(answer, blank)
        return [_exclusion_constraint(excluded, blank)]
    if chosen := _match_candidate(value, candidates):
        return [chosen]
    return [match_site_choice(constraint, choices) for constraint in _parse_free_text(answer, blank)]


def _is_no_preference(answer: str) -> bool:
    """Returns whether the answer is empty, or each clause says only that the user does not know or does not mind."""
    if not answer.strip():
        return True
    filler = compile_pattern(r"@courtesies|@adverbs")
    clauses = [filler.sub("", clause).strip() for clause in re.split(r"[,.;!]", answer.replace("’", "'"))]
    clauses = [collapse_whitespace(clause) for clause in clauses if clause]
    return bool(clauses) and all(matches_pattern(clause, _NO_PREFERENCE) for clause in clauses)


def _leaves_blank(answer: str, blank: Constraint, choices: Sequence[SiteChoice]) -> bool:
    """Returns whether a placeholder such as "n/a" means "no value". In a free-text field it is the text to type."""
    is_free_text = value_type_of(blank.key) in (None, "place") and blank.kind not in ("site", "sort", "episode")
    if is_free_text or not _is_placeholder(answer):
        return False
    return not any(contains_phrase(str(choice.value), answer) for choice in choices)


def _is_placeholder(answer: str) -> bool:
    """Returns whether the text has no word or number, like "n/a" and "-". "M", "H&M" and "S/M" are real values."""
    if re.search(r"[^\W_]{2}|[^\W_a-zA-Z]|[&+]|^\w\W?$", answer):
        return False
    letters = split_words(answer)
    return not (letters and all(matches_pattern(letter, "@history_text.letter_sizes") for letter in letters))


def _extract_value(answer: str, key: str) -> str:
    """Strips the words around a value: "I'd like Sony, please" gives "Sony". Free text is returned whole."""
    for statement in parse_statements(answer, to_remember=True).statements[:1]:
        if statement.op in ("eq", "in") and singular_words(statement.key) == singular_words(key)[-1:]:
            return " or ".join(habit_value_texts(statement))
    bare = compile_pattern(_SIGN_OFF).sub("", answer.replace("’", "'"), count=1)
    bare = compile_pattern(rf"^(?:{_LEAD_IN})+").sub("", bare)
    # The answer may repeat the key, as in "brand: Sony".
    name = re.escape(key.split()[-1] if key.split() else key)
    bare = re.sub(rf"(?i)^(?:an? )?{name}(?: is|:)? (?=\S)", "", bare)
    is_free_text = value_type_of(key) is None and answer.rstrip(".!") == bare
    return bare if bare and not is_free_text and (_is_value(bare) or _parse_exclusion(bare)) else answer


def _parse_exclusion(text: str) -> str | None:
    """Returns what an answer excludes: "anything but Sony" gives "Sony"."""
    match = compile_pattern(_EXCLUSION).fullmatch(text)
    return match["things"] if match and _is_value(match["things"]) else None


def _is_value(text: str) -> bool:
    """Returns whether the text is a few words that name something, rather than a sentence."""
    return len(text.split()) <= MAX_VALUE_WORDS and not contains_pattern(
        text, r"\?|(?-i:\bI\b|(?![A-Z]))(?:@pronouns|@auxiliaries)"
    )


def _cannot_be_negated(blank: Constraint) -> bool:
    if blank.kind in ("sort", "episode", "terminal_action"):
        return True
    return value_type_of(blank.key) in (*_DEFAULT_OPS, "everything")


def _exclusion_constraint(excluded: str, blank: Constraint) -> Constraint:
    names = compile_pattern(r",? (?:and|n?or) |, ?").split(excluded)
    return blank.model_copy(update={"op": "not", "value": names[0] if len(names) == 1 else names})


def _find_exact_candidate(answer: str, candidates: Sequence[Constraint]) -> Constraint | None:
    words = singular_words(answer)
    return next((candidate for candidate in candidates if singular_words(format_option(candidate)) == words), None)


def _match_candidate(answer: str, candidates: Sequence[Constraint]) -> Constraint | None:
    """Returns the option that the answer names in full or in part. "Yes" chooses the option if there is only one."""
    if exact := _find_exact_candidate(answer, candidates):
        return exact
    partial = [candidate for candidate in candidates if either_contains(format_option(candidate), answer)]
    if len(partial) == 1 and not matches_pattern(answer, r"@excluding .*|[\d.]+"):
        return partial[0]
    if len(candidates) == 1 and matches_pattern(answer, r"(?:y|yes|yeah|yep|ok|sure)[.!]?"):
        return candidates[0]
    return None


def _parse_free_text(answer: str, blank: Constraint) -> list[Constraint]:
    """Parses an answer that is none of the options, according to the type of value that was asked for."""
    value_type, answer = value_type_of(blank.key), _extract_value(answer, blank.key)
    change: dict[str, object] = {"value": answer}
    if blank.kind == "site":
        change = {"value": site_of(answer) or answer}
    elif value_type == "everything":
        return list(parse_request(f"show things with {answer}").stated)
    elif blank.kind == "sort" and (stated := parse_request(answer).find_stated("sort")):
        change = {"value": stated.value}
    elif value_type == "avoid":
        return [_exclusion_constraint(compile_pattern("^(?:i'm |i am )?@excluding ").sub("", answer), blank)]
    elif value_type in _DEFAULT_OPS and (amounts := find_amounts(answer)):
        amount = amounts[0]
        change = {
            "op": _DEFAULT_OPS[value_type] if amount.op == "eq" else amount.op,
            "value": amount.value,
            "unit": amount.unit,
        }
    elif value_type in ("choice", "size") and " or " in answer and _is_value(answer):
        change = {"op": "in", "value": re.split(r",? or |, ", answer)}
    return [blank.model_copy(update=change)]


def _is_worth_saving(answered: Constraint) -> bool:
    """Rejects answers that are not really values, such as "same as last time" for a brand or "cheap" for a price."""
    value_type = value_type_of(answered.key)
    if not answered.via and any(map(_is_placeholder, answered.texts)):
        return False
    if answered.via or value_type not in ("choice", "size", *_DEFAULT_OPS):
        return True
    if value_type in _DEFAULT_OPS:
        return any(map(str.isdigit, "".join(answered.texts)))
    return all(
        _is_value(text) and matches_pattern(text, r".*[^\W_].*") and not contains_pattern(text, _FUNCTION_WORD)
        for text in answered.texts
    )


def habits_from_answers(request: Request, resolution: Resolution) -> list[Habit]:
    """Returns the habits to save so that the same questions are not asked again.

    `resolution` must be the one that was made with the answers. A page or a destination holds for one request only,
    and is not saved.
    """
    site = next((str(constraint.value) for constraint in resolution.constraints if constraint.kind == "site"), None)
    return [
        _habit_from_answer(constraint, request, resolution.intent.subject, site)
        for constraint in resolution.constraints
        if constraint.answered and constraint.kind != "episode" and constraint.id != "location-to"
        if _is_worth_saving(constraint)
    ]


def _habit_from_answer(answered: Constraint, request: Request, subject: str, site: str | None) -> Habit:
    topics = []
    if subject and answered.kind in ("filter", "attribute", "site"):
        # A budget or a brand for one kind of thing says nothing about another.
        topics = [subject]
    elif answered.kind == "site":
        topics = [request.text]

    key = answered.key
    if answered.kind == "location":
        # The id also says which place was asked about: "location-to-gym" gives "to gym".
        key = answered.id.removeprefix("location-").replace("-", " ")

    # An answer that is not limited to a topic replaces the habit that left the question open.
    replaced_id = None if topics else answered.habit_id
    new_id = habit_id(site, answered.kind, key, "answer", answered.id, *singular_words(" ".join(topics)))
    return Habit(
        **answered.model_dump(include={"kind", "op", "value", "unit", "via"}),
        id=replaced_id or new_id,
        key=key,
        site=site,
        scope="topic" if topics else ("site" if site else "everywhere"),
        topics=topics,
        confidence=1.0,
        last_seen=request.now,
        source="user",
    )
