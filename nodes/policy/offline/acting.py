"""Does with the chosen item what the user usually does, once."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision
from asusual.core.meanings import keep_meaning
from asusual.core.page import Action, Element, Expectation, Page
from asusual.core.phrasing import claim
from asusual.core.text import words
from asusual.core.vocabulary import says
from asusual.nodes.policy.offline.actions import click, go, pause, reveal, take, tick
from asusual.nodes.policy.offline.filters import choices
from asusual.nodes.policy.offline.forms import missing
from asusual.nodes.policy.offline.labels import roots, same
from asusual.nodes.policy.offline.offers import TICK_ROLES, Offer, is_field
from asusual.nodes.policy.offline.turn import Tries, Turn, done, failed, needs_model

_SITE_FRAME = ("nav", "header", "footer")
_MAX_LABEL_WORDS = 8
_ACCEPTED = Expectation(kind="accepted")


def act(turn: Turn) -> Decision:
    assert turn.step is not None
    intent = turn.job.intent
    actions = [c for c in turn.job.constraints if c.id in turn.step.constraint_ids and c.kind == "terminal_action"]
    if not actions:
        return failed("The step does not say what to do with the item.")
    wanted = next((each for each in actions if not turn.is_met(each.id)), None)
    if wanted is None:
        return done()
    if intent.quantity > 1 or intent.count > 1 or intent.items or intent.condition:
        return needs_model("Checking a condition" if intent.condition else "Handling more than one item")
    tries, check = turn.tries(wanted.describe(), wanted.id), turn.check(wanted.id)
    if check.status == "unmet":
        return failed(f'I could not confirm that "{wanted.value}" went through: {check.seen}.')
    if tries.just_now and _may_have_gone_through(turn):
        if turn.trail.steps[-1].action.kind != "wait" and (waiting := tries.first([pause()])):
            return waiting
        return failed(f'The site gave no sign that "{wanted.value}" went through, and I did not risk doing it twice.')
    lost = (s for s in tries.steps if s.changes_state and s.verdict.outcome in ("error_page", "wrong_effect"))
    if step := next(lost, None):
        return failed(
            f'"{wanted.value}" may not have gone through ({step.verdict.seen}), and I did not risk doing it twice.'
        )
    controls = action_controls(wanted, turn)
    # A row is checked just before its control is pressed, and a page's item has been checked already.
    if not any(control.item is not None for control in controls) and (preparing := _prepare(turn)):
        return preparing
    form = next((control.form for control in controls), None)
    if form is not None and (asking := missing(turn, form)):
        return asking
    if doing := tries.first(_ways(controls, tries, turn.page)) or (None if controls else _back_to_list(turn)):
        return doing
    if tries.steps:
        return failed(f'"{wanted.value}" did not go through: {check.seen or tries.steps[-1].verdict.seen}.')
    return failed(f'I found no button on the page that clearly means "{wanted.value}".')


def action_controls(constraint: Constraint, turn: Turn) -> list[Element]:
    """The picked item's controls for the action, surest first. Those that cannot be told apart are left out."""
    value, via, ranked = constraint.texts[0], constraint.via, []
    for element in _own_controls(turn):
        label = element.name if any(map(str.isalpha, element.name)) else element.hint
        remembered = Offer(element).is_remembered(via) or bool(via and via.option and same(label, via.option))
        place = keep_meaning(value)
        named = keep_meaning(label) == place if place else bool(roots(value)) and roots(value) <= roots(label)
        if (
            not (remembered or named)
            or element.checked
            or (says(label, "deed.undone") and not says(value, "deed.undone"))
        ):
            continue
        exact = remembered or same(label, value)
        verb = says(label, "deed.verbs") or keep_meaning(label) in ("follow", None)
        # A bare "Basket" in the page's header only leads there.
        leads = element.region in _SITE_FRAME or element.role == "link" or element.expanded is not None
        if (
            remembered
            or (exact and (verb or element.item is not None))
            or (place and (verb or not leads) and not says(label, "deed.aside"))
        ):
            ranked.append(((not remembered, not verb, element.region in _SITE_FRAME, not exact), element))
    ranked.sort(key=lambda pair: pair[0])
    return [
        element
        for rank, element in ranked
        if all(
            (other.name, other.row) == (element.name, element.row)
            for each, other in ranked
            if each == rank and other.hidden == element.hidden and other.opener == element.opener
        )
    ]


def _own_controls(turn: Turn) -> list[Element]:
    """The controls that act on the item in hand, and not on its neighbours or on the whole site."""
    page, picked = turn.page, turn.state.picked
    usable = [e for e in page.elements if not is_field(e) and len(words(e.name)) <= _MAX_LABEL_WORDS]
    rows = [
        at for at, item in enumerate(page.items) if picked and (item.title, item.href) == (picked.title, picked.href)
    ]
    if picked is None or page.url == picked.href or same(page.heading, picked.title) or not rows:
        return [element for element in usable if element.item is None]
    row = next((at for at in rows if page.items[at].text == picked.text), rows[0])
    return [element for element in usable if element.item == row]


def _back_to_list(turn: Turn) -> Decision | None:
    """Some sites have the control only beside each result."""
    picking = {step.id for step in turn.job.plan.steps if step.kind == "pick"}
    opened = [step for step in turn.trail.steps if step.plan_step in picking and step.url != step.url_before]
    tries = turn.tries("go back to the list")
    return tries.take(go(opened[-1].url_before)) if opened and not tries.steps else None


def _may_have_gone_through(turn: Turn) -> bool:
    last = turn.trail.steps[-1]
    sent = bool(last.writes) or last.stored or last.url != last.url_before
    return last.action.kind == "wait" or (last.verdict.outcome != "blocked" and sent)


def _prepare(turn: Turn) -> Decision | None:
    """Chooses the item's variant. An item that still misses a hard constraint is not acted on."""
    page = turn.page
    for constraint in (c for c in turn.job.constraints if c.kind != "terminal_action" and not turn.is_met(c.id)):
        if constraint.kind in ("attribute", "filter"):
            variants = [o for value in constraint.texts for o in choices(constraint, value, page) if o.has_state]
            actions = (action for offer in variants if offer.element.item is None for action in take(offer, page))
            if choosing := turn.tries(f"choose {constraint.describe()}", constraint.id).first(actions):
                return choosing
        if constraint.hard:
            return failed(
                f"I left the item alone, because I could not confirm that {claim(constraint)}.", "unconfirmed"
            )
    return None


def _ways(controls: list[Element], tries: Tries, page: Page) -> Iterator[Action]:
    # Once a control has changed the page, only the menu or dialog that it opened may be used.
    changed = any(step.verdict.outcome == "worked" and step.action.expect == _ACCEPTED for step in tries.steps)
    for control in (each for each in controls if not each.disabled):
        if changed and not (control.opener is not None or control.region == "dialog" or control.role == "menuitem"):
            continue
        if control.hidden:
            yield from reveal(control, page)
        elif control.role in TICK_ROLES:
            yield tick(control)
        elif control.expanded is False or any(e.opener == control.id and e.hidden for e in page.elements):
            yield click(control)
        elif not control.expanded:
            yield click(control).model_copy(update={"expect": _ACCEPTED})
            if tries.just_now and tries.just_now.verdict.outcome == "no_effect" and not page.effect.exchanges:
                yield Action(kind="press", element=control.id, target=control.target, value="Enter", expect=_ACCEPTED)
