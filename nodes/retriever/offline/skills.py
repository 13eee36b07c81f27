"""Chooses the skills that may do a request, and the site on which a like request was done before."""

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
# Requests for the same kind of thing, such as for a kettle and for a toaster, are about this alike.
MIN_REQUEST_SIMILARITY = 0.5
MAX_COMPARED_RUNS = 50


def usable_skills(skills: Sequence[Skill], habits: Sequence[Habit], request: Request) -> list[Skill]:
    """A skill must not bring back what the user has changed in their profile, or carry a day's choice to another."""
    touched = [habit for habit in habits if habit.site and (habit.source == "user" or not habit.enabled)]

    def is_current(skill: Skill) -> bool:
        if origin := skill.origin:
            same_day = origin.day in (None, request.now.date().isoformat())
            return same_day and (origin.profile is None or origin.profile == profile_digest(habits, skill.site))
        return skill.source == "shown" or not any(_skill_uses_habit(habit, skill) for habit in touched)

    return [skill for skill in skills if skill.enabled and not skill.is_retired and is_current(skill)]


def disabled_skills(skills: Sequence[Skill]) -> list[Skill]:
    return [skill for skill in skills if not skill.enabled or skill.is_retired]


def _skill_uses_habit(habit: Habit, skill: Skill) -> bool:
    if habit.site != skill.site or habit.kind == "terminal_action":
        return habit.site == skill.site and skill.changes_site
    text = " | ".join([*(step.describe() for step in skill.steps), *(each.default or "" for each in skill.slots)])
    named = [habit.key, str(habit.value), *((habit.via.param, habit.via.name) if habit.via else ())]
    return any(contains_phrase(text, each) for each in named if each)


def rank_skills(skills: Sequence[Skill], text: str, sites: Sequence[str], *, is_site_given: bool) -> list[Skill]:
    """By the words that they share with the request, and then by their site."""
    said = topic_terms(text)

    def score(skill: Skill) -> tuple[float, int]:
        values = " ".join(value for each in skill.slots for value in each.values)
        shared = said & topic_terms(f"{SLOT_PATTERN.sub(' ', skill.wording or skill.name)} {skill.about} {values}")
        return len(shared) + (1.5 if skill.site in sites[:1] else 0.5 * (skill.site in sites)), skill.support

    near = [skill for skill in skills if not is_site_given or skill.site in sites]
    scored = sorted(((score(skill), skill) for skill in near), key=lambda pair: pair[0], reverse=True)
    # A job that was done with controls is worth a look even where the request's words match nothing.
    return [skill for (points, _), skill in scored if points or any(step.name or step.words for step in skill.steps)][
        :MAX_SKILLS
    ]


def lead_from_runs(skills: Sequence[Skill], text: str, embedder: Embedder) -> SiteCandidate | None:
    done = [skill for skill in skills if skill.origin and skill.enabled and not skill.is_retired][:MAX_COMPARED_RUNS]
    if not done:
        return None
    asked, *earlier = embedder.embed([text, *(skill.origin.request for skill in done if skill.origin)])
    likeness, skill = max(
        ((float(asked @ each), skill) for each, skill in zip(earlier, done, strict=True)), key=lambda it: it[0]
    )
    assert skill.origin
    why = f'where I did "{skill.origin.request}"'
    return (
        SiteCandidate(site=skill.site, confidence=min(likeness, 1.0), why=why)
        if likeness >= MIN_REQUEST_SIMILARITY
        else None
    )
