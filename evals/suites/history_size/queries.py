"""The kinds of request in the sweep. Each knows its answer, what nearly answers it, and what must never be added."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random
from typing import Protocol

from asusual.core.constraints import Constraint
from asusual.evals.suites.history_size.pages import SyntheticShop, TopicPage, UrlAndTitle, load_synthetic_web

NOW = datetime(2026, 1, 8, 23, tzinfo=UTC)
HISTORY_DAYS = 730
SESSIONS_PER_HABIT = 4
_VISIT_GAP = timedelta(seconds=50)

TimedVisit = tuple[datetime, TopicPage | UrlAndTitle]


class RetrievalQuery(Protocol):
    kind: str

    def requests(self) -> list[str]: ...

    def gold(self) -> tuple[Constraint, list[datetime]]:
        """What the request means, and the times of the visits that show it."""

    def visits(self) -> list[TimedVisit]:
        """What even the smallest history holds for it."""

    def near_miss(self, random: Random) -> list[TimedVisit]:
        """A visit or two that differ from the answer in one respect."""

    def is_answered_by(self, time: datetime, page: TopicPage) -> bool:
        """Whether that visit would make the request ambiguous, or its answer wrong."""


def random_time(random: Random, days: range = range(1, HISTORY_DAYS)) -> datetime:
    """Between 7:00 and 22:00, on one of those days before now."""
    morning = (NOW - timedelta(days=random.choice(days))).replace(hour=7)
    return morning + timedelta(seconds=random.randrange(15 * 3600))


@dataclass
class DescribedPageQuery:
    """Names all three cues of a page, perhaps in other words than its title's."""

    page: TopicPage
    time: datetime
    said: str
    kind: str = "described"

    def requests(self) -> list[str]:
        return [f"Open {self.said} that I looked at a while ago"]

    def gold(self) -> tuple[Constraint, list[datetime]]:
        url, title = self.page.url_and_title
        return Constraint(kind="episode", key="page", value=url, title=title, source="history"), [self.time]

    def visits(self) -> list[TimedVisit]:
        return [(self.time, self.page)]

    def near_miss(self, random: Random) -> list[TimedVisit]:
        return [(random_time(random), self.page.with_cue_changed(random.randrange(3), random))]

    def is_answered_by(self, time: datetime, page: TopicPage) -> bool:
        return page.cues == self.page.cues


@dataclass
class DatedPageQuery(DescribedPageQuery):
    """Names two cues and the day."""

    kind: str = "dated"

    def requests(self) -> list[str]:
        return [f"Take me back to the {self.said} I looked at on {self.time:%B} {self.time.day}"]

    def near_miss(self, random: Random) -> list[TimedVisit]:
        # One in ten falls on the day itself; more would make it a day like no other.
        if random.random() < 0.1:
            days_ago = (NOW.date() - self.time.date()).days
            return [
                (
                    random_time(random, range(days_ago, days_ago + 1)),
                    self.page.with_cue_changed(random.choice([1, 2]), random),
                )
            ]
        return [(random_time(random), self.page.with_cue_changed(0, random))]

    def is_answered_by(self, time: datetime, page: TopicPage) -> bool:
        return page.cues[1:] == self.page.cues[1:] and (time.month, time.day) == (self.time.month, self.time.day)


@dataclass
class LatestPageQuery(DescribedPageQuery):
    """Names two cues, and asks for the last such page."""

    kind: str = "latest"

    def requests(self) -> list[str]:
        return [f"Show me the last {self.said} I looked at"]

    def is_answered_by(self, time: datetime, page: TopicPage) -> bool:
        return page.cues[1:] == self.page.cues[1:] and time >= self.time


@dataclass(kw_only=True)
class TwoHopQuery(DescribedPageQuery):
    """Names two cues, and a page on another site that came just before."""

    before: DescribedPageQuery
    kind: str = "two-hop"

    def requests(self) -> list[str]:
        return [f"Open the {self.said} I looked at right after {self.before.said}"]

    def visits(self) -> list[TimedVisit]:
        return [(self.time - _VISIT_GAP, self.before.page), (self.time, self.page)]

    def near_miss(self, random: Random) -> list[TimedVisit]:
        [(time, before)] = self.before.near_miss(random)
        return [(time, before), (time + _VISIT_GAP, self.page.with_cue_changed(0, random))]

    def is_answered_by(self, time: datetime, page: TopicPage) -> bool:
        is_beside = page.cues[1:] == self.page.cues[1:] and abs(time - self.time) < timedelta(hours=1)
        return is_beside or self.before.is_answered_by(time, page)


@dataclass
class HabitQuery:
    """Alludes to the user's habit on one shop, for goods that they have only ever sought on other shops."""

    shop: SyntheticShop
    times: list[datetime]
    kind: str = "habit"

    def requests(self) -> list[str]:
        return [f"Search {self.shop.site} for {self.shop.goods[-1]}, {said}" for said in self.shop.said]

    def gold(self) -> tuple[Constraint, list[datetime]]:
        key, value = self.shop.parameter, self.shop.values[0]
        chosen = Constraint(kind="sort" if key == "sort" else "filter", key=key, value=value, source="history")
        return chosen, [time + _VISIT_GAP for time in self.times]

    def visits(self) -> list[TimedVisit]:
        sittings = zip(self.times, self.shop.goods, strict=False)
        return [each for time, goods in sittings for each in self._sitting(time, self.shop.site, goods, 0)]

    def near_miss(self, random: Random) -> list[TimedVisit]:
        site, goods = random.choice(load_synthetic_web().background.other_shops), random.choice(self.shop.goods)
        return list(self._sitting(random_time(random), site, goods, random.randrange(1, len(self.shop.values))))

    def is_answered_by(self, time: datetime, page: TopicPage) -> bool:
        return False

    def _sitting(self, time: datetime, site: str, goods: str, value: int) -> Iterator[TimedVisit]:
        yield time, self.shop.search_page(site, goods)
        yield time + _VISIT_GAP, self.shop.search_page(site, goods, self.shop.values[value])


def generate_queries(random: Random) -> list[RetrievalQuery]:
    """Forty requests, of which no two share the cues that they name."""
    topics, taken = load_synthetic_web().topics, set[tuple[str, ...]]()

    def page(number: int) -> TopicPage:
        candidates = (TopicPage.sample(topics[number % len(topics)], random) for _ in count())
        found = next(each for each in candidates if each.cues[1:] not in taken)
        taken.add(found.cues[1:])
        return found

    def described(number: int, *, reworded: bool = False) -> DescribedPageQuery:
        found = page(number)
        while reworded and not any("|" in cue for cue in found.cues):
            found = page(number)
        said = found.fill_template(random.choice(found.topic.said), reworded=reworded)
        return DescribedPageQuery(found, random_time(random), said, "reworded" if reworded else "described")

    def brief(number: int, days: range) -> tuple[TopicPage, datetime, str]:
        found = page(number)
        return found, random_time(random, days), found.fill_template(found.topic.said_briefly)

    return [
        *(described(number) for number in range(6)),
        *(described(number, reworded=True) for number in range(6)),
        *(DatedPageQuery(*brief(number, range(1, 360))) for number in range(6)),
        *(LatestPageQuery(*brief(number, range(20, 200))) for number in range(6)),
        *(TwoHopQuery(*brief(number, range(1, HISTORY_DAYS)), before=described(number + 1)) for number in range(6)),
        *(
            HabitQuery(shop, [random_time(random, range(5, 150)) for _ in range(SESSIONS_PER_HABIT)])
            for shop in load_synthetic_web().shops
        ),
    ]
