"""Brings a list to the state in which its sorts and filters all hold at once."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision, Step
from asusual.core.page import Action, Element
from asusual.core.text.formatting import format_action, format_qualifier
from asusual.core.text.labels import strip_trailing_count
from asusual.core.text.matching import contains_phrase
from asusual.core.web.locating import find_by_target
from asusual.memory.urls.editing import url_has_constraint
from asusual.nodes.policy.actions import checkbox_action, click_action, navigate_action, wait_action
from asusual.nodes.policy.offline.actions import actions_to_activate
from asusual.nodes.policy.offline.controls.apply import actions_to_apply
from asusual.nodes.policy.offline.controls.choices import find_apply_button, find_suggestion, selectables_on
from asusual.nodes.policy.offline.controls.filters import find_field_inputs, find_filter_choices, is_entered
from asusual.nodes.policy.offline.controls.sorting import find_sort_controls
from asusual.nodes.policy.offline.labels import content_roots, label_matches_exactly, relates_to_key
from asusual.nodes.policy.offline.lists import is_empty_list
from asusual.nodes.policy.offline.site_notes import with_remembered_via
from asusual.nodes.policy.offline.turn import Attempts, OfflineTurn, step_done, step_failed


def run_refine_step(turn: OfflineTurn) -> Decision:
    """Applies this step's constraints, and again any earlier one that has come undone."""
    step, waived = turn.step, turn.state.waived
    assert step is not None
    by_id = {constraint.id: constraint for constraint in turn.job.constraints}
    steps = [each for each in turn.job.plan.steps if each.enabled and each.kind == step.kind]
    due = [by_id[id] for each in steps[: steps.index(step) + 1] for id in each.constraint_ids if id in by_id]
    for constraint in (each for each in due if each.id not in waived):
        if stated := _override_from_request(constraint, turn):
            turn.revised.append(stated)
            if is_entered(stated, turn.page):
                continue
        outcome = _apply_constraint(
            with_remembered_via(stated or constraint, turn.job), turn, met=not stated and turn.is_met(constraint.id)
        )
        if isinstance(outcome, Decision):
            return outcome
        if outcome:
            waived[constraint.id] = outcome
    # A filter that the list could not take can still be met by the choice of a result.
    picking = turn.has_plan_step("pick") and bool(turn.page.items) and not is_empty_list(turn.page)
    left = [by_id[id] for id in step.constraint_ids if id in waived]
    left = [each for each in left if not (picking and each.hard and each.kind != "sort")]
    return (
        step_failed(f"I could not get results {format_qualifier(left[0])}: {waived[left[0].id]}.", "unconfirmed")
        if left
        else step_done()
    )


def find_pending_submit_button(turn: OfflineTurn) -> Element | None:
    """The button that has yet to send what the last action entered."""
    page, last = turn.page, turn.trail.steps[-1]
    if last.action.kind not in ("select", "check", "uncheck", "type"):
        return None
    if last.url != last.url_before or last.verdict.outcome == "blocked":
        return None
    if page.effect.exchanges and (last.action.kind != "type" or last.action.submit):
        return None
    control = next(iter(find_by_target(last.action, page.elements)), None)
    return find_apply_button(page, control) if control else None


def _apply_constraint(constraint: Constraint, turn: OfflineTurn, *, met: bool) -> Decision | str | None:
    """The next action for a constraint; or why there is none; or None once it holds."""
    page, tries = turn.page, turn.attempts_for(constraint.describe(), constraint.id)
    last = tries.latest_step
    if (
        last
        and constraint.kind != "sort"
        and not constraint.hard
        and is_empty_list(page)
        and not find_pending_submit_button(turn)
    ):
        return _undo_filter(constraint, last, turn)
    if last and (finishing := tries.try_next(_actions_to_complete_input(constraint, last, turn, met=met))):
        return finishing
    in_address = url_has_constraint(page.url, constraint)
    # Results may fit by chance, and the user is still to be left with the site's own control set.
    only_opened = last is not None and any(e.expanded and e.id == last.action.element for e in page.elements)
    set_already = in_address or _is_set(constraint, turn) or (bool(tries.steps) and not only_opened)
    if met and set_already and not _has_more_values(constraint, turn):
        return None
    # Many controls toggle, so one that may have taken effect is not worked again.
    worked = any(step.action.kind != "navigate" or step.action.target for step in tries.steps)
    if in_address and worked and turn.check(constraint.id).status == "unverified":
        return turn.check(constraint.id).seen or "nothing on the page shows it"
    if not constraint.hard and is_empty_list(page):
        return "the list is empty"
    if moved := tries.try_next(actions_to_apply(constraint, page)):
        return moved
    if met:
        return None
    lagging = last is not None and last is turn.trail.steps[-1] and last.verdict.outcome == "worked"
    waiting = turn.attempts_for(f"wait for {constraint.describe()}", constraint.id).try_next([wait_action()] * lagging)
    return waiting or _explain_failure(constraint, tries, turn)


def _is_set(constraint: Constraint, turn: OfflineTurn) -> bool:
    if constraint.kind == "sort":
        return any(offer.is_selected or offer.element.sorted for offer in find_sort_controls(constraint, turn.page))
    return is_entered(constraint, turn.page)


def _actions_to_complete_input(constraint: Constraint, last: Step, turn: OfflineTurn, *, met: bool) -> Iterator[Action]:
    """What an entry still needs: its suggestion chosen, or its form sent."""
    offered = find_suggestion(last.action.value or "", turn.page) if last.action.kind == "type" else None
    if offered and (offered.role == "option" or not last.action.submit):
        yield click_action(offered)
    elif (
        not met
        and all(entry.is_filled for entry in find_field_inputs(constraint, turn.page)[1:])
        and (button := find_pending_submit_button(turn))
    ):
        yield from actions_to_activate(button, turn.page)


def _has_more_values(constraint: Constraint, turn: OfflineTurn) -> bool:
    each = [find_filter_choices(constraint, value, turn.page) for value in constraint.texts if constraint.op == "in"]
    return any(found and found[0].element.role == "checkbox" and not found[0].is_selected for found in each)


def _undo_filter(constraint: Constraint, last: Step, turn: OfflineTurn) -> Decision | str:
    """A habit must not leave the user with nothing."""
    page = turn.page
    ticked = [
        o for value in constraint.texts for o in find_filter_choices(constraint, value, page) if o.element.checked
    ]
    undo = (
        [navigate_action(last.url_before)]
        if last.url_before != page.url
        else [checkbox_action(o.element, False) for o in ticked]
    )
    reason = turn.state.waived[constraint.id] = "it would leave no results"
    return (
        turn.attempts_for(f"take back {constraint.describe()}").try_next([*undo, navigate_action(page.url)]) or reason
    )


def _explain_failure(constraint: Constraint, tries: Attempts, turn: OfflineTurn) -> str:
    if not tries.steps:
        return "the site offers no such choice here"
    last = tries.steps[-1]
    if last.verdict.outcome != "worked":
        return f"trying to {format_action(last.action)} did not work ({last.verdict.seen})"
    return turn.check(constraint.id).seen or "no control on the page applied it"


def _override_from_request(habit: Constraint, turn: OfflineTurn) -> Constraint | None:
    """A soft habit with the request's own value, if the request names another value of the same filter."""
    if habit.hard or habit.kind not in ("filter", "attribute", "location") or habit.op not in ("eq", "in"):
        return None
    page, state, values = turn.page, turn.state, habit.texts
    stated = [
        v
        for c in turn.job.constraints
        if c.source == "request" and c.kind == "attribute" and c.op == "eq"
        for v in c.texts
    ]
    said = " | ".join(
        [turn.job.intent.subject if state.rest is None else state.rest, *(f.texts[0] for f in state.facets), *stated]
    )
    if any(contains_phrase(said, value) for value in values):
        return None
    groups = {o.element.group for value in values for o in find_filter_choices(habit, value, page) if not o.option} - {
        None
    }
    for offer in selectables_on(page):
        sibling = offer.element.group in groups or relates_to_key(offer.context, habit.key)
        sibling |= any(
            label_matches_exactly(option.label, value) for option in offer.element.options for value in values
        )
        if (
            sibling
            and offer.element.item is None
            and content_roots(offer.label)
            and contains_phrase(said, strip_trailing_count(offer.label))
        ):
            own = {
                "value": strip_trailing_count(offer.label),
                "op": "eq",
                "source": "request",
                "hard": True,
                "confidence": 1.0,
            }
            return habit.model_copy(update=own | {"via": None, "evidence": [], "why": "", "habit_id": None})
    return None
