"""Groups segments into episodes: everything done for one goal, on whatever sites."""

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

# A page opened this soon after a search, with nothing in between, is one of its results.
CLICK_THROUGH_WINDOW = timedelta(seconds=30)
# People keep few goals going at once.
MAX_OPEN_GOALS = 4
# Embedding time grows with length, and a vector of many things matches none. FTS5 gets every word.
MAX_SUMMARY_WORDS = 12
MAX_EPISODE_TITLE_CHARS = 100


@dataclass
class EpisodeDraft:
    """An episode that has no vector yet."""

    episode: Episode
    summary: str
    words: str


@dataclass
class _Goal:
    events: list[Event]
    about: set[str]


def group_into_episodes(events: Sequence[Event]) -> list[EpisodeDraft]:
    """From events in time order."""
    order = {event.id: position for position, event in enumerate(events)}
    goals: list[_Goal] = []
    for segment in split_into_segments(events):
        about = _segment_topic(segment)
        if goal := next(
            (goal for goal in goals[: -MAX_OPEN_GOALS - 1 : -1] if _continues_goal(goal, segment, about)), None
        ):
            goal.events = sorted(goal.events + segment.events, key=lambda event: order[event.id])
        else:
            goals.append(_Goal(segment.events, about))
    return [_build_draft(goal.events) for goal in goals]


def _segment_topic(segment: Segment) -> set[str]:
    return topic_terms(segment.search or " ".join(titles_without_site(segment.events).values()))


def _continues_goal(goal: _Goal, segment: Segment, about: set[str]) -> bool:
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
    shared = len(about & goal.about)
    return shared > 0 and shared * 2 >= min(len(about), len(goal.about))


def _has_only_searches(goal: _Goal, site: str | None) -> bool:
    """A search engine's results are on other sites; a shop's are on its own."""
    pages = dropwhile(lambda event: not search_query_of(event), (it for it in goal.events if it.site == site))
    visits = [event for event in pages if event.action in ("visit", "search")]
    return bool(visits) and all(map(search_query_of, visits))


def _build_draft(events: list[Event]) -> EpisodeDraft:
    names = titles_without_site(events)
    searches = [search for event in events if (search := search_query_of(event))]
    texts = [event.text for event in events]
    chosen = [event.value or (event.target.name if event.target else None) for event in events]
    sites = list(dict.fromkeys(event.site for event in events if event.site))
    urls = list(dict.fromkeys(event.url for event in events if event.url))
    in_urls = join_unique((word for url in urls for word in url_words(url)), " ")

    subjects = list(dict.fromkeys(filter(None, [*searches[-1:], *texts, *_main_page_titles(events, names)])))
    if urls and len(names) < 2 and not any(texts):
        # An app that keeps one title throughout tells its story in its last address.
        choices = [it for it in choices_in_url(urls[-1]) if not it.default and it.kind != "sort"]
        subjects += [join_unique((str(it.value).partition(",")[0] for it in choices), ", ")] if choices else []
    summary = join_unique(subjects) or join_unique([*names, in_urls, *chosen, *sites]) or events[0].action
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
    # A lone record is all that is known of its episode, so all of it is embedded.
    summary = summary if len(events) == 1 and texts[0] else leading_keywords(summary, MAX_SUMMARY_WORDS)
    attributes = dict.fromkeys(value for event in events for value in event.attributes.values())
    said = [*searches, *texts, *names, *chosen, *sites, in_urls, *attributes]
    return EpisodeDraft(
        episode, summary, join_unique((term for text in said if text for term in index_terms(text)), " ")
    )


def _main_page_titles(events: list[Event], names: dict[str, str]) -> list[str]:
    """Most telling first: an item's name is longer than its department's, and its reviews' only repeats it."""
    of_searches = {event.title for event in events if search_query_of(event)}
    pages = dict.fromkeys(name for title, name in names.items() if title not in of_searches)
    own = [name for name in pages if not any(part != name and part in pages for part in name.split(" - "))]
    return sorted(own, key=len, reverse=True)


def _truncate(text: str, length: int) -> str:
    """Unlike `truncate_line`, cuts between words, unless that would lose over half of the length."""
    if len(text) <= length:
        return text
    cut = shorten(text[: length + 1], length, placeholder="…")
    return cut if len(cut) > length // 2 else text[: length - 1] + "…"
