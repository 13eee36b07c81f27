"""From a row of chances to a verdict: a habit, a split, or nothing."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from asusual.memory.habits.choices.page_views import ChoiceId

# Twice may be coincidence.
MIN_SUPPORT = 3
# A habit is what happens more often than not, with a margin.
MIN_SHARE = 0.55
# Only this many of the latest chances count, and each weighs half as much after this many more.
MAX_RECENT_CHANCES = 30
HALF_LIFE_CHANCES = 12
# A runner-up chosen at least this often, for each time that the leader was, makes a split.
MIN_SPLIT_RATIO = 0.65
# Drift is one steady value giving way to another steady one; anything less is a mixture.
MIN_STEADY_SHARE = 0.7
# Below this, the most chosen of many values may lead by chance.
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
    """`chances`: what was chosen each time, oldest first. Values that are chosen together each get a verdict."""
    start = max(0, len(chances) - MAX_RECENT_CHANCES)
    since = _find_change_point(chances, start) or start
    counted = chances[since:]
    support = Counter(token for chosen in counted for token in set(chosen))
    if not support:
        return []
    weights = [0.5 ** (age / HALF_LIFE_CHANCES) for age in reversed(range(len(counted)))]
    total = sum(weights)
    weight = {t: sum(w for w, chosen in zip(weights, counted, strict=True) if t in chosen) for t in support}
    ranked = sorted(support, key=lambda token: (-weight[token], token))

    def verdict(token: ChoiceId, split: bool = False) -> DominantValue:
        # Laplace's rule of succession: the chance that the next choice goes the same way.
        confidence = round((weight[token] + 1) / (total + 2), 3)
        return DominantValue(token, since, support[token], len(counted), confidence, split)

    leader = ranked[0]
    together = Counter(token for chosen in counted if leader in chosen for token in set(chosen))
    rival = next((token for token in ranked if together[token] * 2 < support[token]), None)
    if rival and support[rival] >= max(2, MIN_SPLIT_RATIO * support[leader]):
        contested = support[leader] >= 2 and weight[leader] + weight[rival] >= MIN_SHARE * total
        return [verdict(leader, split=True)] if contested else []
    return [verdict(token) for token in ranked if support[token] >= MIN_SUPPORT and weight[token] >= MIN_SHARE * total]


def find_plurality_value(chances: Sequence[Sequence[ChoiceId]]) -> list[DominantValue]:
    """Among many values, one that is no majority but is chosen twice as often as any other."""
    since = max(0, len(chances) - MAX_RECENT_CHANCES)
    counted = chances[since:]
    ranked = Counter(token for chosen in counted for token in set(chosen)).most_common(2)
    if len(ranked) < 2 or ranked[0][1] < max(MIN_SUPPORT, 2 * ranked[1][1], MIN_PLURALITY_SHARE * len(counted)):
        return []
    token, support = ranked[0]
    return [DominantValue(token, since, support, len(counted), round((support + 1) / (len(counted) + 2), 3))]


def _find_change_point(chances: Sequence[Sequence[ChoiceId]], start: int) -> int | None:
    """The chance from which a new value took over from a steady old one."""
    made = [(index, set(chosen)) for index, chosen in enumerate(chances) if chosen and index >= start]
    before: Counter[ChoiceId] = Counter()
    after = Counter(token for _, chosen in made for token in chosen)
    best: tuple[int, int] | None = None
    for count, (index, chosen) in enumerate(made):
        if count >= MIN_SUPPORT and len(made) - count >= MIN_SUPPORT:
            (old, held), (new, holds) = before.most_common(1)[0], after.most_common(1)[0]
            steady = held >= max(MIN_SUPPORT, MIN_STEADY_SHARE * count) and holds >= max(
                MIN_SUPPORT, MIN_STEADY_SHARE * (len(made) - count)
            )
            replaced = old != new and new in chosen and after[old] < holds / 2
            if steady and replaced and (best is None or held + holds > best[0]):
                best = (held + holds, index)
        before.update(chosen)
        after.subtract(chosen)
    return best[1] if best else None
