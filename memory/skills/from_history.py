"""Finds the skills in one site's trails, or in a single showing."""

from collections import Counter
from collections.abc import Sequence

from asusual.core.events import Event
from asusual.core.skills import Skill
from asusual.core.text.labels import split_title
from asusual.memory.skills.change_routines import find_change_routines
from asusual.memory.skills.page_visits import build_page_visits
from asusual.memory.skills.view_routines import find_view_routines

MAX_SKILLS_PER_SITE = 20  # a site
# Enough for the latest dozen doings of every job that is still done.
MAX_SEGMENTS = 150


def learn_skills(site: str, sittings: Sequence[Sequence[Event]], search_url: str | None) -> list[Skill]:
    """`sittings` are oldest first. What an agent did is no part of the user's way."""
    own = [events for events in sittings if events and not events[0].by_agent][-MAX_SEGMENTS:]
    titles = Counter(event.title for events in own for event in events if event.action == "visit")
    if len(own) < 2 or not titles:
        return []
    titles_tell = 2 * max(titles.values()) < titles.total()
    stays = [stay for events in own for stay in build_page_visits(events, titles_tell=titles_tell)][::-1]
    jobs = [*find_change_routines(stays, search_url), *find_view_routines(stays, search_url)]
    name = _site_name(titles)
    skills = [job.to_skill(site, name) for job in sorted(jobs, key=lambda job: -job.support)[:MAX_SKILLS_PER_SITE]]
    return list({skill.id: skill for skill in reversed(skills)}.values())[::-1]


def _site_name(titles: Counter[str | None]) -> str:
    """The piece that most of its titles have."""
    pieces = Counter(piece for title in titles if title for piece in set(split_title(title)))
    return next((piece for piece, count in pieces.most_common(1) if 2 * count > len(titles)), "")
