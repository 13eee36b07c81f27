"""The extractor that needs no model. It parses the request by rule, and fills in open choices from counted evidence."""

import asyncio
import re
from dataclasses import replace

from asusual.core.constraints import Constraint, Evidence, Intent, Need, Question, Request, Resolution
from asusual.core.habits import SiteChoice
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.memory.profile.statements import merge_statements
from asusual.nodes.common.choices import find_named_filters, match_site_choice, route_end_of, split_filters_from_subject
from asusual.nodes.common.habits import MIN_UNSPOKEN_CONFIDENCE, is_reliable
from asusual.nodes.extractor.draft import MAX_QUOTED_REQUEST_CHARS, ResolutionDraft
from asusual.nodes.extractor.history_questions import answer_from_history
from asusual.nodes.extractor.offline.context import ExtractionContext
from asusual.nodes.extractor.offline.site_and_page import resolve_page, resolve_site
from asusual.nodes.extractor.offline.slots import fill_slots
from asusual.nodes.extractor.offline.unspoken_habits import apply_unspoken_habits
from asusual.nodes.extractor.statement_matching import StatementMatcher
from asusual.nodes.extractor.statements import report_unapplied_statements, scope_to_subject
from asusual.nodes.parsing.follow_up import resolve_follow_up
from asusual.nodes.parsing.nationalities import reclassify_nationalities
from asusual.nodes.parsing.parts.constraints import stated_constraint
from asusual.nodes.parsing.parts.slots import PreferenceSlot, slot_from_name
from asusual.nodes.parsing.request import ParsedRequest, parse_request
from asusual.nodes.parsing.scanner import contains_pattern, matches_pattern
from asusual.nodes.parsing.site_names import find_named_sites
from asusual.tools.embedder import Embedder

_NO_TASK_ANSWER = "There is nothing to do. Tell me what to find, open or save."
_ROUTE_END_NAMES = {"from": "starting point", "to": "destination"}


class RuleExtractor:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        return await asyncio.to_thread(self._with_statements, request, evidence)

    def _with_statements(self, request: Request, evidence: Evidence) -> Resolution:
        """Extracts with the statements in this request treated like those that the user made earlier."""
        parsed, _ = resolve_follow_up(_parse_with_sites(request, evidence), request.previous)
        statements = reclassify_nationalities(parse_request(request.text).statements, self._embedder)
        scoped = scope_to_subject(statements, parsed.intent.subject)
        matcher = StatementMatcher(request, parsed.intent, merge_statements(evidence.habits, scoped), self._embedder)
        resolution = self._extract(request, evidence.model_copy(update={"habits": matcher.habits()}))
        resolution.statements = scoped
        if resolution.intent.goal not in ("none", "recall"):
            report_unapplied_statements(resolution, matcher)
        return resolution

    def _extract(self, request: Request, evidence: Evidence) -> Resolution:
        """Adds constraints in order of priority: stated, alluded to, carried over from the last request, unspoken.

        The first to settle a choice keeps it.
        """
        parsed, carried = resolve_follow_up(_parse_with_sites(request, evidence), request.previous)
        intent = parsed.intent.model_copy(deep=True)
        if intent.goal == "none":
            return Resolution(intent=intent, answer=_NO_TASK_ANSWER)
        if intent.goal == "recall":
            answer = None if intent.not_understood else answer_from_history(request, evidence)
            return Resolution(intent=intent, answer=answer)

        draft = ResolutionDraft(request)
        if intent.goal == "revisit":
            resolve_page(draft, intent, evidence, carried)
        site = resolve_site(draft, parsed, evidence, carried)
        context = ExtractionContext(draft, parsed, intent, evidence, site, self._embedder)
        draft.choices = context.notes.choices if context.notes else []
        _apply_stated(context)
        if _is_unintelligible(request, parsed, intent):
            whole_request = [intent.summary[:MAX_QUOTED_REQUEST_CHARS]]
            return Resolution(intent=Intent(summary=intent.summary, read_only=True, not_understood=whole_request))

        context.parsed = _widen_list_slots(context)
        fill_slots(context, [*context.parsed.slots, *map(_slot_from_need, request.needs)])
        still_valid = [constraint for constraint in carried if not draft.supersedes(constraint)]
        for constraint in still_valid:
            draft.add(constraint)
        if intent.goal != "revisit" and "everything" not in parsed.waived_choices:
            apply_unspoken_habits(context)
        if intent.goal == "form":
            _fill_route_ends(context)
        if parsed.implies_usual_action:
            intent.read_only = all(constraint.kind != "terminal_action" for constraint in draft.constraints)
            if not intent.read_only:
                intent.goal = "act"

        draft.notices += [f"I took “{remark}” as a remark that does not change the task." for remark in parsed.remarks]
        questions = _questions_to_ask(draft, intent)
        return Resolution(intent=intent, constraints=draft.constraints, questions=questions, notices=draft.notices)


def _questions_to_ask(draft: ResolutionDraft, intent: Intent) -> list[Question]:
    if intent.not_understood and not intent.read_only:
        return []  # the run will be refused whatever the answers are
    # The site's history may settle the other questions, so they wait until the site or page is known.
    return [question for question in draft.questions if question.id in ("site", "episode")] or draft.questions


def _is_unintelligible(request: Request, parsed: ParsedRequest, intent: Intent) -> bool:
    """Returns whether too little was understood to show anything, or even to ask for a site."""
    if intent.goal in ("form", "revisit"):
        return False
    # A question about the user's own cart is not answered by any list of results.
    if intent.read_only and any(
        intent.subject in phrase and contains_pattern(phrase, "@keep.destinations*") for phrase in intent.not_understood
    ):
        return True
    if intent.subject:
        has_sort_or_site = parsed.find_stated("sort") or parsed.find_stated("site")
        return bool(intent.not_understood) and not (parsed.has_verb or parsed.slots or has_sort_or_site)
    if intent.not_understood:
        return not parsed.slots and intent.read_only
    # "Add it to my cart" and "open the second one" make sense only after a previous request or on a given page.
    alludes = any(slot.value_type == "choice" for slot in parsed.slots)
    needs_item = intent.goal in ("act", "open") or parsed.implies_usual_action or intent.question is not None
    has_page = request.start_url or (request.previous and request.previous.final_url)
    return needs_item and not (has_page or alludes or (parsed.find_stated("site") and intent.read_only))


def _parse_with_sites(request: Request, evidence: Evidence) -> ParsedRequest:
    """Parses the request, treating the names of the retrieved sites ("on Amazon") as stated sites."""
    names = find_named_sites(request.text, (notes.site for notes in evidence.sites))
    parsed = parse_request(request.text, tuple(names), tuple(evidence.avoided_sites))
    return replace(
        parsed, stated=[*parsed.stated, *(stated_constraint("site", "site", site) for site in names.values())]
    )


def _apply_stated(context: ExtractionContext) -> None:
    """Adds the constraints that the request states, in the site's own terms where those are known."""
    intent, choices = context.intent, context.draft.choices
    stated = [
        match_site_choice(constraint, choices) for constraint in context.parsed.stated if constraint.kind != "site"
    ]
    if intent.goal in ("list", "open", "act") and not intent.named:
        stated = _with_site_filters(context, stated)
    # If the site's filters are known and none takes a date, "today" only says when the user is asking.
    if any(not choice.default for choice in choices) and not any(_takes_dates(choice) for choice in choices):
        stated = [constraint for constraint in stated if (constraint.key, constraint.value) != ("date", "today")]
    distinct = {constraint.describe(): constraint for constraint in stated}
    for constraint in distinct.values():
        context.draft.add(constraint)
    for name in context.parsed.waived_choices:
        context.draft.waive("sort" if name == "sort" else "filter", name)


def _with_site_filters(context: ExtractionContext, stated: list[Constraint]) -> list[Constraint]:
    """Adds the site's filters that the request names, and removes their words from the intent."""
    intent, choices = context.intent, context.draft.choices
    intent.subject, subject_filters = split_filters_from_subject(intent.subject, choices)
    stated = stated + [constraint for constraint in subject_filters if constraint not in stated]
    for named in find_named_filters(context.draft.request.text, choices):
        value = str(named.value)
        if any(constraint.op == "not" and contains_phrase(str(constraint.value), value) for constraint in stated):
            continue
        stated = [constraint for constraint in stated if not contains_phrase(str(constraint.value), value)] + [named]
        # The filter explains a phrase such as "in the garden category".
        pattern = rf"(?i)\w+ the {re.escape(f'{named.value} {named.key}')}(?: today)?"
        intent.not_understood = [phrase for phrase in intent.not_understood if not re.fullmatch(pattern, phrase)]
    return stated


def _takes_dates(choice: SiteChoice) -> bool:
    return choice.kind != "sort" and contains_pattern(
        f"{choice.key} {choice.value}", r"@dates|\b(?:date|day|when|time)|\d-\d\d-"
    )


def _widen_list_slots(context: ExtractionContext) -> ParsedRequest:
    """Takes a slot such as "my usual tickets" to mean all the usual filters, if the user reliably filters this site."""
    if not any(
        habit.via and habit.kind == "filter" and is_reliable(habit, MIN_UNSPOKEN_CONFIDENCE) for habit in context.habits
    ):
        return context.parsed
    slots = [
        replace(slot, value_type="everything") if matches_pattern(slot.name, "@work_items") else slot
        for slot in context.parsed.slots
    ]
    return replace(context.parsed, slots=slots)


def _fill_route_ends(context: ExtractionContext) -> None:
    """Fills in, or asks for, the start and destination of a route if the request lacks them."""
    missing = [end for end in _ROUTE_END_NAMES if not context.draft.is_settled("location", end)]
    fill_slots(
        context, [PreferenceSlot(_ROUTE_END_NAMES[end], "place", route_end=end, required=True) for end in missing]
    )


def _slot_from_need(need: Need) -> PreferenceSlot:
    end = route_end_of(need.key) if len(singular_words(need.key)) == 1 else None
    slot = PreferenceSlot(need.key, "place", route_end=end) if end else slot_from_name(need.key)
    return replace(slot, required=True, options=tuple(need.options))
