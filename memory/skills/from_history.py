"""Learns the skills in one site's history."""

from collections import Counter
from collections.abc import Sequence

from asusual.core.events import Event
from asusual.core.skills import Skill
from asusual.core.text.labels import split_title
from asusual.memory.skills.change_routines import find_change_routines
from asusual.memory.skills.page_visits import build_page_visits
from asusual.memory.skills.view_routines import find_view_routines

MAX_SKILLS_PER_SITE = 20
# Enough for the latest dozen occurrences of every routine that the user still performs.
MAX_SEGMENTS = 150


def learn_skills(site: str, segments: Sequence[Sequence[Event]], search_url: str | None) -> list[Skill]:
    """Returns the site's skills, best supported first. `segments` are oldest first; an agent's are ignored."""
    user_segments = [events for events in segments if events and not events[0].by_agent][-MAX_SEGMENTS:]
    titles = Counter(event.title for events in user_segments for event in events if event.action == "visit")
    if len(user_segments) < 2 or not titles:
        return []
    titles_differ = 2 * max(titles.values()) < titles.total()
    visits = [visit for events in user_segments for visit in build_page_visits(events, titles_differ=titles_differ)][
        ::-1
    ]
    routines = [*find_change_routines(visits, search_url), *find_view_routines(visits, search_url)]
    name = _site_name(titles)
    skills = [
        routine.to_skill(site, name)
        for routine in sorted(routines, key=lambda routine: -routine.support)[:MAX_SKILLS_PER_SITE]
    ]
    # Of skills with the same id, keep the best supported.
    return list({skill.id: skill for skill in reversed(skills)}.values())[::-1]


def _site_name(titles: Counter[str | None]) -> str:
    """Returns the piece that most of the site's distinct titles share, or ""."""
    # Only the marks that `Routine.to_skill` strips once it has taken the name out of a title.
    pieces = Counter(piece for title in titles if title for piece in set(split_title(title, marks="|-–—·")))
    return next((piece for piece, count in pieces.most_common(1) if 2 * count > len(titles)), "")
