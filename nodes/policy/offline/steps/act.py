"""Performs the terminal action on the picked item, such as adding it to the cart, without ever doing it twice."""

from collections.abc import Iterator
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision
from asusual.core.page import Action, Element, Expectation, Page
from asusual.core.text.formatting import format_claim
from asusual.core.text.matching import split_words
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.vocabulary.meanings import parse_keep_destination
from asusual.core.web.aria import CHECKABLE_ROLES, NAVIGATION_REGIONS
from asusual.core.web.locating import point_at
from asusual.nodes.policy.actions import checkbox_action, click_action, navigate_action, wait_action
from asusual.nodes.policy.offline.actions import actions_to_choose, actions_to_reveal
from asusual.nodes.policy.offline.controls.choices import Selectable, is_text_field
from asusual.nodes.policy.offline.controls.filters import find_filter_choices
from asusual.nodes.policy.offline.labels import content_roots, label_matches_exactly
from asusual.nodes.policy.offline.steps.fill import fill_required_fields
from asusual.nodes.policy.offline.turn import Attempts, OfflineTurn, step_done, step_failed, step_needs_model

_MAX_LABEL_WORDS = 8
_EXPECT_ACCEPTED = Expectation(kind="accepted")


class _ControlRank(NamedTuple):
    """How doubtful a control is for a terminal action. The fields are compared in this order, and lower is better."""

    is_unfamiliar: bool
    lacks_verb: bool
    is_in_navigation: bool
    is_inexact: bool


def run_act_step(turn: OfflineTurn) -> Decision:
    assert turn.step is not None
    intent = turn.job.intent
    actions = [c for c in turn.job.constraints if c.id in turn.step.constraint_ids and c.kind == "terminal_action"]
    if not actions:
        return step_failed("The step does not say what to do with the item.")
    pending = next((action for action in actions if not turn.is_met(action.id)), None)
    if pending is None:
        return step_done()
    if intent.quantity > 1 or intent.count > 1 or intent.items or intent.condition:
        return step_needs_model("Checking a condition" if intent.condition else "Handling more than one item")
    attempts = turn.attempts_for(pending.describe(), pending.id)
    return _avoid_repeating(pending, attempts, turn) or _perform(pending, attempts, turn)


def _avoid_repeating(constraint: Constraint, attempts: Attempts, turn: OfflineTurn) -> Decision | None:
    """Waits or fails if an earlier attempt may have reached the site. Returns None if it is safe to act."""
    label, check = constraint.value, turn.check(constraint.id)
    if check.status == "unmet":
        return step_failed(f'I could not confirm that "{label}" went through: {check.seen}.')
    if attempts.latest_step and _may_have_gone_through(turn):
        if turn.trail.steps[-1].action.kind != "wait" and (decision := attempts.try_next([wait_action()])):
            return decision
        return step_failed(f'The site gave no sign that "{label}" went through, and I did not risk doing it twice.')
    for step in attempts.steps:
        if step.changes_state and step.verdict.outcome in ("error_page", "wrong_effect"):
            return step_failed(
                f'"{label}" may not have gone through ({step.verdict.seen}), and I did not risk doing it twice.'
            )
    return None


def _perform(constraint: Constraint, attempts: Attempts, turn: OfflineTurn) -> Decision:
    """Chooses the item's variant, fills in required fields, and then uses the action's control."""
    controls = find_terminal_action_controls(constraint, turn)
    # An item in a list row is checked just before its control is pressed, so it needs no preparation here.
    is_in_row = any(control.item is not None for control in controls)
    if not is_in_row and (decision := _choose_variant(turn)):
        return decision
    form = controls[0].form if controls else None
    if form is not None and (decision := fill_required_fields(turn, form)):
        return decision
    if decision := attempts.try_next(_actions_to_perform(controls, attempts, turn.page)):
        return decision
    if not controls and (decision := _back_to_list(turn)):
        return decision
    if attempts.steps:
        reason = turn.check(constraint.id).seen or attempts.steps[-1].verdict.seen
        return step_failed(f'"{constraint.value}" did not go through: {reason}.')
    return step_failed(f'I found no button on the page that clearly means "{constraint.value}".')


def find_terminal_action_controls(constraint: Constraint, turn: OfflineTurn) -> list[Element]:
    """Returns the picked item's controls for the action, best first.

    Controls that rank equally but differ in name or row are ambiguous, and are all left out.
    """
    ranked = [
        (rank, element)
        for element in _controls_of_picked_item(turn)
        if (rank := _rank_control(element, constraint)) is not None
    ]
    controls = []
    for rank, element in sorted(ranked, key=lambda pair: pair[0]):
        rivals = [
            other
            for other_rank, other in ranked
            if other_rank == rank and other.hidden == element.hidden and other.opener == element.opener
        ]
        if all((rival.name, rival.row) == (element.name, element.row) for rival in rivals):
            controls.append(element)
    return controls


def _rank_control(element: Element, constraint: Constraint) -> _ControlRank | None:
    """Ranks a control for the terminal action, or returns None if it does not clearly perform it."""
    value, via = constraint.texts[0], constraint.via
    label = element.name if any(map(str.isalpha, element.name)) else element.hint
    is_remembered_option = bool(via and via.option and label_matches_exactly(label, via.option))
    is_remembered = Selectable(element).is_remembered(via) or is_remembered_option
    destination = parse_keep_destination(value)
    if destination:
        is_named = parse_keep_destination(label) == destination
    else:
        is_named = bool(content_roots(value)) and content_roots(value) <= content_roots(label)
    if not (is_remembered or is_named) or element.checked:
        return None
    if _says_already_done(label) and not _says_already_done(value):
        return None

    is_exact = is_remembered or label_matches_exactly(label, value)
    has_add_verb = contains_listed_phrase(label, "terminal_actions.add_verbs")
    has_verb = has_add_verb or parse_keep_destination(label) in ("follow", None)
    is_in_navigation = element.region in NAVIGATION_REGIONS
    # Without a verb, a label such as "Basket" on a link or menu only leads to the basket.
    may_only_navigate = is_in_navigation or element.role == "link" or element.expanded is not None
    is_unrelated = contains_listed_phrase(label, "terminal_actions.unrelated")
    if (
        is_remembered
        or (is_exact and (has_verb or element.item is not None))
        or (destination and (has_verb or not may_only_navigate) and not is_unrelated)
    ):
        return _ControlRank(not is_remembered, not has_verb, is_in_navigation, not is_exact)
    return None


def _says_already_done(label: str) -> bool:
    return contains_listed_phrase(label, "terminal_actions.already_done")


def _controls_of_picked_item(turn: OfflineTurn) -> list[Element]:
    """Returns the controls in the picked item's row on a list, and otherwise those outside any list item."""
    page, picked = turn.page, turn.state.picked
    usable = [e for e in page.elements if not is_text_field(e) and len(split_words(e.name)) <= _MAX_LABEL_WORDS]
    rows = [
        index
        for index, item in enumerate(page.items)
        if picked and (item.title, item.href) == (picked.title, picked.href)
    ]
    if picked is None or page.url == picked.href or label_matches_exactly(page.heading, picked.title) or not rows:
        return [element for element in usable if element.item is None]
    row = next((index for index in rows if page.items[index].text == picked.text), rows[0])
    return [element for element in usable if element.item == row]


def _back_to_list(turn: OfflineTurn) -> Decision | None:
    """Returns to the list once, because some sites have the control only next to each result."""
    pick_step_ids = {step.id for step in turn.job.plan.steps if step.kind == "pick"}
    opened = [step for step in turn.trail.steps if step.plan_step in pick_step_ids and step.url != step.url_before]
    attempts = turn.attempts_for("go back to the list")
    return attempts.try_action(navigate_action(opened[-1].url_before)) if opened and not attempts.steps else None


def _may_have_gone_through(turn: OfflineTurn) -> bool:
    last = turn.trail.steps[-1]
    reached_site = bool(last.writes) or last.stored or last.url != last.url_before
    return last.action.kind == "wait" or (last.verdict.outcome != "blocked" and reached_site)


def _choose_variant(turn: OfflineTurn) -> Decision | None:
    """Selects options such as size on the item's page. Fails the step if a hard constraint is still not met."""
    page = turn.page
    for constraint in (c for c in turn.job.constraints if c.kind != "terminal_action" and not turn.is_met(c.id)):
        if constraint.kind in ("attribute", "filter"):
            variants = [
                choice
                for value in constraint.texts
                for choice in find_filter_choices(constraint, value, page)
                if choice.has_state
            ]
            actions = (
                action
                for choice in variants
                if choice.element.item is None
                for action in actions_to_choose(choice, page)
            )
            if decision := turn.attempts_for(f"choose {constraint.describe()}", constraint.id).try_next(actions):
                return decision
        if constraint.hard:
            return step_failed(
                f"I left the item alone, because I could not confirm that {format_claim(constraint)}.", "unconfirmed"
            )
    return None


def _actions_to_perform(controls: list[Element], attempts: Attempts, page: Page) -> Iterator[Action]:
    # Once a control has changed the page, only the menu or dialog that it opened may be used.
    has_acted = any(
        step.verdict.outcome == "worked" and step.action.expect == _EXPECT_ACCEPTED for step in attempts.steps
    )
    for control in (control for control in controls if not control.disabled):
        if has_acted and not (control.opener is not None or control.region == "dialog" or control.role == "menuitem"):
            continue
        if control.hidden:
            yield from actions_to_reveal(control, page)
        elif control.role in CHECKABLE_ROLES:
            yield checkbox_action(control)
        elif control.expanded is False or any(e.opener == control.id and e.hidden for e in page.elements):
            yield click_action(control)
        elif not control.expanded:
            yield click_action(control).model_copy(update={"expect": _EXPECT_ACCEPTED})
            if (
                attempts.latest_step
                and attempts.latest_step.verdict.outcome == "no_effect"
                and not page.effect.exchanges
            ):
                yield point_at(control, Action(kind="press", value="Enter", expect=_EXPECT_ACCEPTED))
