"""Carries out the actions of one reply in turn, for as long as the page goes as the model expected."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from asusual.core.execution import Situation
from asusual.core.page import Action, Page
from asusual.core.web.locating import find_again, find_by_label, is_one_control
from asusual.nodes.policy.actions import bind_to_element
from asusual.nodes.policy.model.reply import UnusableActionError

# Controls there are the same ones on every page of a site.
_SITE_WIDE_REGIONS = ("nav", "header", "aside", "search")
_INPUT_ACTIONS = ("type", "edit", "select")


class ActionBatch(BaseModel):
    """The model policy's state. Once there is one, the model leads."""

    queued: list[Action] = Field(default_factory=list)
    then: Literal["look", "finish", "fail"] = "look"
    said: str | None = None
    chosen_after: int = 0
    """How many steps the run had taken when the model replied."""


def next_in_batch(batch: ActionBatch, situation: Situation) -> Action | None:
    """None once all have worked. Raises `UnusableActionError`, with the reason, if the rest has to be dropped."""
    trail = situation.trail
    taken = trail.steps[batch.chosen_after :]
    if taken and taken[-1].verdict.outcome != "worked":
        raise UnusableActionError(f"step {taken[-1].number} did not work")
    if not batch.queued:
        if taken and situation.earlier and situation.page.has_dialog and not situation.earlier[-1].has_dialog:
            raise UnusableActionError("a dialog has opened")
        return None
    if taken and trail.loop:
        raise UnusableActionError("the run is going in circles")
    seen_on = situation.earlier[-len(taken)] if 0 < len(taken) <= len(situation.earlier) else None
    action, page = batch.queued[0], situation.page
    # Filling in a form may rename or add fields, but one that has kept its id is still the same field.
    only_filled = all(s.action.kind in _INPUT_ACTIONS and not s.action.submit and s.url == s.url_before for s in taken)
    field = page.element(action.element) if only_filled and action.kind in _INPUT_ACTIONS else None
    was = seen_on.element(action.element) if seen_on else None
    if field and was and (field.role, field.hint, field.item) == (was.role, was.hint, None):
        return bind_to_element(field, action)
    return resolve_target(action, page, seen_on)


def resolve_target(action: Action, page: Page, seen_on: Page | None) -> Action:
    """The action on this page's own control."""
    if action.element is None:
        return _resolve_by_label(action, page) if action.target else action
    found = action if seen_on is page else find_again(action, page, seen_on)
    element = page.element(found.element) if found else None
    if found is None or element is None:
        raise UnusableActionError(f"the control to {action.describe()} is gone, or can no longer be told from others")
    if seen_on and _page_identity(seen_on) != _page_identity(page) and element.region not in _SITE_WIDE_REGIONS:
        raise UnusableActionError(f"another page opened before {action.describe()}")
    return found


def _page_identity(page: Page) -> tuple[str, ...]:
    address = urlsplit(page.url)
    return address.netloc, address.path, page.heading


def _resolve_by_label(action: Action, page: Page) -> Action:
    label = (action.target and action.target.name) or ""
    candidates = find_by_label(action, page)
    if candidates and candidates[0].covered:
        raise UnusableActionError(f"'{label}' is covered by something that has to be closed first")
    if not is_one_control(candidates):
        raise UnusableActionError(f"{len(candidates) or 'no'} controls are labelled '{label}'")
    return bind_to_element(candidates[0], action)
