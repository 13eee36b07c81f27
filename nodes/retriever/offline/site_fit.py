"""Measures how well a site fits a request: by its events, by the user's habits there, and by its genre."""

from collections.abc import Sequence

import numpy as np

from asusual.core.events import Event
from asusual.core.habits import Habit, SiteNotes
from asusual.core.text.matching import contains_phrase
from asusual.core.vocabulary import word_table
from asusual.core.vocabulary.meanings import parse_keep_destination, parse_travel_mode
from asusual.memory.episodes.event_text import event_text
from asusual.nodes.common.habits import MIN_ALLUDED_CONFIDENCE, habits_for_slot, is_reliable
from asusual.nodes.parsing.request import ParsedRequest
from asusual.tools.embedder import Embedder

# A site is judged by several different events, so that one stray page with a similar word cannot win.
SCORED_EVENTS_PER_SITE = 4
# An open slot's name says less about the site than the request does: every site has a "colour".
SLOT_NAME_WEIGHT = 0.85
OTHER_GENRE_FIT = -0.6
# Someone who wants a forum usually says so, while a bare "toasters" is meant for a shop.
UNREQUESTED_FORUM_FIT = -0.4


def event_similarity(parsed: ParsedRequest, events: Sequence[Event], embedder: Embedder) -> tuple[float, list[Event]]:
    """Returns the mean similarity of the best distinct events to the request, and those events.

    If there are fewer than `SCORED_EVENTS_PER_SITE`, the missing ones count as zero.
    """
    events_by_text = {text: event for event in events if (text := event_text(event))}
    if not events_by_text:
        return 0.0, []
    slot_names = [slot.name for slot in parsed.slots if slot.value_type == "choice"]
    queries = [parsed.topic, parsed.intent.subject or parsed.topic, *slot_names]
    cosines = embedder.embed(list(events_by_text)) @ embedder.embed(queries).T
    to_request = cosines[:, :2].mean(axis=1)
    to_slots = cosines[:, 2:].max(axis=1, initial=0)
    similarities = np.maximum(to_request, SLOT_NAME_WEIGHT * to_slots)
    best = np.argsort(-similarities)[:SCORED_EVENTS_PER_SITE]
    distinct_events = list(events_by_text.values())
    return float(similarities[best].sum()) / SCORED_EVENTS_PER_SITE, [distinct_events[index] for index in best]


def habit_fit(parsed: ParsedRequest, habits: Sequence[Habit], embedder: Embedder) -> float:
    """Scores from -1 to 1 whether a site's habits are the ones that the request calls for."""
    has_route_habits = any(
        habit.kind == "location" or (habit.kind == "mode" and parse_travel_mode(str(habit.value))) for habit in habits
    )
    has_list_habits = any(habit.kind in ("sort", "filter", "terminal_action") for habit in habits)
    if parsed.intent.goal == "form":
        return 1.0 if has_route_habits else -1.0
    if has_route_habits and not has_list_habits:
        return -1.0

    # One entry for each thing that the request needs, true if a habit on the site supplies it.
    supplied = [
        any(is_reliable(habit, MIN_ALLUDED_CONFIDENCE) for habit in habits_for_slot(slot, habits, embedder))
        for slot in parsed.slots
        if slot.value_type not in ("site", "everything")
    ]
    if action := parsed.find_stated("terminal_action"):
        usual_actions = [habit.value for habit in habits if habit.kind == "terminal_action"]
        supplied.append(any(_is_follow(usual) == _is_follow(action.value) for usual in usual_actions))
    return sum(supplied) / (len(supplied) + 1)


def _is_follow(action: object) -> bool:
    return parse_keep_destination(str(action)) == "follow"


def genre_fit(parsed: ParsedRequest, notes: SiteNotes | None) -> float:
    """Scores from -1 to 1 whether the site is of the genre, such as shop or forum, that the request suggests."""
    if notes is None or not notes.choices:
        return 0
    labels = " ".join(f"{choice.key} {choice.value}" for choice in notes.choices if choice.kind != "location")
    site_genre = _genre_of(f"{notes.title or ''} {notes.home_url} {notes.search_url or ''} {labels}")
    request_genre = _genre_of(parsed.topic)
    if request_genre is None:
        return UNREQUESTED_FORUM_FIT if site_genre == "forum" else 0
    if site_genre is None:
        return 0
    return 1 if site_genre == request_genre else OTHER_GENRE_FIT


def _genre_of(text: str) -> str | None:
    """Returns the genre that has the most words in the text, or None if there is a tie."""
    counts = {
        genre: sum(contains_phrase(text, word) for word in words) for genre, words in word_table("site_genres").items()
    }
    first, second = sorted(counts.values(), reverse=True)[:2]
    return max(counts, key=lambda genre: counts[genre]) if first > second else None
