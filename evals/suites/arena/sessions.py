"""Writes sittings at the three apps, event by event, as the recorder would."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from random import Random
from urllib.parse import urlencode

from asusual.core.events import Event, EventAction, Target
from asusual.evals.suites.arena import seed_data
from asusual.evals.suites.arena.seed_data import ForumThread, Product

_FORUM_TITLE = "Questions - Hobby Exchange"
_MAP_TITLE = "GraphHopper Maps | Route Planner"


class SyntheticSession:
    def __init__(self, start: datetime, random: Random) -> None:
        self.events: list[Event] = []
        self.choice_times: dict[str, datetime] = {}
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
            self.choice_times[shows] = self._time

    def browse_shop(self, department: str, choices: Mapping[str, str], *, search: str | None = None) -> None:
        """Reaches a list by searching or by the menu, and sorts and filters it."""
        path, noun = seed_data.DEPARTMENTS[department]
        self.visit(f"{seed_data.SHOP_URL}/catalogue/", "All products | Oscar -")
        query: list[tuple[str, str]] = []
        if search or self._random.random() < 0.6:
            query, page = [("q", search or noun)], f"{seed_data.SHOP_URL}/search/"
            self._do("type", "textbox", "Search", value=search or noun)
            self._do("click", "button", "Search")
            self.visit(f"{page}?{urlencode(query)}", f'"{search or noun}" | Oscar -')
        else:
            page = f"{seed_data.SHOP_URL}/catalogue/category/{path}/"
            self._do("click", "link", department, "Show results for")
            self.visit(page, f"{department} | Oscar -")
        for type, value in choices.items():
            if type == "sort":
                self._do("select", "combobox", "Sort by", value=value, shows=type)
                query += [("q", "")] * ("q" not in dict(query)) + [("sort_by", seed_data.SHOP_SORT_ORDERS[value][0])]
            elif type in seed_data.FACETS:
                name, heading, role = seed_data.FACETS[type]
                self._do("check" if role == "checkbox" else "click", role, value, heading, shows=type)
                query.append(("selected_facets", f"{name}:{value}"))
            else:
                continue
            self.visit(f"{page}?{urlencode(query)}")

    def open_product(self, product: Product, keep: str | None = None) -> None:
        self._do("click", "link", product.title)
        self.visit(product.url, f"{product.title} | Oscar -")
        if keep == "cart":
            self._do("click", "button", "Add to cart", shows="keep")
        elif keep:
            self._do("click", "link", "Add to wish list")
            self._do("click", "link", "Add to 'Default' wish list", shows="keep")
        if keep:
            self.visit(product.url)

    def browse_forum(self, topic: str, choices: Mapping[str, str]) -> None:
        """A user's own topic is a click on its tag; any other is as often a search."""
        self.visit(f"{seed_data.FORUM_URL}/questions/", _FORUM_TITLE)
        view = {"tag" if "topic" in choices or self._random.random() < 0.3 else "query": topic}
        if "tag" in view:
            self._do("click", "link", topic, "Tags", shows="topic" if "topic" in choices else "")
        else:
            self._do("type", "textbox", "Type your question or search", value=topic)
            self._do("submit", "textbox", "Type your question or search")
        self.visit(seed_data.forum_list_url(**view))
        if "thread filter" in choices:
            self._do("click", "link", "UNANSWERED", shows="thread filter")
            view |= {"scope": "unanswered", "order": "answers-asc"}
            self.visit(seed_data.forum_list_url(**view))
        if order := choices.get("thread order"):
            self._do("click", "link", order, "Sort by", shows="thread order")
            self.visit(seed_data.forum_list_url(**view | {"order": seed_data.THREAD_SORT_ORDERS[order][0]}))

    def open_thread(self, thread: ForumThread) -> None:
        self._do("click", "link", thread.title)
        self.visit(thread.url, f"{thread.title} - Hobby Exchange")

    def plan_route(self, start: str, end: str, mode: str) -> None:
        self.visit(f"{seed_data.ROUTES_URL}/", _MAP_TITLE)
        self.visit(seed_data.route_url([], "car"))
        stops: list[str] = []
        for name, stop, type in (("From", start, "starting point"), ("To", end, "regular place")):
            self._do("type", "textbox", name, value=stop.lower()[: self._random.randint(7, 14)].strip())
            self._do("click", "button", f"{stop} {seed_data.places()[stop].address}", shows=type)
            stops.append(stop)
            self.visit(seed_data.route_url(stops, "car"))
        if mode != "car":
            self._do("click", "button", seed_data.TRAVEL_MODES[mode], shows="travel mode")
            self.visit(seed_data.route_url(stops, mode))
