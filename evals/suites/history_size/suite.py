"""Builds the suite: a task for each request and history size, and the histories themselves."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from itertools import islice
from random import Random

from asusual.core.events import Event
from asusual.evals.suites.history_files import history_from_events
from asusual.evals.suites.history_size.pages import TopicPage, UrlAndTitle, load_synthetic_web, slugify
from asusual.evals.suites.history_size.queries import NOW, RetrievalQuery, TimedVisit, generate_queries, random_time
from asusual.evals.tasks import EvalTask, GoldLabels, GoldPreference, HistoryFile, Suite

SIZES = (100, 1_000, 10_000, 100_000)
# Shares of the distractor sessions. The rest are mail, work and news.
NEAR_MISS_SHARE, SAME_SITE_SHARE = 0.25, 0.1
MAX_SESSION_VISITS = 8


def load_history_size(seed: int = 1) -> Suite:
    """Loads the suite. Each history contains the smaller ones, so they differ only in distractors."""
    queries = generate_queries(Random(seed))

    @cache
    def history(size: int) -> HistoryFile:
        events = islice(_generate_events(queries, Random(f"distractors {seed}")), size)
        return history_from_events(sorted(events, key=lambda event: event.time))

    return Suite(
        [task for size in SIZES for task in _generate_tasks(queries, size)], lambda task: history(task.history_size)
    )


def _generate_tasks(queries: Sequence[RetrievalQuery], size: int) -> Iterator[EvalTask]:
    requests = ((query, request) for query in queries for request in query.requests())
    for number, (query, request) in enumerate(requests, 1):
        constraint, times = query.gold()
        gold = GoldLabels(preferences=[GoldPreference(type=query.kind, constraint=constraint, evidence=times)])
        yield EvalTask(
            id=f"{number}-of-{size}-events", request=request, kind=query.kind, now=NOW, history_size=size, gold=gold
        )


def _generate_events(queries: Sequence[RetrievalQuery], random: Random) -> Iterator[Event]:
    """Yields the answers, then endless distractors. Times are unique, since the gold identifies events by them."""
    times = set[datetime]()

    def event(time: datetime, page: TopicPage | UrlAndTitle) -> Event:
        times.add(time)
        url, title = page.url_and_title if isinstance(page, TopicPage) else page
        return Event(time=time, action="visit", url=url, title=title)

    yield from (event(*visit) for query in queries for visit in query.visits())
    while True:
        for time, page in _distractor_session(queries, random):
            is_answer = isinstance(page, TopicPage) and any(query.is_answered_by(time, page) for query in queries)
            if not is_answer and time not in times:
                yield event(time, page)


def _distractor_session(queries: Sequence[RetrievalQuery], random: Random) -> Iterator[TimedVisit]:
    draw = random.random()
    if draw < NEAR_MISS_SHARE:
        yield from random.choice(queries).near_miss(random)
        return
    time = random_time(random)
    topic = random.choice(load_synthetic_web().topics)
    background = load_synthetic_web().background
    for _ in range(random.randint(1, MAX_SESSION_VISITS)):
        time += timedelta(seconds=random.randint(10, 180))
        if draw < NEAR_MISS_SHARE + SAME_SITE_SHARE:
            yield time, TopicPage.sample(topic, random)
        elif random.random() < 0.3:
            headline = " ".join(map(random.choice, background.headlines))
            yield time, (f"https://news.example/{slugify(headline)}", headline)
        else:
            yield time, random.choice(background.pages)
