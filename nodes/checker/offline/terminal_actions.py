"""Whether what was to be done with an item was done. Only the site's own answer counts."""

from asusual.core.constraints import Constraint
from asusual.core.execution import Check, Situation, Step
from asusual.core.page import Element, Page
from asusual.core.text.matching import contains_phrase, split_words
from asusual.core.text.quantities import parse_numbers
from asusual.core.vocabulary import contains_listed_phrase, word_table
from asusual.core.vocabulary.meanings import parse_keep_destination
from asusual.core.web.aria import NAVIGATION_REGIONS
from asusual.core.web.exchanges import without_beacons
from asusual.core.web.step_facts import new_alerts, page_before
from asusual.nodes.checker.offline.labels import content_stems, is_negated, label_equals_value
from asusual.nodes.checker.offline.signal import CheckSignal, doubted, proved, refuted
from asusual.nodes.checker.offline.submission import was_accepted, was_refused

MAX_LABEL_WORDS = 6
"""A longer name is a sentence or a title that happens to hold the action's word."""


def check_terminal_action(
    constraint: Constraint, earlier: Check, situation: Situation, *, at_item: bool
) -> CheckSignal | None:
    """`at_item` says that the page is that of the right item, so that its controls show what is done already."""
    action, steps, last = constraint.texts[0], situation.trail.steps, situation.trail.last_non_wait_step
    if parse_keep_destination(action) is None and contains_listed_phrase(action, "terminal_actions.buy_verbs"):
        return proved(earlier.seen) if earlier.status == "met" else _check_purchase(situation)
    attempts = [step for step in steps if _is_attempt(step, constraint)]
    if last and last in attempts and last.verdict.outcome != "blocked" and _is_undo_label(_target_name(last), action):
        return doubted(f'"{_target_name(last)}" was pressed, which undoes it')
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
    done = _undo_controls(own, action) if at_item else []
    offered = any(
        _refers_to_action(e.name, action)
        and e.role == "button"
        and e not in done
        and not contains_listed_phrase(e.name, "terminal_actions.unrelated")
        for e in own
    )
    return proved(f'the control reads "{done[0].name}"') if done and not offered else None


def _check_purchase(situation: Situation) -> CheckSignal | None:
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
    confirmation = next(
        (line for line in new if contains_listed_phrase(line, "messages.order_confirmed") and not is_negated(line)),
        None,
    )
    return proved(f'the site says "{confirmation}"') if confirmation and was_accepted(paying) else None


def _check_attempt(step: Step, action: str, situation: Situation) -> CheckSignal | None:
    page, before = situation.page, page_before(step, situation)
    if step.recovered:
        return proved(step.verdict.seen) if step.verdict.outcome == "worked" else None
    if was_refused(step):
        return refuted(f"the site answered with error {without_beacons(step.writes)[-1].status}")
    if step.verdict.outcome == "blocked" or page.is_broken:
        return None
    if before:
        messages = new_alerts(before, page)
    else:  # a resumed run has lost the page, but its steps recorded what appeared
        since = situation.trail.steps[situation.trail.steps.index(step) :]
        appeared = [line for later in since for line in later.appeared]
        messages = [*filter(None, [page.effect.alert]), *(alert for alert in page.alerts if alert in appeared)]
    title = step.item.title if step.item else before.heading if before else ""
    for message in messages:
        said = message.replace(title, " ") if title else message
        if contains_listed_phrase(said, "messages.refusal"):
            # The verifier too must have taken it for the answer to this action.
            return CheckSignal(
                False, f'the site says "{message}"', is_conclusive=step.verdict.outcome == "wrong_effect"
            )
        if contains_listed_phrase(said, "obstacles.sign_in") or is_negated(said):
            return doubted(f'the site says "{message}"')
    if confirmation := next((m for m in messages if _is_confirmation(m, title, action, step)), None):
        return proved(f'the site says "{confirmation}"')
    if before and (changed := _check_page_change(step, action, title, before, page)):
        return changed
    if (
        parse_keep_destination(action) is None
        and label_equals_value(_target_name(step), action)
        and step.entered
        and was_accepted(step)
    ):
        return proved(f'the site accepted the form that "{_target_name(step)}" sent')
    return None


def _is_confirmation(message: str, title: str, action: str, step: Step) -> bool:
    said = message.replace(title, " ") if title else message
    if contains_listed_phrase(said, "controls.remove") or parse_keep_destination(said) not in (
        None,
        parse_keep_destination(action),
    ):
        return False
    if contains_listed_phrase(said, "messages.success"):
        return _refers_to_action(said, action) or _refers_to_action(_target_name(step), action)
    return _refers_to_action(said, action) and said != message and was_accepted(step)


def _check_page_change(step: Step, action: str, title: str, before: Page, page: Page) -> CheckSignal | None:
    if (
        step.url != step.url_before
        and _refers_to_action(page.heading, action)
        and title
        and contains_phrase(page.text, title)
    ):
        # An empty cart may suggest the item, but it has nothing to take out.
        held = any(
            contains_listed_phrase(e.name, "controls.remove") and e.region in (None, "main") for e in page.elements
        )
        return proved(f'"{page.heading}" lists "{title}"') if held and step.changes_state else None
    were, are = (_undo_controls(each.elements, action) for each in (before, page))
    if len(are) > len(were) and page.heading == before.heading:
        return proved(f'the control now reads "{are[-1].name}"')
    counts = [_badge_count(each, action) for each in (before, page)]
    if parse_keep_destination(action) and counts[1] > counts[0] and page.heading == before.heading:
        return proved(f"the count beside the {parse_keep_destination(action)} went up")
    return None


def _badge_count(page: Page, action: str) -> float:
    labels = (e.name for e in page.elements if e.item is None and len(split_words(e.name)) <= MAX_LABEL_WORDS)
    return sum(sum(parse_numbers(label)) for label in labels if _refers_to_action(label, action))


def _target_name(step: Step) -> str:
    return (step.action.target.name if step.action.target else None) or ""


def _is_attempt(step: Step, constraint: Constraint) -> bool:
    presses = step.action.kind in ("click", "press", "check", "uncheck", "select", "navigate") or step.action.submit
    named = step.changes_state and _refers_to_action(_target_name(step), constraint.texts[0])
    return presses and (step.action.serves == constraint.id or named)


def _refers_to_action(label: str, action: str) -> bool:
    """Whether it speaks of the action, done or undone: "Following" and "Unfollow" are both about following."""
    spoken = content_stems(label) | content_stems(" ".join(word.removeprefix("un") for word in split_words(label)))
    if (place := parse_keep_destination(action)) is None:
        return bool(content_stems(action)) and content_stems(action) <= spoken
    if named := parse_keep_destination(label):
        return named == place
    return any(content_stems(phrase) <= spoken for phrase in word_table("keep.destinations")[place])


def _is_undo_label(label: str, action: str) -> bool:
    return (
        _refers_to_action(label, action)
        and contains_listed_phrase(label, "terminal_actions.already_done")
        and not contains_listed_phrase(action, "terminal_actions.already_done")
    )


def _undo_controls(controls: list[Element], action: str) -> list[Element]:
    """The controls that show the action as done. Those in a site's frame are about the site, and not the item."""
    shown = (e for e in controls if not e.hidden and e.region not in NAVIGATION_REGIONS)
    return [
        control
        for control in shown
        if len(split_words(control.name)) <= MAX_LABEL_WORDS
        and not contains_listed_phrase(control.name, "terminal_actions.unrelated")
        and (_is_undo_label(control.name, action) or (control.checked and _refers_to_action(control.name, action)))
    ]
