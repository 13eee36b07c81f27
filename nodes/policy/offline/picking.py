"""Chooses a result, reading further pages where it must, and opens it."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision
from asusual.core.fingerprint import fingerprint
from asusual.core.page import Action, Item, Page
from asusual.core.phrasing import qualifier
from asusual.core.task import SUBJECT
from asusual.core.text import stems
from asusual.nodes.policy.offline.acting import action_controls
from asusual.nodes.policy.offline.actions import go, press
from asusual.nodes.policy.offline.labels import covers, same
from asusual.nodes.policy.offline.results import fits, is_empty, next_page
from asusual.nodes.policy.offline.turn import Turn, done, failed, needs_model

MAX_PAGES = 10
"""Reading more would spend the run's steps."""


def pick(turn: Turn) -> Decision:
    page, state = turn.page, turn.state
    if state.picked is None and turn.is_met(SUBJECT) and turn.job.intent.named:
        state.picked = Item(title=page.heading, href=page.url)
        return done()
    return (choose(turn) if state.picked is None else None) or _open(turn)


def choose(turn: Turn) -> Decision | None:
    """Sets the state's `picked`, or gives the move that must come first."""
    page, state, intent = turn.page, turn.state, turn.job.intent
    if intent.count > 1 or intent.items:
        return needs_model("Handling more than one item")
    filters = [c for c in turn.job.constraints if c.hard and c.kind != "sort" and c.id in state.waived]
    if fingerprint(page) not in state.pages and not is_empty(page):
        state.matches += [item for item in _candidates(turn, filters) if item not in state.matches]
        state.pages.append(fingerprint(page))
    place = 1 if intent.named else intent.pick
    if (place < 0 or len(state.matches) < place) and (onward := next_page(page)):
        tries = turn.tries(f"read page {len(state.pages) + 1} of the results", SUBJECT)
        if len(state.pages) < MAX_PAGES and (turning := tries.first(press(onward, page))):
            return turning
        if place < 0:
            return failed("I could not read the list to its end, so I do not know which result is the right one.")
    if len(state.matches) < abs(place):
        wanted = [f'for "{_rest(turn)}"'] * bool(_rest(turn)) + [qualifier(each) for each in filters]
        found = {0: "no results", 1: "only 1 result"}.get(len(state.matches), f"only {len(state.matches)} results")
        return failed(f"I found {' '.join([found, *wanted])}.", "not_found")
    if intent.named and len({item.title for item in state.matches}) > 1:
        titles = "; ".join(item.title for item in state.matches[:5])
        return failed(f'More than one result could be "{intent.subject}": {titles}.')
    state.picked = state.matches[place - 1 if place > 0 else place]
    return None


def _rest(turn: Turn) -> str:
    """What a result has to mention. Before any search, that is all of the subject."""
    return turn.job.intent.subject if turn.state.rest is None else turn.state.rest


def _candidates(turn: Turn, filters: list[Constraint]) -> list[Item]:
    rest, named, items = _rest(turn), turn.job.intent.named, turn.page.items
    for constraint in filters:
        # Where the list says nothing of a filter, the result's own page has to.
        silent = all(fits(item, constraint) is None for item in turn.page.items) or constraint.op == "not"
        items = [item for item in items if fits(item, constraint) or (silent and fits(item, constraint) is None)]
    if exact := [item for item in items if rest and same(item.title, rest) and (named or len(stems(rest)) > 2)]:
        return exact
    titled = [item for item in items if covers(item.title, rest)]
    return titled if named and titled else [item for item in items if covers(f"{item.title} {item.text}", rest)]


def _open(turn: Turn) -> Decision:
    page, item = turn.page, turn.state.picked
    assert item is not None
    tries = turn.tries(f'open "{item.title}"', SUBJECT)
    arrived = page.url == item.href or same(page.heading, item.title)
    if (tries.steps and arrived) or (tries.just_now and tries.just_now.verdict.outcome == "worked"):
        if not (arrived or covers(f"{page.title} | {page.text}", item.title.rstrip(".…").rsplit(" ", 1)[0])):
            return failed(f'The link to "{item.title}" opened another page.')
        if turn.job.intent.subject and not turn.is_met(SUBJECT) and not _can_act_in_row(turn):
            return failed(f'I could not confirm that "{item.title}" is "{turn.job.intent.subject}".', "unconfirmed")
        return done()
    if not tries.steps and (item.cells or not item.href) and _can_act_in_row(turn):
        return done("The row has its own control for what is to be done.")
    if opening := tries.first(_ways_in(item, page)):
        return opening
    if tries.steps:
        return failed(f'"{item.title}" would not open: {tries.steps[-1].verdict.seen}.')
    return done("The results have no pages of their own.")


def _can_act_in_row(turn: Turn) -> bool:
    actions = [constraint for constraint in turn.job.constraints if constraint.kind == "terminal_action"]
    return bool(actions) and all(any(e.item is not None for e in action_controls(each, turn)) for each in actions)


def _ways_in(item: Item, page: Page) -> Iterator[Action]:
    here = next((each for each in page.items if (each.title, each.href) == (item.title, item.href)), None)
    if here and (link := page.element(here.element)):
        yield from press(link, page)
    elif item.href:
        yield go(item.href)
