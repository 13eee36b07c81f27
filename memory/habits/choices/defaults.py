"""Finds the values that a site sets without being asked."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from asusual.memory.habits.choices.page_views import ChoiceId, PageView, choice_id_of
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY
from asusual.memory.urls.parts import UrlPart

# One replacement may be a change of mind. A value that keeps appearing only to be replaced was never wanted.
MIN_TIMES_REPLACED = 2
MIN_REPLACED_SHARE = 0.25


def find_site_defaults(views: Iterable[PageView]) -> set[ChoiceId]:
    """Returns the values that mostly appear as a side effect, or that the user keeps replacing after they appear."""
    chosen: Counter[ChoiceId] = Counter()
    unasked: Counter[ChoiceId] = Counter()
    arrived: Counter[ChoiceId] = Counter()
    replaced: Counter[ChoiceId] = Counter()
    causes_seen: defaultdict[ChoiceId, set[str]] = defaultdict(set)
    for view in views:
        if view.previous is None or not view.added:
            continue
        previous_parts = {part.choice_group: part for part in view.previous.parsed.choices}
        several_added = sum(part.key != SORT_DIRECTION_KEY and part.use != "tracking" for part in view.new_parts()) > 1
        for part in view.added:
            choice_id = choice_id_of(part)
            if part.choice_group in previous_parts:
                replaced[choice_id_of(previous_parts[part.choice_group])] += 1
            if (
                part.key in {cause.key for cause in view.causes}
                or part.choice_group in previous_parts
                or part.is_category
                or _typed_in_search(view, part.cell)
            ):
                chosen[choice_id] += 1
                continue
            arrived[choice_id] += several_added or view.is_auto_rewrite
            if incidental_cause := _incidental_cause(view, several_added, part.use == "sort"):
                unasked[choice_id] += 1
                causes_seen[choice_id].add(incidental_cause)
    # A value that always comes with the same control is part of what that control chooses.
    incidental = {
        choice_id for choice_id, causes in causes_seen.items() if len(causes) > 1 or causes & {"form", "load"}
    }
    side_effects = {choice_id for choice_id in incidental if unasked[choice_id] > chosen[choice_id]}
    unwanted = {
        choice_id
        for choice_id, times in arrived.items()
        if times > chosen[choice_id] and replaced[choice_id] >= max(MIN_TIMES_REPLACED, MIN_REPLACED_SHARE * times)
    }
    return side_effects | unwanted


def is_side_effect(view: PageView, part: UrlPart) -> bool:
    """Returns whether the recorded actions show that a control for something else set this part too."""
    is_unasked = part in view.added and part.key not in {cause.key for cause in view.causes}
    return is_unasked and bool(view.causes) and _incidental_cause(view, False, part.use == "sort") is not None


def _typed_in_search(view: PageView, cell: int) -> bool:
    return view.search_box is not None and view.parsed.search is not None and view.parsed.search.cell == cell


def _incidental_cause(view: PageView, several_added: bool, is_sort: bool) -> str | None:
    """Returns what added a part that the user did not choose: "load", "form", or "using" another control.

    Returns None if the user may have chosen it.
    """
    if view.is_auto_rewrite and several_added:
        return "load"
    causes = list(view.causes.values())
    used = [control.event for control in [*causes, view.search_box] if control]
    if any(control.is_choice and control.event not in used for control in view.actions) or (
        is_sort and any(control.is_sort for control in view.actions)
    ):
        return None
    if view.search_box or (causes and view.actions[-1].is_plumbing):
        return "form"
    return f"using {causes[-1].label}" if causes else None
