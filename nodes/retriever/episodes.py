"""The episodes that show what a request relies on, rather than those that merely share its words."""

from collections.abc import Sequence

from asusual.core.constraints import Request
from asusual.core.events import Event
from asusual.core.habits import Habit
from asusual.core.history import Episode, History, Recalled
from asusual.memory.habits.scope import applies
from asusual.nodes.common.habits import habits_for
from asusual.nodes.common.passages import passage
from asusual.nodes.reading.read import Reading
from asusual.tools.embedder import Embedder

POOL = 20
MOST_EPISODES = 6
# Each habit that the pool does not show costs one more search.
MOST_HABITS = 5
# A page pointed at outweighs a habit alluded to, which outweighs an unspoken one.
# The next likeliest page comes between the two.
POINTED, ALLUDED, NEXT_POINTED, UNSPOKEN = 9.0, 3.0, 2.0, 1.0


def rank_episodes(
    request: Request,
    reading: Reading,
    history: History,
    habits: Sequence[Habit],
    events: Sequence[Event],
    pages: Sequence[Recalled],
    embedder: Embedder,
) -> list[Episode]:
    """Each next episode is the one that shows the most of what the earlier ones do not."""
    pool = {episode.id: episode for episode in history.recall(request.text, POOL, request.now)}
    wanted = [(weight, [page.event.id]) for weight, page in zip((POINTED, NEXT_POINTED), pages, strict=False)]
    wanted += _wanted(reading, habits, embedder)
    for _, ids in wanted:
        if not any(set(ids) & set(episode.event_ids) for episode in pool.values()):
            for event in history.events_by_id(ids)[-1:]:
                found = history.recall(f"{event.title or ''} {passage(event)}", POOL)
                pool |= {episode.id: episode for episode in found if set(ids) & set(episode.event_ids)}
    useful = {event.id: rank for rank, event in reversed(list(enumerate(events)))}
    episodes = sorted(
        pool.values(),
        key=lambda episode: min((useful.get(id, len(events)) for id in episode.event_ids), default=len(events)),
    )
    needs = [(weight, set(ids)) for weight, ids in wanted]
    ranked: list[Episode] = []
    while episodes and len(ranked) < MOST_EPISODES:
        best = max(
            episodes, key=lambda episode: sum(weight for weight, ids in needs if not ids.isdisjoint(episode.event_ids))
        )
        # What has been shown once is still worth a second example, after everything else.
        needs = [(weight if ids.isdisjoint(best.event_ids) else weight / 100, ids) for weight, ids in needs]
        episodes.remove(best)
        ranked.append(best)
    return ranked


def _wanted(reading: Reading, habits: Sequence[Habit], embedder: Embedder) -> list[tuple[float, list[str]]]:
    alluded = {
        habit.id for slot in reading.slots if slot.sort != "everything" for habit in habits_for(slot, habits, embedder)
    }
    if any(slot.sort == "everything" and "filter" in slot.name for slot in reading.slots):
        alluded |= {habit.id for habit in habits if habit.kind == "filter" and habit.scope == "site"}
    keeps = reading.intent.goal == "act" or reading.acquires
    wanted = [
        (
            ALLUDED if habit.id in alluded else UNSPOKEN * habit.confidence,
            [*habit.evidence, *(id for rival in habit.rivals if habit.split for id in rival.evidence)],
        )
        for habit in habits
        if habit.evidence and habit.site and habit.enabled
        if habit.id in alluded
        or (applies(habit, reading.intent.subject, embedder) and (keeps or habit.kind != "terminal_action"))
    ]
    return sorted(wanted, key=lambda each: -each[0])[:MOST_HABITS]
