"""What is being looked for, among whatever else the user says."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from asusual.core.text import singular
from asusual.nodes.reading.sentence import CLAUSE_START, WORD, Sentence, holds, is_a, pattern

BREAK = r"@grammar|@fitting|@mishaps|@wanting|@leading|@naming"
"""Words that no name of a thing holds."""

_VERB = "→"
# Right after "show me", a word such as "suits" or "matches" is the thing sought.
# So is a preposition that is capitalised as part of a name: "Over Easy egg pans".
_AS_A_NOUN = (
    rf"(?:(?<={_VERB} )|(?<={_VERB} me ))"
    r"(?:(?=@fitting)(?!\w+(?:ing|ed)\b)|(?=@prepositions)(?-i:(?=[A-Z][a-z]+ [A-Z])))"
)
# Addresses have been taken by now, so a dotted word after "on" is a topic.
_JOINING = r" (?:of|and|or|for)(?= (?!@relations|@dates|@praise))| on(?= [a-z]+\.@domains)"
_RUN = (
    rf"(?<![\w'-])(?:{_AS_A_NOUN}|(?!{BREAK}|@praise(?= ))){WORD}"
    rf"(?:(?:{_JOINING})? (?!{BREAK}){WORD})*"
)
_PREFACE = (
    r"(?:(?<=\bmy )old |(?<=\bour )old |(?:@amounts.numbers*) )?"
    r"(?:(?:\d )?(?:@containers|@portions) (?:of|for) (?:@praise )?)?"
)
_NO_THING = r"@looking|@opening|@getting|@request.slots*|@praise|@portions|@dates|@amounts.numbers*|\d+|@aspects"
# "My usual cabin" is a preference, but "cabins" are things to look for.
_THINGS_TOO = "@request.slots.place|@request.slots.choice"
_DESCRIBED = (
    rf"(?:\b(?P<article>the|that|this) (?:\w+ )?)?(?P<holder>(?!@grammar|\w+ing\b){WORD}) "
    r"(?:about|regarding|called|titled|(?<=thread )on|(?<=threads )on|(?<=article )on) (?:the |an? )?"
    rf"(?P<text>(?!@grammar|\d){WORD}(?: (?!(?:and|but|then|so|i|saying|like|for)\b|@fillers|@fitting){WORD})*)"
)
# What may stand between a word that points at the subject and the subject.
_BETWEEN = (
    r"(?:[\s¦:\"“]|@determiners|(?:me|us|for|what|which|of|if|they|have|old)\b|@fillers|@praise|@amounts.numbers*"
    r"|(?:@containers|@portions)(?: @about)?)*$"
)
# How surely the words before a phrase make it the subject.
_POINTERS = (
    (2.0, rf"\b(?:was|were) {_VERB}+{_BETWEEN}"),
    (6.0, rf"(?:{_VERB}|(?:@containers|new) @about|\bhow many|\b(?:price|cost|rating|name) of){_BETWEEN}"),
    (5.0, rf"(?:\b(?:any|what|which|what'?s|how much (?:is|are|does|do))\b|@stocking){_BETWEEN}"),
    (4.5, rf"@wanting{_BETWEEN}"),
    (4.0, r"(?:@mishaps|replace|replacing) (?:my|our|the)(?: old)? $"),
    (3.0, r"\b(?:some|no|new|another)(?: @praise)? $"),
    (2.5, rf"{CLAUSE_START}{_BETWEEN}"),
    (2.0, r"@determiners $"),
    (0.0, r"(?<!¦ )\b(?:in|with|from|by|under) $"),
)
# No pointer stands further than this many characters from its subject.
REACH = 70
BROKEN_THING = 4.0
PLAIN = 1.0
PLURAL = 0.6


class Subject(NamedTuple):
    text: str = ""
    start: int = 0
    end: int = 0
    definite: bool = False
    """It names one particular item."""


def find_subject(sentence: Sentence) -> Subject:
    """The run of plain words that the rest of the request points at most surely; the earliest of equals."""
    quoted = pattern(r"[\"“]([^\"”¦]{2,80})[\"”]").search(sentence.rest)
    if quoted and not sentence.follows(quoted.start(), r"@fitting|\b(?:with|in|from)"):
        return Subject(
            quoted[1], quoted.start(1), quoted.end(), sentence.follows(quoted.start(), r"@naming|\bthe(?: \w+)?")
        )
    marked = _with_verbs_marked(sentence)
    if described := _described(marked):
        return described
    scored = [(score, subject) for subject in _candidates(marked) if (score := _score(marked, subject))]
    return max(scored, key=lambda each: each[0])[1] if scored else Subject()


def _with_verbs_marked(sentence: Sentence) -> str:
    marked = sentence.rest
    for found in pattern(r"@looking|@opening|@getting|@keeping|@other_work|@sorting|\b\w+(?= me\b)").finditer(marked):
        if _is_verb(sentence, found):
            marked = marked[: found.start()] + _VERB * len(found[0]) + marked[found.end() :]
    return marked


def _is_verb(sentence: Sentence, found: re.Match[str]) -> bool:
    """Words such as "list", "book" and "set" are nouns too, so their neighbours decide."""
    after = sentence.rest[found.end() :]
    if sentence.follows(found.start(), rf"{CLAUSE_START}|\b(?:to|you|u)"):
        has_object = holds(after, r"^(?: (?:@determiners|@pronouns|what\b|@amounts.numbers*)|\s*¦)")
        return has_object or not is_a(found[0], "@also_nouns")
    if sentence.follows(found.start(), "@determiners"):
        return False
    return " " in found[0] or is_a(found[0], "show|find|see|browse") or holds(after, r"^ (?:me|an?|the|some)\b")


def _described(marked: str) -> Subject | None:
    """In "the film about a heist" it is the heist that tells one film from another."""
    found = pattern(_DESCRIBED).search(marked)
    if found is None:
        return None
    text = pattern(r"(?: (?:@grammar|@mishaps))+$").sub("", found["text"])
    one = found["article"] is not None and not holds(found["holder"], r"[^s]s$|@collections")
    return Subject(text, found.start("text"), found.start("text") + len(text), one)


def _candidates(marked: str) -> Iterator[Subject]:
    for run in pattern(_RUN).finditer(marked):
        preface = pattern(_PREFACE).match(marked, run.start(), run.end())
        start = preface.end() if preface else run.start()
        whole = pattern(r"(?: today| tonight| tomorrow)+$").sub("", marked[start : run.end()])
        text = pattern(r"(?:(?:^| )@containers)+$").sub("", whole)
        plural = text.endswith("s") and is_a(singular(text), _THINGS_TOO) and not holds(text, "@amounts.several")
        if text and (plural or not is_a(text, _NO_THING)):
            yield Subject(text, start, start + len(whole), _is_definite(_lead(marked, start), whole))


def _lead(marked: str, start: int) -> str:
    return marked[max(0, start - REACH) : start]


def _is_definite(lead: str, whole: str) -> bool:
    tail = pattern(rf"\b(?:the|that|this){_BETWEEN}").search(lead)
    if tail is None or holds(f"{tail[0]}{whole}", "@collections"):
        return False
    titled = holds(whole, r"(?-i:^[A-Z]\S* (?:\S+ )*[A-Z0-9]\S*$)")
    return titled or not (holds(whole, r"[^s]s$") or holds(tail[0], r"[^s]s @about"))


def _score(marked: str, subject: Subject) -> float:
    lead, after = _lead(marked, subject.start), marked[subject.end :]
    if holds(subject.text, r"^(?:@relations|\w+'s \w+ing$)") or holds(after, r"^ ones?\b"):
        return 0
    score = next((weight for weight, pointer in _POINTERS if holds(lead, pointer)), PLAIN)
    if holds(after, r"^(?: (?:just|has|have|is|are|finally))* @mishaps"):
        score = max(score, BROKEN_THING)
    return score + (PLURAL if score and holds(subject.text, r"[^s']s$") else 0)
