"""The kinds of request in the sweep. Each knows its answer, what nearly answers it, and what must never be added."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random
from typing import Protocol

from asusual.core.constraints import Constraint
from asusual.evals.history_size.pages import Page, Shop, Visit, web

NOW = datetime(2026, 1, 8, 23, tzinfo=UTC)
DAYS = 730
HABIT_SITTINGS = 4
_STEP = timedelta(seconds=50)

Timed = tuple[datetime, Page | Visit]


class Question(Protocol):
    kind: str

    def requests(self) -> list[str]: ...

    def gold(self) -> tuple[Constraint, list[datetime]]:
        """What the request means, and the times of the visits that show it."""

    def visits(self) -> list[Timed]:
        """What even the smallest history holds for it."""

    def near_miss(self, random: Random) -> list[Timed]:
        """A visit or two that differ from the answer in one respect."""

    def is_answered_by(self, time: datetime, page: Page) -> bool:
        """Whether that visit would make the request ambiguous, or its answer wrong."""


def any_time(random: Random, days: range = range(1, DAYS)) -> datetime:
    """Between 7:00 and 22:00, on one of those days before now."""
    morning = (NOW - timedelta(days=random.choice(days))).replace(hour=7)
    return morning + timedelta(seconds=random.randrange(15 * 3600))


@dataclass
class Described:
    """Names all three cues of a page, perhaps in other words than its title's."""

    page: Page
    time: datetime
    said: str
    kind: str = "described"

    def requests(self) -> list[str]:
        return [f"Open {self.said} that I looked at a while ago"]

    def gold(self) -> tuple[Constraint, list[datetime]]:
        url, title = self.page.visit
        return Constraint(kind="episode", key="page", value=url, title=title, source="history"), [self.time]

    def visits(self) -> list[Timed]:
        return [(self.time, self.page)]

    def near_miss(self, random: Random) -> list[Timed]:
        return [(any_time(random), self.page.varied(random.randrange(3), random))]

    def is_answered_by(self, time: datetime, page: Page) -> bool:
        return page.cues == self.page.cues


@dataclass
class Dated(Described):
    """Names two cues and the day."""

    kind: str = "dated"

    def requests(self) -> list[str]:
        return [f"Take me back to the {self.said} I looked at on {self.time:%B} {self.time.day}"]

    def near_miss(self, random: Random) -> list[Timed]:
        # One in ten falls on the day itself; more would make it a day like no other.
        if random.random() < 0.1:
            days_ago = (NOW.date() - self.time.date()).days
            return [(any_time(random, range(days_ago, days_ago + 1)), self.page.varied(random.choice([1, 2]), random))]
        return [(any_time(random), self.page.varied(0, random))]

    def is_answered_by(self, time: datetime, page: Page) -> bool:
        return page.cues[1:] == self.page.cues[1:] and (time.month, time.day) == (self.time.month, self.time.day)


@dataclass
class Latest(Described):
    """Names two cues, and asks for the last such page."""

    kind: str = "latest"

    def requests(self) -> list[str]:
        return [f"Show me the last {self.said} I looked at"]

    def is_answered_by(self, time: datetime, page: Page) -> bool:
        return page.cues[1:] == self.page.cues[1:] and time >= self.time


@dataclass(kw_only=True)
class Following(Described):
    """Names two cues, and a page on another site that came just before."""

    before: Described
    kind: str = "two-hop"

    def requests(self) -> list[str]:
        return [f"Open the {self.said} I looked at right after {self.before.said}"]

    def visits(self) -> list[Timed]:
        return [(self.time - _STEP, self.before.page), (self.time, self.page)]

    def near_miss(self, random: Random) -> list[Timed]:
        [(time, before)] = self.before.near_miss(random)
        return [(time, before), (time + _STEP, self.page.varied(0, random))]

    def is_answered_by(self, time: datetime, page: Page) -> bool:
        is_beside = page.cues[1:] == self.page.cues[1:] and abs(time - self.time) < timedelta(hours=1)
        return is_beside or self.before.is_answered_by(time, page)


@dataclass
class Habitual:
    """Alludes to the user's habit on one shop, for goods that they have only ever sought on other shops."""

    shop: Shop
    times: list[datetime]
    kind: str = "habit"

    def requests(self) -> list[str]:
        return [f"Search {self.shop.site} for {self.shop.goods[-1]}, {said}" for said in self.shop.said]

    def gold(self) -> tuple[Constraint, list[datetime]]:
        key, value = self.shop.parameter, self.shop.values[0]
        chosen = Constraint(kind="sort" if key == "sort" else "filter", key=key, value=value, source="history")
        return chosen, [time + _STEP for time in self.times]

    def visits(self) -> list[Timed]:
        sittings = zip(self.times, self.shop.goods, strict=False)
        return [each for time, goods in sittings for each in self._sitting(time, self.shop.site, goods, 0)]

    def near_miss(self, random: Random) -> list[Timed]:
        site, goods = random.choice(web().background.other_shops), random.choice(self.shop.goods)
        return list(self._sitting(any_time(random), site, goods, random.randrange(1, len(self.shop.values))))

    def is_answered_by(self, time: datetime, page: Page) -> bool:
        return False

    def _sitting(self, time: datetime, site: str, goods: str, value: int) -> Iterator[Timed]:
        yield time, self.shop.search(site, goods)
        yield time + _STEP, self.shop.search(site, goods, self.shop.values[value])


def questions(random: Random) -> list[Question]:
    """Forty requests, of which no two share the cues that they name."""
    topics, taken = web().topics, set[tuple[str, ...]]()

    def page(number: int) -> Page:
        candidates = (Page.any(topics[number % len(topics)], random) for _ in count())
        found = next(each for each in candidates if each.cues[1:] not in taken)
        taken.add(found.cues[1:])
        return found

    def described(number: int, *, reworded: bool = False) -> Described:
        found = page(number)
        while reworded and not any("|" in cue for cue in found.cues):
            found = page(number)
        said = found.say(random.choice(found.topic.said), reworded=reworded)
        return Described(found, any_time(random), said, "reworded" if reworded else "described")

    def brief(number: int, days: range) -> tuple[Page, datetime, str]:
        found = page(number)
        return found, any_time(random, days), found.say(found.topic.said_briefly)

    return [
        *(described(number) for number in range(6)),
        *(described(number, reworded=True) for number in range(6)),
        *(Dated(*brief(number, range(1, 360))) for number in range(6)),
        *(Latest(*brief(number, range(20, 200))) for number in range(6)),
        *(Following(*brief(number, range(1, DAYS)), before=described(number + 1)) for number in range(6)),
        *(Habitual(shop, [any_time(random, range(5, 150)) for _ in range(HABIT_SITTINGS)]) for shop in web().shops),
    ]
