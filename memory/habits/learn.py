"""Learns the habits of one site from its history."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from asusual.core.events import Event
from asusual.core.habits import Habit, SiteNotes
from asusual.memory.habits.choices.catalogue import ChoiceCatalogue
from asusual.memory.habits.choices.defaults import find_site_defaults
from asusual.memory.habits.choices.final_choices import find_final_choices, find_terminal_buttons
from asusual.memory.habits.choices.page_views import Timeline, build_page_views, page_views_in
from asusual.memory.habits.choices.parameters import could_be_choice, find_chosen_parameters
from asusual.memory.habits.choices.url_hints import learn_url_hints
from asusual.memory.habits.counting import HabitCounter
from asusual.memory.habits.dominant_values import MIN_SUPPORT
from asusual.memory.habits.purchases import learn_purchase_habits
from asusual.memory.habits.site_notes import build_site_notes
from asusual.memory.urls.parsing import NO_URL_HINTS
from asusual.memory.urls.parts import UrlPart
from asusual.tools.embedder import Embedder


class SiteHabits(NamedTuple):
    habits: list[Habit]
    notes: SiteNotes


def learn_site(site: str, segments: list[list[Event]], embedder: Embedder) -> SiteHabits:
    """Returns a site's habits and notes. `segments` are oldest first. What an agent did is not counted as a choice."""
    user_segments = [[event for event in segment if not event.by_agent] for segment in segments]
    counted = []
    for user_events in user_segments:
        if timeline := build_page_views(user_events, NO_URL_HINTS, could_be_choice):
            counted.append((user_events, timeline))
    timelines = _reparse_with_site_hints(counted)
    defaults = find_site_defaults(view for timeline in timelines for view in page_views_in(timeline))
    terminal_buttons = find_terminal_buttons(timelines)
    final_choices = [find_final_choices(timeline, defaults, terminal_buttons) for timeline in timelines]
    catalogue = ChoiceCatalogue(observed for choices in final_choices for observed in choices.tried)
    preferences = [
        choices for choices, (events, _) in zip(final_choices, counted, strict=True) if _shows_own_preference(events)
    ]
    groups = Counter(group for choices in preferences for group in choices.chosen)
    habits = [
        habit
        for group, times in sorted(groups.items())
        if times >= MIN_SUPPORT
        for habit in HabitCounter.for_group(site, group, preferences, catalogue, embedder).habits()
    ]
    events = [event for segment in segments for event in segment]
    habits += learn_purchase_habits(site, events, embedder)
    return SiteHabits(habits, build_site_notes(site, events, timelines, catalogue, defaults))


def _reparse_with_site_hints(counted: list[tuple[list[Event], Timeline]]) -> list[Timeline]:
    """Rebuilds the timelines with what they show about the site's URLs: its hints and its chosen parameters."""
    timelines = [timeline for _, timeline in counted]
    hints = learn_url_hints(view for timeline in timelines for view in page_views_in(timeline))
    if hints != NO_URL_HINTS:
        timelines = [build_page_views(events, hints, could_be_choice) for events, _ in counted]
    chosen = find_chosen_parameters([page_views_in(timeline) for timeline in timelines])

    def is_choice(part: UrlPart) -> bool:
        return part.use != "search" and part.param_id in chosen

    def is_unaffected(timeline: Timeline) -> bool:
        parts = (part for view in page_views_in(timeline) for part in view.unfiltered.parts)
        return all(is_choice(part) == could_be_choice(part) for part in parts)

    return [
        timeline if is_unaffected(timeline) else build_page_views(events, hints, is_choice)
        for (events, _), timeline in zip(counted, timelines, strict=True)
    ]


def _shows_own_preference(events: Sequence[Event]) -> bool:
    return not any(event.gift or event.action == "cancel" for event in events)
