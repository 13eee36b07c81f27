"""Chooses the episodes that illustrate the pages and habits that a request relies on.

A plain search would return episodes that merely share the request's words.
"""

from collections.abc import Sequence
from typing import NamedTuple

from asusual.core.constraints import Request
from asusual.core.events import Event
from asusual.core.habits import Habit
from asusual.core.history import Episode, History, RecalledPage
from asusual.memory.habits.scope import habit_applies_to
from asusual.nodes.common.event_text import summarise_event
from asusual.nodes.common.habits import habits_for_slot
from asusual.nodes.parsing.request import ParsedRequest
from asusual.tools.embedder import Embedder

CANDIDATE_POOL_SIZE = 20
MAX_EPISODES = 6
# Each habit that has no example in the pool of candidates costs one more search.
MAX_HABITS = 5
# How much it is worth to include an episode that shows each of these.
BEST_PAGE_WEIGHT = 9.0
ALLUDED_HABIT_WEIGHT = 3.0
SECOND_PAGE_WEIGHT = 2.0
UNSPOKEN_HABIT_WEIGHT = 1.0
# Something that has been shown once is still worth a second example, but only after everything else.
ALREADY_SHOWN_DIVISOR = 100


class _Target(NamedTuple):
    """A page or habit to illustrate. An episode shows it if it contains any of the events."""

    weight: float
    event_ids: list[str]

    def is_shown_in(self, episode: Episode) -> bool:
        return not set(self.event_ids).isdisjoint(episode.event_ids)


def rank_episodes(
    request: Request,
    parsed: ParsedRequest,
    history: History,
    habits: Sequence[Habit],
    events: Sequence[Event],
    pages: Sequence[RecalledPage],
    embedder: Embedder,
) -> list[Episode]:
    """Returns the most useful episodes, best first. Ties go to the episode whose events come first in `events`."""
    page_weights = (BEST_PAGE_WEIGHT, SECOND_PAGE_WEIGHT)
    targets = [_Target(weight, [page.event.id]) for weight, page in zip(page_weights, pages, strict=False)]
    targets += _habit_targets(parsed, habits, embedder)
    event_ranks = {event.id: rank for rank, event in reversed(list(enumerate(events)))}

    def best_event_rank(episode: Episode) -> int:
        return min((event_ranks.get(event_id, len(events)) for event_id in episode.event_ids), default=len(events))

    candidates = sorted(_candidate_episodes(request, history, targets), key=best_event_rank)
    return _choose_greedily(candidates, targets)


def _candidate_episodes(request: Request, history: History, targets: Sequence[_Target]) -> list[Episode]:
    """Returns the episodes that match the request, plus examples of the targets that those do not show."""
    pool = {episode.id: episode for episode in history.recall(request.text, CANDIDATE_POOL_SIZE, request.now)}
    for target in targets:
        if any(target.is_shown_in(episode) for episode in pool.values()):
            continue
        for event in history.events_by_id(target.event_ids)[-1:]:
            similar = history.recall(f"{event.title or ''} {summarise_event(event)}", CANDIDATE_POOL_SIZE)
            pool |= {episode.id: episode for episode in similar if target.is_shown_in(episode)}
    return list(pool.values())


def _choose_greedily(candidates: list[Episode], targets: list[_Target]) -> list[Episode]:
    """Repeatedly takes the candidate that shows the most of what the episodes already chosen do not."""
    chosen: list[Episode] = []
    while candidates and len(chosen) < MAX_EPISODES:
        best = max(
            candidates, key=lambda episode: sum(target.weight for target in targets if target.is_shown_in(episode))
        )
        targets = [
            target._replace(weight=target.weight / ALREADY_SHOWN_DIVISOR) if target.is_shown_in(best) else target
            for target in targets
        ]
        candidates.remove(best)
        chosen.append(best)
    return chosen


def _habit_targets(parsed: ParsedRequest, habits: Sequence[Habit], embedder: Embedder) -> list[_Target]:
    """Returns a target for each habit that the request alludes to or that applies unspoken, heaviest first."""
    alluded_ids = _alluded_habit_ids(parsed, habits, embedder)
    wants_action = parsed.intent.goal == "act" or parsed.implies_usual_action
    targets = []
    for habit in habits:
        if not (habit.evidence and habit.site and habit.enabled):
            continue
        if habit.id in alluded_ids:
            weight = ALLUDED_HABIT_WEIGHT
        elif habit_applies_to(habit, parsed.intent.subject, embedder) and (
            wants_action or habit.kind != "terminal_action"
        ):
            weight = UNSPOKEN_HABIT_WEIGHT * habit.confidence
        else:
            continue
        event_ids = list(habit.evidence)
        if habit.split:
            event_ids += [event_id for rival in habit.rivals for event_id in rival.evidence]
        targets.append(_Target(weight, event_ids))
    return sorted(targets, key=lambda target: -target.weight)[:MAX_HABITS]


def _alluded_habit_ids(parsed: ParsedRequest, habits: Sequence[Habit], embedder: Embedder) -> set[str]:
    habit_ids = {
        habit.id
        for slot in parsed.slots
        if slot.value_type != "everything"
        for habit in habits_for_slot(slot, habits, embedder)
    }
    # "My usual filters" alludes to every site-wide filter.
    if any(slot.value_type == "everything" and "filter" in slot.name for slot in parsed.slots):
        habit_ids |= {habit.id for habit in habits if habit.kind == "filter" and habit.scope == "site"}
    return habit_ids
