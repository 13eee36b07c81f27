"""Parses a request into its intent, the constraints that it states and the slots that it leaves open."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache

from asusual.core.constraints import Constraint, Goal, Intent
from asusual.core.habits import Habit
from asusual.core.text.strings import collapse_whitespace
from asusual.memory.recall.back_references import refers_to_past_page
from asusual.memory.recall.page_reference import PageReference, parse_page_reference
from asusual.memory.recall.time_expressions import parse_time_expression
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

# The rules handle a few sentences. Anything longer is probably pasted text, which needs a model.
MAX_PARSED_CHARS = 1200
MAX_OVERFLOW_QUOTE_CHARS = 40
# Only the words of a time expression are needed here, so any "now" after all plausible dates will do.
_FAR_FUTURE = datetime(2999, 6, 15, tzinfo=UTC)

# A command to choose one item: "get me a kettle".
_GET_ME_ONE = rf"{CLAUSE_START}\s*@pick_verbs(?: me| us)? (?:an?|one|some|the)\b(?! @containers)"
_KEEP_OR_DO_COMMAND = rf"{CLAUSE_START}\s*(?P<verb>@keep_verbs|@save_verbs|do\b(?! (?:i|we|you|they)\b))"
# "with the word solar in the title" -> "solar"
_IN_THE_TITLE = (
    r"\b(?:with|having|that have|that has) (?:the word )?[\"“']?(?P<words>\w+(?: \w+){0,2}?)[\"”']? "
    r"in (?:the|its|their) (?:title|name)s?\b"
)
# "what about tents?", "same for tents", "tents instead"
_NEW_SUBJECT_CUE = (
    r"^(?:(?:and|now|ok),? )*(?:what about|how about|(?:do the )?same (?:thing |again )?(?:for|with))\b"
    r"|^and\b|\binstead\b"
)


@dataclass
class ParsedRequest:
    intent: Intent
    topic: str
    """The request without phrases such as "my usual", for comparison with the history."""
    stated: list[Constraint] = field(default_factory=list)
    slots: list[PreferenceSlot] = field(default_factory=list)
    waived_choices: list[str] = field(default_factory=list)
    """The choices to which no habit should be applied, such as "brand" for "any brand"."""
    has_position: bool = False
    """Whether it names a position in the list, as "the second one" does."""
    implies_usual_action: bool = False
    """Whether it leaves what is done with the item to habit, as "get me a ..., the usual way" does."""
    changes_subject: bool = False
    """Whether it gives the previous request a new subject, as "what about ..." does."""
    remarks: list[str] = field(default_factory=list)
    """Clauses that only give background, and were ignored."""
    has_verb: bool = True
    """Whether it contains a verb that the rules know."""
    avoided_sites: list[str] = field(default_factory=list)
    statements: list[Habit] = field(default_factory=list)
    """The lasting preferences that it states beside the task."""

    def find_slot(self, value_type: str) -> PreferenceSlot | None:
        return next((slot for slot in self.slots if slot.value_type == value_type), None)

    def find_stated(self, kind: str) -> Constraint | None:
        return next((constraint for constraint in self.stated if constraint.kind == kind), None)


@lru_cache(maxsize=256)
def parse_request(text: str, site_names: tuple[str, ...] = (), avoided: tuple[str, ...] = ()) -> ParsedRequest:
    """Parses a request. The result is cached and shared, so copy it before changing it.

    `site_names` are words of the text that are known to name a site, and `avoided` are the sites that it rules out.
    """
    statements, task = parse_statements(text[:MAX_PARSED_CHARS])
    scanner = TextScanner(task)
    avoided_sites = constraints.take_avoided_sites(scanner, avoided)
    parsed = ParsedRequest(
        Intent(summary=collapse_whitespace(text)),
        topic=collapse_whitespace(
            compile_pattern(rf"\b(?:my|our) |@usual|@openers|@fillers|{CONSUMED_MARK}").sub(" ", scanner.rest)
        )
        or text,
        stated=constraints.take_site(scanner),
        changes_subject=contains_pattern(scanner.text, _NEW_SUBJECT_CUE),
        statements=statements,
        avoided_sites=avoided_sites,
    )
    if is_small_talk(scanner):
        parsed.intent.goal, parsed.intent.read_only = "none", True
    elif is_history_question(scanner):
        _parse_history_question(scanner, parsed)
    else:
        for name in site_names:
            for match in scanner.find_all(
                rf"\b(?:(?:on|at|from|via|using|in) )?(?:the )?{re.escape(name)}\b(?:'s| marketplace)?"
            ):
                scanner.take(*match.span())
        page_reference = parse_page_reference(scanner.text, _FAR_FUTURE) if refers_to_past_page(scanner.text) else None
        _parse_task(scanner, parsed, page_reference)
    if overflow := collapse_whitespace(text[MAX_PARSED_CHARS:]):
        parsed.intent.not_understood.append(f"everything from “{overflow[:MAX_OVERFLOW_QUOTE_CHARS]}” on")
    return parsed


def _parse_history_question(scanner: TextScanner, parsed: ParsedRequest) -> None:
    """Parses a question about the history.

    The rules can only list entries, so a question that counts, compares or negates is marked as not understood.
    """
    intent, when = parsed.intent, parse_time_expression(scanner.text, _FAR_FUTURE)
    intent.goal, intent.question, intent.read_only = "recall", scanner.text, True
    intent.subject = " ".join(parse_page_reference(scanner.text, _FAR_FUTURE).subject)
    if contains_pattern(
        # The entries are listed newest first, which answers "when did I last ...?".
        compile_pattern(r"(?<=\bi) last\b").sub("", when.remaining_text if when else scanner.text),
        rf"(?!already)(?:{OPERATOR})|{NUMBER}|@degree_words|@superlatives|@habitually|\b(?:how|and)\b",
    ):
        intent.not_understood = [scanner.text]


def _parse_task(scanner: TextScanner, parsed: ParsedRequest, page_reference: PageReference | None) -> None:
    """Fills in `parsed` for a request to do something on a site. `page_reference` is set if it names a past page."""
    intent = parsed.intent
    parsed.waived_choices = constraints.take_waived_choices(scanner)
    is_unsupported, question_match = has_unsupported_verb(scanner), find_question(scanner)
    question_span = range(*question_match.span()) if question_match else range(0)
    intent.question = question_match["question"].strip() if question_match else None
    parsed.slots = take_slots(scanner)
    if not page_reference and not is_unsupported and asks_for_directions(scanner):
        route_constraints, route_slots = take_directions(scanner)
        parsed.stated, parsed.slots = parsed.stated + route_constraints, parsed.slots + route_slots
        intent.goal, subject = "form", Subject()
    else:
        _parse_keep_action(scanner, parsed, question_span)
        # Hide filler phrases of several words, so that none of their words becomes the subject.
        for match in scanner.find_all(r"(?=\w+ \w)(?:@fillers(?<!\bmore)|(?:(?:take|get|bring) me |go )?@revisit)"):
            if " " in match[0]:
                scanner.hide(*match.span())
        subject = (
            Subject(" ".join(page_reference.subject))
            if page_reference
            else _parse_search(scanner, parsed, question_match)
        )
        named = subject.definite and not parsed.has_position and not parsed.find_stated("sort")
        if is_unsupported:
            intent.goal = "other"
        elif page_reference:
            intent.goal = "revisit"
        else:
            intent.goal = _infer_goal(scanner, parsed, named)
        intent.subject, intent.named = subject.text, named and intent.goal in ("open", "act", "other")
    has_keep_action = bool(parsed.find_slot("action") or parsed.find_stated("terminal_action"))
    parsed.implies_usual_action = bool(
        parsed.find_slot("everything")
        and intent.goal in ("list", "open")
        and not question_match
        and contains_pattern(scanner.text, _GET_ME_ONE)
    )
    intent.read_only = not (has_keep_action or is_unsupported or parsed.implies_usual_action)
    ranked = parsed.has_position or parsed.find_stated("sort") is not None
    parts = ParsedParts(
        intent, subject, parsed.stated, parsed.slots, question_span, page_reference, has_keep_action, ranked
    )
    intent.not_understood, parsed.remarks = find_unparsed_phrases(scanner, parts)
    parsed.has_verb = (
        contains_pattern(scanner.text, r"@verbs|@route_phrases|@keep.verbs*") or question_match is not None
    )
    if page_reference:
        parsed.slots = [slot for slot in parsed.slots if slot.value_type == "action"]


def _parse_keep_action(scanner: TextScanner, parsed: ParsedRequest, question_span: range) -> None:
    """Adds the keep action as a constraint if the request says where the item goes, and otherwise as a slot."""
    is_command = any(
        match.start("verb") not in question_span
        for match in compile_pattern(_KEEP_OR_DO_COMMAND).finditer(scanner.text)
    )
    has_keep_action, keep_constraints = constraints.take_keep_action(scanner, question_span)
    # "Show me where I usually put things" mentions the habit but is not a command to follow it.
    mentioned_slots = [] if is_command else [slot for slot in parsed.slots if slot.value_type == "action"]
    scanner.suspect_spans += [(slot.start, slot.start + 1) for slot in mentioned_slots]
    parsed.slots = [replace(slot, route_end=None) for slot in parsed.slots if slot not in mentioned_slots]
    parsed.stated += keep_constraints
    if has_keep_action and not keep_constraints:
        parsed.slots = [replace(slot, value_type="action") if slot.name == "place" else slot for slot in parsed.slots]
    if has_keep_action and not keep_constraints and not parsed.find_slot("action"):
        parsed.slots.append(PreferenceSlot("action", "action"))


def _parse_search(scanner: TextScanner, parsed: ParsedRequest, question_match: re.Match[str] | None) -> Subject:
    """Consumes the filters, sort order and list position, and returns the subject."""
    for take in (constraints.take_amounts, take_sort_order, constraints.take_exclusions, take_flags):
        parsed.stated += take(scanner)
    pick, title_match = take_list_position(scanner), scanner.take_first(_IN_THE_TITLE)
    parsed.intent.pick, parsed.has_position = pick or 1, pick is not None
    subject = _subject_from_slots(scanner, parsed, find_subject(scanner))
    # In "what is the height of Ben Nevis" the first words are what is asked about it.
    if question_match and (aspect := re.match(r"[a-z]+(?: [a-z]+)? of (?:the )?(?=[A-Z])", subject.text)):
        subject = subject._replace(text=subject.text[aspect.end() :])
    if question_match and question_match.start() > subject.start:
        scanner.hide(*question_match.span())
    parsed.stated += take_qualifiers(scanner, subject)
    return subject._replace(text=f"{title_match['words']} {subject.text}".strip()) if title_match else subject


def _subject_from_slots(scanner: TextScanner, parsed: ParsedRequest, subject: Subject) -> Subject:
    """Returns the subject, corrected where a slot names it. A slot such as "my usual order list" is replaced too."""
    for index, slot in enumerate(parsed.slots):
        # "My usual order list" is the list of orders, seen the usual way.
        if list_match := compile_pattern(r"(.+) (?:list|query|view|search)").fullmatch(slot.name):
            parsed.slots[index] = PreferenceSlot("way", "everything", slot.start)
            subject = subject if subject.text else Subject(list_match[1], slot.start, slot.start)
            continue
        # In "find my usual shampoo" the slot is the subject too.
        is_object = scanner.is_preceded_by(
            slot.start, r"(?:@verbs|@keep.destinations*)(?: me)?(?: (?:some )?more of)?|^"
        )
        is_thing = slot.value_type == "choice" and not contains_pattern(slot.name, "@request.slots*")
        # A lone word before it, as in "play the song I like", is a verb that the rules do not know.
        is_verb = subject.start == 0 and matches_pattern(scanner.text[: slot.start], WORD)
        if is_thing and (is_verb or (is_object and (not subject.text or slot.start < subject.start))):
            subject = Subject(slot.name, slot.start, slot.start)
    if any(slot.name == subject.text for slot in parsed.slots) and contains_pattern(
        subject.text, "^@filters.synonyms.shelf$"
    ):
        subject = subject._replace(text="")
    return subject


def _infer_goal(scanner: TextScanner, parsed: ParsedRequest, named: bool) -> Goal:
    question, ranked = parsed.intent.question, parsed.has_position or parsed.find_stated("sort") is not None
    if parsed.find_slot("action") or parsed.find_stated("terminal_action"):
        return "act"
    if question:
        about_the_list = ranked or contains_pattern(question, r"\btop\b|\bfirst\b|how many")
        opens = contains_pattern(scanner.text, rf"{CLAUSE_START}\s*@open_verbs")
        if named or (opens and ranked):
            return "open"
        return "list" if about_the_list else "other"
    singled_out = named or ranked or contains_pattern(scanner.text, rf"{_GET_ME_ONE}|@open_verbs (?:it|one|an?)\b")
    if singled_out and contains_pattern(scanner.text, rf"{CLAUSE_START}\s*(?:@open_verbs|pick|choose)"):
        return "open"
    return "open" if parsed.has_position or contains_pattern(scanner.text, r"\bthe \w+ one\b(?!-)") else "list"
