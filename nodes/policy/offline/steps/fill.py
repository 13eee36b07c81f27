"""Fills in a form from the constraints, and submits it."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint, Need
from asusual.core.execution import Decision
from asusual.core.page import Action, Element
from asusual.core.text.formatting import format_constraint_value
from asusual.core.vocabulary import contains_listed_phrase, find_meaning
from asusual.nodes.policy.actions import click_action, type_action, wait_action
from asusual.nodes.policy.offline.actions import actions_to_activate, actions_to_choose, actions_to_reveal
from asusual.nodes.policy.offline.controls.apply import actions_to_apply
from asusual.nodes.policy.offline.controls.choices import (
    REFINEMENT_KINDS,
    descriptive_text,
    editable_fields,
    find_apply_button,
    find_suggestion,
    is_text_field,
    selectables_on,
)
from asusual.nodes.policy.offline.controls.filters import FieldInput, find_field_inputs, find_filter_choices, is_entered
from asusual.nodes.policy.offline.labels import relates_to_key
from asusual.nodes.policy.offline.site_notes import with_remembered_via
from asusual.nodes.policy.offline.turn import Attempts, OfflineTurn, step_done, step_failed


def run_fill_step(turn: OfflineTurn) -> Decision:
    step = turn.step
    assert step is not None
    for constraint in (c for c in turn.job.constraints if c.id in step.constraint_ids):
        if decision := _set_field(with_remembered_via(constraint, turn.job), turn):
            return decision
    return step_done() if step.constraint_ids else _submit_form(turn)


def _set_field(constraint: Constraint, turn: OfflineTurn) -> Decision | None:
    """Returns the next decision for one field, or None once it is set."""
    page, value = turn.page, format_constraint_value(constraint)
    attempts = turn.attempts_for(constraint.describe(), constraint.id)
    last_step, inputs = attempts.latest_step, find_field_inputs(constraint, page)
    if last_step and last_step.action.kind == "type" and last_step.verdict.outcome != "blocked":
        if decision := _complete_typing(last_step.action.value or "", constraint, inputs, attempts, turn):
            return decision
    elif (
        last_step
        and last_step.action.kind == "click"
        and _was_typed(attempts, inputs)
        and not is_entered(constraint, page)
    ):
        return step_failed(f'The site changed "{value}" into something else.')
    if turn.is_met(constraint.id) or is_entered(constraint, page):
        return None
    decision = attempts.try_next(_actions_to_set_field(constraint, inputs, turn))
    return decision or step_failed(f"I could not set {constraint.key} to {value}: the form has no such field or value.")


def _complete_typing(
    text: str, constraint: Constraint, inputs: list[FieldInput], attempts: Attempts, turn: OfflineTurn
) -> Decision | None:
    """Chooses the suggestion for the text just typed, and waits for one if the field should offer suggestions."""
    page = turn.page
    if suggestion := find_suggestion(text, page):
        decision = attempts.try_next(actions_to_activate(suggestion, page))
        return decision or step_failed(f'I could not choose "{suggestion.name}".')
    if constraint.kind != "location" and not any(entry.field.role == "combobox" for entry in inputs):
        return None
    if turn.trail.steps[-1].action.kind != "wait":
        return attempts.try_next([wait_action()])
    if inputs and not find_apply_button(page, inputs[0].field):
        decision = attempts.try_next(_retype_place_name(inputs[0]))
        return decision or step_failed(f'The site does not know "{inputs[0].text}".')
    return None


def _was_typed(attempts: Attempts, inputs: list[FieldInput]) -> bool:
    return bool(inputs and inputs[0].field.value) and any(step.action.kind == "type" for step in attempts.steps)


def _retype_place_name(entry: FieldInput) -> Iterator[Action]:
    """Yields an action that types only the part before the first comma, since a site may know a place by name only."""
    name = entry.text.split(",")[0]
    if name != entry.text:
        yield type_action(entry.field, name)


def _actions_to_set_field(constraint: Constraint, inputs: list[FieldInput], turn: OfflineTurn) -> Iterator[Action]:
    page = turn.page
    choices = [
        choice
        for value in constraint.texts
        for choice in find_filter_choices(constraint, value, page)
        if choice.has_state
    ]
    for choice in choices:
        yield from actions_to_choose(choice, page)
    for entry in inputs:
        if entry.is_filled:
            continue
        if entry.field.hidden:
            yield from actions_to_reveal(entry.field, page)
        else:
            yield type_action(entry.field, entry.text)
    if not inputs:
        yield from actions_to_apply(constraint, page)


def fill_required_fields(turn: OfflineTurn, form: int | None) -> Decision | None:
    """Sets the form's next required field from a constraint, or returns a `need` to have its value looked up.

    Returns None once no required field is empty.
    """
    page, job = turn.page, turn.job
    for element in (e for e in page.elements if e.form == form and e.item is None and _needs_value(e, turn)):
        key = (element.group if element.role == "radio" else element.name or element.group) or element.hint
        constraint = next(
            (c for c in job.constraints if c.kind in REFINEMENT_KINDS and relates_to_key(key, c.key)), None
        )
        if constraint:
            if decision := _set_field(constraint, turn):
                return decision
            continue
        if any(need.key == key for need in job.request.needs):
            return step_failed(f'The page asks for "{key}", and neither the request nor the history gives it.')
        siblings = [
            choice
            for choice in selectables_on(page)
            if choice.element is element or _in_same_radio_group(choice.element, element)
        ]
        options = [
            choice.label for choice in siblings if choice.is_enabled and (choice.option is None or choice.option.value)
        ]
        site = next((str(c.value) for c in job.constraints if c.kind == "site"), None)
        return Decision(
            kind="need", need=Need(key=key, options=options, site=site), reason=f'The page asks for "{key}".'
        )
    return None


def _in_same_radio_group(one: Element, other: Element) -> bool:
    return one.role == other.role == "radio" and (one.form, one.group) == (other.form, other.group)


def _needs_value(element: Element, turn: OfflineTurn) -> bool:
    if element.hidden or element.disabled:
        return False
    if element.options:
        chosen = next((option for option in element.options if option.selected), element.options[0])
        return not chosen.value and (element.required or contains_listed_phrase(chosen.label, "controls.placeholder"))
    if element.role == "radio":
        return element.required and not any(e.checked for e in turn.page.elements if _in_same_radio_group(e, element))
    is_route_end = turn.job.intent.goal == "form" and find_meaning(element.name, "filters.keys") in (
        "origin",
        "destination",
    )
    return (
        is_text_field(element)
        and not element.value
        and (element.required or (is_route_end and len(element.name.split()) < 3))
    )


def _submit_form(turn: OfflineTurn) -> Decision:
    page, attempts = turn.page, turn.attempts_for("send the form")
    if any(step.verdict.outcome == "worked" for step in attempts.steps):
        return step_done()
    if attempts.steps and attempts.steps[-1].verdict.outcome in ("wrong_effect", "error_page"):
        return step_failed(f"The form was not accepted: {attempts.steps[-1].verdict.seen}.")
    touched = [step.action.target for step in turn.trail.steps if step.action.kind in ("type", "select", "check")]
    control = next((e for e in page.elements if e.target in touched), next(iter(editable_fields(page)), None))
    if control is None:
        return step_done() if touched else step_failed("There is no form on this page.")
    if decision := fill_required_fields(turn, control.form):
        return decision
    submits = (e for e in page.elements if e.form == control.form and e.form is not None and e.input_type == "submit")
    button = find_apply_button(page, control) or next(
        (e for e in submits if not contains_listed_phrase(descriptive_text(e), "controls.remove")), None
    )
    if button is None:
        return step_done("The form applies each change by itself.")
    return attempts.try_next([click_action(button)]) or step_failed(f'"{button.name}" had no effect.')
