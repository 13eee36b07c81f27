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
from asusual.core.habits import Kind
from asusual.core.roles import Extractor
from asusual.core.sites import site_of
from asusual.core.skills import call_of
from asusual.core.text import mentions
from asusual.nodes.common.choices import journey_end, same_choice
from asusual.nodes.common.skills import by_alias
from asusual.nodes.extractor.draft import Draft, constraint_id
from asusual.nodes.extractor.model_answer import check_answer
from asusual.nodes.extractor.model_constraints import ConstraintBuilder, page_of
from asusual.nodes.extractor.model_prompt import LONGEST_CHOICES, Prompt, has_history
from asusual.nodes.extractor.model_references import references_of
from asusual.nodes.extractor.model_reply import Preference, Reading, ReadingWithSkill
from asusual.nodes.extractor.model_sites import settle_sites, start_address
from asusual.nodes.extractor.model_statements import STATEMENTS, with_statements
from asusual.nodes.extractor.skills.extractors import site_constraint
from asusual.nodes.extractor.whereabouts import from_lead
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import clip, instructions, joined

SYSTEM = f"{instructions(__file__, 'model.md')}\n{STATEMENTS} One that bears on this task is also a constraint."
SYSTEM_WITH_HISTORY = f"{SYSTEM}\n\n{instructions(__file__, 'model_history.md')}"
SKILLS = instructions(__file__, "model_skills.md")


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
        resolution = _with_skill(_resolution(reading, prompt), reading, prompt)
        resolution = with_statements(resolution, reading.statements, request.text)
        return await check_answer(resolution, request, evidence, self._base)

    async def _read(self, request: Request, evidence: Evidence, extra: str = "") -> tuple[Reading | None, Prompt]:
        """Also gives the prompt that was answered: a shortened one has other aliases."""
        prompts: list[Prompt] = []

        def write(share: float) -> str:
            prompts.append(Prompt(request, evidence, share))
            return prompts[-1].text + extra

        skills = by_alias(evidence.skills)
        system = joined(SYSTEM_WITH_HISTORY if has_history(evidence) else SYSTEM, SKILLS if skills else None)
        reading = await self._chat.attempt(system, write, ReadingWithSkill if skills else Reading)
        return reading, prompts[-1]

    async def _look_up(self, need: Need, request: Request, evidence: Evidence) -> Resolution:
        """In mid-run the rest is settled already, and what the model left out then must not come back."""
        kind: Kind = "location" if journey_end(need.key) else "attribute"
        reading: Reading | None = Reading(goal="other")
        prompt = Prompt(request, evidence)
        if has_history(evidence) or constraint_id(kind, need.key) in request.answers:
            options = f", one of: {clip(' | '.join(need.options), 2 * LONGEST_CHOICES)}" if need.options else ""
            asking = (
                f'\nA page now asks for "{clip(need.key, 80)}"{options}. Give only that constraint, under that key.'
            )
            reading, prompt = await self._read(request, evidence, asking)
        if reading is None:
            counted = await self._base.extract(request, evidence)
            counted.constraints = [it for it in counted.constraints if it.kind == "site" or _is_about(need, it.key)]
            counted.questions = [it for it in counted.questions if _is_about(need, it.key or "")]
            return counted
        draft = Draft(request)
        site = need.site or next((notes.site for notes in evidence.sites), None)
        builder = ConstraintBuilder(prompt, draft, site)
        if constraint_id(kind, need.key) not in request.answers:
            # The page's asking stands for the user's: the value is needed, so it is no mere habit.
            wanted = [each for each in reading.constraints if _is_about(need, each.key)]
            builder.build([it.model_copy(update={"basis": "alluded"}) if it.cites else it for it in wanted], [])
        if not draft.constraints:
            draft.questions.clear()
            candidates = [Constraint(kind=kind, key=need.key, value=option) for option in need.options]
            draft.ask(kind, need.key, f'The page asks for "{need.key}". What should it be?', candidates)
        if site:
            draft.add(Constraint(kind="site", key="site", value=site, source="request"))
        return Resolution(intent=_intent(reading, draft), constraints=draft.constraints, questions=draft.questions)


def _is_about(need: Need, key: str) -> bool:
    return mentions(need.key, key) or mentions(key, need.key) or same_choice("attribute", need.key, "attribute", key)


def _resolution(reading: Reading, prompt: Prompt) -> Resolution:
    request, evidence = prompt.request, prompt.evidence
    draft = Draft(request)
    if reading.goal in ("recall", "none"):
        intent = _intent(reading, draft).model_copy(update={"read_only": True, "outcomes": []})
        answer = reading.answer.strip() or None
        return Resolution(intent=intent, answer=answer, searches=_searches(reading, prompt, None), episode_ids=[])
    references = references_of(reading.read_first, prompt, draft)
    if reading.read_first:
        # What to search for or fill in is known only once those pages are read, so no fixed plan fits.
        read_first = {alias for each in reading.read_first for alias in each.cites}
        rest = [each for each in reading.constraints if each.kind != "episode" or read_first.isdisjoint(each.cites)]
        reading = reading.model_copy(update={"goal": "other", "subject": "", "constraints": rest})
    pointers = [each for each in reading.constraints if each.kind == "episode"]
    page = next(filter(None, (page_of(each, prompt) for each in pointers)), None)
    sites = _add_site(reading, page, prompt, draft)
    site = next(iter(sites), None)
    start_url = None if page or request.start_url else start_address(reading.start_url, sites, evidence)
    if page:
        draft.add(page)
    builder = ConstraintBuilder(prompt, draft, site)
    builder.build([each for each in reading.constraints if _suits(each, reading, prompt)], reading.ask)
    if pointers and not draft.settles("episode", "page") and "episode" not in request.answers:
        draft.ask("episode", "page", "I found no such page in your history. What is its address, or its subject?")
    # An answer about the page may be words to search for, which are no address to go to.
    draft.constraints = [each for each in draft.constraints if each.kind != "episode" or "://" in str(each.value)]
    is_free = reading.goal in ("other", "research")
    if not is_free:
        # In a free task an answer may be no constraint at all, such as what to write: the policy reads those.
        builder.add_overlooked_answers(reading.subject)
    asks_for_site = any(query.kind == "site" for query in reading.ask)
    if not sites and (asks_for_site or not (start_url or is_free or draft.settles("episode", "page"))):
        draft.ask("site", "site", "Which site should I use?", [from_lead(lead) for lead in evidence.leads])
    intent = _intent(reading, draft).model_copy(update={"start_url": start_url, "references": references or []})
    if references is None and not draft.questions:  # the user's answer led to no page either
        intent.not_understood += [each.what for each in reading.read_first]
    return Resolution(
        intent=intent,
        constraints=draft.constraints,
        questions=draft.questions,
        searches=_searches(reading, prompt, site),
        episode_ids=_episode_ids(reading, page, prompt),
    )


def _with_skill(resolution: Resolution, reading: Reading, prompt: Prompt) -> Resolution:
    """A skill that is unknown, lacks a value or goes beyond the request is passed over: the policy leads then."""
    if not isinstance(reading, ReadingWithSkill) or not (skill := prompt.skills.get(reading.skill.strip())):
        return resolution
    sites = [host for each in resolution.constraints if each.kind == "site" for host in each.texts]
    is_no_task = resolution.intent.goal in ("recall", "none", "revisit") or reading.read_first
    if is_no_task or (skill.changes_site and resolution.intent.read_only) or (sites and skill.site not in sites):
        return resolution
    try:
        call = call_of(skill, {each.slot: each.value for each in reading.values}, prompt.request.now)
    except ValueError:
        return resolution
    call.is_whole = reading.skill_does_all and (skill.changes_site or resolution.intent.read_only)
    site = [] if sites else [site_constraint(skill)]
    questions = [each for each in resolution.questions if each.id != "site"]
    constraints = [*site, *resolution.constraints]
    return resolution.model_copy(update={"skill": call, "constraints": constraints, "questions": questions})


def _add_site(reading: Reading, page: Constraint | None, prompt: Prompt, draft: Draft) -> list[str]:
    if "site" in draft.request.answers and not page:
        draft.ask("site", "site", "Which site should I use?", [from_lead(lead) for lead in prompt.evidence.leads])
    if not draft.constraints:
        # A reply may give the site only by its address, or by the trails that it names.
        of_trails = [prompt.trails[alias].events[0].site or "" for alias in reading.trails if alias in prompt.trails]
        options = (settle_sites(hosts, page, prompt) for hosts in (reading.sites, [reading.start_url], of_trails[:1]))
        found = next(filter(None, options), [])
        if len(found) > 1:
            draft.add(found[0].model_copy(update={"op": "in", "value": [str(each.value) for each in found]}))
        elif found:
            draft.add(found[0])
    return [host for each in draft.constraints for host in each.texts]


def _suits(preference: Preference, reading: Reading, prompt: Prompt) -> bool:
    """A habit alone never makes a look into an action."""
    if preference.basis != "unspoken":
        return True
    cited = (prompt.habits.get(alias) or prompt.earlier.get(alias) for alias in preference.cites)
    kinds = {preference.kind, *(each.kind for each in cited if each)}
    return "terminal_action" not in kinds or (reading.goal in ("act", "other") and not reading.read_only)


def _intent(reading: Reading, draft: Draft) -> Intent:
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
        summary=" ".join(draft.request.text.split()),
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


def _episode_ids(reading: Reading, page: Constraint | None, prompt: Prompt) -> list[str]:
    around = [it for it in prompt.evidence.trails if page and any(event.id in page.evidence for event in it.events)]
    named = [prompt.trails[alias] for alias in reading.trails if alias in prompt.trails]
    return list(dict.fromkeys(trail.episode_id for trail in (*around[:1], *named) if trail.episode_id))


def _searches(reading: Reading, prompt: Prompt, site: str | None) -> list[MemorySearch]:
    request, evidence = prompt.request, prompt.evidence
    if not request.may_search or not has_history(evidence):
        return []
    searches = [
        MemorySearch(
            text=each.text.strip(),
            site=site_of(each.site),
            since=_midnight(each.since, request.now),
            until=_midnight(each.until, request.now, days_later=1),
        )
        for each in reading.search
    ]
    # A site taken from the bare list came without its habits, and without the user's edits of them.
    is_unseen = all(event.site != site for trail in evidence.trails for event in trail.events)
    if is_unseen and any(notes.site == site for notes in evidence.other_sites):
        searches.append(MemorySearch(text=reading.subject or request.text, site=site))
    return [each for each in searches if each != MemorySearch() and each not in request.searches]


def _midnight(day: str, now: datetime, days_later: int = 0) -> datetime | None:
    try:
        return datetime.combine(date.fromisoformat(day.strip()[:10]) + timedelta(days_later), time(), now.tzinfo)
    except (ValueError, OverflowError):
        return None
