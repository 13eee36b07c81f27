"""Checks whether a terminal action, such as "add to cart", was done. Only the site's own response counts."""

from asusual.core.constraints import Constraint
from asusual.core.execution import Check, Situation, Step
from asusual.core.page import Element, Page
from asusual.core.runs.trails import last_non_wait_step
from asusual.core.text.matching import contains_phrase, split_words
from asusual.core.text.quantities import parse_numbers
from asusual.core.vocabulary import contains_listed_phrase, word_table
from asusual.core.vocabulary.meanings import parse_keep_destination
from asusual.core.web.aria import NAVIGATION_REGIONS
from asusual.core.web.exchanges import without_beacons
from asusual.core.web.step_facts import new_alerts, page_before
from asusual.nodes.checker.offline.labels import content_stems, is_negated, label_equals_value
from asusual.nodes.checker.offline.signal import CheckSignal, doubted, proved, refuted
from asusual.nodes.checker.offline.submission import target_name, was_accepted, was_refused

MAX_LABEL_WORDS = 6
"""A longer name is a sentence or a title that happens to hold the action's word."""


def check_terminal_action(
    constraint: Constraint, earlier: Check, situation: Situation, *, at_item: bool
) -> CheckSignal | None:
    """Checks the response to the latest attempt, or else whether the page shows the action as done already.

    `at_item` says that this is the right item's page. Only then do its controls count as evidence.
    """
    action = constraint.texts[0]
    if parse_keep_destination(action) is None and contains_listed_phrase(action, "terminal_actions.buy_verbs"):
        return proved(earlier.seen) if earlier.status == "met" else _check_purchase(situation)

    steps, last = situation.trail.steps, last_non_wait_step(situation.trail)
    attempts = [step for step in steps if _is_attempt(step, constraint)]
    if last and last in attempts and last.verdict.outcome != "blocked" and _is_undo_label(target_name(last), action):
        return doubted(f'"{target_name(last)}" was pressed, which undoes it')
    if earlier.status == "met" and attempts:
        return proved(earlier.seen)
    if last and last in attempts:
        return _check_attempt(last, action, situation)
    if earlier.status == "unmet" and attempts:
        later_steps = steps[steps.index(attempts[-1]) + 1 :]
        if not any(step.changes_state for step in later_steps):
            return refuted(earlier.seen)
    return _check_already_done(action, situation.page) if at_item else None


def _check_already_done(action: str, page: Page) -> CheckSignal | None:
    """Proves the action if a control shows it as done ("Following"), and no button still offers it ("Follow")."""
    controls = [element for element in page.elements if element.item is None]
    undo_controls = _undo_controls(controls, action)
    is_still_offered = any(
        _refers_to_action(control.name, action)
        and control.role == "button"
        and control not in undo_controls
        and not contains_listed_phrase(control.name, "terminal_actions.unrelated")
        for control in controls
    )
    if undo_controls and not is_still_offered:
        return proved(f'the control reads "{undo_controls[0].name}"')
    return None


def _check_purchase(situation: Situation) -> CheckSignal | None:
    """Proves a purchase if the site accepted the last payment step and then showed an order confirmation."""
    payment = next(
        (step for step in reversed(situation.trail.steps) if step.risk == "pay" and step.changes_state), None
    )
    if payment is None:
        return None
    if payment.recovered and payment.verdict.outcome == "worked":
        return proved(payment.verdict.seen)
    if was_refused(payment):
        return refuted("the site refused the order")
    before, page = page_before(payment, situation), situation.page
    new_lines = list(payment.appeared)
    if before:
        old_lines = before.text.splitlines()
        new_lines += [line for line in page.text.splitlines() if line not in old_lines]
    confirmation = next(
        (
            line
            for line in new_lines
            if contains_listed_phrase(line, "messages.order_confirmed") and not is_negated(line)
        ),
        None,
    )
    return proved(f'the site says "{confirmation}"') if confirmation and was_accepted(payment) else None


def _check_attempt(step: Step, action: str, situation: Situation) -> CheckSignal | None:
    """Checks the site's response to one attempt: its status, then its messages, then what changed on the page."""
    page, before = situation.page, page_before(step, situation)
    if step.recovered:
        return proved(step.verdict.seen) if step.verdict.outcome == "worked" else None
    if was_refused(step):
        return refuted(f"the site answered with error {without_beacons(step.writes)[-1].status}")
    if step.verdict.outcome == "blocked" or page.is_broken:
        return None

    messages = new_alerts(before, page) if before else _recorded_alerts(step, situation)
    heading = before.heading if before else ""
    title = step.item.title if step.item else heading
    if by_messages := _check_messages(messages, title, action, step):
        return by_messages
    if before and (by_change := _check_page_change(step, action, title, before, page)):
        return by_change
    is_named_submit = parse_keep_destination(action) is None and label_equals_value(target_name(step), action)
    if is_named_submit and step.entered and was_accepted(step):
        return proved(f'the site accepted the form that "{target_name(step)}" sent')
    return None


def _recorded_alerts(step: Step, situation: Situation) -> list[str]:
    """Returns the alerts that appeared since the step, for a resumed run that no longer has the page before it."""
    page, steps = situation.page, situation.trail.steps
    appeared = [line for later in steps[steps.index(step) :] for line in later.appeared]
    alerts = [alert for alert in page.alerts if alert in appeared]
    return [page.effect.alert, *alerts] if page.effect.alert else alerts


def _check_messages(messages: list[str], title: str, action: str, step: Step) -> CheckSignal | None:
    """Looks for a refusal or a doubtful message first, and for a confirmation only if there is none."""
    for message in messages:
        wording = _without_title(message, title)
        if contains_listed_phrase(wording, "messages.refusal"):
            # The refusal is conclusive only if the verifier also took it for the response to this action.
            is_conclusive = step.verdict.outcome == "wrong_effect"
            return CheckSignal(False, f'the site says "{message}"', is_conclusive=is_conclusive)
        if contains_listed_phrase(wording, "obstacles.sign_in") or is_negated(wording):
            return doubted(f'the site says "{message}"')
    confirmation = next((message for message in messages if _is_confirmation(message, title, action, step)), None)
    return proved(f'the site says "{confirmation}"') if confirmation else None


def _without_title(message: str, title: str) -> str:
    """Removes the item's title, which may contain any word, such as the "No" in "No Time to Die"."""
    return message.replace(title, " ") if title else message


def _is_confirmation(message: str, title: str, action: str, step: Step) -> bool:
    wording = _without_title(message, title)
    names_other_destination = parse_keep_destination(wording) not in (None, parse_keep_destination(action))
    if contains_listed_phrase(wording, "controls.remove") or names_other_destination:
        return False
    if contains_listed_phrase(wording, "messages.success"):
        return _refers_to_action(wording, action) or _refers_to_action(target_name(step), action)
    names_item = wording != message
    return _refers_to_action(wording, action) and names_item and was_accepted(step)


def _check_page_change(step: Step, action: str, title: str, before: Page, page: Page) -> CheckSignal | None:
    """Proves the action by a cart that lists the item, a control that changed to "undo", or a count that went up."""
    opened_destination = step.url != step.url_before and _refers_to_action(page.heading, action)
    if opened_destination and title and contains_phrase(page.text, title):
        # An empty cart may show the item as a suggestion, but it has no control to remove anything.
        can_remove = any(
            contains_listed_phrase(e.name, "controls.remove") and e.region in (None, "main") for e in page.elements
        )
        return proved(f'"{page.heading}" lists "{title}"') if can_remove and step.changes_state else None
    if page.heading != before.heading:
        return None
    undo_controls = _undo_controls(page.elements, action)
    if len(undo_controls) > len(_undo_controls(before.elements, action)):
        return proved(f'the control now reads "{undo_controls[-1].name}"')
    destination = parse_keep_destination(action)
    if destination and _badge_count(page, action) > _badge_count(before, action):
        return proved(f"the count beside the {destination} went up")
    return None


def _badge_count(page: Page, action: str) -> float:
    """Returns the sum of the numbers in short labels about the action: 3 for "Cart (3)"."""
    labels = (e.name for e in page.elements if e.item is None and len(split_words(e.name)) <= MAX_LABEL_WORDS)
    return sum(sum(parse_numbers(label)) for label in labels if _refers_to_action(label, action))


def _is_attempt(step: Step, constraint: Constraint) -> bool:
    activates_control = (
        step.action.kind in ("click", "press", "check", "uncheck", "select", "navigate") or step.action.submit
    )
    is_named_for_action = step.changes_state and _refers_to_action(target_name(step), constraint.texts[0])
    return activates_control and (step.action.serves == constraint.id or is_named_for_action)


def _refers_to_action(label: str, action: str) -> bool:
    """Returns whether the label is about the action, done or undone: "Following" and "Unfollow" for "follow"."""
    label_stems = content_stems(label) | content_stems(" ".join(word.removeprefix("un") for word in split_words(label)))
    if (destination := parse_keep_destination(action)) is None:
        return bool(content_stems(action)) and content_stems(action) <= label_stems
    if label_destination := parse_keep_destination(label):
        return label_destination == destination
    return any(content_stems(phrase) <= label_stems for phrase in word_table("keep.destinations")[destination])


def _is_undo_label(label: str, action: str) -> bool:
    return (
        _refers_to_action(label, action)
        and contains_listed_phrase(label, "terminal_actions.already_done")
        and not contains_listed_phrase(action, "terminal_actions.already_done")
    )


def _undo_controls(controls: list[Element], action: str) -> list[Element]:
    """Returns the controls that show the action as done.

    Those in navigation regions are left out, because they are about the site and not the item.
    """
    visible = (e for e in controls if not e.hidden and e.region not in NAVIGATION_REGIONS)
    return [
        control
        for control in visible
        if len(split_words(control.name)) <= MAX_LABEL_WORDS
        and not contains_listed_phrase(control.name, "terminal_actions.unrelated")
        and (_is_undo_label(control.name, action) or (control.checked and _refers_to_action(control.name, action)))
    ]
