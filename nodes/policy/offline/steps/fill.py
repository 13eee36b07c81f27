"""Fills a form from constraints, and sends it."""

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
        if decision := set_field(with_remembered_via(constraint, turn.job), turn):
            return decision
    return step_done() if step.constraint_ids else _submit_form(turn)


def set_field(constraint: Constraint, turn: OfflineTurn) -> Decision | None:
    """The next move for one field, or None once it is set."""
    page, tries = turn.page, turn.attempts_for(constraint.describe(), constraint.id)
    last, held = tries.latest_step, find_field_inputs(constraint, page)
    if last and last.action.kind == "type" and last.verdict.outcome != "blocked":
        if offered := find_suggestion(last.action.value or "", page):
            return tries.try_next(actions_to_activate(offered, page)) or step_failed(
                f'I could not choose "{offered.name}".'
            )
        if constraint.kind == "location" or any(entry.field.role == "combobox" for entry in held):
            if turn.trail.steps[-1].action.kind != "wait":
                return tries.try_next([wait_action()])
            if held and not find_apply_button(page, held[0].field):
                return tries.try_next(_retype_place_name(held[0])) or step_failed(
                    f'The site does not know "{held[0].text}".'
                )
    elif not is_entered(constraint, page) and last and last.action.kind == "click" and _was_typed(tries, held):
        return step_failed(f'The site changed "{format_constraint_value(constraint)}" into something else.')
    if turn.is_met(constraint.id) or is_entered(constraint, page):
        return None
    moved = tries.try_next(_actions_to_set_field(constraint, held, turn))
    return moved or step_failed(
        f"I could not set {constraint.key} to {format_constraint_value(constraint)}: the form has no such field or value."
    )


def _was_typed(tries: Attempts, held: list[FieldInput]) -> bool:
    return bool(held and held[0].field.value) and any(step.action.kind == "type" for step in tries.steps)


def _retype_place_name(entry: FieldInput) -> Iterator[Action]:
    """A place is often known by its name without the address that follows it."""
    name = entry.text.split(",")[0]
    if name != entry.text:
        yield type_action(entry.field, name)


def _actions_to_set_field(constraint: Constraint, held: list[FieldInput], turn: OfflineTurn) -> Iterator[Action]:
    page = turn.page
    offered = [o for value in constraint.texts for o in find_filter_choices(constraint, value, page) if o.has_state]
    for offer in offered:
        yield from actions_to_choose(offer, page)
    for field, text in (entry for entry in held if not entry.is_filled):
        yield from actions_to_reveal(field, page) if field.hidden else [type_action(field, text)]
    if not held:
        yield from actions_to_apply(constraint, page)


def fill_required_fields(turn: OfflineTurn, form: int | None) -> Decision | None:
    """Sets, or asks memory for, what a form requires and nothing has given."""
    page, job = turn.page, turn.job
    for element in (e for e in page.elements if e.form == form and e.item is None and _needs_value(e, turn)):
        key = (element.group if element.role == "radio" else element.name or element.group) or element.hint
        known = next((c for c in job.constraints if c.kind in REFINEMENT_KINDS and relates_to_key(key, c.key)), None)
        if known:
            if decision := set_field(known, turn):
                return decision
            continue
        if any(need.key == key for need in job.request.needs):
            return step_failed(f'The page asks for "{key}", and neither the request nor the history gives it.')
        siblings = [o for o in selectables_on(page) if o.element is element or _in_same_radio_group(o.element, element)]
        options = [o.label for o in siblings if o.is_enabled and (o.option is None or o.option.value)]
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
    place = turn.job.intent.goal == "form" and find_meaning(element.name, "filters.keys") in ("origin", "destination")
    return (
        is_text_field(element) and not element.value and (element.required or (place and len(element.name.split()) < 3))
    )


def _submit_form(turn: OfflineTurn) -> Decision:
    page, tries = turn.page, turn.attempts_for("send the form")
    if any(step.verdict.outcome == "worked" for step in tries.steps):
        return step_done()
    if tries.steps and tries.steps[-1].verdict.outcome in ("wrong_effect", "error_page"):
        return step_failed(f"The form was not accepted: {tries.steps[-1].verdict.seen}.")
    touched = [step.action.target for step in turn.trail.steps if step.action.kind in ("type", "select", "check")]
    control = next((e for e in page.elements if e.target in touched), next(iter(editable_fields(page)), None))
    if control is None:
        return step_done() if touched else step_failed("There is no form on this page.")
    if asking := fill_required_fields(turn, control.form):
        return asking
    own = (e for e in page.elements if e.form == control.form and e.form is not None and e.input_type == "submit")
    button = find_apply_button(page, control) or next(
        (e for e in own if not contains_listed_phrase(descriptive_text(e), "controls.remove")), None
    )
    if button is None:
        return step_done("The form applies each change by itself.")
    return tries.try_next([click_action(button)]) or step_failed(f'"{button.name}" had no effect.')
