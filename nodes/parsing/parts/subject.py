"""Finds the subject of a request: the thing that the user is looking for.

Every noun phrase is a candidate, and is scored by the cue before it, such as "find me" or "I need".
"""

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
"""Words that cannot be part of a noun phrase."""

# Replaces each character of a verb, so that patterns can refer to verbs without listing them.
_VERB_MARK = "→"
# Right after "show me", a word such as "suits" or "matches" is the thing sought.
# So is a preposition that is capitalised as part of a name: "Over Easy egg pans".
_AS_A_NOUN = (
    rf"(?:(?<={_VERB_MARK} )|(?<={_VERB_MARK} me ))"
    r"(?:(?=@match_verbs)(?!\w+(?:ing|ed)\b)|(?=@prepositions)(?-i:(?=[A-Z][a-z]+ [A-Z])))"
)
# Words that may join the parts of a noun phrase. URLs are already consumed, so a dotted word after "on" is a topic.
_CONNECTOR = r" (?:of|and|or|for)(?= (?!@other_people|@dates|@vague_adjectives))| on(?= [a-z]+\.@domains)"
_NOUN_PHRASE = (
    rf"(?<![\w'-])(?:{_AS_A_NOUN}|(?!{PHRASE_BOUNDARY}|@vague_adjectives(?= ))){WORD}"
    rf"(?:(?:{_CONNECTOR})? (?!{PHRASE_BOUNDARY}){WORD})*"
)
# Words before the subject that are not part of it: "my old", "a list of".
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
# "the article about solar panels" -> "solar panels"
_X_ABOUT_Y = (
    rf"(?:\b(?P<article>the|that|this) (?:\w+ )?)?(?P<holder>(?!@grammar|\w+ing\b){WORD}) "
    r"(?:about|regarding|called|titled|(?<=thread )on|(?<=threads )on|(?<=article )on) (?:the |an? )?"
    rf"(?P<text>(?!@grammar|\d){WORD}(?: (?!(?:and|but|then|so|i|saying|like|for)\b|@fillers|@match_verbs){WORD})*)"
)
# The words that may come between a cue and the subject.
_AFTER_CUE = (
    r"(?:[\s¦:\"“]|@determiners|(?:me|us|for|what|which|of|if|they|have|old)\b|@fillers|@vague_adjectives|@amounts.numbers*"
    r"|(?:@containers|@portions)(?: @before_topic)?)*$"
)
# The score of a candidate that follows each cue. The first match counts, and 0 rules the candidate out.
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
# How far before a candidate to look for its cue.
MAX_CUE_DISTANCE_CHARS = 70
# In "my kettle broke", the user probably wants a kettle.
BROKEN_ITEM_SCORE = 4.0
DEFAULT_SCORE = 1.0
PLURAL_BONUS = 0.6


class Subject(NamedTuple):
    text: str = ""
    start: int = 0
    end: int = 0
    definite: bool = False
    """Whether it names one particular item."""


def find_subject(scanner: TextScanner) -> Subject:
    """Returns quoted text, the topic of "X about Y", or else the best-scoring noun phrase (the first, in a tie)."""
    quoted = compile_pattern(r"[\"“]([^\"”¦]{2,80})[\"”]").search(scanner.rest)
    if quoted and not scanner.is_preceded_by(quoted.start(), r"@match_verbs|\b(?:with|in|from)"):
        return Subject(
            quoted[1],
            quoted.start(1),
            quoted.end(),
            scanner.is_preceded_by(quoted.start(), r"@before_title|\bthe(?: \w+)?"),
        )
    marked = _mark_verbs(scanner)
    if described := _find_described_subject(marked):
        return described
    scores = {subject: _score(marked, subject) for subject in _candidates(marked)}
    candidates = [subject for subject, score in scores.items() if score]
    return max(candidates, key=lambda subject: scores[subject], default=Subject())


def _mark_verbs(scanner: TextScanner) -> str:
    marked = scanner.rest
    for match in compile_pattern(
        r"@search_verbs|@open_verbs|@pick_verbs|@keep_verbs|@other_verbs|@sort_verbs|\b\w+(?= me\b)"
    ).finditer(marked):
        if _is_verb(scanner, match):
            marked = marked[: match.start()] + _VERB_MARK * len(match[0]) + marked[match.end() :]
    return marked


def _is_verb(scanner: TextScanner, match: re.Match[str]) -> bool:
    """Uses the neighbouring words to decide whether a word such as "list", "book" or "set" is a verb here."""
    after = scanner.rest[match.end() :]
    if scanner.is_preceded_by(match.start(), rf"{CLAUSE_START}|\b(?:to|you|u)"):
        has_object = contains_pattern(after, r"^(?: (?:@determiners|@pronouns|what\b|@amounts.numbers*)|\s*¦)")
        return has_object or not matches_pattern(match[0], "@also_nouns")
    if scanner.is_preceded_by(match.start(), "@determiners"):
        return False
    return (
        " " in match[0]
        or matches_pattern(match[0], "show|find|see|browse")
        or contains_pattern(after, r"^ (?:me|an?|the|some)\b")
    )


def _find_described_subject(marked: str) -> Subject | None:
    """Returns the topic of "X about Y". In "the film about a heist", "heist" is what identifies the film."""
    match = compile_pattern(_X_ABOUT_Y).search(marked)
    if match is None:
        return None
    text = compile_pattern(r"(?: (?:@grammar|@breakage))+$").sub("", match["text"])
    is_definite = match["article"] is not None and not contains_pattern(match["holder"], r"[^s]s$|@collections")
    return Subject(text, match.start("text"), match.start("text") + len(text), is_definite)


def _candidates(marked: str) -> Iterator[Subject]:
    for phrase in compile_pattern(_NOUN_PHRASE).finditer(marked):
        prefix = compile_pattern(_QUANTITY_PREFIX).match(marked, phrase.start(), phrase.end())
        start = prefix.end() if prefix else phrase.start()
        full_text = compile_pattern(r"(?: today| tonight| tomorrow)+$").sub("", marked[start : phrase.end()])
        text = compile_pattern(r"(?:(?:^| )@containers)+$").sub("", full_text)
        plural = (
            text.endswith("s")
            and matches_pattern(singularise(text), _SUBJECT_IF_PLURAL)
            and not contains_pattern(text, "@amounts.multi_valued")
        )
        if text and (plural or not matches_pattern(text, _NOT_A_SUBJECT)):
            yield Subject(text, start, start + len(full_text), _is_definite(_text_before(marked, start), full_text))


def _text_before(marked: str, start: int) -> str:
    return marked[max(0, start - MAX_CUE_DISTANCE_CHARS) : start]


def _is_definite(before: str, full_text: str) -> bool:
    """Returns whether a phrase names one item: it follows "the", "that" or "this", and is singular or a title."""
    tail = compile_pattern(rf"\b(?:the|that|this){_AFTER_CUE}").search(before)
    if tail is None or contains_pattern(f"{tail[0]}{full_text}", "@collections"):
        return False
    is_title = contains_pattern(full_text, r"(?-i:^[A-Z]\S* (?:\S+ )*[A-Z0-9]\S*$)")
    return is_title or not (contains_pattern(full_text, r"[^s]s$") or contains_pattern(tail[0], r"[^s]s @before_topic"))


def _score(marked: str, subject: Subject) -> float:
    before, after = _text_before(marked, subject.start), marked[subject.end :]
    if contains_pattern(subject.text, r"^(?:@other_people|\w+'s \w+ing$)") or contains_pattern(after, r"^ ones?\b"):
        return 0
    score = next((weight for weight, cue in _CUE_SCORES if contains_pattern(before, cue)), DEFAULT_SCORE)
    if contains_pattern(after, r"^(?: (?:just|has|have|is|are|finally))* @breakage"):
        score = max(score, BROKEN_ITEM_SCORE)
    return score + (PLURAL_BONUS if score and contains_pattern(subject.text, r"[^s']s$") else 0)
