"""A request, split into its intent, what it states and what it leaves open."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from asusual.core.constraints import Constraint, Intent
from asusual.nodes.extractor.reading import statements
from asusual.nodes.extractor.reading.allusions import Slot, take_slots
from asusual.nodes.extractor.reading.sentence import Sentence, holds, pattern
from asusual.nodes.extractor.reading.statements import CLAUSE_START
from asusual.nodes.extractor.reading.subject import Subject, find_subject, take_qualifiers

# The rules read a few sentences. What follows is pasted text, which is a model's business.
LONGEST_REQUEST = 1200

_ASKING = (
    rf"(?:tell me|let me know|{CLAUSE_START}\s*(?=how (?:much|many|long|far)\b"
    r"|(?:what|which|who|when)(?:'?s| is| was| does| did)\b"
    r"|which (?:one|\w+ (?:is|was|has|comes))\b|(?:is|does) (?:the|it)\b))\s*(?P<question>[^.?!]+)"
)
_BROWSING = r"^what(?:'?s| is) (?:there|new|available|on offer|in stock|out there|around|going on|been)\b"
_SEEN = (
    r"\b(?:i|we)(?: just| last| recently)? "
    r"(?:@seen|(?:was|were|had been|'d been) (?!wondering|thinking|hoping|going|looking for)\w+ing)"
)


@dataclass(frozen=True)
class Reading:
    intent: Intent
    stated: tuple[Constraint, ...]
    slots: tuple[Slot, ...]
    topic: str
    """The request without its allusions to habit, to compare with the history."""
    acquires: bool = False
    """ "Get me a ...": more than looking, though it does not say what to do with the item."""
    plain: bool = False
    """The user wants no habit applied."""
    carries_on: bool = False
    """ "What about ...": a new subject for the last request."""
    picks: bool = False
    """It names a place in the list."""

    def slot(self, sort: str) -> Slot | None:
        return next((slot for slot in self.slots if slot.sort == sort), None)

    def states(self, kind: str) -> Constraint | None:
        return next((constraint for constraint in self.stated if constraint.kind == kind), None)


@lru_cache(maxsize=256)
def read(text: str, site_names: tuple[str, ...] = ()) -> Reading:
    """`site_names` are words of the text that are known to name a site. The result is shared: copy to change it."""
    sentence = Sentence(text[:LONGEST_REQUEST])
    stated = statements.take_site(sentence)
    for name in site_names:
        sentence.take_first(rf"\b(?:(?:on|at|from|via|using|in) )?(?:the )?{re.escape(name)}\b(?:'s)?")
    plain = sentence.take_first(r"@unfiltered(?: @request.slots*)?") is not None
    revisits = _points_back(sentence)
    asked = sentence.find(_ASKING)
    question = asked["question"].strip() if asked and not holds(asked["question"], _BROWSING) else None
    other = any(
        _is_other_work(sentence, found.end())
        for found in sentence.each(rf"{CLAUSE_START}\s*(?!@looking|@back)@other_work")
    )
    slots = take_slots(sentence)
    for filler in sentence.each(r"(?=\w+ )@fillers|(?:(?:take|get|bring) me |go )?@back"):
        if " " in filler[0] or revisits:
            sentence.take(*filler.span())
    journey = not revisits and not other and statements.is_journey(sentence)
    keeps, pick, subject = False, None, Subject()
    if journey:
        stated += statements.take_journey(sentence)
    else:
        keeps, keeping = statements.take_keeping(sentence)
        stated += keeping
        if keeps and not keeping and all(slot.sort != "action" for slot in slots):
            slots.append(Slot("action", "action"))
        if not revisits:
            stated += statements.take_sort(sentence) + statements.take_amounts(sentence)
            stated += statements.take_exclusions(sentence)
            pick = statements.take_pick(sentence)
        subject = find_subject(sentence)
        if not revisits:
            subject = _subject_slot(sentence, slots, subject)
            if asked and question and asked.start() > subject.start:
                sentence.take(*asked.span())
            stated += take_qualifiers(sentence, subject)
        slots = [replace(slot, end=None) for slot in slots]
    acts = keeps or any(slot.sort == "action" for slot in slots)
    acquires = holds(sentence.text, rf"{CLAUSE_START}\s*@getting(?: me| us)? (?:an?|one|some|the)\b(?! @containers)")
    ranked = pick is not None or any(constraint.kind == "sort" for constraint in stated)
    named = subject.definite and not ranked
    opens = holds(sentence.text, rf"{CLAUSE_START}\s*(?:@opening|pick|choose)") and (named or ranked or acquires)
    goal: Literal["list", "open", "act", "revisit", "form", "other"] = "list"
    if other:
        goal = "other"
    elif revisits:
        goal = "revisit"
    elif journey:
        goal = "form"
    elif acts:
        goal = "act"
    elif (
        opens
        or (question and named)
        or (pick and not question)
        or (ranked and holds(sentence.text, r"\bone\b") and not question)
    ):
        goal = "open"
    elif question and not ranked and not holds(question, r"\btop\b|\bfirst\b|how many"):
        goal = "other"
    intent = Intent(
        goal=goal,
        summary=" ".join(text.split()),
        subject=subject.text,
        pick=pick or 1,
        named=named and goal in ("open", "act", "other"),
        question=question,
    )
    topic = " ".join(pattern(r"\b(?:my|our) (?:@usual )?|@usual|@leading|@fillers").sub(" ", sentence.text).split())
    carries_on = holds(
        sentence.text,
        r"^(?:(?:and|now|ok) )*(?:what about|how about|(?:do the )?same (?:thing )?(?:for|with))\b|^and\b|\binstead\b",
    )
    return Reading(intent, tuple(stated), tuple(slots), topic, acquires, plain, carries_on, pick is not None)


def _points_back(sentence: Sentence) -> bool:
    cued = sentence.find("@back|@past")
    if seen := sentence.find(_SEEN):
        relative = sentence.follows(seen.start(), r"\b(?:the|that|those|this|which|what)(?: [\w'-]+){0,5}")
        return relative or bool(cued and sentence.find(r"@back|\b(?:it|that|those|them)\b"))
    return bool(sentence.find(r"\bre-?open\b|\brevisit\b|\b(?:me|go) back to\b|\bfrom (?:\w+ ){0,3}@past|yesterday's"))


def _is_other_work(sentence: Sentence, position: int) -> bool:
    """A verb has an object: "book a table" is work, "book shelves" and "order them by price" are not."""
    after = sentence.rest[position:]
    if sentence.follows(position, "order") and holds(
        after, r"^(?: \w+){1,2} (?:by|from (?:low|high|cheap)|the way|how|like|@superlatives)"
    ):
        return False
    if sentence.follows(
        position, "compare|buy|purchase|delete|cancel|check|summari[sz]e|translate|sign up|sign in|log in|pay|reply"
    ):
        return True
    return holds(after, r"^(?:\s*$|\s*[.!\"“:]| (?:@determiners|@pronouns|@prepositions|@amounts.numbers*|\d))")


def _subject_slot(sentence: Sentence, slots: list[Slot], subject: Subject) -> Subject:
    """In "find my usual shampoo" the slot is the subject too."""
    for slot in slots:
        is_object = sentence.follows(slot.start, r"(?:@verbs|@keep.places*)(?: me)?|^")
        if (
            slot.sort == "choice"
            and is_object
            and not holds(slot.name, "@request.slots*")
            and (not subject.text or slot.start < subject.start)
        ):
            return Subject(slot.name, slot.start, slot.start)
    return subject
