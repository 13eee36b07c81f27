"""Does with the open item what the user usually does, once."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision, Situation
from asusual.core.page import Action, Element, Expectation, Page
from asusual.core.text import mentions
from asusual.core.vocabulary import says
from asusual.nodes.checks.deeds import doers, is_about
from asusual.nodes.checks.filters import choices
from asusual.nodes.checks.labels import values_of
from asusual.nodes.checks.offers import TICK_ROLES, apply_button, leads_away, offers
from asusual.nodes.policy.offline.forms import missing
from asusual.nodes.policy.offline.moves import Tries, click, done, failed, go, reveal, take, tick
from asusual.nodes.policy.offline.obstacles import pause


def act(situation: Situation) -> Decision:
    assert situation.step is not None
    checks = {check.constraint_id: check for check in situation.trail.checks}
    deeds = [
        c for c in situation.job.constraints if c.id in situation.step.constraint_ids and c.kind == "terminal_action"
    ]
    if not deeds:
        return failed("The step does not say what to do with the item.")
    deed = next((c for c in deeds if c.id not in checks or checks[c.id].status != "met"), None)
    if deed is None:
        return done()
    page, tries = situation.page, Tries(situation, deed.describe())
    if deed.id in checks and checks[deed.id].status == "unmet":
        return failed(f'"{deed.value}" did not go through: {checks[deed.id].seen}.')
    if tries.just_now and _may_have_gone_through(situation):
        if situation.trail.steps[-1].action.kind != "wait" and (waiting := tries.first([pause()])):
            return waiting
        return failed(f'The site gave no sign that "{deed.value}" went through, and it is not tried twice.')
    if lost := next(
        (s for s in tries.steps if s.changes_state and s.verdict.outcome in ("error_page", "wrong_effect")), None
    ):
        return failed(f'"{deed.value}" may not have gone through ({lost.verdict.seen}), and it is not tried twice.')
    unmet = [c for c in situation.job.constraints if c.id in checks and checks[c.id].status != "met"]
    if preparing := _prepare([c for c in unmet if c.kind != "terminal_action"], situation):
        return preparing
    controls = [control for control in doers(deed, situation) if not control.disabled]
    form = next((control.form for control in doers(deed, situation)), None)
    if form is not None and (asking := missing(situation, form)):
        return asking
    if doing := tries.first(_ways(controls, tries, page)):
        return doing
    if not controls and (otherwise := _in_bulk(deed, tries, situation) or _back_to_list(situation)):
        return otherwise
    if tries.steps:
        return failed(f'"{deed.value}" did not go through: {tries.steps[-1].verdict.seen}.')
    return failed(f'This page has no usable control for "{deed.value}".')


def _back_to_list(situation: Situation) -> Decision | None:
    """Some sites have the control only beside each result."""
    picking = {step.id for step in situation.job.plan.steps if step.kind == "pick"}
    opened = [step for step in situation.trail.steps if step.plan_step in picking and step.url != step.url_before]
    tries = Tries(situation, "go back to the list")
    return tries.first([go(opened[-1].url_before)]) if opened and not tries.steps else None


def _in_bulk(deed: Constraint, tries: Tries, situation: Situation) -> Decision | None:
    """Tables act on the rows that are ticked, through one menu or bar for them all."""
    page, picked = situation.page, situation.trail.findings.picked
    boxes = [e for e in page.elements if e.role == "checkbox" and mentions(f"{e.name} {e.hint}", "select")]
    boxes = [box for box in boxes if box.item is not None]
    own = [box for box in boxes if picked and page.items[box.item or 0].text == picked.text]
    if len(own) != 1 or any(box.checked for box in boxes if box not in own):
        return None
    preparing = Tries(situation, f"get ready to {deed.value}")
    if not own[0].checked:
        return preparing.first([tick(own[0])])
    usable = (o for o in offers(page) if o.usable and o.element.item is None and not leads_away(o.element, page))
    offer = next((o for o in usable if is_about(o.label, deed) and not says(o.label, "deed.undone")), None)
    if offer and offer.option and not offer.chosen:
        return preparing.first(take(offer, page))
    button = offer and (apply_button(page, offer.element) if offer.option else offer.element)
    return tries.first([click(button).model_copy(update={"expect": Expectation(kind="accepted")})]) if button else None


def _may_have_gone_through(situation: Situation) -> bool:
    last = situation.trail.steps[-1]
    sent = any(exchange.method != "GET" for exchange in situation.page.effect.exchanges)
    return last.action.kind == "wait" or (last.verdict.outcome != "blocked" and (sent or last.url != last.url_before))


def _prepare(unmet: list[Constraint], situation: Situation) -> Decision | None:
    """Chooses the item's variant. An item that still misses a hard constraint is not acted on."""
    page = situation.page
    for constraint in unmet:
        if constraint.kind in ("attribute", "filter"):
            variants = [o for value in values_of(constraint) for o in choices(constraint, value, page) if o.has_state]
            actions = (action for offer in variants if offer.element.item is None for action in take(offer, page))
            if choosing := Tries(situation, f"choose {constraint.describe()}").first(actions):
                return choosing
        if constraint.hard:
            return failed(f"Left the item alone, because it was not seen to meet {constraint.describe()}.")
    return None


def _ways(controls: list[Element], tries: Tries, page: Page) -> Iterator[Action]:
    # Once a control has changed the page, only the menu or dialog that it opened may be used.
    changed = any(step.verdict.outcome == "worked" and step.action.expect.kind == "accepted" for step in tries.steps)
    for control in controls:
        if changed and not (control.opener is not None or control.region == "dialog" or control.role == "menuitem"):
            continue
        if control.hidden:
            yield from reveal(control, page)
        elif control.role in TICK_ROLES:
            yield tick(control)
        elif control.expanded is False or any(
            element.opener == control.id and element.hidden for element in page.elements
        ):
            yield click(control)
        elif not control.expanded:
            yield click(control).model_copy(update={"expect": Expectation(kind="accepted")})
            if tries.just_now and tries.just_now.verdict.outcome == "no_effect" and not page.effect.exchanges:
                accepted = Expectation(kind="accepted")
                yield Action(kind="press", element=control.id, target=control.target, value="Enter", expect=accepted)
    if not controls:
        menus = (e for e in page.elements if e.expanded is False and e.item is None and not e.hidden)
        yield from (click(menu) for menu in menus if says(menu.name or menu.hint, "deed.menus"))
