"""Writes sittings at the three apps, event by event, as the recorder would."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from random import Random
from urllib.parse import urlencode

from asusual.core.events import Event, EventAction, Target
from asusual.evals.arena import world
from asusual.evals.arena.world import Product, Thread

_QUESTIONS = "Questions - Hobby Exchange"
_MAP = "GraphHopper Maps | Route Planner"


class Sitting:
    def __init__(self, start: datetime, random: Random) -> None:
        self.events: list[Event] = []
        self.shown: dict[str, datetime] = {}
        """When each type of choice was made."""
        self._time, self._random = start, random
        self._url = self._title = ""

    def visit(self, url: str, title: str | None = None) -> None:
        self._url, self._title = url, title or self._title
        self._time += timedelta(seconds=self._random.randint(1, 2))
        self.events.append(Event(time=self._time, action="visit", url=url, title=self._title))

    def _do(
        self, action: EventAction, role: str, name: str, group: str | None = None, value: str = "", shows: str = ""
    ) -> None:
        self._time += timedelta(seconds=self._random.randint(3, 28))
        target = Target(role=role, name=name, group=group)
        self.events.append(
            Event(time=self._time, action=action, url=self._url, title=self._title, target=target, value=value or None)
        )
        if shows:
            self.shown[shows] = self._time

    def shop(self, department: str, choices: Mapping[str, str], *, search: str | None = None) -> None:
        """Reaches a list by searching or by the menu, and sorts and filters it."""
        path, noun = world.DEPARTMENTS[department]
        self.visit(f"{world.SHOP}/catalogue/", "All products | Oscar -")
        query: list[tuple[str, str]] = []
        if search or self._random.random() < 0.6:
            query, page = [("q", search or noun)], f"{world.SHOP}/search/"
            self._do("type", "textbox", "Search", value=search or noun)
            self._do("click", "button", "Search")
            self.visit(f"{page}?{urlencode(query)}", f'"{search or noun}" | Oscar -')
        else:
            page = f"{world.SHOP}/catalogue/category/{path}/"
            self._do("click", "link", department, "Show results for")
            self.visit(page, f"{department} | Oscar -")
        for type, value in choices.items():
            if type == "sort":
                self._do("select", "combobox", "Sort by", value=value, shows=type)
                query += [("q", "")] * ("q" not in dict(query)) + [("sort_by", world.SHOP_ORDERS[value][0])]
            elif type in world.FACETS:
                name, heading, role = world.FACETS[type]
                self._do("check" if role == "checkbox" else "click", role, value, heading, shows=type)
                query.append(("selected_facets", f"{name}:{value}"))
            else:
                continue
            self.visit(f"{page}?{urlencode(query)}")

    def look_at(self, product: Product, keep: str | None = None) -> None:
        self._do("click", "link", product.title)
        self.visit(product.url, f"{product.title} | Oscar -")
        if keep == "cart":
            self._do("click", "button", "Add to cart", shows="keep")
        elif keep:
            self._do("click", "link", "Add to wish list")
            self._do("click", "link", "Add to 'Default' wish list", shows="keep")
        if keep:
            self.visit(product.url)

    def forum(self, topic: str, choices: Mapping[str, str]) -> None:
        """A user's own topic is a click on its tag; any other is as often a search."""
        self.visit(f"{world.FORUM}/questions/", _QUESTIONS)
        view = {"tag" if "topic" in choices or self._random.random() < 0.3 else "query": topic}
        if "tag" in view:
            self._do("click", "link", topic, "Tags", shows="topic" if "topic" in choices else "")
        else:
            self._do("type", "textbox", "Type your question or search", value=topic)
            self._do("submit", "textbox", "Type your question or search")
        self.visit(world.forum_list(**view))
        if "thread filter" in choices:
            self._do("click", "link", "UNANSWERED", shows="thread filter")
            view |= {"scope": "unanswered", "order": "answers-asc"}
            self.visit(world.forum_list(**view))
        if order := choices.get("thread order"):
            self._do("click", "link", order, "Sort by", shows="thread order")
            self.visit(world.forum_list(**view | {"order": world.THREAD_ORDERS[order][0]}))

    def read(self, thread: Thread) -> None:
        self._do("click", "link", thread.title)
        self.visit(thread.url, f"{thread.title} - Hobby Exchange")

    def plan_route(self, start: str, end: str, mode: str) -> None:
        self.visit(f"{world.ROUTES}/", _MAP)
        self.visit(world.route([], "car"))
        stops: list[str] = []
        for name, stop, type in (("From", start, "starting point"), ("To", end, "regular place")):
            self._do("type", "textbox", name, value=stop.lower()[: self._random.randint(7, 14)].strip())
            self._do("click", "button", f"{stop} {world.places()[stop].address}", shows=type)
            stops.append(stop)
            self.visit(world.route(stops, "car"))
        if mode != "car":
            self._do("click", "button", world.MODES[mode], shows="travel mode")
            self.visit(world.route(stops, mode))
