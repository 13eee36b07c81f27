"""Extractors that try the evidence's skills, around one that reads the request by itself."""

import asyncio
from urllib.parse import urlsplit

from asusual.core.constraints import Constraint, Evidence, Intent, Question, Request, Resolution
from asusual.core.roles import Extractor
from asusual.core.skills import Skill, SkillCall, build_skill_call
from asusual.core.text.matching import contains_phrase
from asusual.core.text.templates import SLOT_PATTERN, fill_template
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.vocabulary.meanings import parse_keep_destination
from asusual.memory.urls.editing import url_has_constraint
from asusual.memory.urls.parsing import parse_url
from asusual.nodes.extractor.draft import constraint_id
from asusual.nodes.extractor.offline.skills.by_meaning import SkillMatch, match_by_meaning
from asusual.nodes.extractor.offline.skills.by_wording import is_same_request, match_by_wording
from asusual.nodes.extractor.offline.skills.obstacles import find_skill_obstacle
from asusual.nodes.parsing.follow_up import resolve_follow_up
from asusual.nodes.parsing.request import MAX_PARSED_CHARS, parse_request
from asusual.tools.embedder import Embedder

# One skill is the clear choice if it is ahead by this much. A word of its own in the request counts 1.
MIN_SCORE_MARGIN = 0.1


class RepeatExtractor:
    """A request that was verified before means what it meant then, so it is not read again."""

    def __init__(self, base: Extractor) -> None:
        self._base = base

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        same = [
            it
            for it in _applicable_skills(request, evidence)
            if it.origin and is_same_request(it.origin.request, request.text)
        ]
        if len(same) != 1 or request.answers or not (origin := same[0].origin):
            return await self._base.extract(request, evidence)
        resolution = Resolution.model_validate(origin.resolution)
        resolution.skill = build_skill_call(same[0], origin.values, request.now).model_copy(update={"is_repeat": True})
        resolution.skill.doubt = _start_url_notice(same[0], request)
        return resolution


class SkillExtractor:
    """With no model. Where the rules and the counted habits know a job, they are left to do it."""

    def __init__(self, base: Extractor, embedder: Embedder) -> None:
        self._base, self._embedder = base, embedder

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        plain = await self._base.extract(request, evidence)
        if not (evidence.skills or evidence.skills_off) or len(request.text) > MAX_PARSED_CHARS or plain.statements:
            return plain
        if with_skill := await asyncio.to_thread(self._with_skill, request, evidence, plain):
            return with_skill
        # With no verb that the rules know, they take the whole request for words to search for.
        if plain.intent.not_understood or plain.intent.goal == "other" or _is_bare_search(request, plain):
            on, off = _applicable_skills(request, evidence), evidence.skills_off
            plain.obstacle = await asyncio.to_thread(find_skill_obstacle, request, on, off, self._embedder)
        return plain

    def _with_skill(self, request: Request, evidence: Evidence, plain: Resolution) -> Resolution | None:
        # A skill knows nothing of what the user has set. A soft preference yields only to a skill's own wording.
        preferences = [each for each in plain.constraints if each.source == "user"]
        if plain.intent.goal in ("none", "recall") or any(each.hard for each in preferences):
            return None
        skills, is_read = (
            _applicable_skills(request, evidence),
            not plain.intent.not_understood and plain.intent.goal != "other",
        )
        fits = [
            SkillMatch(skill, values, score=len(SLOT_PATTERN.sub("", skill.wording or "")), alludes=True)
            for skill in skills
            if skill.wording and not _is_pinned(skill) and not (is_read and skill.origin)
            if (values := match_by_wording(skill, request.text)) is not None
        ]
        if not (fits or preferences or plain.intent.question):
            site = next((each.value for each in plain.constraints if each.kind == "site"), None)
            learned = (it for it in skills if it.source == "history" and not (is_read and _habits_cover(it, plain)))
            # A view is neither a page of the past nor an action on an item.
            is_no_view = any(each.kind in ("episode", "terminal_action") for each in plain.constraints)
            learned = (it for it in learned if it.changes_site or not is_no_view)
            found = (match_by_meaning(skill, request.text, request.now, self._embedder) for skill in learned)
            fits = [fit for fit in found if fit and _is_grounded(fit, site if is_read else None)]
        best = self._best(fits)
        answer = request.answers.get("skill")
        if len(best) > 1 and answer is None:
            options = [fill_template(fit.skill.name, fit.values) for fit in best]
            question = Question(id="skill", text="Which of these do you mean?", options=options)
            return Resolution(intent=Intent(summary=plain.intent.summary), questions=[question])
        if len(best) > 1:
            best = [
                fit for fit in best if answer and contains_phrase(fill_template(fit.skill.name, fit.values), answer)
            ]
        return _build_resolution(best[0], request, plain) if len(best) == 1 else None

    def _best(self, fits: list[SkillMatch]) -> list[SkillMatch]:
        """The one that fits best, with any that fit as well."""
        if len(fits) < 2:
            return fits
        scores = []
        for fit in fits:
            asked, named = self._embedder.embed([fit.rest, SLOT_PATTERN.sub("", fit.skill.name)])
            scores.append(fit.score + float(asked @ named))
        best = [fit for fit, score in zip(fits, scores, strict=True) if max(scores) - score < MIN_SCORE_MARGIN]
        most = max(best, key=lambda fit: fit.skill.support)
        is_the_usual = all(fit is most or most.skill.support >= 2 * fit.skill.support > 0 for fit in best)
        return [most] if is_the_usual else best


def _applicable_skills(request: Request, evidence: Evidence) -> list[Skill]:
    """A follow-up means something else after each request, and a page to start at is part of what is asked."""
    if request.previous and resolve_follow_up(parse_request(request.text), request.previous)[1]:
        return []
    return [
        skill
        for skill in evidence.skills
        if not _is_deep_link(request.start_url)
        or request.start_url in (skill.steps[0].value, skill.origin and skill.origin.start_url)
    ]


def _is_deep_link(url: str | None) -> bool:
    parts = urlsplit(url or "")
    return bool(parts.path.strip("/") or parts.query or parts.fragment)


def _start_url_notice(skill: Skill, request: Request) -> str | None:
    start = skill.origin.start_url if skill.origin else None
    return f"I started at {start}, as last time." if _is_deep_link(start) and not request.start_url else None


def _is_pinned(skill: Skill) -> bool:
    return any(step.is_pinned for step in skill.steps)


def _habits_cover(skill: Skill, plain: Resolution) -> bool:
    """They also know which habits hold for which things, and choose an item's size or colour."""
    if plain.intent.goal == "form":
        return True
    if skill.changes_site:
        keeps = any(parse_keep_destination(f"{step.name} {step.value}") for step in skill.steps if step.changes)
        return keeps and plain.intent.goal == "act"
    # They can search a site, or choose one of its categories, but not find the list of a project or an account.
    if any(
        step.kind == "type" and contains_listed_phrase(step.name or "", "risk.context.search_fields")
        for step in skill.steps
    ):
        return True
    address = parse_url(SLOT_PATTERN.sub("subject", skill.steps[-1].value or ""))
    is_choice = any("subject" in str(part.value) for part in (*address.choices, address.search) if part)
    return (
        all(step.kind == "navigate" for step in skill.steps) and is_choice and "subject" not in str(address.page_path)
    )


def _is_grounded(fit: SkillMatch, site: object) -> bool:
    """A slot takes any word, so something else must tie the request to the skill. `site` is the rules' choice."""
    if fit.score:
        return True
    looks_for_link = any(step.words for step in fit.skill.steps)
    return site in (None, fit.skill.site) if fit.alludes else looks_for_link and site == fit.skill.site


def _build_resolution(fit: SkillMatch, request: Request, plain: Resolution) -> Resolution | None:
    try:
        call = build_skill_call(
            fit.skill, (fit.skill.origin.values if fit.skill.origin else {}) | fit.values, request.now
        )
    except ValueError:
        return None
    changes = fit.skill.changes_site
    usual_sorts = (c for c in plain.constraints if c.kind == "sort" and c.hard and c.source == "history")
    if not changes and not all(_is_applied(each, call) for each in usual_sorts):
        return None  # the request asks for the usual order, and this view does not have it
    assumed = [f"I took “{remark}” as a remark that does not change the task." for remark in fit.remarks]
    assumed += [f"I took “{fit.verb}” to mean your usual: {call.describe()}."] if fit.verb else []
    assumed += (
        [f"I took “{' '.join(fit.near_words)}” to mean the page “{fill_template(fit.skill.title, call.values)}”."]
        if fit.near_words
        else []
    )
    constraints = _build_constraints(call, fit.skill, fit.values, plain.constraints, hard=fit.alludes or changes)
    assumed += [
        f"I left out your preference “{each.describe()}”, which this skill does not set."
        for each in plain.constraints
        if each.source == "user" and each.id not in {kept.id for kept in constraints}
    ]
    call.doubt = " ".join(filter(None, [*assumed, _start_url_notice(fit.skill, request)])) or None
    call.applies = [each.id for each in constraints if each.kind != "site"]
    goal = "other" if changes else "open" if fit.pick else "list"
    intent = Intent.model_validate(
        {"goal": goal, "summary": plain.intent.summary, "read_only": not changes, "pick": fit.pick or 1}
    )
    return Resolution(intent=intent, constraints=constraints, skill=call, notices=assumed)


def skill_site_constraint(skill: Skill) -> Constraint:
    return Constraint(
        id="site", kind="site", key="site", value=skill.site, source="history", why=skill.why, evidence=skill.evidence
    )


def _build_constraints(
    call: SkillCall, skill: Skill, given: dict[str, str], counted: list[Constraint], *, hard: bool
) -> list[Constraint]:
    """The site, the counted habits that the skill applies, and its other values."""
    site = next(
        (each for each in counted if each.kind == "site" and each.value == skill.site), skill_site_constraint(skill)
    )
    habits = [each for each in counted if each.source == "history" and each.habit_id and _is_applied(each, call)]
    values = [
        Constraint(
            id=constraint_id("attribute", each.name),
            kind="attribute",
            key=each.name,
            value=call.values[each.name],
            source="request" if each.name in given else "history",
            hard=hard or each.name in given,
            why="" if each.name in given else each.why,
            evidence=[] if each.name in given else skill.evidence,
        )
        for each in skill.slots
        if not any(contains_phrase(str(habit.value), call.values[each.name]) for habit in habits)
    ]
    return [site, *habits, *(each for each in values if all(each.id != habit.id for habit in habits))]


def _is_applied(constraint: Constraint, call: SkillCall) -> bool:
    if (via := constraint.via) is None or constraint.kind == "terminal_action":
        return False
    by_address = any(
        step.kind == "navigate" and url_has_constraint(step.value or "", constraint) for step in call.steps
    )
    return by_address or any(
        step.name == via.name and via.option in (None, step.value) for step in call.steps if step.name
    )


def _is_bare_search(request: Request, plain: Resolution) -> bool:
    return plain.intent.goal == "list" and not parse_request(request.text).has_verb
