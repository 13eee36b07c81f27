"""A request, split into its intent, what it states and what it leaves open."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache

from asusual.core.constraints import Constraint, Goal, Intent
from asusual.core.habits import Habit
from asusual.memory.recall.pointer import Pointer, read_pointer
from asusual.memory.when import points_back, read_time
from asusual.nodes.reading import statements
from asusual.nodes.reading.accounting import Task, account_for
from asusual.nodes.reading.allusions import Slot, take_slots
from asusual.nodes.reading.goal import asks_about_past, find_question, is_no_task, is_other_work
from asusual.nodes.reading.journey import is_journey, take_journey
from asusual.nodes.reading.order import take_pick, take_sort
from asusual.nodes.reading.preferences import read_message
from asusual.nodes.reading.qualifiers import take_flags, take_qualifiers
from asusual.nodes.reading.sentence import CLAUSE_START, GAP, NUMBER, OPERATOR, WORD, Sentence, holds, is_a, pattern
from asusual.nodes.reading.subject import Subject, find_subject

# The rules read a few sentences. What follows is pasted text, which is a model's business.
LONGEST_REQUEST = 1200
QUOTED_OVERFLOW = 40
# Which words name a time does not depend on the day, so long as it is after them all.
_ANY_DAY = datetime(2999, 6, 15, tzinfo=UTC)

_ACQUIRING = rf"{CLAUSE_START}\s*@getting(?: me| us)? (?:an?|one|some|the)\b(?! @containers)"
_ORDER = rf"{CLAUSE_START}\s*(?P<verb>@keeping|@keeping_alone|do\b(?! (?:i|we|you|they)\b))"
_IN_THE_TITLE = (
    r"\b(?:with|having|that have|that has) (?:the word )?[\"“']?(?P<words>\w+(?: \w+){0,2}?)[\"”']? "
    r"in (?:the|its|their) (?:title|name)s?\b"
)
_CARRYING_ON = (
    r"^(?:(?:and|now|ok),? )*(?:what about|how about|(?:do the )?same (?:thing |again )?(?:for|with))\b"
    r"|^and\b|\binstead\b"
)


@dataclass
class Reading:
    intent: Intent
    topic: str
    """The request without its allusions to habit, to compare with the history."""
    stated: list[Constraint] = field(default_factory=list)
    slots: list[Slot] = field(default_factory=list)
    waived: list[str] = field(default_factory=list)
    """The names of choices that are to be left unmade."""
    picks: bool = False
    """It names a place in the list."""
    acquires: bool = False
    """It leaves what is done with the item to habit, as "get me a ..., the usual way" does."""
    carries_on: bool = False
    """It gives the last request a new subject, as "what about ..." does."""
    remarks: list[str] = field(default_factory=list)
    """Clauses that only set the scene, and were set aside."""
    has_verb: bool = True
    """It holds a verb that the rules know."""
    avoided_sites: list[str] = field(default_factory=list)
    statements: list[Habit] = field(default_factory=list)
    """The lasting preferences that it states beside the task."""

    def slot(self, sort: str) -> Slot | None:
        return next((slot for slot in self.slots if slot.sort == sort), None)

    def states(self, kind: str) -> Constraint | None:
        return next((constraint for constraint in self.stated if constraint.kind == kind), None)


@lru_cache(maxsize=256)
def read(text: str, site_names: tuple[str, ...] = (), avoided: tuple[str, ...] = ()) -> Reading:
    """`site_names` are words of the text that are known to name a site, and `avoided` the sites that it rules out.

    The result is shared: copy to change it.
    """
    told, task = read_message(text[:LONGEST_REQUEST])
    sentence = Sentence(task)
    avoided_sites = statements.take_avoided_sites(sentence, avoided)
    reading = Reading(
        Intent(summary=" ".join(text.split())),
        topic=" ".join(pattern(rf"\b(?:my|our) |@usual|@leading|@fillers|{GAP}").sub(" ", sentence.rest).split())
        or text,
        stated=statements.take_site(sentence),
        carries_on=holds(sentence.text, _CARRYING_ON),
        statements=told,
        avoided_sites=avoided_sites,
    )
    if is_no_task(sentence):
        reading.intent.goal, reading.intent.read_only = "none", True
    elif asks_about_past(sentence):
        _read_recall(sentence, reading)
    else:
        for name in site_names:
            for found in sentence.each(
                rf"\b(?:(?:on|at|from|via|using|in) )?(?:the )?{re.escape(name)}\b(?:'s| marketplace)?"
            ):
                sentence.take(*found.span())
        _read_task(sentence, reading, read_pointer(sentence.text, _ANY_DAY) if points_back(sentence.text) else None)
    if overflow := " ".join(text[LONGEST_REQUEST:].split()):
        reading.intent.not_understood.append(f"everything from “{overflow[:QUOTED_OVERFLOW]}” on")
    return reading


def _read_recall(sentence: Sentence, reading: Reading) -> None:
    """Entries of the history can be listed, but not counted, compared or shown to be absent."""
    intent, when = reading.intent, read_time(sentence.text, _ANY_DAY)
    intent.goal, intent.question, intent.read_only = "recall", sentence.text, True
    intent.subject = " ".join(read_pointer(sentence.text, _ANY_DAY).subject)
    if holds(
        # The entries are listed newest first, which answers "when did I last ...?".
        pattern(r"(?<=\bi) last\b").sub("", when.rest if when else sentence.text),
        rf"(?!already)(?:{OPERATOR})|{NUMBER}|@degrees|@superlatives|@habitually|\b(?:how|and)\b",
    ):
        intent.not_understood = [sentence.text]


def _read_task(sentence: Sentence, reading: Reading, pointer: Pointer | None) -> None:
    intent = reading.intent
    reading.waived = statements.take_waivers(sentence)
    other, asked = is_other_work(sentence), find_question(sentence)
    question = range(*asked.span()) if asked else range(0)
    intent.question = asked["question"].strip() if asked else None
    reading.slots = take_slots(sentence)
    if not pointer and not other and is_journey(sentence):
        ends, slots = take_journey(sentence)
        reading.stated, reading.slots = reading.stated + ends, reading.slots + slots
        intent.goal, subject = "form", Subject()
    else:
        _read_keeping(sentence, reading, question)
        for found in sentence.each(r"(?=\w+ \w)(?:@fillers(?<!\bmore)|(?:(?:take|get|bring) me |go )?@back)"):
            if " " in found[0]:
                sentence.hide(*found.span())
        subject = Subject(" ".join(pointer.subject)) if pointer else _read_search(sentence, reading, asked)
        named = subject.definite and not reading.picks and not reading.states("sort")
        intent.goal = "other" if other else "revisit" if pointer else _goal(sentence, reading, named)
        intent.subject, intent.named = subject.text, named and intent.goal in ("open", "act", "other")
    keeps = bool(reading.slot("action") or reading.states("terminal_action"))
    reading.acquires = bool(
        reading.slot("everything")
        and intent.goal in ("list", "open")
        and not asked
        and holds(sentence.text, _ACQUIRING)
    )
    intent.read_only = not (keeps or other or reading.acquires)
    ranked = reading.picks or reading.states("sort") is not None
    task = Task(intent, subject, reading.stated, reading.slots, question, pointer, keeps, ranked)
    intent.not_understood, reading.remarks = account_for(sentence, task)
    reading.has_verb = holds(sentence.text, r"@verbs|@routing|@request.keeping_verbs*") or asked is not None
    if pointer:
        reading.slots = [slot for slot in reading.slots if slot.sort == "action"]


def _read_keeping(sentence: Sentence, reading: Reading, question: range) -> None:
    ordered = any(found.start("verb") not in question for found in pattern(_ORDER).finditer(sentence.text))
    keeps, keeping = statements.take_keeping(sentence, question)
    # "Show me where I usually put things" names the habit without ordering it.
    unordered = [] if ordered else [slot for slot in reading.slots if slot.sort == "action"]
    sentence.doubted += [(slot.start, slot.start + 1) for slot in unordered]
    reading.slots = [replace(slot, end=None) for slot in reading.slots if slot not in unordered]
    reading.stated += keeping
    if keeps and not keeping:
        reading.slots = [replace(slot, sort="action") if slot.name == "place" else slot for slot in reading.slots]
    if keeps and not keeping and not reading.slot("action"):
        reading.slots.append(Slot("action", "action"))


def _read_search(sentence: Sentence, reading: Reading, asked: re.Match[str] | None) -> Subject:
    for take in (statements.take_amounts, take_sort, statements.take_exclusions, take_flags):
        reading.stated += take(sentence)
    pick, titled = take_pick(sentence), sentence.take_first(_IN_THE_TITLE)
    reading.intent.pick, reading.picks = pick or 1, pick is not None
    subject = find_subject(sentence)
    for number, slot in enumerate(reading.slots):
        # "My usual order list" is the list of orders, seen the usual way.
        if listed := pattern(r"(.+) (?:list|query|view|search)").fullmatch(slot.name):
            reading.slots[number] = Slot("way", "everything", slot.start)
            subject = subject if subject.text else Subject(listed[1], slot.start, slot.start)
            continue
        # In "find my usual shampoo" the slot is the subject too.
        is_object = sentence.follows(slot.start, r"(?:@verbs|@keep.places*)(?: me)?(?: (?:some )?more of)?|^")
        is_thing = slot.sort == "choice" and not holds(slot.name, "@request.slots*")
        # A lone word before it, as in "play the song I like", is a verb that the rules do not know.
        is_verb = subject.start == 0 and is_a(sentence.text[: slot.start], WORD)
        if is_thing and (is_verb or (is_object and (not subject.text or slot.start < subject.start))):
            subject = Subject(slot.name, slot.start, slot.start)
    if any(slot.name == subject.text for slot in reading.slots) and holds(subject.text, "^@request.synonyms.shelf$"):
        subject = subject._replace(text="")
    # In "what is the height of Ben Nevis" the first words are what is asked about it.
    if asked and (aspect := re.match(r"[a-z]+(?: [a-z]+)? of (?:the )?(?=[A-Z])", subject.text)):
        subject = subject._replace(text=subject.text[aspect.end() :])
    if asked and asked.start() > subject.start:
        sentence.hide(*asked.span())
    reading.stated += take_qualifiers(sentence, subject)
    return subject._replace(text=f"{titled['words']} {subject.text}".strip()) if titled else subject


def _goal(sentence: Sentence, reading: Reading, named: bool) -> Goal:
    question, ranked = reading.intent.question, reading.picks or reading.states("sort") is not None
    if reading.slot("action") or reading.states("terminal_action"):
        return "act"
    if question:
        about_the_list = ranked or holds(question, r"\btop\b|\bfirst\b|how many")
        opens = holds(sentence.text, rf"{CLAUSE_START}\s*@opening")
        return "open" if named or (opens and ranked) else "list" if about_the_list else "other"
    singled_out = named or ranked or holds(sentence.text, rf"{_ACQUIRING}|@opening (?:it|one|an?)\b")
    if singled_out and holds(sentence.text, rf"{CLAUSE_START}\s*(?:@opening|pick|choose)"):
        return "open"
    return "open" if reading.picks or holds(sentence.text, r"\bthe \w+ one\b(?!-)") else "list"
