"""The extractor that needs no model: it reads the request by rule and fills what is open from counted evidence."""

import asyncio
import re
from dataclasses import replace

from asusual.core.constraints import Evidence, Intent, Need, Request, Resolution
from asusual.core.habits import Choice
from asusual.core.text import mentions, stems
from asusual.memory.statements import after_statements
from asusual.nodes.common.choices import as_known, filters_by_name, filters_in_subject, journey_end
from asusual.nodes.common.habits import STRONG, is_firm
from asusual.nodes.extractor.case import Case
from asusual.nodes.extractor.draft import Draft
from asusual.nodes.extractor.recall import answer_from_history
from asusual.nodes.extractor.slots import fill_slots
from asusual.nodes.extractor.statements import Reach, account_for_unapplied, for_subject
from asusual.nodes.extractor.unspoken import apply_unspoken
from asusual.nodes.extractor.whereabouts import settle_page, settle_site
from asusual.nodes.reading.allusions import Slot, slot_named
from asusual.nodes.reading.follow_up import carry_over
from asusual.nodes.reading.origins import without_false_brands
from asusual.nodes.reading.read import Reading, read
from asusual.nodes.reading.sentence import holds, is_a
from asusual.nodes.reading.site_names import named_sites
from asusual.nodes.reading.statements import stated
from asusual.tools.embedder import Embedder

QUOTED_REQUEST = 200

_NO_TASK = "There is nothing to do. Tell me what to find, open or save."
_ENDS = {"from": "starting point", "to": "destination"}


class CountingExtractor:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        return await asyncio.to_thread(self._with_statements, request, evidence)

    def _with_statements(self, request: Request, evidence: Evidence) -> Resolution:
        """What the message itself states counts like what was said before."""
        reading, _ = carry_over(_read(request, evidence), request.previous)
        said = without_false_brands(read(request.text).statements, self._embedder)
        told = for_subject(said, reading.intent.subject)
        reach = Reach(request, reading.intent, after_statements(evidence.habits, told), self._embedder)
        resolution = self._extract(request, evidence.model_copy(update={"habits": reach.habits()}))
        resolution.statements = told
        if resolution.intent.goal not in ("none", "recall"):
            account_for_unapplied(resolution, reach)
        return resolution

    def _extract(self, request: Request, evidence: Evidence) -> Resolution:
        """Surest first, and the first to settle a choice keeps it: stated, alluded to, carried over, unspoken."""
        reading, carried = carry_over(_read(request, evidence), request.previous)
        intent, draft = reading.intent.model_copy(deep=True), Draft(request)
        if intent.goal == "none":
            return Resolution(intent=intent, answer=_NO_TASK)
        if intent.goal == "recall":
            return Resolution(
                intent=intent, answer=None if intent.not_understood else answer_from_history(request, evidence)
            )
        if intent.goal == "revisit":
            settle_page(draft, intent, evidence, carried)
        case = Case(draft, reading, intent, evidence, settle_site(draft, reading, evidence, carried), self._embedder)
        draft.choices = case.notes.choices if case.notes else []
        _apply_stated(case)
        if _is_unreadable(request, reading, intent):
            whole = [intent.summary[:QUOTED_REQUEST]]
            return Resolution(intent=Intent(summary=intent.summary, read_only=True, not_understood=whole))
        case.reading = _with_entries_as_habit(case)
        fill_slots(case, [*case.reading.slots, *map(_slot_of, request.needs)])
        for constraint in [each for each in carried if not draft.replaces(each)]:
            draft.add(constraint)
        if intent.goal != "revisit" and "everything" not in reading.waived:
            apply_unspoken(case)
        if intent.goal == "form":
            _complete_journey(case)
        if reading.acquires:
            intent.read_only = all(each.kind != "terminal_action" for each in draft.constraints)
            intent.goal = intent.goal if intent.read_only else "act"
        # The site's own history may settle the rest, so nothing else is asked until it is known.
        questions = [each for each in draft.questions if each.id in ("site", "episode")] or draft.questions
        if intent.not_understood and not intent.read_only:
            # No answer could make the run go ahead.
            questions = []
        draft.notices += [f"I took “{remark}” as a remark that does not change the task." for remark in reading.remarks]
        return Resolution(intent=intent, constraints=draft.constraints, questions=questions, notices=draft.notices)


def _is_unreadable(request: Request, reading: Reading, intent: Intent) -> bool:
    """Too little was understood to show anything, or to ask where."""
    if intent.goal in ("form", "revisit"):
        return False
    # A question about the user's own cart is not answered by any list of results.
    if intent.read_only and any(
        intent.subject in each and holds(each, "@keep.places*") for each in intent.not_understood
    ):
        return True
    if intent.subject:
        directed = reading.states("sort") or reading.states("site")
        return bool(intent.not_understood) and not (reading.has_verb or reading.slots or directed)
    if intent.not_understood:
        return not reading.slots and intent.read_only
    # "Add it to my cart" and "open the second one" need a last request or a page to say what they point at.
    alludes = any(slot.sort == "choice" for slot in reading.slots)
    needs_item = intent.goal in ("act", "open") or reading.acquires or intent.question is not None
    has_page = request.start_url or (request.previous and request.previous.final_url)
    return needs_item and not (has_page or alludes or (reading.states("site") and intent.read_only))


def _read(request: Request, evidence: Evidence) -> Reading:
    names = named_sites(request.text, (notes.site for notes in evidence.sites))
    reading = read(request.text, tuple(names), tuple(evidence.avoided_sites))
    return replace(reading, stated=[*reading.stated, *(stated("site", "site", site) for site in names.values())])


def _apply_stated(case: Case) -> None:
    intent, choices = case.intent, case.draft.choices
    said = [as_known(each, choices) for each in case.reading.stated if each.kind != "site"]
    if intent.goal in ("list", "open", "act") and not intent.named:
        intent.subject, filters = filters_in_subject(intent.subject, choices)
        said += [each for each in filters if each not in said]
        for named in filters_by_name(case.draft.request.text, choices):
            if any(each.op == "not" and mentions(str(each.value), str(named.value)) for each in said):
                continue
            said = [each for each in said if not mentions(str(each.value), str(named.value))] + [named]
            phrase = rf"(?i)\w+ the {re.escape(f'{named.value} {named.key}')}(?: today)?"
            intent.not_understood = [each for each in intent.not_understood if not re.fullmatch(phrase, each)]
    # Where the site's filters are known and none takes a date, "today" only says when the user is asking.
    if any(not each.default for each in choices) and not any(_takes_dates(each) for each in choices):
        said = [each for each in said if (each.key, each.value) != ("date", "today")]
    for constraint in {each.describe(): each for each in said}.values():
        case.draft.add(constraint)
    for name in case.reading.waived:
        case.draft.waive("sort" if name == "sort" else "filter", name)


def _takes_dates(choice: Choice) -> bool:
    return choice.kind != "sort" and holds(f"{choice.key} {choice.value}", r"@dates|\b(?:date|day|when|time)|\d-\d\d-")


def _with_entries_as_habit(case: Case) -> Reading:
    """Where the user always narrows the list, "my usual tickets" are those that their filters leave."""
    if not any(habit.via and habit.kind == "filter" and is_firm(habit, STRONG) for habit in case.habits):
        return case.reading
    slots = [replace(slot, sort="everything") if is_a(slot.name, "@entries") else slot for slot in case.reading.slots]
    return replace(case.reading, slots=slots)


def _complete_journey(case: Case) -> None:
    missing = [end for end in _ENDS if not case.draft.settles("location", end)]
    fill_slots(case, [Slot(_ENDS[end], "place", end=end, needed=True) for end in missing])


def _slot_of(need: Need) -> Slot:
    end = journey_end(need.key) if len(stems(need.key)) == 1 else None
    slot = Slot(need.key, "place", end=end) if end else slot_named(need.key)
    return replace(slot, needed=True, options=tuple(need.options))
