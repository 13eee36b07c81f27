"""Brings each constraint's check up to date with the page. Nothing else may call a constraint met."""

from urllib.parse import unquote_plus, urlsplit

from asusual.core.constraints import Constraint
from asusual.core.execution import Check, Situation, Step
from asusual.core.page import Element, Page
from asusual.core.sites import on_site
from asusual.core.text import mentions
from asusual.memory.urls.read import parse
from asusual.nodes.checks.deeds import see_deed, tally
from asusual.nodes.checks.filters import choice_of, choices, see_filter
from asusual.nodes.checks.grounding import grounded
from asusual.nodes.checks.items import disorder, fits, is_empty, listing, rank, ranks
from asusual.nodes.checks.labels import roots, same, span_of, values_of
from asusual.nodes.checks.offers import LIST_KINDS, apply_button, carried
from asusual.nodes.checks.sight import UNKNOWN, Sight
from asusual.nodes.checks.sorting import ordering_of, see_sort

_QUOTED = "the page reads "


def witness(situation: Situation, quotes: dict[str, str] | None = None) -> list[Check]:
    """One check for each constraint. `quotes` are a model's, and count only if the page bears them out."""
    earlier = {check.constraint_id: check for check in situation.trail.checks}
    checks = []
    for constraint in situation.job.constraints:
        before = earlier.get(constraint.id) or Check(constraint_id=constraint.id)
        if is_broken(situation.page) or not situation.page.url.startswith("http") or not values_of(constraint):
            checks.append(before)
        else:
            checks.append(
                _check(grounded(constraint, situation.job), before, situation, (quotes or {}).get(constraint.id))
            )
    return checks


def is_broken(page: Page) -> bool:
    return page.error is not None or (page.status or 0) >= 400


def see(constraint: Constraint, page: Page) -> Sight:
    """What this page alone says of a sort, a filter or a field."""
    return see_sort(constraint, page) if constraint.kind == "sort" else see_filter(constraint, page)


def unsent(situation: Situation) -> Element | None:
    """The button that has yet to send what the last action entered."""
    page, steps = situation.page, situation.trail.steps
    if not steps or steps[-1].action.kind not in ("select", "check", "uncheck", "type"):
        return None
    last = steps[-1]
    if last.url != last.url_before or last.verdict.outcome == "blocked":
        return None
    if page.effect.exchanges and (last.action.kind != "type" or last.action.submit):
        return None
    named = [element for element in page.elements if element.target == last.action.target]
    control = next((e for e in named if e.id == last.action.element), named[0] if named else None)
    return apply_button(page, control) if control else None


def has_left_list(situation: Situation) -> bool:
    """Whether a result is open. Its page has controls of its own, which say nothing of the list."""
    kinds = {step.id: step.kind for step in situation.job.plan.steps}
    if situation.trail.findings.picked:
        return True
    own = [
        step for step in situation.trail.steps if kinds.get(step.plan_step or "") not in ("search", "refine", "open")
    ]
    return any(step.url == situation.page.url and _opened_result(step, situation) for step in own)


def _opened_result(step: Step, situation: Situation) -> bool:
    name = step.action.target.name if step.action.target else None
    if step.action.kind != "click" or not name or step.url == step.url_before or not mentions(step.title, name):
        return False
    return not any(same(name, value) for c in situation.job.constraints for value in values_of(c))


def _check(constraint: Constraint, before: Check, situation: Situation, quote: str | None) -> Check:
    page, digest = situation.page, listing(situation.page)
    if before.status == "met" and (constraint.kind not in LIST_KINDS or has_left_list(situation)):
        return before
    if constraint.kind == "site":
        here = on_site(page.url, values_of(constraint))
        sight = Sight("shown", f"on {urlsplit(page.url).netloc}") if here else UNKNOWN
    elif constraint.kind == "episode":
        sight = _see_episode(constraint, situation)
    elif constraint.kind == "terminal_action":
        sight, digest = see_deed(constraint, situation, before.listing), tally(constraint, page)
    elif sifted := _see_sifted(constraint, situation):
        sight = sifted
    elif has_left_list(situation):
        sight = _see_on_result(constraint, situation)
    else:
        sight = _see_on_list(constraint, before, situation)
    if quote and sight.status == "unknown" and _bears_out(quote, constraint, situation):
        sight = Sight("shown", f'{_QUOTED}"{quote}"')
    if sight.holds:
        return Check(constraint_id=constraint.id, status="met", seen=sight.seen, url=page.url, listing=digest)
    waived = situation.trail.findings.waived.get(constraint.id)
    if sight.status == "refuted" or waived:
        return Check(
            constraint_id=constraint.id, status="unmet", seen=waived or sight.seen, url=page.url, listing=digest
        )
    if before.status == "unmet" and (constraint.kind not in LIST_KINDS or has_left_list(situation)):
        return before
    seen = "the address holds it, but nothing on the page does" if carried(page.url, constraint) else ""
    return Check(constraint_id=constraint.id, seen=seen, url=page.url, listing=digest)


def _see_episode(constraint: Constraint, situation: Situation) -> Sight:
    page, wanted = situation.page, str(constraint.value)
    exact = unquote_plus(page.url).rstrip("/") == unquote_plus(wanted).rstrip("/")
    led_here = any(step.action.value == wanted and step.url == page.url for step in situation.trail.steps)
    titled = bool(constraint.title) and mentions(page.title, constraint.title or "")
    # Apps tidy their own addresses, but a page that is gone sends its visitors somewhere else.
    tidied = roots(unquote_plus(wanted)) <= roots(unquote_plus(page.url)) and _path(page.url) == _path(wanted)
    if exact or (led_here and (titled or tidied)):
        return Sight("shown", f'"{page.title or page.url}" is open')
    return Sight("refuted", f"the site went to {page.url} instead") if led_here else UNKNOWN


def _path(url: str) -> str:
    return urlsplit(url).path.rstrip("/")


def _see_on_list(constraint: Constraint, before: Check, situation: Situation) -> Sight:
    page = situation.page
    sight = see(constraint, page)
    if (
        sight.status == "shown"
        and before.status != "met"
        and (unsent(situation) or _awaits_choice(constraint, situation))
    ):
        return UNKNOWN
    if sight.status != "unknown":
        return sight
    was_asked = _in_address(constraint, before.url or "")
    same_list = parse(before.url or "").page == parse(page.url).page
    dropped = was_asked and same_list and not _in_address(constraint, page.url)
    if before.status == "met" and not dropped:
        same_page = before.url == page.url and before.listing == listing(page)
        still_asked = was_asked and _in_address(constraint, page.url)
        if same_page or still_asked or before.seen.startswith(_QUOTED) or not (page.items or is_empty(page)):
            return Sight("shown", before.seen)
    return _see_response(constraint, before, situation)


def _awaits_choice(constraint: Constraint, situation: Situation) -> bool:
    """A place that was typed counts once the site has recognised it."""
    last = next((step for step in reversed(situation.trail.steps) if step.action.kind != "wait"), None)
    return constraint.kind == "location" and last is not None and last.action.kind == "type" and not last.action.submit


def _in_address(constraint: Constraint, url: str) -> bool:
    if constraint.via and constraint.via.param:
        return carried(url, constraint)
    wanted = ordering_of(constraint).column if constraint.kind == "sort" else values_of(constraint)[0]
    return mentions(unquote_plus(url.split("/", 3)[-1]), wanted)


def _see_response(constraint: Constraint, before: Check, situation: Situation) -> Sight:
    """An echo changes only the address. A site that answers the same list's new address with other results took it."""
    page, steps = situation.page, situation.trail.steps
    answered = bool(page.items) and not is_empty(page) and before.listing != listing(page)
    if not (steps and answered and before.url == steps[-1].url_before):
        return UNKNOWN
    last = steps[-1]
    aimed = last.action.why == constraint.describe() and last.verdict.outcome == "worked"
    gained = _in_address(constraint, page.url) and not _in_address(constraint, last.url_before)
    directed = constraint.kind != "sort" or carried(page.url, constraint) or not ordering_of(constraint).direction
    label = last.action.target.name if last.action.target and last.action.kind == "click" else None
    if aimed and ((gained and directed) or (label and any(same(label, value) for value in values_of(constraint)))):
        return Sight("shown", "the results changed when it was applied")
    return UNKNOWN


def _see_sifted(constraint: Constraint, situation: Situation) -> Sight | None:
    """For a list that the site could not narrow, and of which the answer names only what fits."""
    findings = situation.trail.findings
    if not (findings.sifted and findings.matches and constraint.hard and constraint.id in findings.waived):
        return None
    count = len(findings.matches)
    if constraint.kind == "sort":
        wanted = ordering_of(constraint)
        ordered = disorder(ranks(findings.matches, wanted.key), wanted.direction) in (0, None)
        return Sight("shown", f"the site cannot sort so; the answer has the {count} in order") if ordered else None
    fitting = all(fits(item, constraint) for item in findings.matches)
    return Sight("shown", f"the site cannot filter so; the answer has the {count} that fit") if fitting else None


def _see_on_result(constraint: Constraint, situation: Situation) -> Sight:
    """For what the list had no control for: the chosen result's own values, or its page."""
    page, findings = situation.page, situation.trail.findings
    picked = findings.picked
    if constraint.kind == "sort":
        wanted = ordering_of(constraint)
        if picked and constraint.hard and picked in findings.matches and rank(picked, wanted.key) is not None:
            return Sight("shown", f"chosen by {wanted.key} from all {len(findings.matches)} results")
        return UNKNOWN
    variants = [o for value in values_of(constraint) for o in choices(constraint, value, page) if o.has_state]
    if variants:
        chosen = next((offer for offer in variants if offer.chosen), None)
        return Sight("shown", f'"{chosen.label}" is chosen') if chosen else Sight("refuted", "it is not chosen")
    if picked and (verdict := fits(picked, constraint)) is not None:
        return Sight("shown" if verdict else "refuted", f'"{picked.title}" {"fits" if verdict else "does not fit"}')
    if constraint.op in ("eq", "in") and not span_of(constraint):
        for value in values_of(constraint):
            if mentions(page.text, f"{constraint.key} {value}") or mentions(page.heading, value):
                return Sight("shown", f'the page says "{constraint.key}: {value}"')
    return UNKNOWN


def _bears_out(quote: str, constraint: Constraint, situation: Situation) -> bool:
    """Whether the words stand on the page as a statement, and not as a choice that is merely on offer."""
    page = situation.page
    if constraint.kind in ("site", "episode"):
        return False
    if constraint.kind == "terminal_action" and not any(step.changes_state for step in situation.trail.steps):
        return False
    chosen = [e for e in page.elements if e.checked or e.current or choice_of(e) or e.sorted not in (None, "none")]
    states = [f"{e.name} {choice_of(e)}" for e in chosen]
    if any(mentions(state, quote) for state in states):
        return unsent(situation) is None
    idle = [e.name for e in page.elements if e.item is None] + [o.label for e in page.elements for o in e.options]
    if any(same(label, quote) for label in idle) and not same(page.heading, quote):
        return False
    return any(mentions(text, quote) for text in (page.text, page.title, *page.alerts))
