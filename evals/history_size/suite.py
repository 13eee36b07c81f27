"""The `history-size` suite: each request, once for each size of history."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from itertools import islice
from random import Random

from asusual.core.events import Event
from asusual.evals.history_size.pages import Page, Visit, slug, web
from asusual.evals.history_size.questions import NOW, Question, Timed, any_time, questions
from asusual.evals.tasks import Gold, HistoryFile, Preference, Suite, Task

SIZES = (100, 1_000, 10_000, 100_000)
# Of the sittings that fill a history up. The rest are mail, work and news.
NEAR_MISSES, SAME_SITES = 0.25, 0.1
LONGEST_SITTING = 8  # visits


def history_size(seed: int = 1) -> Suite:
    """Each history holds the smaller ones, so a larger one differs only in what is beside the point."""
    asked = questions(Random(seed))

    @cache
    def history(size: int) -> HistoryFile:
        events = sorted(islice(_events(asked, Random(f"distractors {seed}")), size), key=lambda event: event.time)
        return HistoryFile(
            "history.jsonl", "\n".join(it.model_dump_json(exclude_defaults=True) for it in events).encode()
        )

    return Suite([task for size in SIZES for task in _tasks(asked, size)], lambda task: history(task.history_size))


def _tasks(asked: Sequence[Question], size: int) -> Iterator[Task]:
    requests = ((question, request) for question in asked for request in question.requests())
    for number, (question, request) in enumerate(requests, 1):
        constraint, times = question.gold()
        gold = Gold(preferences=[Preference(type=question.kind, constraint=constraint, evidence=times)])
        yield Task(
            id=f"{number}-of-{size}-events", request=request, kind=question.kind, now=NOW, history_size=size, gold=gold
        )


def _events(asked: Sequence[Question], random: Random) -> Iterator[Event]:
    """The answers, and then distractors without end. No two share a time, since the gold names events by it."""
    times = set[datetime]()

    def event(time: datetime, page: Page | Visit) -> Event:
        times.add(time)
        url, title = page.visit if isinstance(page, Page) else page
        return Event(time=time, action="visit", url=url, title=title)

    yield from (event(*visit) for question in asked for visit in question.visits())
    while True:
        for time, page in _sitting(asked, random):
            is_answer = isinstance(page, Page) and any(each.is_answered_by(time, page) for each in asked)
            if not is_answer and time not in times:
                yield event(time, page)


def _sitting(asked: Sequence[Question], random: Random) -> Iterator[Timed]:
    if (draw := random.random()) < NEAR_MISSES:
        yield from random.choice(asked).near_miss(random)
        return
    time, topic, background = any_time(random), random.choice(web().topics), web().background
    for _ in range(random.randint(1, LONGEST_SITTING)):
        time += timedelta(seconds=random.randint(10, 180))
        if draw < NEAR_MISSES + SAME_SITES:
            yield time, Page.any(topic, random)
        elif random.random() < 0.3:
            headline = " ".join(map(random.choice, background.headlines))
            yield time, (f"https://news.example/{slug(headline)}", headline)
        else:
            yield time, random.choice(background.pages)
