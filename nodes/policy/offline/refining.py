"""Brings a list to the state in which its sorts and filters all hold at once."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint
from asusual.core.execution import Check, Decision, Situation, Step
from asusual.core.page import Action
from asusual.nodes.checks.filters import choices
from asusual.nodes.checks.grounding import grounded
from asusual.nodes.checks.items import fits, is_empty, rank
from asusual.nodes.checks.labels import values_of
from asusual.nodes.checks.offers import carried
from asusual.nodes.checks.sorting import ordering_of
from asusual.nodes.checks.witness import see, unsent
from asusual.nodes.policy.offline.moves import Tries, click, done, failed, found, go, keeping, press, tick
from asusual.nodes.policy.offline.obstacles import pause
from asusual.nodes.policy.offline.picking import left_over
from asusual.nodes.policy.offline.rereading import reread
from asusual.nodes.policy.offline.search_box import search_box, search_with
from asusual.nodes.policy.offline.sifting import sift
from asusual.nodes.policy.offline.suggestions import suggestion
from asusual.nodes.policy.offline.widgets import ways

_NO_CONTROL = "the site offers no such choice here"


def refine(situation: Situation) -> Decision:
    """Applies this step's constraints, and again any earlier one that has come undone."""
    step = situation.step
    assert step is not None
    by_id = {constraint.id: constraint for constraint in situation.job.constraints}
    steps = [s for s in situation.job.plan.steps if s.enabled and s.kind == step.kind]
    due = [by_id[id] for s in steps[: steps.index(step) + 1] for id in s.constraint_ids if id in by_id]
    revised = []
    for constraint in due:
        if constraint.id in situation.trail.findings.waived:
            continue
        if better := reread(constraint, situation):
            by_id[constraint.id] = better
            revised.append(better)
        outcome = settle(grounded(by_id[constraint.id], situation.job), situation, fresh=better is not None)
        if isinstance(outcome, Decision):
            return keeping(situation, outcome).model_copy(update={"revised": revised})
        if outcome:
            situation = found(situation, waived={**situation.trail.findings.waived, constraint.id: outcome})
    waived = situation.trail.findings.waived
    left = [by_id[id] for id in step.constraint_ids if id in waived and not _can_wait(by_id[id], situation)]
    decision = failed(f"Could not apply {left[0].describe()}: {waived[left[0].id]}.") if left else done()
    if not left and step is steps[-1] and not _picks(situation) and _can_sift(situation):
        decision = sift(situation)
    return keeping(situation, decision).model_copy(update={"revised": revised})


def settle(constraint: Constraint, situation: Situation, *, fresh: bool = False) -> Decision | str | None:
    """The next action for a constraint; or why there is none; or None once it holds."""
    page, tries = situation.page, Tries(situation, constraint.describe())
    last = tries.just_now
    if last and constraint.kind != "sort" and is_empty(page) and not unsent(situation):
        box = search_box(situation)
        if box and last.action.target == box.target:
            return _withdraw(constraint, last, situation, _NO_CONTROL)
        if not constraint.hard:
            return _withdraw(constraint, last, situation, "it would leave no results")
    if last and (finishing := tries.first(_finish(constraint, last, situation))):
        return finishing
    check = next((c for c in situation.trail.checks if c.constraint_id == constraint.id), None)
    sight = see(constraint, page)
    met = sight.holds if fresh or check is None else check.status == "met"
    only_opened = last is not None and any(e.expanded and e.id == last.action.element for e in page.elements)
    by_chance = sight.status == "implied" and (only_opened or not (tries.steps or carried(page.url, constraint)))
    if met and not by_chance and not _has_more_values(constraint, situation):
        return None
    # Many controls toggle, so one that may have taken effect is not worked again.
    worked = any(step.action.kind != "navigate" or step.action.target for step in tries.steps)
    if sight.status == "unknown" and carried(page.url, constraint) and (met or worked):
        return None if met else "the address holds it, but nothing on the page does"
    if not constraint.hard and is_empty(page):
        return "the list is empty"
    if moved := tries.first(ways(constraint, situation)):
        return moved
    lagging = last is not None and last is situation.trail.steps[-1] and last.verdict.outcome == "worked"
    if not met and lagging and (waiting := Tries(situation, f"wait for {constraint.describe()}").first([pause()])):
        return waiting
    return None if met else tries.first(search_with(constraint, situation)) or _why_not(tries, check)


def _finish(constraint: Constraint, last: Step, situation: Situation) -> Iterator[Action]:
    """What an entry still needs: its suggestion chosen, or its form sent."""
    offered = suggestion(last.action.value or "", situation.page) if last.action.kind == "type" else None
    if offered and (offered.role == "option" or not last.action.submit):
        yield click(offered)
    # Until the form is sent, the results still say otherwise.
    elif (button := unsent(situation)) and see(constraint, situation.page.model_copy(update={"items": []})).holds:
        yield from press(button, situation.page)


def _has_more_values(constraint: Constraint, situation: Situation) -> bool:
    if constraint.op != "in":
        return False
    each = [choices(constraint, value, situation.page) for value in values_of(constraint)]
    return any(found and found[0].element.role == "checkbox" and not found[0].chosen for found in each)


def _withdraw(constraint: Constraint, last: Step, situation: Situation, reason: str) -> Decision | str:
    """Neither a habit nor a guess at a search must leave the user with nothing."""
    page = situation.page
    ticked = [o for value in values_of(constraint) for o in choices(constraint, value, page) if o.element.checked]
    undo = [go(last.url_before)] if last.url_before != page.url else [tick(o.element, False) for o in ticked]
    decision = Tries(situation, f"take back {constraint.describe()}").first([*undo, go(page.url)])
    waived = {**situation.trail.findings.waived, constraint.id: reason}
    return keeping(found(situation, waived=waived), decision) if decision else reason


def _why_not(tries: Tries, check: Check | None) -> str:
    if not tries.steps:
        return _NO_CONTROL
    last = tries.steps[-1]
    if last.verdict.outcome != "worked":
        return f"{last.action.describe()} did not work ({last.verdict.seen})"
    return check.seen if check and check.seen else "no control on the page applied it"


def _can_wait(constraint: Constraint, situation: Situation) -> bool:
    """Whether a hard constraint that the list could not take can be met by choosing among its results."""
    items = situation.page.items
    if not constraint.hard or not items or is_empty(situation.page):
        return False
    # A control that is there and did not work is reported, since the user was to be shown the site's own list.
    if not _picks(situation) and situation.trail.findings.waived[constraint.id] != _NO_CONTROL:
        return False
    if constraint.kind == "sort":
        wanted = ordering_of(constraint)
        return wanted.direction is not None and any(rank(item, wanted.key) is not None for item in items)
    opens = any(step.kind == "pick" and step.enabled for step in situation.job.plan.steps)
    return (
        opens
        or (bool(items[0].cells) and constraint.op == "eq")
        or any(fits(item, constraint) is not None for item in items)
    )


def _picks(situation: Situation) -> bool:
    return any(step.kind in ("pick", "answer") and step.enabled for step in situation.job.plan.steps)


def _can_sift(situation: Situation) -> bool:
    filters, order = left_over(situation)
    left = [*filters, *filter(None, [order])]
    return bool(left) and (bool(situation.trail.findings.pages) or all(_can_wait(c, situation) for c in left))
