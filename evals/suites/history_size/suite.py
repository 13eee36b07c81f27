"""The `history-size` suite: each request, once for each size of history."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from itertools import islice
from random import Random

from asusual.core.events import Event
from asusual.evals.suites.history_size.pages import TopicPage, UrlAndTitle, load_synthetic_web, slugify
from asusual.evals.suites.history_size.queries import NOW, RetrievalQuery, TimedVisit, generate_queries, random_time
from asusual.evals.tasks import EvalTask, GoldLabels, GoldPreference, HistoryFile, Suite

SIZES = (100, 1_000, 10_000, 100_000)
# Of the sittings that fill a history up. The rest are mail, work and news.
NEAR_MISS_SHARE, SAME_SITE_SHARE = 0.25, 0.1
MAX_SESSION_VISITS = 8  # visits


def load_history_size(seed: int = 1) -> Suite:
    """Each history holds the smaller ones, so a larger one differs only in what is beside the point."""
    asked = generate_queries(Random(seed))

    @cache
    def history(size: int) -> HistoryFile:
        events = sorted(
            islice(_generate_events(asked, Random(f"distractors {seed}")), size), key=lambda event: event.time
        )
        return HistoryFile(
            "history.jsonl", "\n".join(it.model_dump_json(exclude_defaults=True) for it in events).encode()
        )

    return Suite(
        [task for size in SIZES for task in _generate_tasks(asked, size)], lambda task: history(task.history_size)
    )


def _generate_tasks(asked: Sequence[RetrievalQuery], size: int) -> Iterator[EvalTask]:
    requests = ((question, request) for question in asked for request in question.requests())
    for number, (question, request) in enumerate(requests, 1):
        constraint, times = question.gold()
        gold = GoldLabels(preferences=[GoldPreference(type=question.kind, constraint=constraint, evidence=times)])
        yield EvalTask(
            id=f"{number}-of-{size}-events", request=request, kind=question.kind, now=NOW, history_size=size, gold=gold
        )


def _generate_events(asked: Sequence[RetrievalQuery], random: Random) -> Iterator[Event]:
    """The answers, and then distractors without end. No two share a time, since the gold names events by it."""
    times = set[datetime]()

    def event(time: datetime, page: TopicPage | UrlAndTitle) -> Event:
        times.add(time)
        url, title = page.url_and_title if isinstance(page, TopicPage) else page
        return Event(time=time, action="visit", url=url, title=title)

    yield from (event(*visit) for question in asked for visit in question.visits())
    while True:
        for time, page in _distractor_session(asked, random):
            is_answer = isinstance(page, TopicPage) and any(each.is_answered_by(time, page) for each in asked)
            if not is_answer and time not in times:
                yield event(time, page)


def _distractor_session(asked: Sequence[RetrievalQuery], random: Random) -> Iterator[TimedVisit]:
    if (draw := random.random()) < NEAR_MISS_SHARE:
        yield from random.choice(asked).near_miss(random)
        return
    time, topic, background = (
        random_time(random),
        random.choice(load_synthetic_web().topics),
        load_synthetic_web().background,
    )
    for _ in range(random.randint(1, MAX_SESSION_VISITS)):
        time += timedelta(seconds=random.randint(10, 180))
        if draw < NEAR_MISS_SHARE + SAME_SITE_SHARE:
            yield time, TopicPage.sample(topic, random)
        elif random.random() < 0.3:
            headline = " ".join(map(random.choice, background.headlines))
            yield time, (f"https://news.example/{slugify(headline)}", headline)
        else:
            yield time, random.choice(background.pages)
