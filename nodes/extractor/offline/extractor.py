"""The extractor that needs no model: it reads the request by rule and fills what is open from counted evidence."""

import asyncio
import re
from dataclasses import replace

from asusual.core.constraints import Evidence, Intent, Need, Request, Resolution
from asusual.core.habits import SiteChoice
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.memory.profile.statements import merge_statements
from asusual.nodes.common.choices import find_named_filters, match_site_choice, route_end_of, split_filters_from_subject
from asusual.nodes.common.habits import MIN_UNSPOKEN_CONFIDENCE, is_reliable
from asusual.nodes.extractor.draft import ResolutionDraft
from asusual.nodes.extractor.history_questions import answer_from_history
from asusual.nodes.extractor.offline.context import ExtractionContext
from asusual.nodes.extractor.offline.site_and_page import resolve_page, resolve_site
from asusual.nodes.extractor.offline.slots import fill_slots
from asusual.nodes.extractor.offline.unspoken_habits import apply_unspoken_habits
from asusual.nodes.extractor.statements import StatementMatcher, report_unapplied_statements, scope_to_subject
from asusual.nodes.parsing.follow_up import resolve_follow_up
from asusual.nodes.parsing.nationalities import reclassify_nationalities
from asusual.nodes.parsing.parts.constraints import stated_constraint
from asusual.nodes.parsing.parts.slots import PreferenceSlot, slot_from_name
from asusual.nodes.parsing.request import ParsedRequest, parse_request
from asusual.nodes.parsing.scanner import contains_pattern, matches_pattern
from asusual.nodes.parsing.site_names import find_named_sites
from asusual.tools.embedder import Embedder

MAX_QUOTED_REQUEST_CHARS = 200

_NO_TASK_ANSWER = "There is nothing to do. Tell me what to find, open or save."
_ROUTE_END_NAMES = {"from": "starting point", "to": "destination"}


class RuleExtractor:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        return await asyncio.to_thread(self._with_statements, request, evidence)

    def _with_statements(self, request: Request, evidence: Evidence) -> Resolution:
        """What the message itself states counts like what was said before."""
        reading, _ = resolve_follow_up(_parse_with_sites(request, evidence), request.previous)
        said = reclassify_nationalities(parse_request(request.text).statements, self._embedder)
        told = scope_to_subject(said, reading.intent.subject)
        reach = StatementMatcher(request, reading.intent, merge_statements(evidence.habits, told), self._embedder)
        resolution = self._extract(request, evidence.model_copy(update={"habits": reach.habits()}))
        resolution.statements = told
        if resolution.intent.goal not in ("none", "recall"):
            report_unapplied_statements(resolution, reach)
        return resolution

    def _extract(self, request: Request, evidence: Evidence) -> Resolution:
        """Surest first, and the first to settle a choice keeps it: stated, alluded to, carried over, unspoken."""
        reading, carried = resolve_follow_up(_parse_with_sites(request, evidence), request.previous)
        intent, draft = reading.intent.model_copy(deep=True), ResolutionDraft(request)
        if intent.goal == "none":
            return Resolution(intent=intent, answer=_NO_TASK_ANSWER)
        if intent.goal == "recall":
            return Resolution(
                intent=intent, answer=None if intent.not_understood else answer_from_history(request, evidence)
            )
        if intent.goal == "revisit":
            resolve_page(draft, intent, evidence, carried)
        case = ExtractionContext(
            draft, reading, intent, evidence, resolve_site(draft, reading, evidence, carried), self._embedder
        )
        draft.choices = case.notes.choices if case.notes else []
        _apply_stated(case)
        if _is_unintelligible(request, reading, intent):
            whole = [intent.summary[:MAX_QUOTED_REQUEST_CHARS]]
            return Resolution(intent=Intent(summary=intent.summary, read_only=True, not_understood=whole))
        case.parsed = _widen_list_slots(case)
        fill_slots(case, [*case.parsed.slots, *map(_slot_from_need, request.needs)])
        for constraint in [each for each in carried if not draft.supersedes(each)]:
            draft.add(constraint)
        if intent.goal != "revisit" and "everything" not in reading.waived_choices:
            apply_unspoken_habits(case)
        if intent.goal == "form":
            _fill_route_ends(case)
        if reading.implies_usual_action:
            intent.read_only = all(each.kind != "terminal_action" for each in draft.constraints)
            intent.goal = intent.goal if intent.read_only else "act"
        # The site's own history may settle the rest, so nothing else is asked until it is known.
        questions = [each for each in draft.questions if each.id in ("site", "episode")] or draft.questions
        if intent.not_understood and not intent.read_only:
            # No answer could make the run go ahead.
            questions = []
        draft.notices += [f"I took “{remark}” as a remark that does not change the task." for remark in reading.remarks]
        return Resolution(intent=intent, constraints=draft.constraints, questions=questions, notices=draft.notices)


def _is_unintelligible(request: Request, reading: ParsedRequest, intent: Intent) -> bool:
    """Too little was understood to show anything, or to ask where."""
    if intent.goal in ("form", "revisit"):
        return False
    # A question about the user's own cart is not answered by any list of results.
    if intent.read_only and any(
        intent.subject in each and contains_pattern(each, "@keep.destinations*") for each in intent.not_understood
    ):
        return True
    if intent.subject:
        directed = reading.find_stated("sort") or reading.find_stated("site")
        return bool(intent.not_understood) and not (reading.has_verb or reading.slots or directed)
    if intent.not_understood:
        return not reading.slots and intent.read_only
    # "Add it to my cart" and "open the second one" need a last request or a page to say what they point at.
    alludes = any(slot.value_type == "choice" for slot in reading.slots)
    needs_item = intent.goal in ("act", "open") or reading.implies_usual_action or intent.question is not None
    has_page = request.start_url or (request.previous and request.previous.final_url)
    return needs_item and not (has_page or alludes or (reading.find_stated("site") and intent.read_only))


def _parse_with_sites(request: Request, evidence: Evidence) -> ParsedRequest:
    names = find_named_sites(request.text, (notes.site for notes in evidence.sites))
    reading = parse_request(request.text, tuple(names), tuple(evidence.avoided_sites))
    return replace(
        reading, stated=[*reading.stated, *(stated_constraint("site", "site", site) for site in names.values())]
    )


def _apply_stated(case: ExtractionContext) -> None:
    intent, choices = case.intent, case.draft.choices
    said = [match_site_choice(each, choices) for each in case.parsed.stated if each.kind != "site"]
    if intent.goal in ("list", "open", "act") and not intent.named:
        intent.subject, filters = split_filters_from_subject(intent.subject, choices)
        said += [each for each in filters if each not in said]
        for named in find_named_filters(case.draft.request.text, choices):
            if any(each.op == "not" and contains_phrase(str(each.value), str(named.value)) for each in said):
                continue
            said = [each for each in said if not contains_phrase(str(each.value), str(named.value))] + [named]
            phrase = rf"(?i)\w+ the {re.escape(f'{named.value} {named.key}')}(?: today)?"
            intent.not_understood = [each for each in intent.not_understood if not re.fullmatch(phrase, each)]
    # Where the site's filters are known and none takes a date, "today" only says when the user is asking.
    if any(not each.default for each in choices) and not any(_takes_dates(each) for each in choices):
        said = [each for each in said if (each.key, each.value) != ("date", "today")]
    for constraint in {each.describe(): each for each in said}.values():
        case.draft.add(constraint)
    for name in case.parsed.waived_choices:
        case.draft.waive("sort" if name == "sort" else "filter", name)


def _takes_dates(choice: SiteChoice) -> bool:
    return choice.kind != "sort" and contains_pattern(
        f"{choice.key} {choice.value}", r"@dates|\b(?:date|day|when|time)|\d-\d\d-"
    )


def _widen_list_slots(case: ExtractionContext) -> ParsedRequest:
    """Where the user always narrows the list, "my usual tickets" are those that their filters leave."""
    if not any(
        habit.via and habit.kind == "filter" and is_reliable(habit, MIN_UNSPOKEN_CONFIDENCE) for habit in case.habits
    ):
        return case.parsed
    slots = [
        replace(slot, value_type="everything") if matches_pattern(slot.name, "@work_items") else slot
        for slot in case.parsed.slots
    ]
    return replace(case.parsed, slots=slots)


def _fill_route_ends(case: ExtractionContext) -> None:
    missing = [end for end in _ROUTE_END_NAMES if not case.draft.is_settled("location", end)]
    fill_slots(case, [PreferenceSlot(_ROUTE_END_NAMES[end], "place", route_end=end, required=True) for end in missing])


def _slot_from_need(need: Need) -> PreferenceSlot:
    end = route_end_of(need.key) if len(singular_words(need.key)) == 1 else None
    slot = PreferenceSlot(need.key, "place", route_end=end) if end else slot_from_name(need.key)
    return replace(slot, required=True, options=tuple(need.options))
