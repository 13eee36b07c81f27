"""A model reads the request beside the user's habits and trails. Code keeps only what the evidence bears out."""

from datetime import date, datetime, time, timedelta

from asusual.core.constraints import (
    Constraint,
    Evidence,
    Goal,
    Intent,
    MemorySearch,
    Need,
    Request,
    Resolution,
    Wanted,
)
from asusual.core.habits import ConstraintKind
from asusual.core.roles import Extractor
from asusual.core.skills import build_skill_call
from asusual.core.text.matching import contains_phrase
from asusual.core.text.strings import collapse_whitespace, truncate_line
from asusual.core.web.sites import site_of
from asusual.nodes.common.choices import is_same_choice, route_end_of
from asusual.nodes.common.prompts.skills import skills_by_alias
from asusual.nodes.extractor.draft import ResolutionDraft, constraint_id
from asusual.nodes.extractor.model.constraints import ConstraintBuilder, find_cited_page
from asusual.nodes.extractor.model.direct_answer import validate_direct_answer
from asusual.nodes.extractor.model.prompt import MAX_CHOICE_LINE_CHARS, ExtractorPrompt, has_history
from asusual.nodes.extractor.model.references import resolve_references
from asusual.nodes.extractor.model.reply import ExtractorReply, ExtractorReplyWithSkill, ProposedConstraint
from asusual.nodes.extractor.model.sites import ground_sites, ground_start_url
from asusual.nodes.extractor.model.statements import STATEMENTS_PROMPT, add_grounded_statements
from asusual.nodes.extractor.offline.site_and_page import constraint_from_lead
from asusual.nodes.extractor.offline.skills.extractors import skill_site_constraint
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import join_lines, load_prompt

SYSTEM_PROMPT = (
    f"{load_prompt(__file__, 'system.md')}\n{STATEMENTS_PROMPT} One that bears on this task is also a constraint."
)
SYSTEM_PROMPT_WITH_HISTORY = f"{SYSTEM_PROMPT}\n\n{load_prompt(__file__, 'history.md')}"
SKILLS_PROMPT = load_prompt(__file__, "skills.md")


class ModelExtractor:
    """`base` is asked if the model gives no answer, and for a second opinion if it finds nothing to do on a site."""

    def __init__(self, chat: Chat, base: Extractor) -> None:
        self._chat, self._base = chat, base

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        if request.needs:
            return await self._look_up(request.needs[-1], request, evidence)
        reading, prompt = await self._read(request, evidence)
        if reading is None:
            return await self._base.extract(request, evidence)
        resolution = _with_skill(_build_resolution(reading, prompt), reading, prompt)
        resolution = add_grounded_statements(resolution, reading.statements, request.text)
        return await validate_direct_answer(resolution, request, evidence, self._base)

    async def _read(
        self, request: Request, evidence: Evidence, extra: str = ""
    ) -> tuple[ExtractorReply | None, ExtractorPrompt]:
        """Also gives the prompt that was answered: a shortened one has other aliases."""
        prompts: list[ExtractorPrompt] = []

        def write(share: float) -> str:
            prompts.append(ExtractorPrompt(request, evidence, share))
            return prompts[-1].text + extra

        skills = skills_by_alias(evidence.skills)
        system = join_lines(
            SYSTEM_PROMPT_WITH_HISTORY if has_history(evidence) else SYSTEM_PROMPT, SKILLS_PROMPT if skills else None
        )
        reading = await self._chat.try_ask(system, write, ExtractorReplyWithSkill if skills else ExtractorReply)
        return reading, prompts[-1]

    async def _look_up(self, need: Need, request: Request, evidence: Evidence) -> Resolution:
        """In mid-run the rest is settled already, and what the model left out then must not come back."""
        kind: ConstraintKind = "location" if route_end_of(need.key) else "attribute"
        reading: ExtractorReply | None = ExtractorReply(goal="other")
        prompt = ExtractorPrompt(request, evidence)
        if has_history(evidence) or constraint_id(kind, need.key) in request.answers:
            options = (
                f", one of: {truncate_line(' | '.join(need.options), 2 * MAX_CHOICE_LINE_CHARS)}"
                if need.options
                else ""
            )
            asking = f'\nA page now asks for "{truncate_line(need.key, 80)}"{options}. Give only that constraint, under that key.'
            reading, prompt = await self._read(request, evidence, asking)
        if reading is None:
            counted = await self._base.extract(request, evidence)
            counted.constraints = [it for it in counted.constraints if it.kind == "site" or _matches_need(need, it.key)]
            counted.questions = [it for it in counted.questions if _matches_need(need, it.key or "")]
            return counted
        draft = ResolutionDraft(request)
        site = need.site or next((notes.site for notes in evidence.sites), None)
        builder = ConstraintBuilder(prompt, draft, site)
        if constraint_id(kind, need.key) not in request.answers:
            # The page's asking stands for the user's: the value is needed, so it is no mere habit.
            wanted = [each for each in reading.constraints if _matches_need(need, each.key)]
            builder.build([it.model_copy(update={"basis": "alluded"}) if it.cites else it for it in wanted], [])
        if not draft.constraints:
            draft.questions.clear()
            candidates = [Constraint(kind=kind, key=need.key, value=option) for option in need.options]
            draft.ask(kind, need.key, f'The page asks for "{need.key}". What should it be?', candidates)
        if site:
            draft.add(Constraint(kind="site", key="site", value=site, source="request"))
        return Resolution(
            intent=_build_intent(reading, draft), constraints=draft.constraints, questions=draft.questions
        )


def _matches_need(need: Need, key: str) -> bool:
    return (
        contains_phrase(need.key, key)
        or contains_phrase(key, need.key)
        or is_same_choice("attribute", need.key, "attribute", key)
    )


def _build_resolution(reading: ExtractorReply, prompt: ExtractorPrompt) -> Resolution:
    request, evidence = prompt.request, prompt.evidence
    draft = ResolutionDraft(request)
    if reading.goal in ("recall", "none"):
        intent = _build_intent(reading, draft).model_copy(update={"read_only": True, "outcomes": []})
        answer = reading.answer.strip() or None
        return Resolution(intent=intent, answer=answer, searches=_build_searches(reading, prompt, None), episode_ids=[])
    references = resolve_references(reading.read_first, prompt, draft)
    if reading.read_first:
        # What to search for or fill in is known only once those pages are read, so no fixed plan fits.
        read_first = {alias for each in reading.read_first for alias in each.cites}
        rest = [each for each in reading.constraints if each.kind != "episode" or read_first.isdisjoint(each.cites)]
        reading = reading.model_copy(update={"goal": "other", "subject": "", "constraints": rest})
    pointers = [each for each in reading.constraints if each.kind == "episode"]
    page = next(filter(None, (find_cited_page(each, prompt) for each in pointers)), None)
    sites = _add_site(reading, page, prompt, draft)
    site = next(iter(sites), None)
    start_url = None if page or request.start_url else ground_start_url(reading.start_url, sites, evidence)
    if page:
        draft.add(page)
    builder = ConstraintBuilder(prompt, draft, site)
    builder.build([each for each in reading.constraints if _is_allowed_for_goal(each, reading, prompt)], reading.ask)
    if pointers and not draft.is_settled("episode", "page") and "episode" not in request.answers:
        draft.ask("episode", "page", "I found no such page in your history. What is its address, or its subject?")
    # An answer about the page may be words to search for, which are no address to go to.
    draft.constraints = [each for each in draft.constraints if each.kind != "episode" or "://" in str(each.value)]
    is_free = reading.goal in ("other", "research")
    if not is_free:
        # In a free task an answer may be no constraint at all, such as what to write: the policy reads those.
        builder.add_overlooked_answers(reading.subject)
    asks_for_site = any(query.kind == "site" for query in reading.ask)
    if not sites and (asks_for_site or not (start_url or is_free or draft.is_settled("episode", "page"))):
        draft.ask("site", "site", "Which site should I use?", [constraint_from_lead(lead) for lead in evidence.leads])
    intent = _build_intent(reading, draft).model_copy(update={"start_url": start_url, "references": references or []})
    if references is None and not draft.questions:  # the user's answer led to no page either
        intent.not_understood += [each.what for each in reading.read_first]
    return Resolution(
        intent=intent,
        constraints=draft.constraints,
        questions=draft.questions,
        searches=_build_searches(reading, prompt, site),
        episode_ids=_episode_ids(reading, page, prompt),
    )


def _with_skill(resolution: Resolution, reading: ExtractorReply, prompt: ExtractorPrompt) -> Resolution:
    """A skill that is unknown, lacks a value or goes beyond the request is passed over: the policy leads then."""
    if not isinstance(reading, ExtractorReplyWithSkill) or not (skill := prompt.skills.get(reading.skill.strip())):
        return resolution
    sites = [host for each in resolution.constraints if each.kind == "site" for host in each.texts]
    is_no_task = resolution.intent.goal in ("recall", "none", "revisit") or reading.read_first
    if is_no_task or (skill.changes_site and resolution.intent.read_only) or (sites and skill.site not in sites):
        return resolution
    try:
        call = build_skill_call(skill, {each.slot: each.value for each in reading.values}, prompt.request.now)
    except ValueError:
        return resolution
    call.is_whole = reading.skill_does_all and (skill.changes_site or resolution.intent.read_only)
    site = [] if sites else [skill_site_constraint(skill)]
    questions = [each for each in resolution.questions if each.id != "site"]
    constraints = [*site, *resolution.constraints]
    return resolution.model_copy(update={"skill": call, "constraints": constraints, "questions": questions})


def _add_site(
    reading: ExtractorReply, page: Constraint | None, prompt: ExtractorPrompt, draft: ResolutionDraft
) -> list[str]:
    if "site" in draft.request.answers and not page:
        draft.ask(
            "site", "site", "Which site should I use?", [constraint_from_lead(lead) for lead in prompt.evidence.leads]
        )
    if not draft.constraints:
        # A reply may give the site only by its address, or by the trails that it names.
        of_trails = [prompt.trails[alias].events[0].site or "" for alias in reading.trails if alias in prompt.trails]
        options = (ground_sites(hosts, page, prompt) for hosts in (reading.sites, [reading.start_url], of_trails[:1]))
        found = next(filter(None, options), [])
        if len(found) > 1:
            draft.add(found[0].model_copy(update={"op": "in", "value": [str(each.value) for each in found]}))
        elif found:
            draft.add(found[0])
    return [host for each in draft.constraints for host in each.texts]


def _is_allowed_for_goal(preference: ProposedConstraint, reading: ExtractorReply, prompt: ExtractorPrompt) -> bool:
    """A habit alone never makes a look into an action."""
    if preference.basis != "unspoken":
        return True
    cited = (prompt.habits.get(alias) or prompt.previous_constraints.get(alias) for alias in preference.cites)
    kinds = {preference.kind, *(each.kind for each in cited if each)}
    return "terminal_action" not in kinds or (reading.goal in ("act", "other") and not reading.read_only)


def _build_intent(reading: ExtractorReply, draft: ResolutionDraft) -> Intent:
    kinds = {each.kind for each in draft.constraints}
    goal: Goal = "other" if reading.goal == "research" else reading.goal
    if goal in ("list", "open") and "terminal_action" in kinds and not reading.read_only:
        goal = "act"
    if goal == "revisit" and "episode" not in kinds and not draft.questions:
        goal = "other"
    items = [Wanted(subject=it.subject.strip(), quantity=max(it.quantity, 1)) for it in reading.items if it.subject]
    only = items.pop() if len(items) == 1 else Wanted(subject="")
    return Intent(
        goal=goal,
        summary=collapse_whitespace(draft.request.text),
        subject=reading.subject.strip() or only.subject,
        pick=reading.pick or 1,
        named=reading.named and goal != "list",
        question=reading.question.strip() or None,
        report=reading.goal == "research",
        quantity=max(reading.quantity, only.quantity),
        count=max(reading.count, 1),
        items=items,
        container=reading.container.strip() or None,
        condition=reading.condition.strip() or None,
        outcomes=[each.strip() for each in reading.outcomes if each.strip()],
        read_only=reading.read_only and reading.goal != "act",
        not_understood=[each.strip() for each in reading.not_understood if each.strip()],
    )


def _episode_ids(reading: ExtractorReply, page: Constraint | None, prompt: ExtractorPrompt) -> list[str]:
    around = [it for it in prompt.evidence.trails if page and any(event.id in page.evidence for event in it.events)]
    named = [prompt.trails[alias] for alias in reading.trails if alias in prompt.trails]
    return list(dict.fromkeys(trail.episode_id for trail in (*around[:1], *named) if trail.episode_id))


def _build_searches(reading: ExtractorReply, prompt: ExtractorPrompt, site: str | None) -> list[MemorySearch]:
    request, evidence = prompt.request, prompt.evidence
    if not request.may_search or not has_history(evidence):
        return []
    searches = [
        MemorySearch(
            text=each.text.strip(),
            site=site_of(each.site),
            since=_parse_day_start(each.since, request.now),
            until=_parse_day_start(each.until, request.now, days_later=1),
        )
        for each in reading.search
    ]
    # A site taken from the bare list came without its habits, and without the user's edits of them.
    is_unseen = all(event.site != site for trail in evidence.trails for event in trail.events)
    if is_unseen and any(notes.site == site for notes in evidence.other_sites):
        searches.append(MemorySearch(text=reading.subject or request.text, site=site))
    return [each for each in searches if each != MemorySearch() and each not in request.searches]


def _parse_day_start(day: str, now: datetime, days_later: int = 0) -> datetime | None:
    try:
        return datetime.combine(date.fromisoformat(day.strip()[:10]) + timedelta(days_later), time(), now.tzinfo)
    except (ValueError, OverflowError):
        return None
