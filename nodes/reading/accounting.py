"""Accounts for every word of a request: a reader took it, it is inert where it stands, or it is not understood.

The patterns here say what is inert, so a wording that nobody foresaw is declined. They are matched against a clause
in which `¦` stands for what a reader took and `§` for the subject.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from asusual.core.constraints import Constraint, Intent
from asusual.core.text import stems
from asusual.memory.recall.pointer import Pointer
from asusual.memory.when import TOLD, plain
from asusual.nodes.reading.allusions import Slot
from asusual.nodes.reading.remarks import is_remark
from asusual.nodes.reading.sentence import GAP, NUMBER, OPERATOR, SUBJECT, Sentence, holds, is_a, pattern
from asusual.nodes.reading.statements import KEEPING_ORDER
from asusual.nodes.reading.subject import Subject

# With no verb that the rules know, more words than this are a sentence, perhaps in another language.
LONGEST_BARE_SUBJECT = 4

_CLAUSE_BREAK = (
    r"[.,;:!?]+(?:\s|$)|\s[-–—]+\s|\s(?=(?:so|because)\s"
    r"|(?:and |then )+(?:(?:i|we|he|she|tell|do|take)\b|@verbs|@sorting|@request.keeping_verbs*))"
)
_TOKEN = r"[^\s.,;:!?¦§\"“”()*–—-]+"
_READ = r"(?=(?: (?:an?|the|some|all))? ?[\"“(]?[¦§])"
_INERT = (
    *(
        "@courtesies",
        "@leading",
        "@looking",
        "@opening",
        "@getting",
        "@wanting",
        "(?!available)@containers",
    ),
    r"\b(?:an?|the|some|this|that|these|those|me|us|you|u|there|here|one|then|so|good|nice|decent|great)\b",
    r"\b(?:i|we)(?:'d|'m|'re| am| are| would)?(?: @courtesies)? (?:@wanting|@looking|like\b|(?=¦))|\bfor (?:me|us)\b",
    r"^and\b|\band(?= ¦| (?:in|at|with|within|from|by|is|are|has|have) )",
    r"\b(?:all|only|do|run|take)(?= ¦)|(?<=¦ )only\b",
    rf"(?:\b(?:that|which) )?(?:\b(?:is|are|has|have) )?(?:@fitting )?\b(?:in|on|at|for|from|with|within|by|to){_READ}",
    rf"(?:\b(?:that|which) )?(?:\b(?:is|are|has|have)|@fitting){_READ}",
    r"@containers (?:of|in|@about|@naming)|\b(?:in|on|from|of) the (?:§+ )?@containers",
    r"(?:\ban?|\bsome|@wanting) new(?= §)|\bthe look of\b",
)
_WHEN_LOOKING = (
    r"\b(?:what'?s|what|which|any|all|is|are|do|does|have|has|got|they|people|everyone|ones|things|stuff)\b",
    "@stocking",
    r"\b(?:again|also|only|instead|currently|today|a few|a couple of)\b|\bunder(?= ¦)|\babout(?= [¦§])",
    r"(?:\b(?:he|she)|\bmy @relations) @wanting|\bput(?= .* on (?:the )?screen)",
)
_ON_A_JOURNEY = r"@routing|@going|@leaving|\b(?:map|to|from|how|i|using|taking)\b"
_ON_A_RETURN = r"@back|@recall.kinds*|@recall.views|\b(?:take|back|up|to|as|was|were)\b"
_SEPARATED_VERB = r"\b(\w+) (?:it|them|one|some|§+) (up|out)\b"
# A question's own words go to whoever answers it, who looks for one plain fact.
_BEYOND_A_QUESTION = rf"{OPERATOR}|{NUMBER}|(?!top)@degrees|@superlatives|\b(?:and|my|our|why)\b|@keep.places*"
_BEYOND_A_SUBJECT = (
    rf"(?-i:{OPERATOR}|\b(?:and|or)\b|^(?:last|next|top|most|least)\b|@superlatives)|(?<!\S)(?:x\d+|\d+x)(?!\S)"
    rf"|(?:^|^first |(?-i:(?=[a-z])))(?:{NUMBER})(?![ -]@amounts.units*)"
)


class Task(NamedTuple):
    """What the readers made of a request."""

    intent: Intent
    subject: Subject
    stated: list[Constraint]
    slots: list[Slot]
    question: range
    pointer: Pointer | None
    keeps: bool
    ranked: bool
    """A sort or a place in the list singles out one item."""


def account_for(sentence: Sentence, task: Task) -> tuple[list[str], list[str]]:
    """The phrases that are not understood, and the clauses that were set aside as remarks."""
    text, subject = sentence.text, task.subject
    marked = sentence.unread[: subject.start] + SUBJECT * (subject.end - subject.start) + sentence.unread[subject.end :]
    doubted = [*sentence.doubted, *_doubts(sentence, task)]
    clauses = list(_clauses(text, marked))
    unread, remarks = [], []
    for start, end in clauses:
        spans = [(first, min(last, end)) for first, last in doubted if start <= first < end]
        left = _unread_words(text, marked, start, end, task)
        may_be_remark = left and not spans and _leads_up_to_task(marked, end)
        if may_be_remark and is_remark(marked[start:end], subject.text, changes_site=not task.intent.read_only):
            remarks.append(text[start:end])
        elif spans or left:
            unread.append(_phrase(text, marked, spans + left, start, end))
    return list(dict.fromkeys(unread)), remarks


def _clauses(text: str, marked: str) -> Iterator[tuple[int, int]]:
    start = 0
    for found in pattern(_CLAUSE_BREAK).finditer(text):
        if marked[found.start()] not in (GAP, SUBJECT):
            yield start, found.start()
            start = found.end()
    yield start, len(text)


def _leads_up_to_task(marked: str, end: int) -> bool:
    """A scene is set before the task. What is said after it amends it."""
    return holds(marked[end:], rf"@verbs|@routing|[{GAP}{SUBJECT}]") and not holds(
        marked[:end], r"(?:^|[.,;!?] |@leading )(?:@looking|@opening|@getting|@keeping) (?!my\b)"
    )


def _unread_words(text: str, marked: str, start: int, end: int, task: Task) -> list[tuple[int, int]]:
    clause = marked[start:end]
    if task.pointer and _describes_page(text[start:end], task.pointer):
        found = _beyond_pointer(clause, task.pointer, changes_site=not task.intent.read_only)
    else:
        inert = {at for span in _inert_spans(clause, start, task) for at in range(*span)}
        own = set(stems(task.subject.text))
        found = [
            word
            for word in re.finditer(_TOKEN, clause)
            if not inert.issuperset(range(*word.span())) and re.search(r"[\w×+&]", word[0])
            if not (stems(word[0]) and own.issuperset(stems(word[0])) and not is_a(word[0], "@grammar"))
            if start + word.start() not in task.question or holds(word[0], _BEYOND_A_QUESTION)
        ]
    return [(start + word.start(), start + word.end()) for word in found]


def _inert_spans(clause: str, start: int, task: Task) -> Iterator[tuple[int, int]]:
    intent = task.intent
    sorts = any(each.kind == "sort" for each in task.stated) or any(slot.sort == "sort" for slot in task.slots)
    conditional = (
        *((intent.read_only, template) for template in _WHEN_LOOKING),
        (intent.goal == "form", _ON_A_JOURNEY),
        (task.pointer is not None, _ON_A_RETURN),
        (task.pointer is not None and (task.pointer.anchor or task.pointer.place), "@request.ordinals*"),
        (intent.goal == "other" and not (intent.read_only or task.keeps), "@other_work"),
        (task.keeps, r"@keeping_alone|@keeping|\bwith it\b"),
        (sorts, r"@sorting"),
    )
    for template in (*_INERT, *(template for applies, template in conditional if applies)):
        yield from (found.span() for found in pattern(template).finditer(clause))
    for found in pattern(_SEPARATED_VERB).finditer(clause):
        if is_a(f"{found[1]} {found[2]}", "@looking|@getting"):
            yield found.span()
    # A pronoun stands for the subject only once that has been named.
    for found in pattern(r"\b(?:it|them|em)\b(?!')").finditer(clause):
        if start + found.start() >= task.subject.start:
            yield found.span()


def _describes_page(clause: str, pointer: Pointer) -> bool:
    words = plain(clause)
    told = [pointer.when.words if pointer.when else "", pointer.anchor.words if pointer.anchor else ""]
    return bool(TOLD.search(words)) or any(each and (each in words or words in each) for each in told)


def _beyond_pointer(clause: str, pointer: Pointer, *, changes_site: bool) -> list[re.Match[str]]:
    """Recall reads a page's subject, its time and an event beside it, but no negation, condition or quantity."""
    dated = [pointer.when, pointer.anchor and pointer.anchor.pointer.when]
    taken = " ".join([*(when.words for when in dated if when), pointer.anchor.words if pointer.anchor else ""])
    read = {
        *taken.split(),
        "same",
        *(("another", "and") if pointer.anchor else ()),
        *(("but", "didnt", "not", "never") if pointer.undone else ()),
    }
    template = rf"{OPERATOR}|{NUMBER}|@superlatives(?<!latest)|@excluding|\band\b"
    template += r"|^(?:did|have|was|were|why|what|can i|could i)\b" if changes_site else ""
    return [found for found in pattern(template).finditer(clause) if plain(found[0]) not in read]


def _doubts(sentence: Sentence, task: Task) -> Iterator[tuple[int, int]]:
    """Words that were taken or look inert, but say more than the intent does."""
    text, subject, intent = sentence.text, task.subject, task.intent
    quoted = sentence.follows(subject.start, r"[\"“]")
    if subject.end > subject.start and not quoted and _is_doubtful_subject(sentence, task):
        yield subject.start, subject.end
    # "Cheaper" compares with something, which only a follow-up has.
    if subject.text and (found := pattern(r"\bcheaper\b(?! than)|\b(?:more|less|better) @sort.fields*").search(text)):
        yield found.span()
    # A last verb with no object is a step of its own, as "and check out" is, not a way of looking at the subject.
    if found := pattern(r"(?:,|\band|\bthen) (?P<verb>@verbs)(?:,? @courtesies)*[.!?]*$").search(sentence.unread):
        yield found.span("verb")
    # A page of the past is opened as it was, whatever the user's habits.
    if task.pointer and not task.keeps and (found := pattern("@as_usual|@usual|(?!would)@habitually").search(text)):
        yield found.span()
    if intent.read_only:
        return
    yield from (found.span("verb") for found in list(pattern(KEEPING_ORDER).finditer(sentence.unread))[1:])
    # "Can I add ...?" and "add it?" may only ask, and "in all sizes" is several items.
    if not holds(text, r"\b(?:can|could|would|will) (?:you|u)\b"):
        yield from (found.span() for found in pattern(r"(?:@keeping|@request.keeping_verbs*)[^.!?]*\?").finditer(text))
    yield from (found.span() for found in pattern(r"\b(?:(?:can|could) i|all(?! my))\b").finditer(text))
    yield from ((slot.start, slot.start + 1) for slot in task.slots if holds(slot.name, rf"{OPERATOR}|{NUMBER}"))
    for each in task.stated:
        # A change is made now or not at all, and a lone number may be a quantity.
        loose = each.key in ("date", "time") or (each.key == "feature" and is_a(each.texts[0], NUMBER))
        if task.keeps and loose and (at := text.find(each.texts[0])) >= 0:
            yield at, at + len(each.texts[0])


def _is_doubtful_subject(sentence: Sentence, task: Task) -> bool:
    subject = task.subject
    words = sentence.text[subject.start : subject.end]
    if holds(words, _BEYOND_A_SUBJECT) and not sentence.follows(subject.start, r"@containers @about(?: the)?"):
        return True
    # "The cart" is the user's own, not something to search for.
    if is_a(words, r"(?:shopping )?@keep.places*(?<!s)") and not sentence.follows(subject.start, r"\ban?(?: @praise)?"):
        return True
    is_prose = len(words.split()) > LONGEST_BARE_SUBJECT and not words.istitle()
    if is_prose and not holds(sentence.text, "@verbs|@request.keeping_verbs*"):
        return True
    # "Add some mugs" does not say how many.
    several = holds(words, r"[^s']s$") and not (task.ranked or task.intent.named or holds(sentence.text, r"\ba pair\b"))
    return several and not task.intent.read_only


def _phrase(text: str, marked: str, spans: list[tuple[int, int]], start: int, end: int) -> str:
    """The unread words with those that they govern, so that "two" is reported as "two kettles"."""
    first, last = min(span[0] for span in spans), max(span[1] for span in spans)
    lead = pattern(r"(?:(?:@prepositions|@determiners) )*$").search(marked, start, first)
    tail = re.compile(r"¦*[^¦]*").match(marked, last, end)
    return text[lead.start() if lead else first : tail.end() if tail else last].strip()
