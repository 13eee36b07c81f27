"""Fills a form from constraints, and sends it."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint, Need
from asusual.core.execution import Decision
from asusual.core.page import Action, Element
from asusual.core.phrasing import value_phrase
from asusual.core.vocabulary import says, sense
from asusual.nodes.policy.offline.actions import click, pause, press, reveal, take, write
from asusual.nodes.policy.offline.filters import Entry, choices, entries, is_entered
from asusual.nodes.policy.offline.labels import about
from asusual.nodes.policy.offline.offers import LIST_KINDS, apply_button, fields, is_field, offers, suggestion, wording
from asusual.nodes.policy.offline.remembered import grounded
from asusual.nodes.policy.offline.turn import Tries, Turn, done, failed
from asusual.nodes.policy.offline.widgets import ways


def fill(turn: Turn) -> Decision:
    step = turn.step
    assert step is not None
    for constraint in (c for c in turn.job.constraints if c.id in step.constraint_ids):
        if decision := set_field(grounded(constraint, turn.job), turn):
            return decision
    return done() if step.constraint_ids else _send(turn)


def set_field(constraint: Constraint, turn: Turn) -> Decision | None:
    """The next move for one field, or None once it is set."""
    page, tries = turn.page, turn.tries(constraint.describe(), constraint.id)
    last, held = tries.just_now, entries(constraint, page)
    if last and last.action.kind == "type" and last.verdict.outcome != "blocked":
        if offered := suggestion(last.action.value or "", page):
            return tries.first(press(offered, page)) or failed(f'I could not choose "{offered.name}".')
        if constraint.kind == "location" or any(entry.field.role == "combobox" for entry in held):
            if turn.trail.steps[-1].action.kind != "wait":
                return tries.first([pause()])
            if held and not apply_button(page, held[0].field):
                return tries.first(_retype(held[0])) or failed(f'The site does not know "{held[0].text}".')
    elif not is_entered(constraint, page) and last and last.action.kind == "click" and _was_typed(tries, held):
        return failed(f'The site changed "{value_phrase(constraint)}" into something else.')
    if turn.is_met(constraint.id) or is_entered(constraint, page):
        return None
    moved = tries.first(_entering(constraint, held, turn))
    return moved or failed(
        f"I could not set {constraint.key} to {value_phrase(constraint)}: the form has no such field or value."
    )


def _was_typed(tries: Tries, held: list[Entry]) -> bool:
    return bool(held and held[0].field.value) and any(step.action.kind == "type" for step in tries.steps)


def _retype(entry: Entry) -> Iterator[Action]:
    """A place is often known by its name without the address that follows it."""
    name = entry.text.split(",")[0]
    if name != entry.text:
        yield write(entry.field, name)


def _entering(constraint: Constraint, held: list[Entry], turn: Turn) -> Iterator[Action]:
    page = turn.page
    offered = [o for value in constraint.texts for o in choices(constraint, value, page) if o.has_state]
    for offer in offered:
        yield from take(offer, page)
    for field, text in (entry for entry in held if not entry.filled):
        yield from reveal(field, page) if field.hidden else [write(field, text)]
    if not held:
        yield from ways(constraint, page)


def missing(turn: Turn, form: int | None) -> Decision | None:
    """Sets, or asks memory for, what a form requires and nothing has given."""
    page, job = turn.page, turn.job
    for element in (e for e in page.elements if e.form == form and e.item is None and _is_wanting(e, turn)):
        key = (element.group if element.role == "radio" else element.name or element.group) or element.hint
        known = next((c for c in job.constraints if c.kind in LIST_KINDS and about(key, c.key)), None)
        if known:
            if decision := set_field(known, turn):
                return decision
            continue
        if any(need.key == key for need in job.request.needs):
            return failed(f'The page asks for "{key}", and neither the request nor the history gives it.')
        siblings = [o for o in offers(page) if o.element is element or _same_radios(o.element, element)]
        options = [o.label for o in siblings if o.usable and (o.option is None or o.option.value)]
        site = next((str(c.value) for c in job.constraints if c.kind == "site"), None)
        return Decision(
            kind="need", need=Need(key=key, options=options, site=site), reason=f'The page asks for "{key}".'
        )
    return None


def _same_radios(one: Element, other: Element) -> bool:
    return one.role == other.role == "radio" and (one.form, one.group) == (other.form, other.group)


def _is_wanting(element: Element, turn: Turn) -> bool:
    if element.hidden or element.disabled:
        return False
    if element.options:
        chosen = next((option for option in element.options if option.selected), element.options[0])
        return not chosen.value and (element.required or says(chosen.label, "page.unset"))
    if element.role == "radio":
        return element.required and not any(e.checked for e in turn.page.elements if _same_radios(e, element))
    place = turn.job.intent.goal == "form" and sense(element.name, "page.keys") in ("origin", "destination")
    return is_field(element) and not element.value and (element.required or (place and len(element.name.split()) < 3))


def _send(turn: Turn) -> Decision:
    page, tries = turn.page, turn.tries("send the form")
    if any(step.verdict.outcome == "worked" for step in tries.steps):
        return done()
    if tries.steps and tries.steps[-1].verdict.outcome in ("wrong_effect", "error_page"):
        return failed(f"The form was not accepted: {tries.steps[-1].verdict.seen}.")
    touched = [step.action.target for step in turn.trail.steps if step.action.kind in ("type", "select", "check")]
    control = next((e for e in page.elements if e.target in touched), next(iter(fields(page)), None))
    if control is None:
        return done() if touched else failed("There is no form on this page.")
    if asking := missing(turn, control.form):
        return asking
    own = (e for e in page.elements if e.form == control.form and e.form is not None and e.input_type == "submit")
    button = apply_button(page, control) or next((e for e in own if not says(wording(e), "page.remove")), None)
    if button is None:
        return done("The form applies each change by itself.")
    return tries.first([click(button)]) or failed(f'"{button.name}" had no effect.')
