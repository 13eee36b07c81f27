"""The extractor that asks a chat model, and builds a resolution from the grounded parts of its reply."""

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
from asusual.core.text.matching import either_contains
from asusual.core.text.strings import collapse_whitespace, truncate_line
from asusual.core.web.sites import site_of
from asusual.nodes.common.choices import is_same_choice, route_end_of
from asusual.nodes.common.prompts.skills import skills_by_alias
from asusual.nodes.extractor.draft import ResolutionDraft, constraint_from_lead, constraint_id, skill_site_constraint
from asusual.nodes.extractor.model.constraints import ConstraintBuilder, find_cited_page
from asusual.nodes.extractor.model.direct_answer import validate_direct_answer
from asusual.nodes.extractor.model.prompt import MAX_CHOICE_LINE_CHARS, ExtractorPrompt, has_history
from asusual.nodes.extractor.model.references import resolve_references
from asusual.nodes.extractor.model.reply import ExtractorReply, ExtractorReplyWithSkill, ProposedConstraint
from asusual.nodes.extractor.model.sites import ground_sites, ground_start_url
from asusual.nodes.extractor.model.statements import STATEMENTS_PROMPT, add_grounded_statements
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import join_lines, load_prompt

SYSTEM_PROMPT = (
    f"{load_prompt(__file__, 'system.md')}\n{STATEMENTS_PROMPT} One that bears on this task is also a constraint."
)
SYSTEM_PROMPT_WITH_HISTORY = f"{SYSTEM_PROMPT}\n\n{load_prompt(__file__, 'history.md')}"
SKILLS_PROMPT = load_prompt(__file__, "skills.md")

# Goals that have no fixed plan.
_FREE_GOALS = ("other", "research")


class ModelExtractor:
    """Falls back on `base` if the model gives no reply, and consults it if the model finds nothing to do on a site."""

    def __init__(self, chat: Chat, base: Extractor) -> None:
        self._chat = chat
        self._base = base

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        if request.needs:
            return await self._resolve_need(request.needs[-1], request, evidence)
        reply, prompt = await self._ask_model(request, evidence)
        if reply is None:
            return await self._base.extract(request, evidence)
        resolution = _with_skill(_build_resolution(reply, prompt), reply, prompt)
        resolution = add_grounded_statements(resolution, reply.statements, request.text)
        return await validate_direct_answer(resolution, request, evidence, self._base)

    async def _ask_model(
        self, request: Request, evidence: Evidence, extra: str = ""
    ) -> tuple[ExtractorReply | None, ExtractorPrompt]:
        """Returns the reply and the prompt that it answers.

        The chat may ask for a shorter prompt and try again. That prompt has different aliases, so the last one counts.
        """
        prompts: list[ExtractorPrompt] = []

        def build_prompt(share: float) -> str:
            prompts.append(ExtractorPrompt(request, evidence, share))
            return prompts[-1].text + extra

        skills = skills_by_alias(evidence.skills)
        system = join_lines(
            SYSTEM_PROMPT_WITH_HISTORY if has_history(evidence) else SYSTEM_PROMPT, SKILLS_PROMPT if skills else None
        )
        reply = await self._chat.try_ask(system, build_prompt, ExtractorReplyWithSkill if skills else ExtractorReply)
        return reply, prompts[-1]

    async def _resolve_need(self, need: Need, request: Request, evidence: Evidence) -> Resolution:
        """Resolves only the value that a page asks for in the middle of a run.

        Everything else is already settled, and constraints that were left out at the start must not be added now.
        """
        kind: ConstraintKind = "location" if route_end_of(need.key) else "attribute"
        is_answered = constraint_id(kind, need.key) in request.answers
        reply: ExtractorReply | None = ExtractorReply(goal="other")
        prompt = ExtractorPrompt(request, evidence)
        if has_history(evidence) or is_answered:
            reply, prompt = await self._ask_model(request, evidence, _need_instruction(need))
        if reply is None:
            return _limit_to_need(await self._base.extract(request, evidence), need)

        draft = ResolutionDraft(request)
        site = need.site or next((notes.site for notes in evidence.sites), None)
        builder = ConstraintBuilder(prompt, draft, site)
        if not is_answered:
            # The page requires the value, so one from the history counts as alluded to rather than unspoken.
            proposals = [
                proposal.model_copy(update={"basis": "alluded"}) if proposal.cites else proposal
                for proposal in reply.constraints
                if _matches_need(need, proposal.key)
            ]
            builder.build(proposals, [])
        if not draft.constraints:
            draft.questions.clear()
            candidates = [Constraint(kind=kind, key=need.key, value=option) for option in need.options]
            draft.ask(kind, need.key, f'The page asks for "{need.key}". What should it be?', candidates)
        if site:
            draft.add(Constraint(kind="site", key="site", value=site, source="request"))
        return Resolution(intent=_build_intent(reply, draft), constraints=draft.constraints, questions=draft.questions)


def _need_instruction(need: Need) -> str:
    key = truncate_line(need.key, 80)
    options = f", one of: {truncate_line(' | '.join(need.options), 2 * MAX_CHOICE_LINE_CHARS)}" if need.options else ""
    return f'\nA page now asks for "{key}"{options}. Give only that constraint, under that key.'


def _limit_to_need(resolution: Resolution, need: Need) -> Resolution:
    resolution.constraints = [
        constraint
        for constraint in resolution.constraints
        if constraint.kind == "site" or _matches_need(need, constraint.key)
    ]
    resolution.questions = [question for question in resolution.questions if _matches_need(need, question.key or "")]
    return resolution


def _matches_need(need: Need, key: str) -> bool:
    return either_contains(need.key, key) or is_same_choice("attribute", need.key, "attribute", key)


def _build_resolution(reply: ExtractorReply, prompt: ExtractorPrompt) -> Resolution:
    request, evidence = prompt.request, prompt.evidence
    draft = ResolutionDraft(request)
    if reply.goal in ("recall", "none"):
        intent = _build_intent(reply, draft).model_copy(update={"read_only": True, "outcomes": []})
        answer = reply.answer.strip() or None
        return Resolution(intent=intent, answer=answer, searches=_build_searches(reply, prompt, None), episode_ids=[])

    references = resolve_references(reply.read_first, prompt, draft)
    if reply.read_first:
        reply = _as_free_task(reply)
    cited_pages = (find_cited_page(proposal, prompt) for proposal in reply.constraints if proposal.kind == "episode")
    page = next(filter(None, cited_pages), None)
    sites = _add_site(reply, page, prompt, draft)
    site = next(iter(sites), None)
    start_url = None if page or request.start_url else ground_start_url(reply.start_url, sites, evidence)
    if page:
        draft.add(page)
    _add_constraints(reply, site, prompt, draft)

    asks_for_site = any(question.kind == "site" for question in reply.ask)
    can_start = start_url or reply.goal in _FREE_GOALS or draft.is_settled("episode", "page")
    if not sites and (asks_for_site or not can_start):
        draft.ask_for_site([constraint_from_lead(lead) for lead in evidence.leads])

    intent = _build_intent(reply, draft).model_copy(update={"start_url": start_url, "references": references or []})
    if references is None and not draft.questions:
        # The user was asked for the missing page, and their answer did not lead to one either.
        intent.not_understood += [reference.what for reference in reply.read_first]
    return Resolution(
        intent=intent,
        constraints=draft.constraints,
        questions=draft.questions,
        searches=_build_searches(reply, prompt, site),
        episode_ids=_episode_ids(reply, page, prompt),
    )


def _as_free_task(reply: ExtractorReply) -> ExtractorReply:
    """Rewrites a reply that has pages to read first. No fixed plan fits it, because those pages supply the subject."""
    aliases = {alias for reference in reply.read_first for alias in reference.cites}
    proposals = [
        proposal for proposal in reply.constraints if proposal.kind != "episode" or aliases.isdisjoint(proposal.cites)
    ]
    return reply.model_copy(update={"goal": "other", "subject": "", "constraints": proposals})


def _add_constraints(reply: ExtractorReply, site: str | None, prompt: ExtractorPrompt, draft: ResolutionDraft) -> None:
    builder = ConstraintBuilder(prompt, draft, site)
    builder.build(
        [proposal for proposal in reply.constraints if _is_allowed_for_goal(proposal, reply, prompt)], reply.ask
    )
    refers_to_page = any(proposal.kind == "episode" for proposal in reply.constraints)
    if refers_to_page and not draft.is_settled("episode", "page") and "episode" not in draft.request.answers:
        draft.ask("episode", "page", "I found no such page in your history. What is its address, or its subject?")
    # An answer about the page may be words to search for rather than a URL.
    draft.constraints = [
        constraint for constraint in draft.constraints if constraint.kind != "episode" or "://" in str(constraint.value)
    ]
    # In a free task an answer need not be a constraint (it may be a text to write), and the policy reads it itself.
    if reply.goal not in _FREE_GOALS:
        builder.add_overlooked_answers(reply.subject)


def _with_skill(resolution: Resolution, reply: ExtractorReply, prompt: ExtractorPrompt) -> Resolution:
    """Adds the skill that the model chose. It is ignored if it is unknown, lacks a value or exceeds the request."""
    if not isinstance(reply, ExtractorReplyWithSkill) or not (skill := prompt.skills.get(reply.skill.strip())):
        return resolution
    sites = [host for constraint in resolution.constraints if constraint.kind == "site" for host in constraint.texts]
    is_no_task = resolution.intent.goal in ("recall", "none", "revisit") or reply.read_first
    if is_no_task or (skill.changes_site and resolution.intent.read_only) or (sites and skill.site not in sites):
        return resolution
    try:
        call = build_skill_call(skill, {entry.slot: entry.value for entry in reply.values}, prompt.request.now)
    except ValueError:
        return resolution
    call.is_whole = reply.skill_does_all and (skill.changes_site or resolution.intent.read_only)
    site = [] if sites else [skill_site_constraint(skill)]
    questions = [question for question in resolution.questions if question.id != "site"]
    constraints = [*site, *resolution.constraints]
    return resolution.model_copy(update={"skill": call, "constraints": constraints, "questions": questions})


def _add_site(
    reply: ExtractorReply, page: Constraint | None, prompt: ExtractorPrompt, draft: ResolutionDraft
) -> list[str]:
    """Adds the site constraint, from the user's answer or else from the reply, and returns its hosts."""
    if "site" in draft.request.answers and not page:
        draft.ask_for_site([constraint_from_lead(lead) for lead in prompt.evidence.leads])  # applies the answer
    if not draft.constraints:
        # A reply may give the site only through its start URL, or through the trails that it names.
        trail_sites = [prompt.trails[alias].events[0].site or "" for alias in reply.trails if alias in prompt.trails]
        attempts = (ground_sites(hosts, page, prompt) for hosts in (reply.sites, [reply.start_url], trail_sites[:1]))
        sites = next(filter(None, attempts), [])
        if len(sites) > 1:
            draft.add(sites[0].model_copy(update={"op": "in", "value": [str(site.value) for site in sites]}))
        elif sites:
            draft.add(sites[0])
    return [host for constraint in draft.constraints for host in constraint.texts]


def _is_allowed_for_goal(proposal: ProposedConstraint, reply: ExtractorReply, prompt: ExtractorPrompt) -> bool:
    """Rejects an unspoken terminal action in a task that only looks: a habit alone must not cause a change."""
    if proposal.basis != "unspoken":
        return True
    cited = (prompt.habits.get(alias) or prompt.previous_constraints.get(alias) for alias in proposal.cites)
    kinds = {proposal.kind, *(source.kind for source in cited if source)}
    return "terminal_action" not in kinds or (reply.goal in ("act", "other") and not reply.read_only)


def _build_intent(reply: ExtractorReply, draft: ResolutionDraft) -> Intent:
    kinds = {constraint.kind for constraint in draft.constraints}
    goal: Goal = "other" if reply.goal == "research" else reply.goal
    if goal in ("list", "open") and "terminal_action" in kinds and not reply.read_only:
        goal = "act"
    if goal == "revisit" and "episode" not in kinds and not draft.questions:
        goal = "other"
    items = [
        Wanted(subject=item.subject.strip(), quantity=max(item.quantity, 1)) for item in reply.items if item.subject
    ]
    single_item = items.pop() if len(items) == 1 else Wanted(subject="")
    return Intent(
        goal=goal,
        summary=collapse_whitespace(draft.request.text),
        subject=reply.subject.strip() or single_item.subject,
        pick=reply.pick or 1,
        named=reply.named and goal != "list",
        question=reply.question.strip() or None,
        report=reply.goal == "research",
        quantity=max(reply.quantity, single_item.quantity),
        count=max(reply.count, 1),
        items=items,
        container=reply.container.strip() or None,
        condition=reply.condition.strip() or None,
        outcomes=[outcome.strip() for outcome in reply.outcomes if outcome.strip()],
        read_only=reply.read_only and reply.goal != "act",
        not_understood=[phrase.strip() for phrase in reply.not_understood if phrase.strip()],
    )


def _episode_ids(reply: ExtractorReply, page: Constraint | None, prompt: ExtractorPrompt) -> list[str]:
    """Returns the episodes to show to the policy: the one that has the cited page, then those that the model named."""
    with_page = [
        trail for trail in prompt.evidence.trails if page and any(event.id in page.evidence for event in trail.events)
    ]
    named = [prompt.trails[alias] for alias in reply.trails if alias in prompt.trails]
    return list(dict.fromkeys(trail.episode_id for trail in (*with_page[:1], *named) if trail.episode_id))


def _build_searches(reply: ExtractorReply, prompt: ExtractorPrompt, site: str | None) -> list[MemorySearch]:
    """Returns the further searches of the history to run before extracting again, without those already run."""
    request, evidence = prompt.request, prompt.evidence
    if not request.may_search or not has_history(evidence):
        return []
    searches = [
        MemorySearch(
            text=search.text.strip(),
            site=site_of(search.site),
            since=_parse_day_start(search.since, request.now),
            until=_parse_day_start(search.until, request.now, days_later=1),
        )
        for search in reply.search
    ]
    # The model chose a site that it saw only by name, so fetch that site's habits and the user's edits of them.
    is_unseen = all(event.site != site for trail in evidence.trails for event in trail.events)
    if is_unseen and any(notes.site == site for notes in evidence.other_sites):
        searches.append(MemorySearch(text=reply.subject or request.text, site=site))
    return [search for search in searches if search != MemorySearch() and search not in request.searches]


def _parse_day_start(day: str, now: datetime, days_later: int = 0) -> datetime | None:
    """Returns midnight of an ISO date in the time zone of `now`, or None if the date is invalid."""
    try:
        return datetime.combine(date.fromisoformat(day.strip()[:10]) + timedelta(days_later), time(), now.tzinfo)
    except (ValueError, OverflowError):
        return None
