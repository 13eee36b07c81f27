"""Generates seeded browsing histories of any length, with many subjects and a long tail of sites."""

import json
import random
import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

HISTORY_END = datetime(2026, 1, 1, tzinfo=UTC)
# A heavy user's rate. Very long histories are packed into ten years.
EVENTS_PER_DAY, MAX_DAYS = 120, 3650
_EVENTS_PER_SESSION = 13
_WORDS: dict[str, list[str]] = tomllib.loads(files(__package__).joinpath("synthetic_history.toml").read_text("utf-8"))

EventJson = dict[str, Any]


class _SyntheticUser:
    """Generates the events of everyday activities, without their times."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def pick(self, name: str) -> str:
        return self.random.choice(_WORDS[name])

    def invent_name(self, rng: random.Random | None = None) -> str:
        return "".join((rng or self.random).choices(_WORDS["syllables"], k=3)).capitalize()

    def site(self, kind: str, tail: float) -> tuple[str, str]:
        """Returns a site's URL and name, from a Pareto distribution. A lower `tail` gives more rare sites."""
        name = self.invent_name(random.Random(f"{kind}{int(self.random.paretovariate(tail))}"))
        return f"https://{name.lower()}-{kind}.example", f"{name} {kind.capitalize()}"

    def headline(self, subject: str) -> str:
        return self.pick("headlines").format(
            subject=subject,
            Subject=subject.capitalize(),
            other=self.pick("subjects"),
            angle=self.pick("angles"),
            place=self.pick("places"),
            name=self.invent_name(),
            number=self.random.randint(3, 20),
        )

    def page(self, base: str, title: str, site_name: str) -> EventJson:
        slug = "-".join(filter(str.isalnum, title.lower().split()))
        return _visit_event(f"{base}/{self.random.randrange(10**6)}/{slug}", f"{title} | {site_name}")

    def research(self) -> Iterator[EventJson]:
        subject = self.pick("subjects")
        for _ in range(self.random.randint(1, 2)):
            query = f"{subject} {self.pick('angles')}"
            yield _visit_event(f"https://find.example/search?q={quote_plus(query)}", f"{query} - Find")
            for _ in range(self.random.randint(1, 4)):
                base, name = self.site("journal", 0.45)
                yield self.page(base, self.headline(subject), name)

    def shop(self) -> Iterator[EventJson]:
        base, name = self.site("store", 0.8)
        product_kind = self.pick("goods")
        query = f"{self.pick('qualities')} {product_kind}"
        url, title = f"{base}/search?q={quote_plus(query)}", f"{query} | {name}"
        yield _visit_event(f"{base}/", name)
        yield _action_event("type", f"{base}/", name, "searchbox", "Search", query)
        yield _visit_event(url, title)
        if self.random.random() < 0.7:
            yield _action_event("select", url, title, "combobox", "Sort", "Lowest price")
            url += "&sort=price_low"
            yield _visit_event(url, title)
        for _ in range(self.random.randint(1, 4)):
            product = (
                f"{self.invent_name()} {self.pick('qualities')} {product_kind} {self.random.randint(2, 900)}".title()
            )
            item = self.page(f"{base}/product", product, name)
            yield item
            if self.random.random() < 0.2:
                yield _action_event("click", item["url"], item["title"], "button", "Add to basket")
            yield _visit_event(url, title)

    def read(self) -> Iterator[EventJson]:
        base, name = self.site(self.random.choice(["news", "forum", "video"]), 1.0)
        yield _visit_event(f"{base}/", name)
        for _ in range(self.random.randint(1, 6)):
            yield self.page(base, self.headline(self.pick("subjects")), name)
            if self.random.random() < 0.4:
                yield _visit_event(f"{base}/", name)

    def travel(self) -> Iterator[EventJson]:
        place = self.pick("places")
        start, end = (quote_plus(f"{place} {spot}") for spot in self.random.sample(_WORDS["spots"], 2))
        yield _visit_event("https://maps.example/", "Maps")
        yield _visit_event(f"https://maps.example/directions?from={start}&to={end}", "Maps")
        yield _visit_event(f"https://maps.example/directions?from={start}&to={end}&mode=transit", "Maps")
        base, name = self.site("hotels", 1.5)
        yield _visit_event(f"{base}/search?q={place}&stars=4", f"Hotels in {place} | {name}")
        for _ in range(self.random.randint(1, 3)):
            yield self.page(f"{base}/hotel", f"Hotel {self.invent_name()} {place}", name)

    def chore(self) -> Iterator[EventJson]:
        chore = self.pick("chores")
        for _ in range(self.random.randint(1, 5)):
            yield _visit_event(
                f"https://{chore.split()[0].lower()}.example/#view/{self.random.randrange(10**4)}", chore
            )

    def file_form(self) -> Iterator[EventJson]:
        """Yields a routine task to learn a skill from: a form with one field that varies and one that seldom does."""
        base, name = self.site("desk", 1.0)
        url, title, subject = f"{base}/requests/new", f"New request | {name}", self.headline(self.pick("subjects"))
        yield _visit_event(f"{base}/", name)
        yield _action_event("click", f"{base}/", name, "link", "New request")
        yield _visit_event(url, title)
        yield _action_event("type", url, title, "textbox", "Subject", subject)
        yield _action_event(
            "select", url, title, "combobox", "Priority", "Low" if self.random.random() < 0.9 else "High"
        )
        yield _action_event("submit", url, title, "button", "Save")
        yield _visit_event(f"{base}/requests/{self.random.randrange(10**5)}", f"{subject} | {name}")

    def random_activity(self) -> Iterator[EventJson]:
        activities = [self.research, self.shop, self.read, self.travel, self.chore, self.file_form]
        return self.random.choices(activities, weights=[30, 15, 25, 5, 25, 5])[0]()


def _visit_event(url: str, title: str) -> EventJson:
    return {"action": "visit", "url": url, "title": title}


def _action_event(action: str, url: str, title: str, role: str, name: str, value: str | None = None) -> EventJson:
    return {"action": action, "url": url, "title": title, "target": {"role": role, "name": name}, "value": value}


def generate_history(size: int, seed: int = 0) -> Iterator[EventJson]:
    """Yields `size` events in the native format, oldest first, ending near `HISTORY_END`."""
    user, days = _SyntheticUser(seed), min(size / EVENTS_PER_DAY, MAX_DAYS)

    def rows() -> Iterator[EventJson]:
        time, written = HISTORY_END - timedelta(days), 0
        while True:
            # Each session starts about as far through the period as it is through the events.
            share = (written + user.random.random() * _EVENTS_PER_SESSION) / size
            time = max(time, HISTORY_END - timedelta(days * (1 - share)))
            for _ in range(user.random.randint(1, 4)):
                for row in user.random_activity():
                    time += timedelta(seconds=2 + user.random.expovariate(1 / 35))
                    written += 1
                    yield {"time": time.isoformat(), **row}

    return islice(rows(), size)


def write_history(path: Path, size: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{json.dumps(row)}\n" for row in generate_history(size))


def generate_search_queries(count: int, seed: int = 1) -> list[str]:
    """Returns `count` distinct queries, so that no cache can answer them."""
    user, queries = _SyntheticUser(seed), dict[str, None]()
    while len(queries) < count:
        forms = [
            f"{user.pick('qualities')} {user.pick('goods')}",
            f"{user.pick('subjects')} {user.pick('angles')}",
            f"articles about {user.pick('subjects')} in {user.pick('places')}",
            f"getting to the {user.pick('spots')} in {user.pick('places')}",
        ]
        queries[user.random.choice(forms)] = None
    return list(queries)
