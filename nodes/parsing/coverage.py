"""Accounts for every word of a request: a reader took it, it is inert where it stands, or it is not understood.

The patterns here say what is inert, so a wording that nobody foresaw is declined. They are matched against a clause
in which `¦` stands for what a reader took and `§` for the subject.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from asusual.core.constraints import Constraint, Intent
from asusual.core.text.matching import singular_words
from asusual.memory.recall.page_reference import PageReference
from asusual.memory.recall.time_expressions import PAST_ACTIVITY_CLAUSE, normalise_request
from asusual.nodes.parsing.parts.constraints import KEEP_COMMAND
from asusual.nodes.parsing.parts.slots import PreferenceSlot
from asusual.nodes.parsing.parts.subject import Subject
from asusual.nodes.parsing.scanner import (
    CONSUMED_MARK,
    NUMBER,
    OPERATOR,
    SUBJECT_MARK,
    TextScanner,
    compile_pattern,
    contains_pattern,
    matches_pattern,
)

_TIME_PHRASE = r"@dates|\byesterday\b|(?:\S+ )?@amounts.units.duration"
_OCCASION = rf"(?:'s|'m|'re|\b(?:its|im|am|is|are|was|were))(?: \w+)? (?!\w*thing)\w+ing\b|@breakage|{_TIME_PHRASE}"
_OWN_THING_BROKE = (
    r"(?:(?:my|our|the)(?: old)? §+(?: (?:just|has|have|is|are|finally))* @breakage|@breakage (?:my|our) §+)"
)
# A wish, a dislike, a preference, a name or a figure says something about the item that is wanted.
_AFFECTS_TASK = (
    rf"{OPERATOR}|{CONSUMED_MARK}|\d|[$€£]|(?-i:(?<=\s)(?!I\b)[A-Z])|@amounts.numbers*|@degree_words"
    r"|@superlatives|@excluding|@exclusion_suffixes"
    r"|@want_verbs|@dislike_verbs|@like_verbs|@save_verbs|@keep.destinations*|@request.slots.price|@request.slots.size"
    r"|@request.slots.choice|@search_verbs(?! an? \w+$)|\b(?:something|anything|ones?)\b"
)


def is_background_remark(clause: str, subject: str, *, changes_site: bool) -> bool:
    """Before a change, a remark may only tell what became of the last such item. `clause` is marked as it was read."""
    named = " ".join(
        SUBJECT_MARK if singular_words(word) and set(singular_words(word)) <= set(singular_words(subject)) else word
        for word in clause.split()
    )
    named = compile_pattern(r"§+(?: §+)*").sub(SUBJECT_MARK, named)
    if changes_site:
        return not compile_pattern(rf"{_OWN_THING_BROKE}|{_TIME_PHRASE}|@courtesies|\W").sub(
            "", named
        ) and contains_pattern(named, "@breakage")
    if SUBJECT_MARK in clause and not contains_pattern(named, _OWN_THING_BROKE):
        return False
    return contains_pattern(named, _OCCASION) and not contains_pattern(
        compile_pattern(_TIME_PHRASE).sub("", named), _AFFECTS_TASK
    )


# With no verb that the rules know, more words than this are a sentence, perhaps in another language.
MAX_BARE_SUBJECT_WORDS = 4

_CLAUSE_BREAK = (
    r"[.,;:!?]+(?:\s|$)|\s[-–—]+\s|\s(?=(?:so|because)\s"
    r"|(?:and |then )+(?:(?:i|we|he|she|tell|do|take)\b|@verbs|@sort_verbs|@keep.verbs*))"
)
_TOKEN = r"[^\s.,;:!?¦§\"“”()*–—-]+"
_BEFORE_CONSUMED = r"(?=(?: (?:an?|the|some|all))? ?[\"“(]?[¦§])"
_IGNORABLE = (
    *(
        "@courtesies",
        "@openers",
        "@search_verbs",
        "@open_verbs",
        "@pick_verbs",
        "@want_verbs",
        "(?!available)@containers",
    ),
    r"\b(?:an?|the|some|this|that|these|those|me|us|you|u|there|here|one|then|so|good|nice|decent|great)\b",
    r"\b(?:i|we)(?:'d|'m|'re| am| are| would)?(?: @courtesies)? (?:@want_verbs|@search_verbs|like\b|(?=¦))"
    r"|\bfor (?:me|us)\b",
    r"^and\b|\band(?= ¦| (?:in|at|with|within|from|by|is|are|has|have) )",
    r"\b(?:all|only|do|run|take)(?= ¦)|(?<=¦ )only\b",
    r"(?:\b(?:that|which) )?(?:\b(?:is|are|has|have) )?(?:@match_verbs )?\b"
    rf"(?:in|on|at|for|from|with|within|by|to){_BEFORE_CONSUMED}",
    rf"(?:\b(?:that|which) )?(?:\b(?:is|are|has|have)|@match_verbs){_BEFORE_CONSUMED}",
    r"@containers (?:of|in|@before_topic|@before_title)|\b(?:in|on|from|of) the (?:§+ )?@containers",
    r"(?:\ban?|\bsome|@want_verbs) new(?= §)|\bthe look of\b",
)
_IGNORABLE_IF_READ_ONLY = (
    r"\b(?:what'?s|what|which|any|all|is|are|do|does|have|has|got|they|people|everyone|ones|things|stuff)\b",
    "@stock_questions",
    r"\b(?:again|also|only|instead|currently|today|a few|a couple of)\b|\bunder(?= ¦)|\babout(?= [¦§])",
    r"(?:\b(?:he|she)|\bmy @other_people) @want_verbs|\bput(?= .* on (?:the )?screen)",
)
_IGNORABLE_IN_JOURNEY = r"@route_phrases|@travel_verbs|@origin_phrases|\b(?:map|to|from|how|i|using|taking)\b"
_IGNORABLE_IN_REVISIT = r"@revisit|@recall.page_types*|@recall.views|\b(?:take|back|up|to|as|was|were)\b"
_SPLIT_PHRASAL_VERB = r"\b(\w+) (?:it|them|one|some|§+) (up|out)\b"
# A question's own words go to whoever answers it, who looks for one plain fact.
_UNSUPPORTED_IN_QUESTION = (
    rf"{OPERATOR}|{NUMBER}|(?!top)@degree_words|@superlatives|\b(?:and|my|our|why)\b|@keep.destinations*"
)
_UNSUPPORTED_IN_SUBJECT = (
    rf"(?-i:{OPERATOR}|\b(?:and|or)\b|^(?:last|next|top|most|least)\b|@superlatives)|(?<!\S)(?:x\d+|\d+x)(?!\S)"
    rf"|(?:^|^first |(?-i:(?=[a-z])))(?:{NUMBER})(?![ -]@amounts.units*)"
)


class ParsedParts(NamedTuple):
    """What the readers made of a request."""

    intent: Intent
    subject: Subject
    stated: list[Constraint]
    slots: list[PreferenceSlot]
    question: range
    pointer: PageReference | None
    keeps: bool
    ranked: bool
    """A sort or a place in the list singles out one item."""


def find_unparsed_phrases(sentence: TextScanner, task: ParsedParts) -> tuple[list[str], list[str]]:
    """The phrases that are not understood, and the clauses that were set aside as remarks."""
    text, subject = sentence.text, task.subject
    marked = (
        sentence.unparsed[: subject.start]
        + SUBJECT_MARK * (subject.end - subject.start)
        + sentence.unparsed[subject.end :]
    )
    doubted = [*sentence.suspect_spans, *_suspect_spans(sentence, task)]
    clauses = list(_clause_spans(text, marked))
    unread, remarks = [], []
    for start, end in clauses:
        spans = [(first, min(last, end)) for first, last in doubted if start <= first < end]
        left = _unparsed_word_spans(text, marked, start, end, task)
        may_be_remark = left and not spans and _precedes_task(marked, end)
        if may_be_remark and is_background_remark(
            marked[start:end], subject.text, changes_site=not task.intent.read_only
        ):
            remarks.append(text[start:end])
        elif spans or left:
            unread.append(_expand_to_phrase(text, marked, spans + left, start, end))
    return list(dict.fromkeys(unread)), remarks


def _clause_spans(text: str, marked: str) -> Iterator[tuple[int, int]]:
    start = 0
    for found in compile_pattern(_CLAUSE_BREAK).finditer(text):
        if marked[found.start()] not in (CONSUMED_MARK, SUBJECT_MARK):
            yield start, found.start()
            start = found.end()
    yield start, len(text)


def _precedes_task(marked: str, end: int) -> bool:
    """A scene is set before the task. What is said after it amends it."""
    return contains_pattern(
        marked[end:], rf"@verbs|@route_phrases|[{CONSUMED_MARK}{SUBJECT_MARK}]"
    ) and not contains_pattern(
        marked[:end], r"(?:^|[.,;!?] |@openers )(?:@search_verbs|@open_verbs|@pick_verbs|@keep_verbs) (?!my\b)"
    )


def _unparsed_word_spans(text: str, marked: str, start: int, end: int, task: ParsedParts) -> list[tuple[int, int]]:
    clause = marked[start:end]
    if task.pointer and _describes_past_page(text[start:end], task.pointer):
        found = _unsupported_in_revisit(clause, task.pointer, changes_site=not task.intent.read_only)
    else:
        inert = {at for span in _ignorable_spans(clause, start, task) for at in range(*span)}
        own = set(singular_words(task.subject.text))
        found = [
            word
            for word in re.finditer(_TOKEN, clause)
            if not inert.issuperset(range(*word.span())) and re.search(r"[\w×+&]", word[0])
            if not (
                singular_words(word[0])
                and own.issuperset(singular_words(word[0]))
                and not matches_pattern(word[0], "@grammar")
            )
            if start + word.start() not in task.question or contains_pattern(word[0], _UNSUPPORTED_IN_QUESTION)
        ]
    return [(start + word.start(), start + word.end()) for word in found]


def _ignorable_spans(clause: str, start: int, task: ParsedParts) -> Iterator[tuple[int, int]]:
    intent = task.intent
    sorts = any(each.kind == "sort" for each in task.stated) or any(slot.value_type == "sort" for slot in task.slots)
    conditional = (
        *((intent.read_only, template) for template in _IGNORABLE_IF_READ_ONLY),
        (intent.goal == "form", _IGNORABLE_IN_JOURNEY),
        (task.pointer is not None, _IGNORABLE_IN_REVISIT),
        (task.pointer is not None and (task.pointer.anchor or task.pointer.ordinal), "@request.ordinals*"),
        (intent.goal == "other" and not (intent.read_only or task.keeps), "@other_verbs"),
        (task.keeps, r"@save_verbs|@keep_verbs|\bwith it\b"),
        (sorts, r"@sort_verbs"),
    )
    for template in (*_IGNORABLE, *(template for applies, template in conditional if applies)):
        yield from (found.span() for found in compile_pattern(template).finditer(clause))
    for found in compile_pattern(_SPLIT_PHRASAL_VERB).finditer(clause):
        if matches_pattern(f"{found[1]} {found[2]}", "@search_verbs|@pick_verbs"):
            yield found.span()
    # A pronoun stands for the subject only once that has been named.
    for found in compile_pattern(r"\b(?:it|them|em)\b(?!')").finditer(clause):
        if start + found.start() >= task.subject.start:
            yield found.span()


def _describes_past_page(clause: str, pointer: PageReference) -> bool:
    words = normalise_request(clause)
    told = [pointer.when.phrase if pointer.when else "", pointer.anchor.words if pointer.anchor else ""]
    return bool(PAST_ACTIVITY_CLAUSE.search(words)) or any(each and (each in words or words in each) for each in told)


def _unsupported_in_revisit(clause: str, pointer: PageReference, *, changes_site: bool) -> list[re.Match[str]]:
    """Recall reads a page's subject, its time and an event beside it, but no negation, condition or quantity."""
    dated = [pointer.when, pointer.anchor and pointer.anchor.reference.when]
    taken = " ".join([*(when.phrase for when in dated if when), pointer.anchor.words if pointer.anchor else ""])
    read = {
        *taken.split(),
        "same",
        *(("another", "and") if pointer.anchor else ()),
        *(("but", "didnt", "not", "never") if pointer.is_negated else ()),
    }
    template = rf"{OPERATOR}|{NUMBER}|@superlatives(?<!latest)|@excluding|\band\b"
    template += r"|^(?:did|have|was|were|why|what|can i|could i)\b" if changes_site else ""
    return [found for found in compile_pattern(template).finditer(clause) if normalise_request(found[0]) not in read]


def _suspect_spans(sentence: TextScanner, task: ParsedParts) -> Iterator[tuple[int, int]]:
    """Words that were taken or look inert, but say more than the intent does."""
    text, subject, intent = sentence.text, task.subject, task.intent
    quoted = sentence.is_preceded_by(subject.start, r"[\"“]")
    if subject.end > subject.start and not quoted and _is_suspect_subject(sentence, task):
        yield subject.start, subject.end
    # "Cheaper" compares with something, which only a follow-up has.
    if subject.text and (
        found := compile_pattern(r"\bcheaper\b(?! than)|\b(?:more|less|better) @sort.fields*").search(text)
    ):
        yield found.span()
    # A last verb with no object is a step of its own, as "and check out" is, not a way of looking at the subject.
    if found := compile_pattern(r"(?:,|\band|\bthen) (?P<verb>@verbs)(?:,? @courtesies)*[.!?]*$").search(
        sentence.unparsed
    ):
        yield found.span("verb")
    # A page of the past is opened as it was, whatever the user's habits.
    if (
        task.pointer
        and not task.keeps
        and (found := compile_pattern("@as_usual|@usual|(?!would)@habitually").search(text))
    ):
        yield found.span()
    if intent.read_only:
        return
    yield from (found.span("verb") for found in list(compile_pattern(KEEP_COMMAND).finditer(sentence.unparsed))[1:])
    # "Can I add ...?" and "add it?" may only ask, and "in all sizes" is several items.
    if not contains_pattern(text, r"\b(?:can|could|would|will) (?:you|u)\b"):
        yield from (found.span() for found in compile_pattern(r"(?:@keep_verbs|@keep.verbs*)[^.!?]*\?").finditer(text))
    yield from (found.span() for found in compile_pattern(r"\b(?:(?:can|could) i|all(?! my))\b").finditer(text))
    yield from (
        (slot.start, slot.start + 1) for slot in task.slots if contains_pattern(slot.name, rf"{OPERATOR}|{NUMBER}")
    )
    for each in task.stated:
        # A change is made now or not at all, and a lone number may be a quantity.
        loose = each.key in ("date", "time") or (each.key == "feature" and matches_pattern(each.texts[0], NUMBER))
        if task.keeps and loose and (at := text.find(each.texts[0])) >= 0:
            yield at, at + len(each.texts[0])


def _is_suspect_subject(sentence: TextScanner, task: ParsedParts) -> bool:
    subject = task.subject
    words = sentence.text[subject.start : subject.end]
    if contains_pattern(words, _UNSUPPORTED_IN_SUBJECT) and not sentence.is_preceded_by(
        subject.start, r"@containers @before_topic(?: the)?"
    ):
        return True
    # "The cart" is the user's own, not something to search for.
    if matches_pattern(words, r"(?:shopping )?@keep.destinations*(?<!s)") and not sentence.is_preceded_by(
        subject.start, r"\ban?(?: @vague_adjectives)?"
    ):
        return True
    is_prose = len(words.split()) > MAX_BARE_SUBJECT_WORDS and not words.istitle()
    if is_prose and not contains_pattern(sentence.text, "@verbs|@keep.verbs*"):
        return True
    # "Add some mugs" does not say how many.
    several = contains_pattern(words, r"[^s']s$") and not (
        task.ranked or task.intent.named or contains_pattern(sentence.text, r"\ba pair\b")
    )
    return several and not task.intent.read_only


def _expand_to_phrase(text: str, marked: str, spans: list[tuple[int, int]], start: int, end: int) -> str:
    """The unread words with those that they govern, so that "two" is reported as "two kettles"."""
    first, last = min(span[0] for span in spans), max(span[1] for span in spans)
    lead = compile_pattern(r"(?:(?:@prepositions|@determiners) )*$").search(marked, start, first)
    tail = re.compile(r"¦*[^¦]*").match(marked, last, end)
    return text[lead.start() if lead else first : tail.end() if tail else last].strip()
