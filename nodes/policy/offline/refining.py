"""Brings a list to the state in which its sorts and filters all hold at once."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision, Step
from asusual.core.page import Action, Element
from asusual.core.phrasing import action_phrase, qualifier
from asusual.core.text import mentions
from asusual.nodes.policy.offline.actions import click, go, pause, press, tick
from asusual.nodes.policy.offline.filters import choices, entries, is_entered
from asusual.nodes.policy.offline.labels import about, bare, roots, same
from asusual.nodes.policy.offline.offers import apply_button, carried, offers, suggestion
from asusual.nodes.policy.offline.remembered import grounded
from asusual.nodes.policy.offline.results import is_empty
from asusual.nodes.policy.offline.sorting import sorters
from asusual.nodes.policy.offline.turn import Tries, Turn, done, failed
from asusual.nodes.policy.offline.widgets import ways


def refine(turn: Turn) -> Decision:
    """Applies this step's constraints, and again any earlier one that has come undone."""
    step, waived = turn.step, turn.state.waived
    assert step is not None
    by_id = {constraint.id: constraint for constraint in turn.job.constraints}
    steps = [each for each in turn.job.plan.steps if each.enabled and each.kind == step.kind]
    due = [by_id[id] for each in steps[: steps.index(step) + 1] for id in each.constraint_ids if id in by_id]
    for constraint in (each for each in due if each.id not in waived):
        if stated := _overruled(constraint, turn):
            turn.revised.append(stated)
            if is_entered(stated, turn.page):
                continue
        outcome = _apply(grounded(stated or constraint, turn.job), turn, met=not stated and turn.is_met(constraint.id))
        if isinstance(outcome, Decision):
            return outcome
        if outcome:
            waived[constraint.id] = outcome
    # A filter that the list could not take can still be met by the choice of a result.
    picking = turn.plans("pick") and bool(turn.page.items) and not is_empty(turn.page)
    left = [by_id[id] for id in step.constraint_ids if id in waived]
    left = [each for each in left if not (picking and each.hard and each.kind != "sort")]
    return (
        failed(f"I could not get results {qualifier(left[0])}: {waived[left[0].id]}.", "unconfirmed")
        if left
        else done()
    )


def unsent_button(turn: Turn) -> Element | None:
    """The button that has yet to send what the last action entered."""
    page, last = turn.page, turn.trail.steps[-1]
    if last.action.kind not in ("select", "check", "uncheck", "type"):
        return None
    if last.url != last.url_before or last.verdict.outcome == "blocked":
        return None
    if page.effect.exchanges and (last.action.kind != "type" or last.action.submit):
        return None
    control = next((element for element in page.elements if element.target == last.action.target), None)
    return apply_button(page, control) if control else None


def _apply(constraint: Constraint, turn: Turn, *, met: bool) -> Decision | str | None:
    """The next action for a constraint; or why there is none; or None once it holds."""
    page, tries = turn.page, turn.tries(constraint.describe(), constraint.id)
    last = tries.just_now
    if last and constraint.kind != "sort" and not constraint.hard and is_empty(page) and not unsent_button(turn):
        return _withdraw(constraint, last, turn)
    if last and (finishing := tries.first(_finish(constraint, last, turn, met=met))):
        return finishing
    in_address = carried(page.url, constraint)
    # Results may fit by chance, and the user is still to be left with the site's own control set.
    only_opened = last is not None and any(e.expanded and e.id == last.action.element for e in page.elements)
    set_already = in_address or _is_set(constraint, turn) or (bool(tries.steps) and not only_opened)
    if met and set_already and not _has_more_values(constraint, turn):
        return None
    # Many controls toggle, so one that may have taken effect is not worked again.
    worked = any(step.action.kind != "navigate" or step.action.target for step in tries.steps)
    if in_address and worked and turn.check(constraint.id).status == "unverified":
        return turn.check(constraint.id).seen or "nothing on the page shows it"
    if not constraint.hard and is_empty(page):
        return "the list is empty"
    if moved := tries.first(ways(constraint, page)):
        return moved
    if met:
        return None
    lagging = last is not None and last is turn.trail.steps[-1] and last.verdict.outcome == "worked"
    waiting = turn.tries(f"wait for {constraint.describe()}", constraint.id).first([pause()] * lagging)
    return waiting or _why_not(constraint, tries, turn)


def _is_set(constraint: Constraint, turn: Turn) -> bool:
    if constraint.kind == "sort":
        return any(offer.chosen or offer.element.sorted for offer in sorters(constraint, turn.page))
    return is_entered(constraint, turn.page)


def _finish(constraint: Constraint, last: Step, turn: Turn, *, met: bool) -> Iterator[Action]:
    """What an entry still needs: its suggestion chosen, or its form sent."""
    offered = suggestion(last.action.value or "", turn.page) if last.action.kind == "type" else None
    if offered and (offered.role == "option" or not last.action.submit):
        yield click(offered)
    elif (
        not met
        and all(entry.filled for entry in entries(constraint, turn.page)[1:])
        and (button := unsent_button(turn))
    ):
        yield from press(button, turn.page)


def _has_more_values(constraint: Constraint, turn: Turn) -> bool:
    each = [choices(constraint, value, turn.page) for value in constraint.texts if constraint.op == "in"]
    return any(found and found[0].element.role == "checkbox" and not found[0].chosen for found in each)


def _withdraw(constraint: Constraint, last: Step, turn: Turn) -> Decision | str:
    """A habit must not leave the user with nothing."""
    page = turn.page
    ticked = [o for value in constraint.texts for o in choices(constraint, value, page) if o.element.checked]
    undo = [go(last.url_before)] if last.url_before != page.url else [tick(o.element, False) for o in ticked]
    reason = turn.state.waived[constraint.id] = "it would leave no results"
    return turn.tries(f"take back {constraint.describe()}").first([*undo, go(page.url)]) or reason


def _why_not(constraint: Constraint, tries: Tries, turn: Turn) -> str:
    if not tries.steps:
        return "the site offers no such choice here"
    last = tries.steps[-1]
    if last.verdict.outcome != "worked":
        return f"trying to {action_phrase(last.action)} did not work ({last.verdict.seen})"
    return turn.check(constraint.id).seen or "no control on the page applied it"


def _overruled(habit: Constraint, turn: Turn) -> Constraint | None:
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
    if any(mentions(said, value) for value in values):
        return None
    groups = {o.element.group for value in values for o in choices(habit, value, page) if not o.option} - {None}
    for offer in offers(page):
        sibling = offer.element.group in groups or about(offer.context, habit.key)
        sibling |= any(same(option.label, value) for option in offer.element.options for value in values)
        if sibling and offer.element.item is None and roots(offer.label) and mentions(said, bare(offer.label)):
            own = {"value": bare(offer.label), "op": "eq", "source": "request", "hard": True, "confidence": 1.0}
            return habit.model_copy(update=own | {"via": None, "evidence": [], "why": "", "habit_id": None})
    return None
