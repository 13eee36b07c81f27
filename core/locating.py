"""Finds a control again after the page was drawn anew or loaded again."""

from asusual.core.page import Action, Page


def find_again(action: Action, page: Page, seen_on: Page | None = None) -> Action | None:
    """The same action with this page's element ids. None if its control is gone, or could be one of several.

    `seen_on` is the page on which the action was chosen, if that is still at hand.
    """
    if action.element is None:
        return action
    twins = [e for e in page.elements if e.target == action.target and action.row in (None, e.row)]
    twins = [twin for twin in twins if twin.id == action.element] or twins
    return action.model_copy(update={"element": twins[0].id}) if len(twins) == 1 else None
