"""Chooses the skills that may do a request, and finds the site on which a similar request was done before."""

from collections.abc import Sequence

from asusual.core.constraints import Request, SiteCandidate
from asusual.core.habits import Habit
from asusual.core.skills import Skill
from asusual.core.text.matching import contains_phrase
from asusual.core.text.templates import SLOT_PATTERN
from asusual.memory.episodes.event_text import topic_terms
from asusual.memory.skills.from_run import profile_digest
from asusual.tools.embedder import Embedder

MAX_SKILLS = 12
# Requests for the same kind of thing, such as for a kettle and for a toaster, are about this similar.
MIN_REQUEST_SIMILARITY = 0.5
MAX_COMPARED_RUNS = 50
# What a skill's site adds to its score. A word shared with the request adds 1.
LIKELIEST_SITE_BONUS = 1.5
LIKELY_SITE_BONUS = 0.5


def usable_skills(skills: Sequence[Skill], habits: Sequence[Habit], request: Request) -> list[Skill]:
    """Returns the enabled skills that are still valid.

    A skill is left out if replaying it would undo a change that the user made to their profile, or if it is valid only
    for another day.
    """
    edited_habits = [habit for habit in habits if habit.site and (habit.source == "user" or not habit.enabled)]

    def is_current(skill: Skill) -> bool:
        if origin := skill.origin:
            same_day = origin.day in (None, request.now.date().isoformat())
            return same_day and (origin.profile is None or origin.profile == profile_digest(habits, skill.site))
        return skill.source == "shown" or not any(_skill_uses_habit(habit, skill) for habit in edited_habits)

    return [skill for skill in skills if skill.enabled and not skill.is_retired and is_current(skill)]


def disabled_skills(skills: Sequence[Skill]) -> list[Skill]:
    return [skill for skill in skills if not skill.enabled or skill.is_retired]


def _skill_uses_habit(habit: Habit, skill: Skill) -> bool:
    if habit.site != skill.site:
        return False
    if habit.kind == "terminal_action":
        return skill.changes_site
    text = " | ".join([*(step.describe() for step in skill.steps), *(slot.default or "" for slot in skill.slots)])
    labels: list[str | None] = [habit.key, str(habit.value)]
    if habit.via:
        labels += [habit.via.param, habit.via.name]
    return any(contains_phrase(text, label) for label in labels if label)


def rank_skills(skills: Sequence[Skill], text: str, sites: Sequence[str], *, is_site_given: bool) -> list[Skill]:
    """Returns the best skills, scored by the words shared with the request and by site. Support breaks ties."""
    request_terms = topic_terms(text)

    def score(skill: Skill) -> float:
        values = " ".join(value for slot in skill.slots for value in slot.values)
        skill_terms = topic_terms(f"{SLOT_PATTERN.sub(' ', skill.wording or skill.name)} {skill.about} {values}")
        shared = len(request_terms & skill_terms)
        if skill.site in sites[:1]:
            return shared + LIKELIEST_SITE_BONUS
        return shared + LIKELY_SITE_BONUS if skill.site in sites else shared

    ranked = [skill for skill in skills if not is_site_given or skill.site in sites]
    ranked.sort(key=lambda skill: (score(skill), skill.support), reverse=True)
    # A skill that operates controls is worth considering even if it matches none of the request's words.
    return [skill for skill in ranked if _uses_controls(skill) or score(skill)][:MAX_SKILLS]


def _uses_controls(skill: Skill) -> bool:
    return any(step.name or step.words for step in skill.steps)


def lead_from_runs(skills: Sequence[Skill], text: str, embedder: Embedder) -> SiteCandidate | None:
    """Returns the site of the most similar earlier request that was saved as a skill, if it is similar enough."""
    runs = [
        (skill.site, skill.origin.request)
        for skill in skills
        if skill.origin and skill.enabled and not skill.is_retired
    ][:MAX_COMPARED_RUNS]
    if not runs:
        return None
    text_vector, *run_vectors = embedder.embed([text, *(request for _, request in runs)])
    similarities = [float(text_vector @ vector) for vector in run_vectors]
    best = max(similarities)
    if best < MIN_REQUEST_SIMILARITY:
        return None
    site, request = runs[similarities.index(best)]
    return SiteCandidate(site=site, confidence=min(best, 1.0), why=f'where I did "{request}"')
