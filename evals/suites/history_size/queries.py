"""The kinds of query in the suite. Each supplies its requests, its answer, and distractors that resemble it."""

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
        """Returns the constraint that the request means, and the times of the visits that show it."""

    def visits(self) -> list[TimedVisit]:
        """Returns the visits that answer it, which every history contains."""

    def near_miss(self, random: Random) -> list[TimedVisit]:
        """Returns one or two visits that differ from the answer in one respect."""

    def is_answered_by(self, time: datetime, page: TopicPage) -> bool:
        """Returns whether adding this visit would make the request ambiguous or its answer wrong."""


def random_time(random: Random, days: range = range(1, HISTORY_DAYS)) -> datetime:
    """Returns a time between 7:00 and 22:00, a random number of `days` before `NOW`."""
    morning = (NOW - timedelta(days=random.choice(days))).replace(hour=7)
    return morning + timedelta(seconds=random.randrange(15 * 3600))


@dataclass
class DescribedPageQuery:
    """Names all three cues of a page, perhaps in other words than its title's."""

    page: TopicPage
    time: datetime
    description: str
    kind: str = "described"

    def requests(self) -> list[str]:
        return [f"Open {self.description} that I looked at a while ago"]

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
        return [f"Take me back to the {self.description} I looked at on {self.time:%B} {self.time.day}"]

    def near_miss(self, random: Random) -> list[TimedVisit]:
        # One in ten is on the same day. With more, that day would stand out as unusually busy.
        if random.random() < 0.1:
            days_ago = (NOW.date() - self.time.date()).days
            time = random_time(random, range(days_ago, days_ago + 1))
            return [(time, self.page.with_cue_changed(random.choice([1, 2]), random))]
        return [(random_time(random), self.page.with_cue_changed(0, random))]

    def is_answered_by(self, time: datetime, page: TopicPage) -> bool:
        return page.cues[1:] == self.page.cues[1:] and (time.month, time.day) == (self.time.month, self.time.day)


@dataclass
class LatestPageQuery(DescribedPageQuery):
    """Names two cues, and asks for the last such page."""

    kind: str = "latest"

    def requests(self) -> list[str]:
        return [f"Show me the last {self.description} I looked at"]

    def is_answered_by(self, time: datetime, page: TopicPage) -> bool:
        return page.cues[1:] == self.page.cues[1:] and time >= self.time


@dataclass(kw_only=True)
class TwoHopQuery(DescribedPageQuery):
    """Names two cues, and a page on another site that came just before."""

    previous: DescribedPageQuery
    kind: str = "two-hop"

    def requests(self) -> list[str]:
        return [f"Open the {self.description} I looked at right after {self.previous.description}"]

    def visits(self) -> list[TimedVisit]:
        return [(self.time - _VISIT_GAP, self.previous.page), (self.time, self.page)]

    def near_miss(self, random: Random) -> list[TimedVisit]:
        [(time, previous)] = self.previous.near_miss(random)
        return [(time, previous), (time + _VISIT_GAP, self.page.with_cue_changed(0, random))]

    def is_answered_by(self, time: datetime, page: TopicPage) -> bool:
        is_beside = page.cues[1:] == self.page.cues[1:] and abs(time - self.time) < timedelta(hours=1)
        return is_beside or self.previous.is_answered_by(time, page)


@dataclass
class HabitQuery:
    """Alludes to the user's habit on one shop, for a product that they have searched for only on other shops."""

    shop: SyntheticShop
    times: list[datetime]
    kind: str = "habit"

    def requests(self) -> list[str]:
        return [f"Search {self.shop.site} for {self.shop.goods[-1]}, {allusion}" for allusion in self.shop.said]

    def gold(self) -> tuple[Constraint, list[datetime]]:
        key, value = self.shop.parameter, self.shop.values[0]
        constraint = Constraint(kind="sort" if key == "sort" else "filter", key=key, value=value, source="history")
        return constraint, [time + _VISIT_GAP for time in self.times]

    def visits(self) -> list[TimedVisit]:
        sessions = zip(self.times, self.shop.goods, strict=False)
        return [visit for time, product in sessions for visit in self._search_visits(time, self.shop.site, product, 0)]

    def near_miss(self, random: Random) -> list[TimedVisit]:
        site, product = random.choice(load_synthetic_web().background.other_shops), random.choice(self.shop.goods)
        return list(self._search_visits(random_time(random), site, product, random.randrange(1, len(self.shop.values))))

    def is_answered_by(self, time: datetime, page: TopicPage) -> bool:
        return False

    def _search_visits(self, time: datetime, site: str, product: str, value_index: int) -> Iterator[TimedVisit]:
        """Yields a plain search, then the same search with the shop's parameter set. Index 0 is the habit."""
        yield time, self.shop.search_page(site, product)
        yield time + _VISIT_GAP, self.shop.search_page(site, product, self.shop.values[value_index])


def generate_queries(random: Random) -> list[RetrievalQuery]:
    """Returns queries for forty requests. No two of their pages share the last two cues."""
    topics, used_cues = load_synthetic_web().topics, set[tuple[str, ...]]()

    def unique_page(number: int) -> TopicPage:
        candidates = (TopicPage.sample(topics[number % len(topics)], random) for _ in count())
        page = next(candidate for candidate in candidates if candidate.cues[1:] not in used_cues)
        used_cues.add(page.cues[1:])
        return page

    def described(number: int, *, reworded: bool = False) -> DescribedPageQuery:
        page = unique_page(number)
        while reworded and not any("|" in cue for cue in page.cues):
            page = unique_page(number)
        description = page.fill_template(random.choice(page.topic.said), reworded=reworded)
        return DescribedPageQuery(page, random_time(random), description, "reworded" if reworded else "described")

    def briefly_described(number: int, days: range) -> tuple[TopicPage, datetime, str]:
        page = unique_page(number)
        return page, random_time(random, days), page.fill_template(page.topic.said_briefly)

    return [
        *(described(number) for number in range(6)),
        *(described(number, reworded=True) for number in range(6)),
        *(DatedPageQuery(*briefly_described(number, range(1, 360))) for number in range(6)),
        *(LatestPageQuery(*briefly_described(number, range(20, 200))) for number in range(6)),
        *(
            TwoHopQuery(*briefly_described(number, range(1, HISTORY_DAYS)), previous=described(number + 1))
            for number in range(6)
        ),
        *(
            HabitQuery(shop, [random_time(random, range(5, 150)) for _ in range(SESSIONS_PER_HABIT)])
            for shop in load_synthetic_web().shops
        ),
    ]
