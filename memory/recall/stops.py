"""The pages of an episode as a person remembers them: things looked at, and lists or routes as they were left."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from asusual.core.events import Event
from asusual.core.habits import Choice
from asusual.core.meanings import keep_meaning, travel_meaning
from asusual.core.text import stems, words
from asusual.core.vocabulary import sense, terms
from asusual.memory.gist import event_text, joined, page_names, searched_for, stored_terms, topic, url_words
from asusual.memory.segments import cut_segments
from asusual.memory.urls.read import choices_in

Form = Literal["thing", "view", "side", "passage"]
"""One item or article; a list or route; a page that hangs off a thing; a home page, a login or the like."""
# A department has a name of a word or two; a product or an article has a longer one.
NAME_WORDS = 3


@dataclass
class Stop:
    event: Event
    """The first arrival."""
    episode_id: str
    name: str
    search: str | None = None
    choices: list[Choice] = field(default_factory=list)
    form: Form = "thing"
    later_states: int = 0
    """How many times this view was changed before it was left."""
    deeds: set[str] = field(default_factory=set)
    reached_by: str = ""
    """The search or list that led here."""

    @property
    def url(self) -> str:
        return self.event.url or ""

    @property
    def path(self) -> list[str]:
        return [piece for piece in re.split(r"[?#]", self.url)[0].split("/")[3:] if piece]

    @property
    def text(self) -> str:
        if self.form != "view":
            return self.name
        chosen = [str(choice.value) for choice in self.choices if choice.kind != "sort"]
        return joined([self.search, *chosen, None if self.search else self.name])

    @cached_property
    def words(self) -> set[str]:
        said = [self.text, self.event.title, self.event.site, *self.path, *url_words(self.url)]
        said += self.event.attributes.values()
        is_route = sum(choice.kind == "location" for choice in self.choices) > 1
        said += [travel_meaning(str(choice.value)) for choice in self.choices if choice.kind == "mode"]
        return set(stored_terms(joined([*said, "route" if is_route else None], " ")))


def stops_in(episode_id: str, events: Sequence[Event]) -> list[Stop]:
    names = page_names(events)
    stops = []
    for segment in cut_segments(events):
        by_url: dict[str | None, Stop] = {}
        last_view = None
        for event in segment.events:
            stop = by_url.get(event.url) or by_url.setdefault(event.url, _stop(event, episode_id, names))
            stop.deeds |= _deeds(event)
            last_view = stop if stop.form == "view" else last_view
        ordered = list(by_url.values())
        _relate(ordered, last_view)
        stops += ordered
    return stops


def _stop(event: Event, episode_id: str, names: dict[str, str]) -> Stop:
    name = names.get(event.title or "") or event_text(event)
    stop = Stop(event, episode_id, joined([event.text, name]), searched_for(event))
    if not event.url:
        return stop
    stop.choices = [choice for choice in choices_in(event.url, event.title) if not choice.default]
    path = set(stems(" ".join(stop.path)))
    own_words = topic(name) - topic(stop.search or "")
    # An item's address may carry the search that led to it, or its colour.
    is_named = len(own_words) >= NAME_WORDS and (
        len(own_words & path) > 1 or bool(re.search(r"\d{3}", "".join(stop.path)))
    )
    is_sorted = any(choice.kind == "sort" for choice in stop.choices)
    if event.action in ("purchase", "book", "review"):
        return stop
    if is_sorted or ((stop.search or stop.choices or path & set(terms("recall.list_paths"))) and not is_named):
        stop.form = "view"
    elif not is_named and (path & set(terms("recall.chores")) or _is_section(stop)):
        stop.form = "passage"
    return stop


def _is_section(stop: Stop) -> bool:
    """The home page, or one just below it that has a name of one word."""
    return not re.search(r"[?#].", stop.url) and (not stop.path or (len(stop.path) == len(words(stop.name)) == 1))


def _deeds(event: Event) -> set[str]:
    label = event.target.name if event.action == "click" and event.target else None
    deeds = {
        event.action,
        searched_for(event) and "search",
        label and keep_meaning(label) and "keep",
        sense(label or event.title or "", "recall.signs"),
    }
    return {deed for deed in deeds if deed}


def _relate(stops: list[Stop], last_view: Stop | None) -> None:
    """What the pages of one segment tell of each other."""
    for position, stop in enumerate(stops):
        for later in stops[position + 1 :]:
            is_below = len(later.path) > len(stop.path) and later.path[: len(stop.path)] == stop.path
            if stop.form == "thing" and is_below and _hangs_off(later, stop):
                later.form = "side"
                stop.deeds |= later.deeds
            elif stop.form == "thing" and later.form == "view" and later.path == stop.path:
                stop.form = "view"
            elif stop.form == "thing" and is_below:
                stop.form = "passage"
    views = [stop for stop in stops if stop.form == "view"]
    # Going back to an earlier state makes it the one that was left.
    views.sort(key=lambda view: view is last_view)
    for position, view in enumerate(views):
        view.later_states = sum(_replaces(later, view) for later in views[position + 1 :])
    led, thing = "", None
    for stop in stops:
        stop.reached_by = led if stop.form != "view" else ""
        led = stop.text if stop.form == "view" else led
        if thing and stop.form == "passage":
            # Paying happens on the checkout's pages, but it is the thing that was bought.
            thing.deeds |= stop.deeds & {"purchase", "book"}
        thing = stop if stop.form == "thing" else thing


def _hangs_off(page: Stop, thing: Stop) -> bool:
    is_named_after = len(words(thing.name)) >= NAME_WORDS and thing.name in page.name
    return is_named_after or (len(thing.path) > 1 and set(stems(page.path[-1])) <= set(terms("recall.side_pages")))


def _replaces(later: Stop, view: Stop) -> bool:
    """Another department, or a route to somewhere else, is not a later state of this one."""
    if later.path[:1] != view.path[:1] or (later.path != view.path and later.name != view.name):
        return bool(later.search) and later.search == view.search
    places, later_places = ({str(it.value) for it in stop.choices if it.kind == "location"} for stop in (view, later))
    return len(places) < 2 or places <= later_places
