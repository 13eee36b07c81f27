"""Whether what was to be done with an item was done. Only the site's own answer counts."""

from asusual.core.constraints import Constraint
from asusual.core.execution import Check, Situation, Step
from asusual.core.meanings import keep_meaning
from asusual.core.page import Element, Page
from asusual.core.ranges import numbers
from asusual.core.step_facts import page_before
from asusual.core.text import mentions, words
from asusual.core.vocabulary import says, senses
from asusual.nodes.checker.finding import Finding, doubted, proved, refuted
from asusual.nodes.checker.names import content_words, is_negated, is_value
from asusual.nodes.checker.sending import last_action, real_writes, was_accepted, was_refused

MOST_LABEL_WORDS = 6
"""A longer name is a sentence or a title that happens to hold the action's word."""


def check_action(constraint: Constraint, earlier: Check, situation: Situation, *, at_item: bool) -> Finding | None:
    """`at_item` says that the page is that of the right item, so that its controls show what is done already."""
    action, steps, last = constraint.texts[0], situation.trail.steps, last_action(situation)
    if keep_meaning(action) is None and says(action, "deed.buying"):
        return proved(earlier.seen) if earlier.status == "met" else _check_purchase(situation)
    attempts = [step for step in steps if _is_attempt(step, constraint)]
    if last and last in attempts and last.verdict.outcome != "blocked" and _is_undoing(_name(last), action):
        return doubted(f'"{_name(last)}" was pressed, which undoes it')
    if earlier.status == "met" and attempts:
        return proved(earlier.seen)
    if last and last in attempts:
        return _check_attempt(last, action, situation)
    if (
        earlier.status == "unmet"
        and attempts
        and not any(s.changes_state for s in steps[steps.index(attempts[-1]) + 1 :])
    ):
        return refuted(earlier.seen)
    own = [each for each in situation.page.elements if each.item is None]
    done = _undoers(own, action) if at_item else []
    offered = any(
        _is_about(e.name, action) and e.role == "button" and e not in done and not says(e.name, "deed.aside")
        for e in own
    )
    return proved(f'the control reads "{done[0].name}"') if done and not offered else None


def _check_purchase(situation: Situation) -> Finding | None:
    paying = next((s for s in reversed(situation.trail.steps) if s.risk == "pay" and s.changes_state), None)
    if paying is None:
        return None
    if paying.recovered and paying.verdict.outcome == "worked":
        return proved(paying.verdict.seen)
    if was_refused(paying):
        return refuted("the site refused the order")
    before, page = page_before(paying, situation), situation.page
    old = before.text.splitlines() if before else None
    new = [*paying.appeared, *(line for line in page.text.splitlines() if old is not None and line not in old)]
    confirmation = next((line for line in new if says(line, "deed.bought") and not is_negated(line)), None)
    return proved(f'the site says "{confirmation}"') if confirmation and was_accepted(paying) else None


def _check_attempt(step: Step, action: str, situation: Situation) -> Finding | None:
    page, before = situation.page, page_before(step, situation)
    if step.recovered:
        return proved(step.verdict.seen) if step.verdict.outcome == "worked" else None
    if was_refused(step):
        return refuted(f"the site answered with error {real_writes(step)[-1].status}")
    if step.verdict.outcome == "blocked" or page.is_broken:
        return None
    since = situation.trail.steps[situation.trail.steps.index(step) :]
    appeared = [line for each in since for line in each.appeared]
    fresh = [alert for alert in page.alerts if (alert not in before.alerts if before else alert in appeared)]
    messages = [*filter(None, [page.effect.alert]), *fresh]
    title = step.item.title if step.item else before.heading if before else ""
    for message in messages:
        said = message.replace(title, " ") if title else message
        if says(said, "deed.refused"):
            # The verifier too must have taken it for the answer to this action.
            return Finding(False, f'the site says "{message}"', solid=step.verdict.outcome == "wrong_effect")
        if says(said, "obstacle.login") or is_negated(said):
            return doubted(f'the site says "{message}"')
    if confirmation := next((m for m in messages if _confirms(m, title, action, step)), None):
        return proved(f'the site says "{confirmation}"')
    if before and (changed := _check_change(step, action, title, before, page)):
        return changed
    if keep_meaning(action) is None and is_value(_name(step), action) and step.entered and was_accepted(step):
        return proved(f'the site accepted the form that "{_name(step)}" sent')
    return None


def _confirms(message: str, title: str, action: str, step: Step) -> bool:
    said = message.replace(title, " ") if title else message
    if says(said, "page.remove") or keep_meaning(said) not in (None, keep_meaning(action)):
        return False
    if says(said, "deed.confirmed"):
        return _is_about(said, action) or _is_about(_name(step), action)
    return _is_about(said, action) and said != message and was_accepted(step)


def _check_change(step: Step, action: str, title: str, before: Page, page: Page) -> Finding | None:
    if step.url != step.url_before and _is_about(page.heading, action) and title and mentions(page.text, title):
        # An empty cart may suggest the item, but it has nothing to take out.
        held = any(says(e.name, "page.remove") and e.region in (None, "main") for e in page.elements)
        return proved(f'"{page.heading}" lists "{title}"') if held and step.changes_state else None
    were, are = (_undoers(each.elements, action) for each in (before, page))
    if len(are) > len(were) and page.heading == before.heading:
        return proved(f'the control now reads "{are[-1].name}"')
    counts = [_count(each, action) for each in (before, page)]
    if keep_meaning(action) and counts[1] > counts[0] and page.heading == before.heading:
        return proved(f"the count beside the {keep_meaning(action)} went up")
    return None


def _count(page: Page, action: str) -> float:
    labels = (e.name for e in page.elements if e.item is None and len(words(e.name)) <= MOST_LABEL_WORDS)
    return sum(sum(numbers(label)) for label in labels if _is_about(label, action))


def _name(step: Step) -> str:
    return (step.action.target.name if step.action.target else None) or ""


def _is_attempt(step: Step, constraint: Constraint) -> bool:
    presses = step.action.kind in ("click", "press", "check", "uncheck", "select", "navigate") or step.action.submit
    named = step.changes_state and _is_about(_name(step), constraint.texts[0])
    return presses and (step.action.serves == constraint.id or named)


def _is_about(label: str, action: str) -> bool:
    """Whether it speaks of the action, done or undone: "Following" and "Unfollow" are both about following."""
    spoken = content_words(label) | content_words(" ".join(word.removeprefix("un") for word in words(label)))
    if (place := keep_meaning(action)) is None:
        return bool(content_words(action)) and content_words(action) <= spoken
    if named := keep_meaning(label):
        return named == place
    return any(content_words(phrase) <= spoken for phrase in senses("keep.places")[place])


def _is_undoing(label: str, action: str) -> bool:
    return _is_about(label, action) and says(label, "deed.undone") and not says(action, "deed.undone")


def _undoers(controls: list[Element], action: str) -> list[Element]:
    """The controls that show the action as done. Those in a site's frame are about the site, and not the item."""
    shown = (e for e in controls if not e.hidden and e.region not in ("nav", "header", "footer"))
    return [
        control
        for control in shown
        if len(words(control.name)) <= MOST_LABEL_WORDS
        and not says(control.name, "deed.aside")
        and (_is_undoing(control.name, action) or (control.checked and _is_about(control.name, action)))
    ]
