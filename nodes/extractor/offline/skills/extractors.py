"""An extractor that wraps the rule-based one, and uses a skill where that fits the request better."""

import asyncio

from asusual.core.constraints import Constraint, Evidence, Goal, Intent, Question, Request, Resolution
from asusual.core.roles import Extractor
from asusual.core.skills import Skill, SkillCall, build_skill_call
from asusual.core.text.matching import contains_phrase
from asusual.core.text.templates import SLOT_PATTERN, fill_template
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.vocabulary.meanings import parse_keep_destination
from asusual.memory.urls.editing import url_has_constraint
from asusual.memory.urls.parsing import parse_url
from asusual.nodes.extractor.draft import constraint_id, skill_site_constraint
from asusual.nodes.extractor.offline.skills.by_meaning import SkillMatch, match_by_meaning
from asusual.nodes.extractor.offline.skills.by_wording import match_by_wording
from asusual.nodes.extractor.offline.skills.obstacles import find_skill_obstacle
from asusual.nodes.extractor.repeat import applicable_skills, start_url_notice
from asusual.nodes.parsing.request import MAX_PARSED_CHARS, parse_request
from asusual.tools.embedder import Embedder

# A skill is the clear choice if its score leads by this much. One of its words in the request scores 1.
MIN_SCORE_MARGIN = 0.1
# Among skills that score alike, the usual one has been done at least this many times as often as each other.
MIN_SUPPORT_RATIO = 2


class SkillExtractor:
    """Matches skills without a model. A job that the rules and the counted habits can do is left to them."""

    def __init__(self, base: Extractor, embedder: Embedder) -> None:
        self._base = base
        self._embedder = embedder

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        by_rule = await self._base.extract(request, evidence)
        if not (evidence.skills or evidence.skills_off) or len(request.text) > MAX_PARSED_CHARS or by_rule.statements:
            return by_rule
        if with_skill := await asyncio.to_thread(self._with_skill, request, evidence, by_rule):
            return with_skill
        # With no verb that the rules know, they take the whole request for words to search for.
        if by_rule.intent.not_understood or by_rule.intent.goal == "other" or _is_bare_search(request, by_rule):
            enabled, disabled = applicable_skills(request, evidence), evidence.skills_off
            by_rule.obstacle = await asyncio.to_thread(find_skill_obstacle, request, enabled, disabled, self._embedder)
        return by_rule

    def _with_skill(self, request: Request, evidence: Evidence, by_rule: Resolution) -> Resolution | None:
        """Returns a resolution that uses a skill or asks which skill is meant, or None if no skill matches."""
        # A skill ignores the preferences that the user has set. A hard one rules out all skills, and a soft one gives
        # way only to a request in a skill's own wording.
        preferences = [constraint for constraint in by_rule.constraints if constraint.source == "user"]
        if by_rule.intent.goal in ("none", "recall") or any(preference.hard for preference in preferences):
            return None
        skills = applicable_skills(request, evidence)
        matches = _matches_by_wording(skills, request, by_rule)
        if not (matches or preferences or by_rule.intent.question):
            matches = self._matches_by_meaning(skills, request, by_rule)

        best = self._best_matches(matches)
        if len(best) > 1:
            options = [fill_template(match.skill.name, match.values) for match in best]
            answer = request.answers.get("skill")
            if answer is None:
                question = Question(id="skill", text="Which of these do you mean?", options=options)
                return Resolution(intent=Intent(summary=by_rule.intent.summary), questions=[question])
            best = [
                match for match, option in zip(best, options, strict=True) if answer and contains_phrase(option, answer)
            ]
        return _build_resolution(best[0], request, by_rule) if len(best) == 1 else None

    def _matches_by_meaning(self, skills: list[Skill], request: Request, by_rule: Resolution) -> list[SkillMatch]:
        is_understood = _is_understood(by_rule)
        site = next((constraint.value for constraint in by_rule.constraints if constraint.kind == "site"), None)
        # A skill that only shows a view can neither revisit a page nor act on an item.
        needs_more_than_view = any(
            constraint.kind in ("episode", "terminal_action") for constraint in by_rule.constraints
        )
        matches = []
        for skill in skills:
            if skill.source != "history" or (is_understood and _habits_cover(skill, by_rule)):
                continue
            if needs_more_than_view and not skill.changes_site:
                continue
            match = match_by_meaning(skill, request.text, request.now, self._embedder)
            if match and _is_grounded(match, site if is_understood else None):
                matches.append(match)
        return matches

    def _best_matches(self, matches: list[SkillMatch]) -> list[SkillMatch]:
        """Returns the best match, or several if neither their scores nor their support tells them apart."""
        if len(matches) < 2:
            return matches
        scores = []
        for match in matches:
            request_vector, name_vector = self._embedder.embed([match.rest, SLOT_PATTERN.sub("", match.skill.name)])
            scores.append(match.score + float(request_vector @ name_vector))
        best = [match for match, score in zip(matches, scores, strict=True) if max(scores) - score < MIN_SCORE_MARGIN]
        most_used = max(best, key=lambda match: match.skill.support)
        others = [match.skill.support for match in best if match is not most_used]
        is_the_usual = all(support > 0 and most_used.skill.support >= MIN_SUPPORT_RATIO * support for support in others)
        return [most_used] if is_the_usual else best


def _is_understood(by_rule: Resolution) -> bool:
    return not by_rule.intent.not_understood and by_rule.intent.goal != "other"


def _matches_by_wording(skills: list[Skill], request: Request, by_rule: Resolution) -> list[SkillMatch]:
    """Matches the skills that have a wording. The more fixed text a wording has, the higher it scores."""
    matches = []
    for skill in skills:
        if not skill.wording or _is_pinned(skill) or (skill.origin and _is_understood(by_rule)):
            continue
        values = match_by_wording(skill, request.text)
        if values is not None:
            matches.append(SkillMatch(skill, values, score=len(SLOT_PATTERN.sub("", skill.wording)), alludes=True))
    return matches


def _is_pinned(skill: Skill) -> bool:
    return any(step.is_pinned for step in skill.steps)


def _habits_cover(skill: Skill, by_rule: Resolution) -> bool:
    """Returns whether the rules and habits can do the skill's job.

    They are then preferred, because they also know which habits hold for which things, and can choose an item's size or
    colour.
    """
    if by_rule.intent.goal == "form":
        return True
    if skill.changes_site:
        has_keep_action = any(
            parse_keep_destination(f"{step.name} {step.value}") for step in skill.steps if step.changes
        )
        return has_keep_action and by_rule.intent.goal == "act"
    # The rules can search a site or choose a category, but cannot find the list of a particular project or account.
    if any(
        step.kind == "type" and contains_listed_phrase(step.name or "", "risk.context.search_fields")
        for step in skill.steps
    ):
        return True
    url = parse_url(SLOT_PATTERN.sub("subject", skill.steps[-1].value or ""))
    is_choice = any("subject" in str(part.value) for part in (*url.choices, url.search) if part)
    return all(step.kind == "navigate" for step in skill.steps) and is_choice and "subject" not in str(url.page_path)


def _is_grounded(match: SkillMatch, site: object) -> bool:
    """Returns whether something besides its slots ties the request to the skill, since a slot accepts any word.

    `site` is the site that the rules chose, if they understood the request.
    """
    if match.score:
        return True
    if match.alludes:
        return site in (None, match.skill.site)
    looks_for_link = any(step.words for step in match.skill.steps)
    return looks_for_link and site == match.skill.site


def _build_resolution(match: SkillMatch, request: Request, by_rule: Resolution) -> Resolution | None:
    """Returns the resolution that runs the skill, or None if it lacks a value or a sort order that was asked for."""
    skill = match.skill
    recorded_values = skill.origin.values if skill.origin else {}
    try:
        call = build_skill_call(skill, recorded_values | match.values, request.now)
    except ValueError:
        return None
    usual_sorts = [
        constraint
        for constraint in by_rule.constraints
        if constraint.kind == "sort" and constraint.hard and constraint.source == "history"
    ]
    if not skill.changes_site and not all(_is_applied(sort, call) for sort in usual_sorts):
        return None

    hard = match.alludes or skill.changes_site
    constraints = _build_constraints(call, skill, match.values, by_rule.constraints, hard=hard)
    kept_ids = {constraint.id for constraint in constraints}
    notices = _assumption_notices(match, call) + [
        f"I left out your preference “{constraint.describe()}”, which this skill does not set."
        for constraint in by_rule.constraints
        if constraint.source == "user" and constraint.id not in kept_ids
    ]
    call.doubt = " ".join(filter(None, [*notices, start_url_notice(skill, request)])) or None
    call.applies = [constraint.id for constraint in constraints if constraint.kind != "site"]

    view_goal: Goal = "open" if match.pick else "list"
    intent = Intent(
        goal="other" if skill.changes_site else view_goal,
        summary=by_rule.intent.summary,
        read_only=not skill.changes_site,
        pick=match.pick or 1,
    )
    return Resolution(intent=intent, constraints=constraints, skill=call, notices=notices)


def _assumption_notices(match: SkillMatch, call: SkillCall) -> list[str]:
    notices = [f"I took “{remark}” as a remark that does not change the task." for remark in match.remarks]
    if match.verb:
        notices.append(f"I took “{match.verb}” to mean your usual: {call.describe()}.")
    if match.near_words:
        title = fill_template(match.skill.title, call.values)
        notices.append(f"I took “{' '.join(match.near_words)}” to mean the page “{title}”.")
    return notices


def _build_constraints(
    call: SkillCall, skill: Skill, stated_values: dict[str, str], constraints: list[Constraint], *, hard: bool
) -> list[Constraint]:
    """Returns constraints for the site, for the counted habits that the skill applies, and for its other values."""
    site = next(
        (constraint for constraint in constraints if constraint.kind == "site" and constraint.value == skill.site),
        skill_site_constraint(skill),
    )
    habits = [
        constraint
        for constraint in constraints
        if constraint.source == "history" and constraint.habit_id and _is_applied(constraint, call)
    ]
    slot_constraints = [
        Constraint(
            id=constraint_id("attribute", slot.name),
            kind="attribute",
            key=slot.name,
            value=call.values[slot.name],
            source="request" if slot.name in stated_values else "history",
            hard=hard or slot.name in stated_values,
            why="" if slot.name in stated_values else slot.why,
            evidence=[] if slot.name in stated_values else skill.evidence,
        )
        for slot in skill.slots
        if not any(contains_phrase(str(habit.value), call.values[slot.name]) for habit in habits)
    ]
    return [site, *habits, *(other for other in slot_constraints if all(other.id != habit.id for habit in habits))]


def _is_applied(constraint: Constraint, call: SkillCall) -> bool:
    """Returns whether one of the skill's steps sets the constraint, through a URL or a control."""
    if (via := constraint.via) is None or constraint.kind == "terminal_action":
        return False
    by_url = any(step.kind == "navigate" and url_has_constraint(step.value or "", constraint) for step in call.steps)
    return by_url or any(step.name == via.name and via.option in (None, step.value) for step in call.steps if step.name)


def _is_bare_search(request: Request, by_rule: Resolution) -> bool:
    return by_rule.intent.goal == "list" and not parse_request(request.text).has_verb
