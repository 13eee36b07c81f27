"""A request, split into its intent, what it states and what it leaves open."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache

from asusual.core.constraints import Constraint, Goal, Intent
from asusual.core.habits import Habit
from asusual.core.text.strings import collapse_whitespace
from asusual.memory.recall.page_reference import PageReference, parse_page_reference
from asusual.memory.recall.time_expressions import parse_time_expression, refers_to_past_page
from asusual.nodes.parsing.coverage import ParsedParts, find_unparsed_phrases
from asusual.nodes.parsing.parts import constraints
from asusual.nodes.parsing.parts.directions import asks_for_directions, take_directions
from asusual.nodes.parsing.parts.goal import find_question, has_unsupported_verb, is_history_question, is_small_talk
from asusual.nodes.parsing.parts.qualifiers import take_flags, take_qualifiers
from asusual.nodes.parsing.parts.slots import PreferenceSlot, take_slots
from asusual.nodes.parsing.parts.sorting import take_list_position, take_sort_order
from asusual.nodes.parsing.parts.subject import Subject, find_subject
from asusual.nodes.parsing.scanner import (
    CLAUSE_START,
    CONSUMED_MARK,
    NUMBER,
    OPERATOR,
    WORD,
    TextScanner,
    compile_pattern,
    contains_pattern,
    matches_pattern,
)
from asusual.nodes.parsing.statements import parse_statements

# The rules read a few sentences. What follows is pasted text, which is a model's business.
MAX_PARSED_CHARS = 1200
MAX_OVERFLOW_QUOTE_CHARS = 40
# Which words name a time does not depend on the day, so long as it is after them all.
_FAR_FUTURE = datetime(2999, 6, 15, tzinfo=UTC)

_GET_ME_ONE = rf"{CLAUSE_START}\s*@pick_verbs(?: me| us)? (?:an?|one|some|the)\b(?! @containers)"
_KEEP_OR_DO_COMMAND = rf"{CLAUSE_START}\s*(?P<verb>@keep_verbs|@save_verbs|do\b(?! (?:i|we|you|they)\b))"
_IN_THE_TITLE = (
    r"\b(?:with|having|that have|that has) (?:the word )?[\"“']?(?P<words>\w+(?: \w+){0,2}?)[\"”']? "
    r"in (?:the|its|their) (?:title|name)s?\b"
)
_NEW_SUBJECT_CUE = (
    r"^(?:(?:and|now|ok),? )*(?:what about|how about|(?:do the )?same (?:thing |again )?(?:for|with))\b"
    r"|^and\b|\binstead\b"
)


@dataclass
class ParsedRequest:
    intent: Intent
    topic: str
    """The request without its allusions to habit, to compare with the history."""
    stated: list[Constraint] = field(default_factory=list)
    slots: list[PreferenceSlot] = field(default_factory=list)
    waived_choices: list[str] = field(default_factory=list)
    """The names of choices that are to be left unmade."""
    has_position: bool = False
    """It names a place in the list."""
    implies_usual_action: bool = False
    """It leaves what is done with the item to habit, as "get me a ..., the usual way" does."""
    changes_subject: bool = False
    """It gives the last request a new subject, as "what about ..." does."""
    remarks: list[str] = field(default_factory=list)
    """Clauses that only set the scene, and were set aside."""
    has_verb: bool = True
    """It holds a verb that the rules know."""
    avoided_sites: list[str] = field(default_factory=list)
    statements: list[Habit] = field(default_factory=list)
    """The lasting preferences that it states beside the task."""

    def find_slot(self, sort: str) -> PreferenceSlot | None:
        return next((slot for slot in self.slots if slot.value_type == sort), None)

    def find_stated(self, kind: str) -> Constraint | None:
        return next((constraint for constraint in self.stated if constraint.kind == kind), None)


@lru_cache(maxsize=256)
def parse_request(text: str, site_names: tuple[str, ...] = (), avoided: tuple[str, ...] = ()) -> ParsedRequest:
    """`site_names` are words of the text that are known to name a site, and `avoided` the sites that it rules out.

    The result is shared: copy to change it.
    """
    told, task = parse_statements(text[:MAX_PARSED_CHARS])
    sentence = TextScanner(task)
    avoided_sites = constraints.take_avoided_sites(sentence, avoided)
    reading = ParsedRequest(
        Intent(summary=collapse_whitespace(text)),
        topic=collapse_whitespace(
            compile_pattern(rf"\b(?:my|our) |@usual|@openers|@fillers|{CONSUMED_MARK}").sub(" ", sentence.rest)
        )
        or text,
        stated=constraints.take_site(sentence),
        changes_subject=contains_pattern(sentence.text, _NEW_SUBJECT_CUE),
        statements=told,
        avoided_sites=avoided_sites,
    )
    if is_small_talk(sentence):
        reading.intent.goal, reading.intent.read_only = "none", True
    elif is_history_question(sentence):
        _parse_history_question(sentence, reading)
    else:
        for name in site_names:
            for found in sentence.find_all(
                rf"\b(?:(?:on|at|from|via|using|in) )?(?:the )?{re.escape(name)}\b(?:'s| marketplace)?"
            ):
                sentence.take(*found.span())
        _parse_task(
            sentence,
            reading,
            parse_page_reference(sentence.text, _FAR_FUTURE) if refers_to_past_page(sentence.text) else None,
        )
    if overflow := collapse_whitespace(text[MAX_PARSED_CHARS:]):
        reading.intent.not_understood.append(f"everything from “{overflow[:MAX_OVERFLOW_QUOTE_CHARS]}” on")
    return reading


def _parse_history_question(sentence: TextScanner, reading: ParsedRequest) -> None:
    """Entries of the history can be listed, but not counted, compared or shown to be absent."""
    intent, when = reading.intent, parse_time_expression(sentence.text, _FAR_FUTURE)
    intent.goal, intent.question, intent.read_only = "recall", sentence.text, True
    intent.subject = " ".join(parse_page_reference(sentence.text, _FAR_FUTURE).subject)
    if contains_pattern(
        # The entries are listed newest first, which answers "when did I last ...?".
        compile_pattern(r"(?<=\bi) last\b").sub("", when.remaining_text if when else sentence.text),
        rf"(?!already)(?:{OPERATOR})|{NUMBER}|@degree_words|@superlatives|@habitually|\b(?:how|and)\b",
    ):
        intent.not_understood = [sentence.text]


def _parse_task(sentence: TextScanner, reading: ParsedRequest, pointer: PageReference | None) -> None:
    intent = reading.intent
    reading.waived_choices = constraints.take_waived_choices(sentence)
    other, asked = has_unsupported_verb(sentence), find_question(sentence)
    question = range(*asked.span()) if asked else range(0)
    intent.question = asked["question"].strip() if asked else None
    reading.slots = take_slots(sentence)
    if not pointer and not other and asks_for_directions(sentence):
        ends, slots = take_directions(sentence)
        reading.stated, reading.slots = reading.stated + ends, reading.slots + slots
        intent.goal, subject = "form", Subject()
    else:
        _parse_keep_action(sentence, reading, question)
        for found in sentence.find_all(r"(?=\w+ \w)(?:@fillers(?<!\bmore)|(?:(?:take|get|bring) me |go )?@revisit)"):
            if " " in found[0]:
                sentence.hide(*found.span())
        subject = Subject(" ".join(pointer.subject)) if pointer else _parse_search(sentence, reading, asked)
        named = subject.definite and not reading.has_position and not reading.find_stated("sort")
        intent.goal = "other" if other else "revisit" if pointer else _infer_goal(sentence, reading, named)
        intent.subject, intent.named = subject.text, named and intent.goal in ("open", "act", "other")
    keeps = bool(reading.find_slot("action") or reading.find_stated("terminal_action"))
    reading.implies_usual_action = bool(
        reading.find_slot("everything")
        and intent.goal in ("list", "open")
        and not asked
        and contains_pattern(sentence.text, _GET_ME_ONE)
    )
    intent.read_only = not (keeps or other or reading.implies_usual_action)
    ranked = reading.has_position or reading.find_stated("sort") is not None
    task = ParsedParts(intent, subject, reading.stated, reading.slots, question, pointer, keeps, ranked)
    intent.not_understood, reading.remarks = find_unparsed_phrases(sentence, task)
    reading.has_verb = contains_pattern(sentence.text, r"@verbs|@route_phrases|@keep.verbs*") or asked is not None
    if pointer:
        reading.slots = [slot for slot in reading.slots if slot.value_type == "action"]


def _parse_keep_action(sentence: TextScanner, reading: ParsedRequest, question: range) -> None:
    ordered = any(
        found.start("verb") not in question for found in compile_pattern(_KEEP_OR_DO_COMMAND).finditer(sentence.text)
    )
    keeps, keeping = constraints.take_keep_action(sentence, question)
    # "Show me where I usually put things" names the habit without ordering it.
    unordered = [] if ordered else [slot for slot in reading.slots if slot.value_type == "action"]
    sentence.suspect_spans += [(slot.start, slot.start + 1) for slot in unordered]
    reading.slots = [replace(slot, route_end=None) for slot in reading.slots if slot not in unordered]
    reading.stated += keeping
    if keeps and not keeping:
        reading.slots = [replace(slot, value_type="action") if slot.name == "place" else slot for slot in reading.slots]
    if keeps and not keeping and not reading.find_slot("action"):
        reading.slots.append(PreferenceSlot("action", "action"))


def _parse_search(sentence: TextScanner, reading: ParsedRequest, asked: re.Match[str] | None) -> Subject:
    for take in (constraints.take_amounts, take_sort_order, constraints.take_exclusions, take_flags):
        reading.stated += take(sentence)
    pick, titled = take_list_position(sentence), sentence.take_first(_IN_THE_TITLE)
    reading.intent.pick, reading.has_position = pick or 1, pick is not None
    subject = find_subject(sentence)
    for number, slot in enumerate(reading.slots):
        # "My usual order list" is the list of orders, seen the usual way.
        if listed := compile_pattern(r"(.+) (?:list|query|view|search)").fullmatch(slot.name):
            reading.slots[number] = PreferenceSlot("way", "everything", slot.start)
            subject = subject if subject.text else Subject(listed[1], slot.start, slot.start)
            continue
        # In "find my usual shampoo" the slot is the subject too.
        is_object = sentence.is_preceded_by(
            slot.start, r"(?:@verbs|@keep.destinations*)(?: me)?(?: (?:some )?more of)?|^"
        )
        is_thing = slot.value_type == "choice" and not contains_pattern(slot.name, "@request.slots*")
        # A lone word before it, as in "play the song I like", is a verb that the rules do not know.
        is_verb = subject.start == 0 and matches_pattern(sentence.text[: slot.start], WORD)
        if is_thing and (is_verb or (is_object and (not subject.text or slot.start < subject.start))):
            subject = Subject(slot.name, slot.start, slot.start)
    if any(slot.name == subject.text for slot in reading.slots) and contains_pattern(
        subject.text, "^@filters.synonyms.shelf$"
    ):
        subject = subject._replace(text="")
    # In "what is the height of Ben Nevis" the first words are what is asked about it.
    if asked and (aspect := re.match(r"[a-z]+(?: [a-z]+)? of (?:the )?(?=[A-Z])", subject.text)):
        subject = subject._replace(text=subject.text[aspect.end() :])
    if asked and asked.start() > subject.start:
        sentence.hide(*asked.span())
    reading.stated += take_qualifiers(sentence, subject)
    return subject._replace(text=f"{titled['words']} {subject.text}".strip()) if titled else subject


def _infer_goal(sentence: TextScanner, reading: ParsedRequest, named: bool) -> Goal:
    question, ranked = reading.intent.question, reading.has_position or reading.find_stated("sort") is not None
    if reading.find_slot("action") or reading.find_stated("terminal_action"):
        return "act"
    if question:
        about_the_list = ranked or contains_pattern(question, r"\btop\b|\bfirst\b|how many")
        opens = contains_pattern(sentence.text, rf"{CLAUSE_START}\s*@open_verbs")
        return "open" if named or (opens and ranked) else "list" if about_the_list else "other"
    singled_out = named or ranked or contains_pattern(sentence.text, rf"{_GET_ME_ONE}|@open_verbs (?:it|one|an?)\b")
    if singled_out and contains_pattern(sentence.text, rf"{CLAUSE_START}\s*(?:@open_verbs|pick|choose)"):
        return "open"
    return "open" if reading.has_position or contains_pattern(sentence.text, r"\bthe \w+ one\b(?!-)") else "list"
