"""Finds the values that a site sets without being asked."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from asusual.memory.habits.choices.page_views import ChoiceId, PageView, choice_id_of
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY
from asusual.memory.urls.parts import UrlPart

# Once may be a change of mind; a value that keeps arriving only to be replaced was never wanted.
MIN_TIMES_REPLACED = 2
MIN_REPLACED_SHARE = 0.25


def find_site_defaults(steps: Iterable[PageView]) -> set[ChoiceId]:
    chosen: Counter[ChoiceId] = Counter()
    unasked: Counter[ChoiceId] = Counter()
    arrived: Counter[ChoiceId] = Counter()
    replaced: Counter[ChoiceId] = Counter()
    occasions: defaultdict[ChoiceId, set[str]] = defaultdict(set)
    for step in steps:
        if step.previous is None or not step.added:
            continue
        had = {part.choice_group: part for part in step.previous.parsed.choices}
        crowded = sum(part.key != SORT_DIRECTION_KEY and part.use != "tracking" for part in step.new_parts()) > 1
        for part in step.added:
            mark = choice_id_of(part)
            if part.choice_group in had:
                replaced[choice_id_of(had[part.choice_group])] += 1
            if (
                part.key in {cause.key for cause in step.causes}
                or part.choice_group in had
                or part.is_category
                or _typed_in_search(step, part.cell)
            ):
                chosen[mark] += 1
                continue
            arrived[mark] += crowded or step.is_auto_rewrite
            if occasion := _incidental_cause(step, crowded, part.use == "sort"):
                unasked[mark] += 1
                occasions[mark].add(occasion)
    # What always comes with one link is part of what that link chooses.
    incidental = {mark for mark, seen in occasions.items() if len(seen) > 1 or seen & {"form", "load"}}
    return {mark for mark in incidental if unasked[mark] > chosen[mark]} | {
        mark
        for mark, times in arrived.items()
        if times > chosen[mark] and replaced[mark] >= max(MIN_TIMES_REPLACED, MIN_REPLACED_SHARE * times)
    }


def is_side_effect(step: PageView, part: UrlPart) -> bool:
    """Whether the record shows that a control for something else set this part too."""
    is_unasked = part in step.added and part.key not in {cause.key for cause in step.causes}
    return is_unasked and bool(step.causes) and _incidental_cause(step, False, part.use == "sort") is not None


def _typed_in_search(step: PageView, cell: int) -> bool:
    return step.search_box is not None and step.parsed.search is not None and step.parsed.search.cell == cell


def _incidental_cause(step: PageView, crowded: bool, sorts: bool) -> str | None:
    """What the user was doing instead, if the record shows that they did not choose a part that appeared."""
    if step.is_auto_rewrite and crowded:
        return "load"
    causes = list(step.causes.values())
    used = [control.event for control in [*causes, step.search_box] if control]
    if any(c.is_choice and c.event not in used for c in step.actions) or (
        sorts and any(c.is_sort for c in step.actions)
    ):
        return None
    if step.search_box or (causes and step.actions[-1].is_plumbing):
        return "form"
    return f"using {causes[-1].label}" if causes else None
