"""Does with the chosen item what the user usually does, once."""

from collections.abc import Iterator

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


def run_act_step(turn: OfflineTurn) -> Decision:
    assert turn.step is not None
    intent = turn.job.intent
    actions = [c for c in turn.job.constraints if c.id in turn.step.constraint_ids and c.kind == "terminal_action"]
    if not actions:
        return step_failed("The step does not say what to do with the item.")
    wanted = next((each for each in actions if not turn.is_met(each.id)), None)
    if wanted is None:
        return step_done()
    if intent.quantity > 1 or intent.count > 1 or intent.items or intent.condition:
        return step_needs_model("Checking a condition" if intent.condition else "Handling more than one item")
    tries, check = turn.attempts_for(wanted.describe(), wanted.id), turn.check(wanted.id)
    if check.status == "unmet":
        return step_failed(f'I could not confirm that "{wanted.value}" went through: {check.seen}.')
    if tries.latest_step and _may_have_gone_through(turn):
        if turn.trail.steps[-1].action.kind != "wait" and (waiting := tries.try_next([wait_action()])):
            return waiting
        return step_failed(
            f'The site gave no sign that "{wanted.value}" went through, and I did not risk doing it twice.'
        )
    lost = (s for s in tries.steps if s.changes_state and s.verdict.outcome in ("error_page", "wrong_effect"))
    if step := next(lost, None):
        return step_failed(
            f'"{wanted.value}" may not have gone through ({step.verdict.seen}), and I did not risk doing it twice.'
        )
    controls = find_terminal_action_controls(wanted, turn)
    # A row is checked just before its control is pressed, and a page's item has been checked already.
    if not any(control.item is not None for control in controls) and (preparing := _choose_variant(turn)):
        return preparing
    form = next((control.form for control in controls), None)
    if form is not None and (asking := fill_required_fields(turn, form)):
        return asking
    if doing := tries.try_next(_actions_to_perform(controls, tries, turn.page)) or (
        None if controls else _back_to_list(turn)
    ):
        return doing
    if tries.steps:
        return step_failed(f'"{wanted.value}" did not go through: {check.seen or tries.steps[-1].verdict.seen}.')
    return step_failed(f'I found no button on the page that clearly means "{wanted.value}".')


def find_terminal_action_controls(constraint: Constraint, turn: OfflineTurn) -> list[Element]:
    """The picked item's controls for the action, surest first. Those that cannot be told apart are left out."""
    value, via, ranked = constraint.texts[0], constraint.via, []
    for element in _controls_of_picked_item(turn):
        label = element.name if any(map(str.isalpha, element.name)) else element.hint
        remembered = Selectable(element).is_remembered(via) or bool(
            via and via.option and label_matches_exactly(label, via.option)
        )
        place = parse_keep_destination(value)
        named = (
            parse_keep_destination(label) == place
            if place
            else bool(content_roots(value)) and content_roots(value) <= content_roots(label)
        )
        if (
            not (remembered or named)
            or element.checked
            or (
                contains_listed_phrase(label, "terminal_actions.already_done")
                and not contains_listed_phrase(value, "terminal_actions.already_done")
            )
        ):
            continue
        exact = remembered or label_matches_exactly(label, value)
        verb = contains_listed_phrase(label, "terminal_actions.add_verbs") or parse_keep_destination(label) in (
            "follow",
            None,
        )
        # A bare "Basket" in the page's header only leads there.
        leads = element.region in NAVIGATION_REGIONS or element.role == "link" or element.expanded is not None
        if (
            remembered
            or (exact and (verb or element.item is not None))
            or (place and (verb or not leads) and not contains_listed_phrase(label, "terminal_actions.unrelated"))
        ):
            ranked.append(((not remembered, not verb, element.region in NAVIGATION_REGIONS, not exact), element))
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


def _controls_of_picked_item(turn: OfflineTurn) -> list[Element]:
    """The controls that act on the item in hand, and not on its neighbours or on the whole site."""
    page, picked = turn.page, turn.state.picked
    usable = [e for e in page.elements if not is_text_field(e) and len(split_words(e.name)) <= _MAX_LABEL_WORDS]
    rows = [
        at for at, item in enumerate(page.items) if picked and (item.title, item.href) == (picked.title, picked.href)
    ]
    if picked is None or page.url == picked.href or label_matches_exactly(page.heading, picked.title) or not rows:
        return [element for element in usable if element.item is None]
    row = next((at for at in rows if page.items[at].text == picked.text), rows[0])
    return [element for element in usable if element.item == row]


def _back_to_list(turn: OfflineTurn) -> Decision | None:
    """Some sites have the control only beside each result."""
    picking = {step.id for step in turn.job.plan.steps if step.kind == "pick"}
    opened = [step for step in turn.trail.steps if step.plan_step in picking and step.url != step.url_before]
    tries = turn.attempts_for("go back to the list")
    return tries.try_action(navigate_action(opened[-1].url_before)) if opened and not tries.steps else None


def _may_have_gone_through(turn: OfflineTurn) -> bool:
    last = turn.trail.steps[-1]
    sent = bool(last.writes) or last.stored or last.url != last.url_before
    return last.action.kind == "wait" or (last.verdict.outcome != "blocked" and sent)


def _choose_variant(turn: OfflineTurn) -> Decision | None:
    """Chooses the item's variant. An item that still misses a hard constraint is not acted on."""
    page = turn.page
    for constraint in (c for c in turn.job.constraints if c.kind != "terminal_action" and not turn.is_met(c.id)):
        if constraint.kind in ("attribute", "filter"):
            variants = [
                o for value in constraint.texts for o in find_filter_choices(constraint, value, page) if o.has_state
            ]
            actions = (
                action for offer in variants if offer.element.item is None for action in actions_to_choose(offer, page)
            )
            if choosing := turn.attempts_for(f"choose {constraint.describe()}", constraint.id).try_next(actions):
                return choosing
        if constraint.hard:
            return step_failed(
                f"I left the item alone, because I could not confirm that {format_claim(constraint)}.", "unconfirmed"
            )
    return None


def _actions_to_perform(controls: list[Element], tries: Attempts, page: Page) -> Iterator[Action]:
    # Once a control has changed the page, only the menu or dialog that it opened may be used.
    changed = any(step.verdict.outcome == "worked" and step.action.expect == _EXPECT_ACCEPTED for step in tries.steps)
    for control in (each for each in controls if not each.disabled):
        if changed and not (control.opener is not None or control.region == "dialog" or control.role == "menuitem"):
            continue
        if control.hidden:
            yield from actions_to_reveal(control, page)
        elif control.role in CHECKABLE_ROLES:
            yield checkbox_action(control)
        elif control.expanded is False or any(e.opener == control.id and e.hidden for e in page.elements):
            yield click_action(control)
        elif not control.expanded:
            yield click_action(control).model_copy(update={"expect": _EXPECT_ACCEPTED})
            if tries.latest_step and tries.latest_step.verdict.outcome == "no_effect" and not page.effect.exchanges:
                yield point_at(control, Action(kind="press", value="Enter", expect=_EXPECT_ACCEPTED))
