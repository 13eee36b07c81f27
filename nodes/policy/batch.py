"""Carries out the actions of one reply in turn, for as long as the page goes as the model expected."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from asusual.core.execution import Situation
from asusual.core.locating import find_again
from asusual.core.page import Action, Page
from asusual.core.text import words
from asusual.nodes.policy.model_reply import Unusable, aimed_at

# Controls there are the same ones on every page of a site.
_SITE_WIDE = ("nav", "header", "aside", "search")
_FILLING = ("type", "edit", "select")
_FIELD_ROLES = ("textbox", "searchbox", "combobox", "spinbutton", "listbox")


class Batch(BaseModel):
    """The model policy's state. Once there is one, the model leads."""

    queued: list[Action] = Field(default_factory=list)
    then: Literal["look", "finish", "fail"] = "look"
    said: str | None = None
    chosen_after: int = 0
    """How many steps the run had taken when the model replied."""


def next_in_batch(batch: Batch, situation: Situation) -> Action | None:
    """None once all have worked. Raises `Unusable`, with the reason, if the rest has to be dropped."""
    trail = situation.trail
    taken = trail.steps[batch.chosen_after :]
    if taken and taken[-1].verdict.outcome != "worked":
        raise Unusable(f"step {taken[-1].number} did not work")
    if not batch.queued:
        if taken and situation.earlier and situation.page.has_dialog and not situation.earlier[-1].has_dialog:
            raise Unusable("a dialog has opened")
        return None
    if taken and trail.loop:
        raise Unusable("the run is going in circles")
    seen_on = situation.earlier[-len(taken)] if 0 < len(taken) <= len(situation.earlier) else None
    action, page = batch.queued[0], situation.page
    # Filling in a form may rename or add fields, but one that has kept its id is still the same field.
    only_filled = all(s.action.kind in _FILLING and not s.action.submit and s.url == s.url_before for s in taken)
    field = page.element(action.element) if only_filled and action.kind in _FILLING else None
    was = seen_on.element(action.element) if seen_on else None
    if field and was and (field.role, field.hint, field.item) == (was.role, was.hint, None):
        return aimed_at(field, action)
    return aim(action, page, seen_on)


def aim(action: Action, page: Page, seen_on: Page | None) -> Action:
    """The action on this page's own control."""
    if action.element is None:
        return _by_label(action, page) if action.target else action
    found = action if seen_on is page else find_again(action, page, seen_on)
    element = page.element(found.element) if found else None
    if found is None or element is None:
        raise Unusable(f"the control to {action.describe()} is gone, or can no longer be told from others")
    if seen_on and _place(seen_on) != _place(page) and element.region not in _SITE_WIDE:
        raise Unusable(f"another page opened before {action.describe()}")
    return found


def _place(page: Page) -> tuple[str, ...]:
    address = urlsplit(page.url)
    return address.netloc, address.path, page.heading


def _by_label(action: Action, page: Page) -> Action:
    label = (action.target and action.target.name) or ""
    named = [e for e in page.elements if (words(e.name) or e.name) == (words(label) or label)]
    if named and all(e.covered for e in named):
        raise Unusable(f"'{label}' is covered by something that has to be closed first")
    named = [e for e in named if not e.covered]
    if action.kind in ("type", "edit"):
        named = [e for e in named if e.role in _FIELD_ROLES]
    if action.kind == "select":
        named = [e for e in named if e.options] or named
    if action.kind in ("check", "uncheck"):
        named = [e for e in named if e.checked is not None] or named
    named = [e for e in named if not e.hidden] or named
    named = [e for e in named if e.region == "dialog"] or named
    is_one_link = len({e.href for e in named}) == 1 and named[0].href
    if len(named) != 1 and not is_one_link:
        raise Unusable(f"{len(named) or 'no'} controls are labelled '{label}'")
    return aimed_at(named[0], action)
