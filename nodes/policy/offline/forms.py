"""Fills a form from constraints, and sends it."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint, Need
from asusual.core.execution import Decision, Situation
from asusual.core.page import Action, Element
from asusual.core.vocabulary import says, sense
from asusual.nodes.checks.filters import Entry, choices, entries
from asusual.nodes.checks.grounding import grounded
from asusual.nodes.checks.labels import about, values_of
from asusual.nodes.checks.offers import apply_button, fields, is_field, offers, wording
from asusual.nodes.checks.witness import see
from asusual.nodes.policy.offline.moves import Tries, click, done, failed, press, reveal, take, write
from asusual.nodes.policy.offline.obstacles import pause
from asusual.nodes.policy.offline.suggestions import suggestion
from asusual.nodes.policy.offline.widgets import ways

_SENDING = "send the form"


def fill(situation: Situation) -> Decision:
    step = situation.step
    assert step is not None
    for constraint in (c for c in situation.job.constraints if c.id in step.constraint_ids):
        if decision := set_field(grounded(constraint, situation.job), situation):
            return decision
    return done() if step.constraint_ids else _send(situation)


def set_field(constraint: Constraint, situation: Situation) -> Decision | None:
    """The next move for one field, or None once it is set."""
    page, tries = situation.page, Tries(situation, constraint.describe())
    last, held = tries.just_now, entries(constraint, page)
    if last and last.action.kind == "type" and last.verdict.outcome != "blocked":
        if offered := suggestion(last.action.value or "", page):
            return tries.first(press(offered, page)) or failed(f'Could not choose "{offered.name}".')
        if constraint.kind == "location" or any(entry.field.role == "combobox" for entry in held):
            if situation.trail.steps[-1].action.kind != "wait":
                return tries.first([pause()])
            if held and not apply_button(page, held[0].field):
                return tries.first(_retype(held[0])) or failed(f'The site does not know "{held[0].text}".')
    elif see(constraint, page).status != "shown" and last and last.action.kind == "click" and _was_typed(tries, held):
        return failed(f"The site turned {constraint.describe()} into something else.")
    if see(constraint, page).status == "shown":
        return None
    moved = tries.first(_entering(constraint, held, situation))
    return moved or failed(f"Could not set {constraint.describe()}: the form has no such field or value.")


def _was_typed(tries: Tries, held: list[Entry]) -> bool:
    return bool(held and held[0].field.value) and any(step.action.kind == "type" for step in tries.steps)


def _retype(entry: Entry) -> Iterator[Action]:
    """A place is often known by its name without the address that follows it."""
    name = entry.text.split(",")[0]
    if name != entry.text:
        yield write(entry.field, name)


def _entering(constraint: Constraint, held: list[Entry], situation: Situation) -> Iterator[Action]:
    page = situation.page
    offered = [o for value in values_of(constraint) for o in choices(constraint, value, page) if o.has_state]
    for offer in offered:
        yield from take(offer, page)
    for field, text in (entry for entry in held if not entry.filled):
        yield from reveal(field, page) if field.hidden else [write(field, text)]
    if not held:
        yield from ways(constraint, situation)


def missing(situation: Situation, form: int | None) -> Decision | None:
    """Sets, or asks memory for, what a form requires and nothing has given."""
    page, job = situation.page, situation.job
    for element in (e for e in page.elements if e.form == form and e.item is None and _is_wanting(e, situation)):
        key = (element.group if element.role == "radio" else element.name or element.group) or element.hint
        known = next((c for c in job.constraints if c.kind != "site" and about(key, c.key)), None)
        if known:
            if decision := set_field(known, situation):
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


def _is_wanting(element: Element, situation: Situation) -> bool:
    if element.hidden or element.disabled:
        return False
    if element.options:
        chosen = next((option for option in element.options if option.selected), element.options[0])
        return not chosen.value and (element.required or says(chosen.label, "page.unset"))
    if element.role == "radio":
        return element.required and not any(e.checked for e in situation.page.elements if _same_radios(e, element))
    place = situation.job.intent.goal == "form" and sense(element.name, "page.keys") in ("origin", "destination")
    return is_field(element) and not element.value and (element.required or (place and len(element.name.split()) < 3))


def _send(situation: Situation) -> Decision:
    page, tries = situation.page, Tries(situation, _SENDING)
    if any(step.verdict.outcome == "worked" for step in tries.steps):
        return done()
    if tries.steps and tries.steps[-1].verdict.outcome in ("wrong_effect", "error_page"):
        return failed(f"The form was not accepted: {tries.steps[-1].verdict.seen}.")
    touched = [step.action.target for step in situation.trail.steps if step.action.kind in ("type", "select", "check")]
    control = next((e for e in page.elements if e.target in touched), next(iter(fields(page)), None))
    if control is None:
        return done() if touched else failed("There is no form on this page.")
    if asking := missing(situation, control.form):
        return asking
    own = (e for e in page.elements if e.form == control.form and e.form is not None and e.input_type == "submit")
    button = apply_button(page, control) or next((e for e in own if not says(wording(e), "page.remove")), None)
    if button is None:
        return done("The form applies each change by itself.")
    return tries.first([click(button)]) or failed(f'"{button.name}" had no effect.')
