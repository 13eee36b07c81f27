"""Groups segments into episodes. An episode is everything done towards one goal, on any number of sites."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import dropwhile
from textwrap import shorten

from asusual.core.events import Event
from asusual.core.history import Episode
from asusual.memory.episodes.event_text import (
    index_terms,
    join_unique,
    leading_keywords,
    search_query_of,
    titles_without_site,
    topic_terms,
    url_words,
)
from asusual.memory.episodes.segments import (
    MAX_SEGMENT_DURATION,
    MAX_SEGMENT_EVENTS,
    SESSION_TIMEOUT,
    Segment,
    split_into_segments,
)
from asusual.memory.urls.parsing import choices_in_url

# A page opened this soon after a search, with nothing in between, is taken to be one of its results.
CLICK_THROUGH_WINDOW = timedelta(seconds=30)
# A segment can only continue one of the latest goals, since people pursue few at once.
MAX_OPEN_GOALS = 4
# Embedding time grows with length, and a vector of many topics matches none. Full-text search gets every word.
MAX_SUMMARY_WORDS = 12
MAX_EPISODE_TITLE_CHARS = 100


@dataclass
class EpisodeDraft:
    """An episode that has not been embedded yet. `summary` and `words` are as in `StoredEpisode`."""

    episode: Episode
    summary: str
    words: str


@dataclass
class _Goal:
    events: list[Event]
    topic: set[str]


def group_into_episodes(events: Sequence[Event]) -> list[EpisodeDraft]:
    """Groups events, which must be in time order, into episodes."""
    order = {event.id: position for position, event in enumerate(events)}
    goals: list[_Goal] = []
    for segment in split_into_segments(events):
        topic = _segment_topic(segment)
        open_goals = reversed(goals[-MAX_OPEN_GOALS:])
        if goal := next((goal for goal in open_goals if _continues_goal(goal, segment, topic)), None):
            goal.events = sorted(goal.events + segment.events, key=lambda event: order[event.id])
        else:
            goals.append(_Goal(segment.events, topic))
    return [_build_draft(goal.events) for goal in goals]


def _segment_topic(segment: Segment) -> set[str]:
    return topic_terms(segment.search or " ".join(titles_without_site(segment.events).values()))


def _continues_goal(goal: _Goal, segment: Segment, topic: set[str]) -> bool:
    """Returns whether the segment opens a result of the goal's search, or shares at least half of the smaller topic."""
    first, last = segment.events[0], goal.events[-1]
    if not (first.url and last.url) or first.by_agent != last.by_agent or first.time - last.time > SESSION_TIMEOUT:
        return False
    if (
        first.time - goal.events[0].time > MAX_SEGMENT_DURATION
        or len(goal.events) + len(segment.events) > MAX_SEGMENT_EVENTS
    ):
        return False
    if (
        not segment.search
        and abs(first.time - last.time) <= CLICK_THROUGH_WINDOW
        and _has_only_searches(goal, last.site)
    ):
        return True
    shared = len(topic & goal.topic)
    return shared > 0 and shared * 2 >= min(len(topic), len(goal.topic))


def _has_only_searches(goal: _Goal, site: str | None) -> bool:
    """Returns whether every visit to the site since its first search is a search too.

    This tells a search engine, whose results are on other sites, from a shop, whose results are on its own.
    """
    pages = dropwhile(lambda event: not search_query_of(event), (event for event in goal.events if event.site == site))
    visits = [event for event in pages if event.action in ("visit", "search")]
    return bool(visits) and all(map(search_query_of, visits))


def _build_draft(events: list[Event]) -> EpisodeDraft:
    names = titles_without_site(events)
    searches = [search for event in events if (search := search_query_of(event))]
    texts = [event.text for event in events]
    chosen = [event.value or (event.target.name if event.target else None) for event in events]
    sites = list(dict.fromkeys(event.site for event in events if event.site))
    urls = list(dict.fromkeys(event.url for event in events if event.url))
    url_text = join_unique((word for url in urls for word in url_words(url)), " ")

    subjects = list(dict.fromkeys(filter(None, [*searches[-1:], *texts, *_main_page_titles(events, names)])))
    if urls and len(names) < 2 and not any(texts):
        # In an app that never changes its title, the last URL shows what the user did.
        choices = [choice for choice in choices_in_url(urls[-1]) if not choice.default and choice.kind != "sort"]
        if choices:
            subjects.append(join_unique((str(choice.value).partition(",")[0] for choice in choices), ", "))
    summary = join_unique(subjects) or join_unique([*names, url_text, *chosen, *sites]) or events[0].action
    title = ": ".join(subjects[:2])
    episode = Episode(
        id=f"ep{events[0].id}",
        title=_truncate(title or summary, MAX_EPISODE_TITLE_CHARS),
        start=events[0].time,
        end=events[-1].time,
        sites=sites,
        urls=urls,
        event_ids=[event.id for event in events],
    )
    # A single event with text, such as an imported order, is all that is known of its episode, so it is embedded whole.
    if len(events) > 1 or not texts[0]:
        summary = leading_keywords(summary, MAX_SUMMARY_WORDS)
    attributes = dict.fromkeys(value for event in events for value in event.attributes.values())
    searchable = [*searches, *texts, *names, *chosen, *sites, url_text, *attributes]
    words = join_unique((term for text in searchable if text for term in index_terms(text)), " ")
    return EpisodeDraft(episode, summary, words)


def _main_page_titles(events: list[Event], names: dict[str, str]) -> list[str]:
    """Returns the titles of the pages that are not search results, longest first.

    An item's title tends to be longer than its department's. A title that only extends another, such as "Red kettle -
    Reviews", is left out.
    """
    search_titles = {event.title for event in events if search_query_of(event)}
    pages = dict.fromkeys(name for title, name in names.items() if title not in search_titles)
    main_titles = [name for name in pages if not any(part != name and part in pages for part in name.split(" - "))]
    return sorted(main_titles, key=len, reverse=True)


def _truncate(text: str, length: int) -> str:
    """Unlike `truncate_line`, cuts between words, unless that would lose over half of the length."""
    if len(text) <= length:
        return text
    cut = shorten(text[: length + 1], length, placeholder="…")
    return cut if len(cut) > length // 2 else text[: length - 1] + "…"
