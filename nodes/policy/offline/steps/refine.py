"""Applies a list's sort order and filters until all of them hold at once."""

from collections.abc import Iterator
from itertools import chain

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision, Step
from asusual.core.page import Action, Element, Page
from asusual.core.text.formatting import format_action, format_qualifier
from asusual.core.text.labels import strip_trailing_count
from asusual.core.text.matching import contains_phrase
from asusual.core.web.locating import find_by_target
from asusual.memory.urls.editing import url_has_constraint
from asusual.nodes.policy.actions import checkbox_action, click_action, navigate_action, wait_action
from asusual.nodes.policy.offline.actions import actions_to_activate
from asusual.nodes.policy.offline.controls.apply import actions_to_apply
from asusual.nodes.policy.offline.controls.choices import Selectable, find_apply_button, find_suggestion, selectables_on
from asusual.nodes.policy.offline.controls.filters import find_field_inputs, find_filter_choices, is_entered
from asusual.nodes.policy.offline.controls.sorting import find_sort_controls
from asusual.nodes.policy.offline.labels import content_roots, label_matches_exactly, relates_to_key
from asusual.nodes.policy.offline.lists import is_empty_list
from asusual.nodes.policy.offline.site_notes import with_remembered_via
from asusual.nodes.policy.offline.turn import Attempts, OfflineTurn, step_done, step_failed


def run_refine_step(turn: OfflineTurn) -> Decision:
    """Applies this step's constraints, and reapplies those of earlier refine steps if they have been undone."""
    step, skipped = turn.step, turn.state.waived
    assert step is not None
    by_id = {constraint.id: constraint for constraint in turn.job.constraints}
    refine_steps = [other for other in turn.job.plan.steps if other.enabled and other.kind == step.kind]
    steps_so_far = refine_steps[: refine_steps.index(step) + 1]
    for constraint_id in chain.from_iterable(earlier.constraint_ids for earlier in steps_so_far):
        if constraint_id not in by_id or constraint_id in skipped:
            continue
        if decision := _refine(by_id[constraint_id], turn):
            return decision

    can_pick = turn.has_plan_step("pick") and bool(turn.page.items) and not is_empty_list(turn.page)
    for constraint_id in step.constraint_ids:
        if constraint_id not in skipped:
            continue
        constraint = by_id[constraint_id]
        # The pick step can still meet a hard filter that the list could not apply, by choosing a matching item.
        if not (can_pick and constraint.hard and constraint.kind != "sort"):
            reason = f"I could not get results {format_qualifier(constraint)}: {skipped[constraint_id]}."
            return step_failed(reason, "unconfirmed")
    return step_done()


def _refine(constraint: Constraint, turn: OfflineTurn) -> Decision | None:
    """Applies a constraint, or the request's own value for the same filter if it overrides a habit."""
    override = _override_from_request(constraint, turn)
    if override is None:
        return _apply_constraint(with_remembered_via(constraint, turn.job), turn, met=turn.is_met(constraint.id))
    turn.revised.append(override)
    if is_entered(override, turn.page):
        return None
    return _apply_constraint(with_remembered_via(override, turn.job), turn, met=False)


def find_pending_submit_button(turn: OfflineTurn) -> Element | None:
    """Returns the button that still has to submit what the last action entered, if the site has not reacted."""
    page, last_step = turn.page, turn.trail.steps[-1]
    if last_step.action.kind not in ("select", "check", "uncheck", "type"):
        return None
    if last_step.url != last_step.url_before or last_step.verdict.outcome == "blocked":
        return None
    if page.effect.exchanges and (last_step.action.kind != "type" or last_step.action.submit):
        return None
    control = next(iter(find_by_target(last_step.action, page.elements)), None)
    return find_apply_button(page, control) if control else None


def _apply_constraint(constraint: Constraint, turn: OfflineTurn, *, met: bool) -> Decision | None:
    """Returns the next action for a constraint, or None once it holds or is recorded in `state.waived` as skipped."""
    page, skipped = turn.page, turn.state.waived
    attempts = turn.attempts_for(constraint.describe(), constraint.id)
    last_step = attempts.latest_step
    if last_step:
        is_soft_filter = constraint.kind != "sort" and not constraint.hard
        if is_soft_filter and is_empty_list(page) and not find_pending_submit_button(turn):
            skipped[constraint.id] = "it would leave no results"
            return _undo_filter(constraint, last_step, turn)
        if decision := attempts.try_next(_actions_to_complete_input(constraint, last_step, turn, met=met)):
            return decision

    in_url = url_has_constraint(page.url, constraint)
    # The results may fit by chance. The site's own control should be set even so, as the user would leave it.
    only_opened = last_step is not None and any(e.expanded and e.id == last_step.action.element for e in page.elements)
    is_applied = in_url or _is_set(constraint, turn) or (bool(attempts.steps) and not only_opened)
    if met and is_applied and not _has_more_values(constraint, turn):
        return None

    # Many controls toggle, so one that may have taken effect is not used again.
    used_control = any(step.action.kind != "navigate" or step.action.target for step in attempts.steps)
    check = turn.check(constraint.id)
    if in_url and used_control and check.status == "unverified":
        skipped[constraint.id] = check.seen or "nothing on the page shows it"
        return None
    if not constraint.hard and is_empty_list(page):
        skipped[constraint.id] = "the list is empty"
        return None
    if decision := attempts.try_next(actions_to_apply(constraint, page)):
        return decision
    if met:
        return None

    may_be_loading = (
        last_step is not None and last_step is turn.trail.steps[-1] and last_step.verdict.outcome == "worked"
    )
    waits = turn.attempts_for(f"wait for {constraint.describe()}", constraint.id)
    if may_be_loading and (decision := waits.try_next([wait_action()])):
        return decision
    skipped[constraint.id] = _explain_failure(constraint, attempts, turn)
    return None


def _is_set(constraint: Constraint, turn: OfflineTurn) -> bool:
    if constraint.kind == "sort":
        return any(choice.is_selected or choice.element.sorted for choice in find_sort_controls(constraint, turn.page))
    return is_entered(constraint, turn.page)


def _actions_to_complete_input(
    constraint: Constraint, last_step: Step, turn: OfflineTurn, *, met: bool
) -> Iterator[Action]:
    """Yields the actions that complete an input: choosing its suggestion, or submitting its form."""
    suggestion = find_suggestion(last_step.action.value or "", turn.page) if last_step.action.kind == "type" else None
    if suggestion and (suggestion.role == "option" or not last_step.action.submit):
        yield click_action(suggestion)
    elif (
        not met
        and all(entry.is_filled for entry in find_field_inputs(constraint, turn.page)[1:])
        and (button := find_pending_submit_button(turn))
    ):
        yield from actions_to_activate(button, turn.page)


def _has_more_values(constraint: Constraint, turn: OfflineTurn) -> bool:
    """Returns whether a filter with several values still has an unchecked box."""
    if constraint.op != "in":
        return False
    for value in constraint.texts:
        choices = find_filter_choices(constraint, value, turn.page)
        if choices and choices[0].element.role == "checkbox" and not choices[0].is_selected:
            return True
    return False


def _undo_filter(constraint: Constraint, last_step: Step, turn: OfflineTurn) -> Decision | None:
    """Takes back a habit's filter that emptied the list, by going back, unchecking its boxes or reloading."""
    page = turn.page
    if last_step.url_before != page.url:
        actions = [navigate_action(last_step.url_before)]
    else:
        choices = [choice for value in constraint.texts for choice in find_filter_choices(constraint, value, page)]
        actions = [checkbox_action(choice.element, on=False) for choice in choices if choice.element.checked]
    return turn.attempts_for(f"take back {constraint.describe()}").try_next([*actions, navigate_action(page.url)])


def _explain_failure(constraint: Constraint, attempts: Attempts, turn: OfflineTurn) -> str:
    if not attempts.steps:
        return "the site offers no such choice here"
    last_step = attempts.steps[-1]
    if last_step.verdict.outcome != "worked":
        return f"trying to {format_action(last_step.action)} did not work ({last_step.verdict.seen})"
    return turn.check(constraint.id).seen or "no control on the page applied it"


def _override_from_request(habit: Constraint, turn: OfflineTurn) -> Constraint | None:
    """Returns the habit with the request's value, if the page shows that the request names one for the same filter.

    For example, "blue" in "a blue kettle" overrides a habit of choosing red if both are options under "Colour".
    """
    if habit.hard or habit.kind not in ("filter", "attribute", "location") or habit.op not in ("eq", "in"):
        return None
    requested = _requested_words(turn)
    if any(contains_phrase(requested, value) for value in habit.texts):
        return None
    for choice in _choices_of_same_filter(habit, turn.page):
        label = strip_trailing_count(choice.label)
        if choice.element.item is None and content_roots(choice.label) and contains_phrase(requested, label):
            stated = {"value": label, "op": "eq", "source": "request", "hard": True, "confidence": 1.0}
            return habit.model_copy(update=stated | {"via": None, "evidence": [], "why": "", "habit_id": None})
    return None


def _requested_words(turn: OfflineTurn) -> str:
    """Returns the request's subject, facets and attribute values as one text."""
    phrases = [turn.remaining_subject, *(facet.texts[0] for facet in turn.state.facets)]
    for constraint in turn.job.constraints:
        if constraint.source == "request" and constraint.kind == "attribute" and constraint.op == "eq":
            phrases += constraint.texts
    return " | ".join(phrases)


def _choices_of_same_filter(habit: Constraint, page: Page) -> Iterator[Selectable]:
    """Yields the choices that share a group or a select with the habit's values, or are listed under its key."""
    habit_choices = [choice for value in habit.texts for choice in find_filter_choices(habit, value, page)]
    groups = {choice.element.group for choice in habit_choices if not choice.option} - {None}
    for choice in selectables_on(page):
        options = choice.element.options
        if (
            choice.element.group in groups
            or relates_to_key(choice.context, habit.key)
            or any(label_matches_exactly(option.label, value) for option in options for value in habit.texts)
        ):
            yield choice
