"""Chooses a result, reading further pages where it must, and opens it."""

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
"""Reading more would spend the run's steps."""


def run_pick_step(turn: OfflineTurn) -> Decision:
    page, state = turn.page, turn.state
    if state.picked is None and turn.is_met(SUBJECT_CHECK_ID) and turn.job.intent.named:
        state.picked = Item(title=page.heading, href=page.url)
        return step_done()
    return (choose_item(turn) if state.picked is None else None) or _open_picked_item(turn)


def choose_item(turn: OfflineTurn) -> Decision | None:
    """Sets the state's `picked`, or gives the move that must come first."""
    page, state, intent = turn.page, turn.state, turn.job.intent
    if intent.count > 1 or intent.items:
        return step_needs_model("Handling more than one item")
    filters = [c for c in turn.job.constraints if c.hard and c.kind != "sort" and c.id in state.waived]
    if turn.fingerprint not in state.pages and not is_empty_list(page):
        state.matches += [item for item in _candidates(turn, filters) if item not in state.matches]
        state.pages.append(turn.fingerprint)
    place = 1 if intent.named else intent.pick
    if (place < 0 or len(state.matches) < place) and (onward := find_next_page_control(page)):
        tries = turn.attempts_for(f"read page {len(state.pages) + 1} of the results", SUBJECT_CHECK_ID)
        if len(state.pages) < MAX_LIST_PAGES and (turning := tries.try_next(actions_to_activate(onward, page))):
            return turning
        if place < 0:
            return step_failed("I could not read the list to its end, so I do not know which result is the right one.")
    if len(state.matches) < abs(place):
        wanted = [f'for "{_remaining_subject(turn)}"'] * bool(_remaining_subject(turn)) + [
            format_qualifier(each) for each in filters
        ]
        found = {0: "no results", 1: "only 1 result"}.get(len(state.matches), f"only {len(state.matches)} results")
        return step_failed(f"I found {' '.join([found, *wanted])}.", "not_found")
    if intent.named and len({item.title for item in state.matches}) > 1:
        titles = "; ".join(item.title for item in state.matches[:5])
        return step_failed(f'More than one result could be "{intent.subject}": {titles}.')
    state.picked = state.matches[place - 1 if place > 0 else place]
    return None


def _remaining_subject(turn: OfflineTurn) -> str:
    """What a result has to mention. Before any search, that is all of the subject."""
    return turn.job.intent.subject if turn.state.rest is None else turn.state.rest


def _candidates(turn: OfflineTurn, filters: list[Constraint]) -> list[Item]:
    rest, named, items = _remaining_subject(turn), turn.job.intent.named, turn.page.items
    for constraint in filters:
        # Where the list says nothing of a filter, the result's own page has to.
        silent = all(item_meets_filter(item, constraint) is None for item in turn.page.items) or constraint.op == "not"
        items = [
            item
            for item in items
            if item_meets_filter(item, constraint) or (silent and item_meets_filter(item, constraint) is None)
        ]
    if exact := [
        item
        for item in items
        if rest and label_matches_exactly(item.title, rest) and (named or len(singular_words(rest)) > 2)
    ]:
        return exact
    titled = [item for item in items if contains_all_keywords(item.title, rest)]
    return (
        titled
        if named and titled
        else [item for item in items if contains_all_keywords(f"{item.title} {item.text}", rest)]
    )


def _open_picked_item(turn: OfflineTurn) -> Decision:
    page, item = turn.page, turn.state.picked
    assert item is not None
    tries = turn.attempts_for(f'open "{item.title}"', SUBJECT_CHECK_ID)
    arrived = page.url == item.href or label_matches_exactly(page.heading, item.title)
    if (tries.steps and arrived) or (tries.latest_step and tries.latest_step.verdict.outcome == "worked"):
        if not (
            arrived or contains_all_keywords(f"{page.title} | {page.text}", item.title.rstrip(".…").rsplit(" ", 1)[0])
        ):
            return step_failed(f'The link to "{item.title}" opened another page.')
        if turn.job.intent.subject and not turn.is_met(SUBJECT_CHECK_ID) and not _can_act_in_row(turn):
            return step_failed(
                f'I could not confirm that "{item.title}" is "{turn.job.intent.subject}".', "unconfirmed"
            )
        return step_done()
    if not tries.steps and (item.cells or not item.href) and _can_act_in_row(turn):
        return step_done("The row has its own control for what is to be done.")
    if opening := tries.try_next(_actions_to_open(item, page)):
        return opening
    if tries.steps:
        return step_failed(f'"{item.title}" would not open: {tries.steps[-1].verdict.seen}.')
    return step_done("The results have no pages of their own.")


def _can_act_in_row(turn: OfflineTurn) -> bool:
    actions = [constraint for constraint in turn.job.constraints if constraint.kind == "terminal_action"]
    return bool(actions) and all(
        any(e.item is not None for e in find_terminal_action_controls(each, turn)) for each in actions
    )


def _actions_to_open(item: Item, page: Page) -> Iterator[Action]:
    here = next((each for each in page.items if (each.title, each.href) == (item.title, item.href)), None)
    if here and (link := page.element(here.element)):
        yield from actions_to_activate(link, page)
    elif item.href:
        yield navigate_action(item.href)
