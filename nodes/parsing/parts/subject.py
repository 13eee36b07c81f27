"""What is being looked for, among whatever else the user says."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from asusual.core.text.matching import singularise
from asusual.nodes.parsing.scanner import (
    CLAUSE_START,
    WORD,
    TextScanner,
    compile_pattern,
    contains_pattern,
    matches_pattern,
)

PHRASE_BOUNDARY = r"@grammar|@match_verbs|@breakage|@want_verbs|@openers|@before_title"
"""Words that no name of a thing holds."""

_VERB_MARK = "→"
# Right after "show me", a word such as "suits" or "matches" is the thing sought.
# So is a preposition that is capitalised as part of a name: "Over Easy egg pans".
_AS_A_NOUN = (
    rf"(?:(?<={_VERB_MARK} )|(?<={_VERB_MARK} me ))"
    r"(?:(?=@match_verbs)(?!\w+(?:ing|ed)\b)|(?=@prepositions)(?-i:(?=[A-Z][a-z]+ [A-Z])))"
)
# Addresses have been taken by now, so a dotted word after "on" is a topic.
_CONNECTOR = r" (?:of|and|or|for)(?= (?!@other_people|@dates|@vague_adjectives))| on(?= [a-z]+\.@domains)"
_NOUN_PHRASE = (
    rf"(?<![\w'-])(?:{_AS_A_NOUN}|(?!{PHRASE_BOUNDARY}|@vague_adjectives(?= ))){WORD}"
    rf"(?:(?:{_CONNECTOR})? (?!{PHRASE_BOUNDARY}){WORD})*"
)
_QUANTITY_PREFIX = (
    r"(?:(?<=\bmy )old |(?<=\bour )old |(?:@amounts.numbers*) )?"
    r"(?:(?:\d )?(?:@containers|@portions) (?:of|for) (?:@vague_adjectives )?)?"
)
_NOT_A_SUBJECT = (
    r"@search_verbs|@open_verbs|@pick_verbs|@request.slots*|@vague_adjectives|@portions|@dates"
    r"|@amounts.numbers*|\d+|@item_attributes"
)
# "My usual cabin" is a preference, but "cabins" are things to look for.
_SUBJECT_IF_PLURAL = "@request.slots.place|@request.slots.choice"
_X_ABOUT_Y = (
    rf"(?:\b(?P<article>the|that|this) (?:\w+ )?)?(?P<holder>(?!@grammar|\w+ing\b){WORD}) "
    r"(?:about|regarding|called|titled|(?<=thread )on|(?<=threads )on|(?<=article )on) (?:the |an? )?"
    rf"(?P<text>(?!@grammar|\d){WORD}(?: (?!(?:and|but|then|so|i|saying|like|for)\b|@fillers|@match_verbs){WORD})*)"
)
# What may stand between a word that points at the subject and the subject.
_AFTER_CUE = (
    r"(?:[\s¦:\"“]|@determiners|(?:me|us|for|what|which|of|if|they|have|old)\b|@fillers|@vague_adjectives|@amounts.numbers*"
    r"|(?:@containers|@portions)(?: @before_topic)?)*$"
)
# How surely the words before a phrase make it the subject.
_CUE_SCORES = (
    (2.0, rf"\b(?:was|were) {_VERB_MARK}+{_AFTER_CUE}"),
    (
        6.0,
        rf"(?:{_VERB_MARK}|(?:@containers|new) @before_topic|\bhow many|\b(?:price|cost|rating|name) of){_AFTER_CUE}",
    ),
    (5.0, rf"(?:\b(?:any|what|which|what'?s|how much (?:is|are|does|do))\b|@stock_questions){_AFTER_CUE}"),
    (4.5, rf"@want_verbs{_AFTER_CUE}"),
    (4.0, r"(?:@breakage|replace|replacing) (?:my|our|the)(?: old)? $"),
    (3.0, r"\b(?:some|no|new|another)(?: @vague_adjectives)? $"),
    (2.5, rf"{CLAUSE_START}{_AFTER_CUE}"),
    (2.0, r"@determiners $"),
    (0.0, r"(?<!¦ )\b(?:in|with|from|by|under) $"),
)
# No pointer stands further than this many characters from its subject.
MAX_CUE_DISTANCE_CHARS = 70
BROKEN_ITEM_SCORE = 4.0
DEFAULT_SCORE = 1.0
PLURAL_BONUS = 0.6


class Subject(NamedTuple):
    text: str = ""
    start: int = 0
    end: int = 0
    definite: bool = False
    """It names one particular item."""


def find_subject(sentence: TextScanner) -> Subject:
    """The run of plain words that the rest of the request points at most surely; the earliest of equals."""
    quoted = compile_pattern(r"[\"“]([^\"”¦]{2,80})[\"”]").search(sentence.rest)
    if quoted and not sentence.is_preceded_by(quoted.start(), r"@match_verbs|\b(?:with|in|from)"):
        return Subject(
            quoted[1],
            quoted.start(1),
            quoted.end(),
            sentence.is_preceded_by(quoted.start(), r"@before_title|\bthe(?: \w+)?"),
        )
    marked = _mark_verbs(sentence)
    if described := _find_described_subject(marked):
        return described
    scored = [(score, subject) for subject in _candidates(marked) if (score := _score(marked, subject))]
    return max(scored, key=lambda each: each[0])[1] if scored else Subject()


def _mark_verbs(sentence: TextScanner) -> str:
    marked = sentence.rest
    for found in compile_pattern(
        r"@search_verbs|@open_verbs|@pick_verbs|@keep_verbs|@other_verbs|@sort_verbs|\b\w+(?= me\b)"
    ).finditer(marked):
        if _is_verb(sentence, found):
            marked = marked[: found.start()] + _VERB_MARK * len(found[0]) + marked[found.end() :]
    return marked


def _is_verb(sentence: TextScanner, found: re.Match[str]) -> bool:
    """Words such as "list", "book" and "set" are nouns too, so their neighbours decide."""
    after = sentence.rest[found.end() :]
    if sentence.is_preceded_by(found.start(), rf"{CLAUSE_START}|\b(?:to|you|u)"):
        has_object = contains_pattern(after, r"^(?: (?:@determiners|@pronouns|what\b|@amounts.numbers*)|\s*¦)")
        return has_object or not matches_pattern(found[0], "@also_nouns")
    if sentence.is_preceded_by(found.start(), "@determiners"):
        return False
    return (
        " " in found[0]
        or matches_pattern(found[0], "show|find|see|browse")
        or contains_pattern(after, r"^ (?:me|an?|the|some)\b")
    )


def _find_described_subject(marked: str) -> Subject | None:
    """In "the film about a heist" it is the heist that tells one film from another."""
    found = compile_pattern(_X_ABOUT_Y).search(marked)
    if found is None:
        return None
    text = compile_pattern(r"(?: (?:@grammar|@breakage))+$").sub("", found["text"])
    one = found["article"] is not None and not contains_pattern(found["holder"], r"[^s]s$|@collections")
    return Subject(text, found.start("text"), found.start("text") + len(text), one)


def _candidates(marked: str) -> Iterator[Subject]:
    for run in compile_pattern(_NOUN_PHRASE).finditer(marked):
        preface = compile_pattern(_QUANTITY_PREFIX).match(marked, run.start(), run.end())
        start = preface.end() if preface else run.start()
        whole = compile_pattern(r"(?: today| tonight| tomorrow)+$").sub("", marked[start : run.end()])
        text = compile_pattern(r"(?:(?:^| )@containers)+$").sub("", whole)
        plural = (
            text.endswith("s")
            and matches_pattern(singularise(text), _SUBJECT_IF_PLURAL)
            and not contains_pattern(text, "@amounts.multi_valued")
        )
        if text and (plural or not matches_pattern(text, _NOT_A_SUBJECT)):
            yield Subject(text, start, start + len(whole), _is_definite(_text_before(marked, start), whole))


def _text_before(marked: str, start: int) -> str:
    return marked[max(0, start - MAX_CUE_DISTANCE_CHARS) : start]


def _is_definite(lead: str, whole: str) -> bool:
    tail = compile_pattern(rf"\b(?:the|that|this){_AFTER_CUE}").search(lead)
    if tail is None or contains_pattern(f"{tail[0]}{whole}", "@collections"):
        return False
    titled = contains_pattern(whole, r"(?-i:^[A-Z]\S* (?:\S+ )*[A-Z0-9]\S*$)")
    return titled or not (contains_pattern(whole, r"[^s]s$") or contains_pattern(tail[0], r"[^s]s @before_topic"))


def _score(marked: str, subject: Subject) -> float:
    lead, after = _text_before(marked, subject.start), marked[subject.end :]
    if contains_pattern(subject.text, r"^(?:@other_people|\w+'s \w+ing$)") or contains_pattern(after, r"^ ones?\b"):
        return 0
    score = next((weight for weight, pointer in _CUE_SCORES if contains_pattern(lead, pointer)), DEFAULT_SCORE)
    if contains_pattern(after, r"^(?: (?:just|has|have|is|are|finally))* @breakage"):
        score = max(score, BROKEN_ITEM_SCORE)
    return score + (PLURAL_BONUS if score and contains_pattern(subject.text, r"[^s']s$") else 0)
