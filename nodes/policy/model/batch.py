"""Hands out the actions of one reply in order, for as long as the page behaves as the model expected."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from asusual.core.execution import Situation
from asusual.core.page import Action, Page
from asusual.core.web.locating import find_again, find_by_label, is_one_control
from asusual.nodes.policy.actions import bind_to_element
from asusual.nodes.policy.model.reply import UnusableActionError

# Controls in these regions are the same on every page of a site, so they survive a navigation.
_SITE_WIDE_REGIONS = ("nav", "header", "aside", "search")
_INPUT_ACTIONS = ("type", "edit", "select")


class ActionBatch(BaseModel):
    """The model policy's state, stored in the findings. Once it exists, the model has taken over the run."""

    queued: list[Action] = Field(default_factory=list)
    then: Literal["look", "finish", "fail"] = "look"
    """What to do once the queue is empty. `look` asks the model again."""
    said: str | None = None
    """The model's answer, or its reason for failing."""
    chosen_after: int = 0
    """How many steps the run had taken when the model replied."""


def next_in_batch(batch: ActionBatch, situation: Situation) -> Action | None:
    """Returns the next queued action, bound to the current page, or None once all have worked.

    Raises `UnusableActionError` with the reason if the rest of the batch has to be dropped.
    """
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
    only_filled_fields = all(
        step.action.kind in _INPUT_ACTIONS and not step.action.submit and step.url == step.url_before for step in taken
    )
    field = page.element(action.element) if only_filled_fields and action.kind in _INPUT_ACTIONS else None
    original = seen_on.element(action.element) if seen_on else None
    if field and original and (field.role, field.hint, field.item) == (original.role, original.hint, None):
        return bind_to_element(field, action)
    return resolve_target(action, page, seen_on)


def resolve_target(action: Action, page: Page, seen_on: Page | None) -> Action:
    """Binds an action that was chosen on `seen_on` to the matching control on `page`.

    Raises `UnusableActionError` if the control is gone or ambiguous, or if a different page has opened.
    """
    if action.element is None:
        return _resolve_by_label(action, page) if action.target else action
    resolved = action if seen_on is page else find_again(action, page, seen_on)
    element = page.element(resolved.element) if resolved else None
    if resolved is None or element is None:
        raise UnusableActionError(f"the control to {action.describe()} is gone, or can no longer be told from others")
    if seen_on and _page_identity(seen_on) != _page_identity(page) and element.region not in _SITE_WIDE_REGIONS:
        raise UnusableActionError(f"another page opened before {action.describe()}")
    return resolved


def _page_identity(page: Page) -> tuple[str, ...]:
    url = urlsplit(page.url)
    return url.netloc, url.path, page.heading


def _resolve_by_label(action: Action, page: Page) -> Action:
    label = (action.target.name if action.target else None) or ""
    candidates = find_by_label(action, page)
    if candidates and candidates[0].covered:
        raise UnusableActionError(f"'{label}' is covered by something that has to be closed first")
    if not is_one_control(candidates):
        raise UnusableActionError(f"{len(candidates) or 'no'} controls are labelled '{label}'")
    return bind_to_element(candidates[0], action)
