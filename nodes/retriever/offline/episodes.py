"""The episodes that show what a request relies on, rather than those that merely share its words."""

from collections.abc import Sequence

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
# Each habit that the pool does not show costs one more search.
MAX_HABITS = 5
# A page pointed at outweighs a habit alluded to, which outweighs an unspoken one.
# The next likeliest page comes between the two.
BEST_PAGE_WEIGHT, ALLUDED_HABIT_WEIGHT, SECOND_PAGE_WEIGHT, UNSPOKEN_HABIT_WEIGHT = 9.0, 3.0, 2.0, 1.0


def rank_episodes(
    request: Request,
    reading: ParsedRequest,
    history: History,
    habits: Sequence[Habit],
    events: Sequence[Event],
    pages: Sequence[RecalledPage],
    embedder: Embedder,
) -> list[Episode]:
    """Each next episode is the one that shows the most of what the earlier ones do not."""
    pool = {episode.id: episode for episode in history.recall(request.text, CANDIDATE_POOL_SIZE, request.now)}
    wanted = [
        (weight, [page.event.id]) for weight, page in zip((BEST_PAGE_WEIGHT, SECOND_PAGE_WEIGHT), pages, strict=False)
    ]
    wanted += _weighted_habit_evidence(reading, habits, embedder)
    for _, ids in wanted:
        if not any(set(ids) & set(episode.event_ids) for episode in pool.values()):
            for event in history.events_by_id(ids)[-1:]:
                found = history.recall(f"{event.title or ''} {summarise_event(event)}", CANDIDATE_POOL_SIZE)
                pool |= {episode.id: episode for episode in found if set(ids) & set(episode.event_ids)}
    useful = {event.id: rank for rank, event in reversed(list(enumerate(events)))}
    episodes = sorted(
        pool.values(),
        key=lambda episode: min((useful.get(id, len(events)) for id in episode.event_ids), default=len(events)),
    )
    needs = [(weight, set(ids)) for weight, ids in wanted]
    ranked: list[Episode] = []
    while episodes and len(ranked) < MAX_EPISODES:
        best = max(
            episodes, key=lambda episode: sum(weight for weight, ids in needs if not ids.isdisjoint(episode.event_ids))
        )
        # What has been shown once is still worth a second example, after everything else.
        needs = [(weight if ids.isdisjoint(best.event_ids) else weight / 100, ids) for weight, ids in needs]
        episodes.remove(best)
        ranked.append(best)
    return ranked


def _weighted_habit_evidence(
    reading: ParsedRequest, habits: Sequence[Habit], embedder: Embedder
) -> list[tuple[float, list[str]]]:
    alluded = {
        habit.id
        for slot in reading.slots
        if slot.value_type != "everything"
        for habit in habits_for_slot(slot, habits, embedder)
    }
    if any(slot.value_type == "everything" and "filter" in slot.name for slot in reading.slots):
        alluded |= {habit.id for habit in habits if habit.kind == "filter" and habit.scope == "site"}
    keeps = reading.intent.goal == "act" or reading.implies_usual_action
    wanted = [
        (
            ALLUDED_HABIT_WEIGHT if habit.id in alluded else UNSPOKEN_HABIT_WEIGHT * habit.confidence,
            [*habit.evidence, *(id for rival in habit.rivals if habit.split for id in rival.evidence)],
        )
        for habit in habits
        if habit.evidence and habit.site and habit.enabled
        if habit.id in alluded
        or (habit_applies_to(habit, reading.intent.subject, embedder) and (keeps or habit.kind != "terminal_action"))
    ]
    return sorted(wanted, key=lambda each: -each[0])[:MAX_HABITS]
