"""Chooses an item from the results, reading further pages if necessary, and opens it."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision
from asusual.core.page import Action, Item, Page
from asusual.core.runs.task_checks import SUBJECT_CHECK_ID
from asusual.core.text.formatting import format_qualifier
from asusual.core.text.matching import singular_words
from asusual.nodes.policy.actions import navigate_action
from asusual.nodes.policy.offline.actions import actions_to_activate
from asusual.nodes.policy.offline.labels import contains_all_keywords, label_matches_exactly
from asusual.nodes.policy.offline.lists import find_next_page_control, is_empty_list, item_meets_filter
from asusual.nodes.policy.offline.steps.act import find_terminal_action_controls
from asusual.nodes.policy.offline.turn import OfflineTurn, step_done, step_failed, step_needs_model

MAX_LIST_PAGES = 10
"""Reading more pages would use up the run's step budget."""


def run_pick_step(turn: OfflineTurn) -> Decision:
    page, state = turn.page, turn.state
    if state.picked is None and turn.is_met(SUBJECT_CHECK_ID) and turn.job.intent.named:
        state.picked = Item(title=page.heading, href=page.url)
        return step_done()
    if state.picked is None and (decision := choose_item(turn)):
        return decision
    return _open_picked_item(turn)


def choose_item(turn: OfflineTurn) -> Decision | None:
    """Sets `state.picked` and returns None, or returns a decision to turn the page or to fail."""
    page, state, intent = turn.page, turn.state, turn.job.intent
    if intent.count > 1 or intent.items:
        return step_needs_model("Handling more than one item")
    filters = [c for c in turn.job.constraints if c.hard and c.kind != "sort" and c.id in state.waived]
    if turn.fingerprint not in state.pages and not is_empty_list(page):
        state.matches += [item for item in _candidates(turn, filters) if item not in state.matches]
        state.pages.append(turn.fingerprint)
    position = 1 if intent.named else intent.pick
    if (position < 0 or len(state.matches) < position) and (next_page := find_next_page_control(page)):
        attempts = turn.attempts_for(f"read page {len(state.pages) + 1} of the results", SUBJECT_CHECK_ID)
        if len(state.pages) < MAX_LIST_PAGES and (decision := attempts.try_next(actions_to_activate(next_page, page))):
            return decision
        if position < 0:
            return step_failed("I could not read the list to its end, so I do not know which result is the right one.")
    if len(state.matches) < abs(position):
        return step_failed(_describe_too_few(len(state.matches), turn.remaining_subject, filters), "not_found")
    if intent.named and len({item.title for item in state.matches}) > 1:
        titles = "; ".join(item.title for item in state.matches[:5])
        return step_failed(f'More than one result could be "{intent.subject}": {titles}.')
    state.picked = state.matches[position - 1 if position > 0 else position]
    return None


def _describe_too_few(count: int, subject: str, filters: list[Constraint]) -> str:
    parts = [{0: "no results", 1: "only 1 result"}.get(count, f"only {count} results")]
    if subject:
        parts.append(f'for "{subject}"')
    parts += [format_qualifier(constraint) for constraint in filters]
    return f"I found {' '.join(parts)}."


def _candidates(turn: OfflineTurn, filters: list[Constraint]) -> list[Item]:
    """Returns the page's items that match the subject and the filters that the site could not apply."""
    subject, is_named, items = turn.remaining_subject, turn.job.intent.named, turn.page.items
    for constraint in filters:
        # If the list shows nothing about a filter, it has to be checked on the item's own page.
        is_unlisted = all(item_meets_filter(item, constraint) is None for item in turn.page.items)
        accepted = (True, None) if is_unlisted or constraint.op == "not" else (True,)
        items = [item for item in items if item_meets_filter(item, constraint) in accepted]

    is_specific = is_named or len(singular_words(subject)) > 2
    exact = [item for item in items if label_matches_exactly(item.title, subject)]
    if is_specific and exact:
        return exact
    in_title = [item for item in items if contains_all_keywords(item.title, subject)]
    if is_named and in_title:
        return in_title
    return [item for item in items if contains_all_keywords(f"{item.title} {item.text}", subject)]


def _open_picked_item(turn: OfflineTurn) -> Decision:
    page, item = turn.page, turn.state.picked
    assert item is not None
    attempts = turn.attempts_for(f'open "{item.title}"', SUBJECT_CHECK_ID)
    arrived = page.url == item.href or label_matches_exactly(page.heading, item.title)
    if (attempts.steps and arrived) or (attempts.latest_step and attempts.latest_step.verdict.outcome == "worked"):
        # A list may cut a title off in the middle of its last word.
        title_start = item.title.rstrip(".…").rsplit(" ", 1)[0]
        if not (arrived or contains_all_keywords(f"{page.title} | {page.text}", title_start)):
            return step_failed(f'The link to "{item.title}" opened another page.')
        if turn.job.intent.subject and not turn.is_met(SUBJECT_CHECK_ID) and not _can_act_in_row(turn):
            return step_failed(
                f'I could not confirm that "{item.title}" is "{turn.job.intent.subject}".', "unconfirmed"
            )
        return step_done()
    if not attempts.steps and (item.cells or not item.href) and _can_act_in_row(turn):
        return step_done("The row has its own control for what is to be done.")
    if decision := attempts.try_next(_actions_to_open(item, page)):
        return decision
    if attempts.steps:
        return step_failed(f'"{item.title}" would not open: {attempts.steps[-1].verdict.seen}.')
    return step_done("The results have no pages of their own.")


def _can_act_in_row(turn: OfflineTurn) -> bool:
    """Returns whether the picked item's row has a control for every terminal action."""
    actions = [constraint for constraint in turn.job.constraints if constraint.kind == "terminal_action"]
    return bool(actions) and all(
        any(e.item is not None for e in find_terminal_action_controls(action, turn)) for action in actions
    )


def _actions_to_open(item: Item, page: Page) -> Iterator[Action]:
    listed = next((other for other in page.items if (other.title, other.href) == (item.title, item.href)), None)
    if listed and (link := page.element(listed.element)):
        yield from actions_to_activate(link, page)
    elif item.href:
        yield navigate_action(item.href)
