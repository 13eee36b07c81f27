"""The evidence as the extractor's model sees it, under short aliases."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint, Evidence, Request, Resolution
from asusual.core.events import Event
from asusual.core.habits import Habit
from asusual.memory.urls.names import DIRECTION
from asusual.nodes.common.habits import direction_of, from_habit
from asusual.nodes.common.passages import passage
from asusual.nodes.extractor.whereabouts import from_page
from asusual.tools.chat.prompting import clip, joined, section, within

LONGEST_REQUEST = 4_000
LONGEST_EVENT = 220
MOST_HABITS = 12
MOST_PAGES = 3
MOST_STRAYS = 6  # events from other sites than the likely ones: enough to show that those are the wrong ones
EVENTS_ROOM = 6_000  # characters: about 45 events
# Where a site's controls have been counted into habits, its single page views add little.
EVENTS_ROOM_BESIDE_HABITS = 1_200
CHOICES_ROOM = 600


@dataclass(frozen=True)
class Candidate:
    constraint: Constraint
    habit: Habit | None = None
    proposed: bool = False
    """The counting extractor would apply it."""


class Dossier:
    def __init__(self, request: Request, evidence: Evidence, counted: Resolution) -> None:
        self.request, self.evidence, self.counted = request, evidence, counted
        self.candidates = {f"c{n}": candidate for n, candidate in enumerate(self._candidates(), 1)}
        worked = any(habit.via for habit in evidence.habits if evidence.sites and habit.site == evidence.sites[0].site)
        settled = worked and not (counted.questions or request.needs)
        room = EVENTS_ROOM_BESIDE_HABITS if settled else EVENTS_ROOM
        events = [event for event in evidence.events if passage(event) and not event.by_agent]
        # The habits have counted every click already.
        events = [event for event in events if not (settled and event.action == "click")]
        likely = {notes.site for notes in evidence.sites}
        strays = [event for event in events if likely and event.site not in likely][MOST_STRAYS:]
        events = [event for event in events if event not in strays]
        fitting = len(within((f"e00 {event_line(event, request.now)}" for event in events), room))
        self.events = {f"e{n}": event for n, event in enumerate(events[:fitting], 1)}

    def prompt(self, share: float) -> str:
        likeliest = list(self.events.items())[: round(len(self.events) * share)]
        events = sorted(likeliest, key=lambda pair: (pair[1].site or "", pair[1].time))
        return joined(
            request_lines(self.request),
            section("Sites, likeliest first", self._site_lines()),
            section("Candidates", (f"{alias} {self._line(each)}" for alias, each in self.candidates.items())),
            section("Values that the first site takes", within(self._choice_lines(), CHOICES_ROOM * share)),
            *(
                section(f"Events on {site}", (f"{alias} {event_line(event, self.request.now)}" for alias, event in own))
                for site, own in groupby(events, lambda pair: pair[1].site or "no site")
            ),
        )

    def _candidates(self) -> Iterator[Candidate]:
        habits = {habit.id: habit for habit in self.evidence.habits}
        proposed = [each for each in self.counted.constraints if each.kind != "site" and each.key != DIRECTION]
        yield from (Candidate(each, habits.get(each.habit_id or ""), proposed=True) for each in proposed)
        applied = {each.habit_id for each in proposed}
        unused = [each for each in habits.values() if each.enabled and each.kind != "site" and each.id not in applied]
        unused = [each for each in unused if each.key != DIRECTION]
        unused.sort(key=lambda habit: (habit.source != "user", habit.site is None, -habit.confidence))
        others = [Candidate(from_habit(habit, hard=False), habit) for habit in unused[:MOST_HABITS]]
        others += [Candidate(from_page(page)) for page in self.evidence.pages[:MOST_PAGES] if page.event.url]
        if previous := self.request.previous:
            others += [Candidate(each, proposed=True) for each in previous.constraints if each.kind != "site"]
            if previous.final_url:
                last = Constraint(kind="episode", key="page", value=previous.final_url, source="request")
                others.append(Candidate(last.model_copy(update={"why": "where the last request ended"})))
        seen = {(each.key, str(each.value)) for each in proposed}
        for candidate in others:
            name = (candidate.constraint.key, str(candidate.constraint.value))
            if name not in seen:
                seen.add(name)
                yield candidate

    def _line(self, candidate: Candidate) -> str:
        constraint, habit = candidate.constraint, candidate.habit
        said = constraint.source == "request" and constraint.kind != "episode"
        grounds = ["read from the request" if said else constraint.why]
        if habit:
            grounds.append(f"on {habit.site}" if habit.site else "on other sites")
            if habit.scope == "topic":
                grounds.append(f"only for {', '.join(habit.topics[:3])}")
            if direction := direction_of(habit, self.evidence.habits):
                grounds.insert(0, f"the list ends up in {direction.value} order")
            if habit.occasional:
                grounds.append("seldom chosen, so only if alluded to")
            if habit.split:
                grounds.append(f"split with {', '.join(str(rival.value) for rival in habit.rivals[:2])}")
        for page in self.evidence.pages:
            if constraint.kind == "episode" and page.event.id in constraint.evidence:
                grounds.append(f"{page.event.time.astimezone(self.request.now.tzinfo):%a %Y-%m-%d}")
        return clip(f"{constraint.kind} {constraint.describe()} ({'; '.join(filter(None, grounds))})", 260)

    def _site_lines(self) -> Iterator[str]:
        for notes in self.evidence.sites:
            yield clip(f"{notes.site} {notes.title or ''} ({notes.events} events)", 120)

    def _choice_lines(self) -> Iterator[str]:
        by_key = defaultdict(list)
        for choice in self.evidence.sites[0].choices if self.evidence.sites else []:
            by_key[choice.key].append(str(choice.value))
        return (clip(f"{key}: {' | '.join(values)}", 160) for key, values in by_key.items())


def request_lines(request: Request) -> str:
    previous = request.previous
    return joined(
        f"Today: {request.now:%a %Y-%m-%d %H:%M}",
        previous and f"Last request: {clip(previous.request, 300)} (answer: {clip(previous.answer or 'none', 300)})",
        f"Request: {request.text[:LONGEST_REQUEST]}",
        request.start_url and f"Start at: {clip(request.start_url, 200)}",
        section(
            "The user's answers",
            (f"{id}: {clip(answer, 300) or 'no preference'}" for id, answer in request.answers.items()),
        ),
    )


def event_line(event: Event, now: datetime, *, placed: bool = False) -> str:
    time = event.time.astimezone(now.tzinfo)
    address = clip(unquote_plus(event.url or event.site or "").split("://")[-1], 90)
    action = f"{event.action} (gift)" if event.gift else event.action
    when = f"{time:%a %Y-%m-%d %H:%M} {address}" if placed else f"{time:%Y-%m-%d}"
    return f"{when} {action}: {clip(shown_words(event), LONGEST_EVENT)}"


def shown_words(event: Event) -> str:
    """All of an event that a model is shown, and so all that it can cite the event for."""
    text = passage(event)
    price = f"{event.price:.10g}" if event.price is not None else ""
    return text if price in text else f"{text}, price {price} {event.currency or ''}".strip()
