"""Decides whether counted choices make a habit, a split between two values, or nothing.

`skills.alignment.recent_majority` is a simpler vote of the same kind, for the steps of a skill.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from asusual.memory.habits.choices.page_views import ChoiceId

# Twice may be coincidence.
MIN_SUPPORT = 3
# A habit is what happens more often than not, with a margin.
MIN_SHARE = 0.55
# Only the latest chances count, and a chance's weight halves with every `HALF_LIFE_CHANCES` newer ones.
MAX_RECENT_CHANCES = 30
HALF_LIFE_CHANCES = 12
# A runner-up chosen at least this fraction as often as the leader makes a split.
MIN_SPLIT_RATIO = 0.65
# A change of taste needs this share both for the old value before it and for the new value after it.
MIN_STEADY_SHARE = 0.7
# Below this share, the most frequent of many values may lead by luck.
MIN_PLURALITY_SHARE = 0.4


class DominantValue(NamedTuple):
    choice_id: ChoiceId
    since: int
    """The index of the first chance that counts."""
    support: int
    chances: int
    confidence: float
    split: bool = False


def find_dominant_values(chances: Sequence[Sequence[ChoiceId]]) -> list[DominantValue]:
    """Returns the values that are chosen in most recent chances, or the leader alone if it is split with a rival.

    `chances` holds what was chosen each time, oldest first. Values that are chosen together can all be dominant.
    """
    start = max(0, len(chances) - MAX_RECENT_CHANCES)
    since = _find_change_point(chances, start) or start
    counted = chances[since:]
    support = Counter(choice_id for chosen in counted for choice_id in set(chosen))
    if not support:
        return []
    weights = [0.5 ** (age / HALF_LIFE_CHANCES) for age in reversed(range(len(counted)))]
    total = sum(weights)
    weight = {
        choice_id: sum(share for share, chosen in zip(weights, counted, strict=True) if choice_id in chosen)
        for choice_id in support
    }
    ranked = sorted(support, key=lambda choice_id: (-weight[choice_id], choice_id))

    def dominant(choice_id: ChoiceId, split: bool = False) -> DominantValue:
        # Laplace's rule of succession: the chance that the next choice goes the same way.
        confidence = round((weight[choice_id] + 1) / (total + 2), 3)
        return DominantValue(choice_id, since, support[choice_id], len(counted), confidence, split)

    leader = ranked[0]
    together = Counter(choice_id for chosen in counted if leader in chosen for choice_id in set(chosen))
    # A rival is a value that is mostly chosen instead of the leader, not along with it.
    rival = next((choice_id for choice_id in ranked if together[choice_id] * 2 < support[choice_id]), None)
    if rival and support[rival] >= max(2, MIN_SPLIT_RATIO * support[leader]):
        contested = support[leader] >= 2 and weight[leader] + weight[rival] >= MIN_SHARE * total
        return [dominant(leader, split=True)] if contested else []
    return [
        dominant(choice_id)
        for choice_id in ranked
        if support[choice_id] >= MIN_SUPPORT and weight[choice_id] >= MIN_SHARE * total
    ]


def find_plurality_value(chances: Sequence[Sequence[ChoiceId]]) -> list[DominantValue]:
    """Returns a value that lacks a majority but is chosen twice as often as any other, if there is one."""
    since = max(0, len(chances) - MAX_RECENT_CHANCES)
    counted = chances[since:]
    ranked = Counter(choice_id for chosen in counted for choice_id in set(chosen)).most_common(2)
    if len(ranked) < 2:
        return []
    (choice_id, support), (_, runner_up) = ranked
    if support < max(MIN_SUPPORT, 2 * runner_up, MIN_PLURALITY_SHARE * len(counted)):
        return []
    return [DominantValue(choice_id, since, support, len(counted), round((support + 1) / (len(counted) + 2), 3))]


def _find_change_point(chances: Sequence[Sequence[ChoiceId]], start: int) -> int | None:
    """Returns the index of the chance at which a steady new value replaced a steady old one, if any."""
    made = [(index, set(chosen)) for index, chosen in enumerate(chances) if chosen and index >= start]
    before: Counter[ChoiceId] = Counter()
    after = Counter(choice_id for _, chosen in made for choice_id in chosen)
    best_support, change_point = 0, None
    for count, (index, chosen) in enumerate(made):
        if count >= MIN_SUPPORT and len(made) - count >= MIN_SUPPORT:
            (old, old_support), (new, new_support) = before.most_common(1)[0], after.most_common(1)[0]
            steady = _is_steady(old_support, count) and _is_steady(new_support, len(made) - count)
            replaced = old != new and new in chosen and after[old] < new_support / 2
            if steady and replaced and old_support + new_support > best_support:
                best_support, change_point = old_support + new_support, index
        before.update(chosen)
        after.subtract(chosen)
    return change_point


def _is_steady(support: int, chances: int) -> bool:
    return support >= max(MIN_SUPPORT, MIN_STEADY_SHARE * chances)
