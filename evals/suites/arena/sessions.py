"""Generates the events of a browsing session on the shop, forum or route planner, as the recorder would save them."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from random import Random
from urllib.parse import urlencode

from asusual.core.events import Event, EventAction, Target
from asusual.evals.suites.arena import seed_data
from asusual.evals.suites.arena.seed_data import ForumThread, Product

FORUM_TITLE = "Questions - Hobby Exchange"
_MAP_TITLE = "GraphHopper Maps | Route Planner"


class SyntheticSession:
    """One browsing session. Each method appends events, a few random seconds apart."""

    def __init__(self, start: datetime, random: Random) -> None:
        self.events: list[Event] = []
        self.choice_times: dict[str, datetime] = {}
        """When the user made each choice, by preference type."""
        self._time, self._random = start, random
        self._url = self._title = ""

    def visit(self, url: str, title: str | None = None) -> None:
        self._url, self._title = url, title or self._title
        self._time += timedelta(seconds=self._random.randint(1, 2))
        self.events.append(Event(time=self._time, action="visit", url=url, title=self._title))

    def _act(
        self,
        action: EventAction,
        role: str,
        name: str,
        group: str | None = None,
        value: str = "",
        choice_type: str = "",
    ) -> None:
        """Appends an action on a control. `choice_type` is the preference type that the action is evidence for."""
        self._time += timedelta(seconds=self._random.randint(3, 28))
        target = Target(role=role, name=name, group=group)
        self.events.append(
            Event(time=self._time, action=action, url=self._url, title=self._title, target=target, value=value or None)
        )
        if choice_type:
            self.choice_times[choice_type] = self._time

    def browse_shop(self, department: str, choices: Mapping[str, str], *, search: str | None = None) -> None:
        """Opens a department's products by search or by the menu, then sorts and filters them by `choices`."""
        path, noun = seed_data.DEPARTMENTS[department]
        self.visit(f"{seed_data.SHOP_URL}/catalogue/", "All products | Oscar -")
        query: list[tuple[str, str]] = []
        if search or self._random.random() < 0.6:
            query, list_url = [("q", search or noun)], f"{seed_data.SHOP_URL}/search/"
            self._act("type", "textbox", "Search", value=search or noun)
            self._act("click", "button", "Search")
            self.visit(f"{list_url}?{urlencode(query)}", f'"{search or noun}" | Oscar -')
        else:
            list_url = f"{seed_data.SHOP_URL}/catalogue/category/{path}/"
            self._act("click", "link", department, "Show results for")
            self.visit(list_url, f"{department} | Oscar -")
        for preference_type, value in choices.items():
            if preference_type == "sort":
                self._act("select", "combobox", "Sort by", value=value, choice_type=preference_type)
                if "q" not in dict(query):
                    query.append(("q", ""))  # the sort form always sends it
                query.append(("sort_by", seed_data.SHOP_SORT_ORDERS[value].url_value))
            elif preference_type in seed_data.FACETS:
                parameter, heading, role = seed_data.FACETS[preference_type]
                self._act("check" if role == "checkbox" else "click", role, value, heading, choice_type=preference_type)
                query.append(("selected_facets", f"{parameter}:{value}"))
            else:
                continue
            self.visit(f"{list_url}?{urlencode(query)}")

    def open_product(self, product: Product, keep: str | None = None) -> None:
        self._act("click", "link", product.title)
        self.visit(product.url, f"{product.title} | Oscar -")
        if keep == "cart":
            self._act("click", "button", "Add to cart", choice_type="keep")
        elif keep:
            self._act("click", "link", "Add to wish list")
            self._act("click", "link", "Add to 'Default' wish list", choice_type="keep")
        if keep:
            self.visit(product.url)

    def browse_forum(self, topic: str, choices: Mapping[str, str]) -> None:
        """Opens a topic's threads, then filters and sorts them by `choices`.

        The persona's favourite topic is always reached by its tag. Other topics are mostly searched for.
        """
        self.visit(f"{seed_data.FORUM_URL}/questions/", FORUM_TITLE)
        by_tag = "topic" in choices or self._random.random() < 0.3
        view = {"tag": topic} if by_tag else {"query": topic}
        if by_tag:
            self._act("click", "link", topic, "Tags", choice_type="topic" if "topic" in choices else "")
        else:
            self._act("type", "textbox", "Type your question or search", value=topic)
            self._act("submit", "textbox", "Type your question or search")
        self.visit(seed_data.forum_list_url(**view))
        if "thread filter" in choices:
            self._act("click", "link", "UNANSWERED", choice_type="thread filter")
            view |= {"scope": "unanswered", "order": "answers-asc"}
            self.visit(seed_data.forum_list_url(**view))
        if order := choices.get("thread order"):
            self._act("click", "link", order, "Sort by", choice_type="thread order")
            self.visit(seed_data.forum_list_url(**view | {"order": seed_data.THREAD_SORT_ORDERS[order].url_value}))

    def open_thread(self, thread: ForumThread) -> None:
        self._act("click", "link", thread.title)
        self.visit(thread.url, f"{thread.title} - Hobby Exchange")

    def plan_route(self, start: str, end: str, mode: str) -> None:
        self.visit(f"{seed_data.ROUTES_URL}/", _MAP_TITLE)
        self.visit(seed_data.route_url([], "car"))
        stops: list[str] = []
        for field_name, stop, preference_type in (("From", start, "starting point"), ("To", end, "regular place")):
            self._act("type", "textbox", field_name, value=stop.lower()[: self._random.randint(7, 14)].strip())
            self._act("click", "button", f"{stop} {seed_data.places()[stop].address}", choice_type=preference_type)
            stops.append(stop)
            self.visit(seed_data.route_url(stops, "car"))
        if mode != "car":
            self._act("click", "button", seed_data.TRAVEL_MODES[mode], choice_type="travel mode")
            self.visit(seed_data.route_url(stops, mode))
