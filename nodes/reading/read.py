"""A request, split into its intent, what it states and what it leaves open."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache

from asusual.core.constraints import Constraint, Goal, Intent
from asusual.memory.when import points_back
from asusual.nodes.reading import statements
from asusual.nodes.reading.allusions import Slot, take_slots
from asusual.nodes.reading.goal import find_question, is_other_work
from asusual.nodes.reading.journey import is_journey, take_journey
from asusual.nodes.reading.order import take_pick, take_sort
from asusual.nodes.reading.qualifiers import take_flags, take_qualifiers
from asusual.nodes.reading.sentence import CLAUSE_START, Sentence, holds, pattern
from asusual.nodes.reading.subject import Subject, find_subject

# The rules read a few sentences. What follows is pasted text, which is a model's business.
LONGEST_REQUEST = 1200

_HABIT_SET_ASIDE = r"(?:^|(?<=[.!] ))(?:i @habitually|@habitually i)\b[^.!]*?,? but\b"
_ACQUIRING = rf"{CLAUSE_START}\s*@getting(?: me| us)? (?:an?|one|some|the)\b(?! @containers)"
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
    """It wants more than a look, as "get me a ..." does, though it does not say what to do with the item."""
    carries_on: bool = False
    """It gives the last request a new subject, as "what about ..." does."""

    def slot(self, sort: str) -> Slot | None:
        return next((slot for slot in self.slots if slot.sort == sort), None)

    def states(self, kind: str) -> Constraint | None:
        return next((constraint for constraint in self.stated if constraint.kind == kind), None)


@lru_cache(maxsize=256)
def read(text: str, site_names: tuple[str, ...] = ()) -> Reading:
    """`site_names` are words of the text that are known to name a site. The result is shared: copy to change it."""
    sentence = Sentence(text[:LONGEST_REQUEST])
    reading = Reading(
        Intent(summary=" ".join(text.split())),
        topic=" ".join(pattern(r"\b(?:my|our) |@usual|@leading|@fillers").sub(" ", sentence.text).split()) or text,
        stated=statements.take_site(sentence),
        acquires=holds(sentence.text, _ACQUIRING),
        carries_on=holds(sentence.text, _CARRYING_ON),
    )
    for name in site_names:
        for found in sentence.each(
            rf"\b(?:(?:on|at|from|via|using|in) )?(?:the )?{re.escape(name)}\b(?:'s| marketplace)?"
        ):
            sentence.take(*found.span())
    sentence.take_first(_HABIT_SET_ASIDE)
    reading.waived = statements.take_waivers(sentence)
    revisits, other, asked = points_back(text[:LONGEST_REQUEST]), is_other_work(sentence), find_question(sentence)
    reading.intent.question = asked["question"].strip() if asked else None
    reading.slots = [slot for slot in take_slots(sentence) if not revisits or slot.sort == "action"]
    if not revisits and not other and is_journey(sentence):
        ends, slots = take_journey(sentence)
        reading.intent.goal = "form"
        return replace(reading, stated=reading.stated + ends, slots=reading.slots + slots)
    reading.slots = [replace(slot, end=None) for slot in reading.slots]
    _read_keeping(sentence, reading)
    for found in sentence.each(r"(?=\w+ \w)(?:@fillers(?<!\bmore)|(?:(?:take|get|bring) me |go )?@back)"):
        if " " in found[0]:
            sentence.take(*found.span())
    subject = find_subject(sentence) if revisits else _read_search(sentence, reading, asked)
    named = subject.definite and not reading.picks and not reading.states("sort")
    goal = "other" if other else "revisit" if revisits else _goal(sentence, reading, named)
    reading.intent.goal, reading.intent.subject = goal, subject.text
    reading.intent.named = named and goal in ("open", "act", "other")
    return reading


def _read_keeping(sentence: Sentence, reading: Reading) -> None:
    keeps, keeping = statements.take_keeping(sentence)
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
        if is_thing and is_object and (not subject.text or slot.start < subject.start):
            subject = Subject(slot.name, slot.start, slot.start)
    if any(slot.name == subject.text for slot in reading.slots) and holds(subject.text, "^@request.synonyms.shelf$"):
        subject = subject._replace(text="")
    # In "what is the height of Ben Nevis" the first words are what is asked about it.
    if asked and (aspect := re.match(r"[a-z]+(?: [a-z]+)? of (?:the )?(?=[A-Z])", subject.text)):
        subject = subject._replace(text=subject.text[aspect.end() :])
    if asked and asked.start() > subject.start:
        sentence.take(*asked.span())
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
    singled_out = named or ranked or reading.acquires or holds(sentence.text, r"@opening (?:it|one|an?)\b")
    if singled_out and holds(sentence.text, rf"{CLAUSE_START}\s*(?:@opening|pick|choose)"):
        return "open"
    return "open" if reading.picks or holds(sentence.text, r"\bthe \w+ one\b(?!-)") else "list"
