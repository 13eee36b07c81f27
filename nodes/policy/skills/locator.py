"""Finds the control for a skill's step, and refuses to guess between similar controls.

Unlike `core.web.locating.find_again`, this has no earlier page to compare with, only the step's description.
"""

from asusual.core.page import Element, Page
from asusual.core.skills import SkillStep, appearance_of
from asusual.core.text.labels import strip_badges
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.web.aria import FIELD_ROLES, NAVIGATION_REGIONS
from asusual.core.web.locating import is_one_control, prefer


class SkillMismatchError(Exception):
    """The page does not offer what the skill's step needs. The message says what differs."""


def find_skill_control(step: SkillStep, page: Page, *, is_exact: bool) -> Element:
    """Returns the control that the step refers to, or raises `SkillMismatchError`.

    `is_exact` is for a step that our own browser recorded. An imported history gives roles and groups less reliably,
    so its steps are matched more loosely.
    """
    candidates = _find_by_words(step, page) if step.name is None else _find_by_name(step, page, is_exact)
    if not candidates:
        raise SkillMismatchError("the page has no such control")
    candidates = prefer(candidates, lambda element: not element.covered)
    candidates = prefer(candidates, lambda element: not element.hidden)
    candidates = prefer(candidates, lambda element: element.role == step.role)
    candidates = prefer(candidates, lambda element: not element.container)  # a clickable row has its title's name
    if group := step.group:
        candidates = prefer(candidates, lambda element: equals_ignoring_count(element.group, group))
    if not is_one_control(candidates):
        candidates = _disambiguate(step, candidates, page, is_exact)
    element = candidates[0]
    if step.look is not None and step.look != appearance_of(element):
        raise SkillMismatchError("the control is in another state than it was")
    return element


def equals_ignoring_count(label: str | None, name: str) -> bool:
    """Compares two labels, ignoring case, plurals and any count: "Inbox (12)" equals "Inbox"."""
    return _normalise_label(label or "") == _normalise_label(name)


def _normalise_label(label: str) -> tuple[str, ...] | str:
    return singular_words(strip_badges(label)) or label.strip()


def _find_by_words(step: SkillStep, page: Page) -> list[Element]:
    """Returns the controls whose name contains all of the step's words, preferring names with no other words."""
    matches = [
        element
        for element in page.elements
        if element.role == step.role and all(contains_phrase(element.name, phrase) for phrase in step.words)
    ]
    return prefer(matches, lambda element: equals_ignoring_count(element.name, " ".join(step.words)))


def _find_by_name(step: SkillStep, page: Page, is_exact: bool) -> list[Element]:
    assert step.name is not None
    compatible = [element for element in page.elements if _has_compatible_role(element, step, is_exact)]
    named = _with_name(compatible, step.name)
    if not named and not is_exact:
        named = [element for element in compatible if _is_described_as(element, step.name)]
    if step.words:
        return [
            element
            for element in named
            if all(contains_phrase(element.row or element.group or "", phrase) for phrase in step.words)
        ]
    if is_exact:
        return _in_recorded_row(named, step)
    # No row was recorded, so a step that changes the site must not use a control inside a list item. The exception is
    # the button of the form that was just typed in, which may look like the last item of a list.
    active_forms = {
        element.form
        for element in page.elements
        if element.focused and element.role in FIELD_ROLES and element.value and element.form is not None
    }
    return [element for element in named if element.item is None or not step.changes or element.form in active_forms]


def _with_name(elements: list[Element], name: str) -> list[Element]:
    """Returns the elements with this name, or else those that differ only by a count, if they all share one name.

    So "Inbox 12" is found for "Inbox 11", but neither "Page 2" nor "Page 4" for "Page 3".
    """
    similar = [element for element in elements if equals_ignoring_count(element.name, name)]
    if identical := [element for element in similar if element.name.casefold() == name.casefold()]:
        return identical
    return similar if len({element.name for element in similar}) == 1 else []


def _is_described_as(element: Element, name: str) -> bool:
    """Returns whether `name` is the control's tooltip, placeholder, icon or type, which a history may have recorded."""
    if not contains_phrase(f"{element.icon} | {element.hint} | {element.input_type}", name):
        return False
    is_unnamed = not singular_words(element.name)
    return is_unnamed or (element.role in FIELD_ROLES and equals_ignoring_count(element.group, name))


def _in_recorded_row(elements: list[Element], step: SkillStep) -> list[Element]:
    """Returns the elements in the step's row and group. Numbers may differ if that leaves only one row."""
    similar = [
        element
        for element in elements
        if _equals_ignoring_numbers(element.row, step.row)
        and (not step.group or _equals_ignoring_numbers(element.group, step.group))
    ]
    if identical := [element for element in similar if element.row == step.row]:
        return identical
    return similar if len({element.row for element in similar}) == 1 else []


def _has_compatible_role(element: Element, step: SkillStep, is_exact: bool) -> bool:
    if is_exact or element.role == step.role:
        return element.role == step.role
    if step.kind in ("type", "edit"):
        return element.role in FIELD_ROLES
    if step.kind in ("check", "uncheck"):
        return element.checked is not None
    return step.kind == "select" or element.role not in FIELD_ROLES


def _equals_ignoring_numbers(one: str | None, other: str | None) -> bool:
    return _words_without_numbers(one) == _words_without_numbers(other)


def _words_without_numbers(text: str | None) -> list[str]:
    return [word for word in singular_words(text or "") if not word[0].isdigit()]


def _disambiguate(step: SkillStep, candidates: list[Element], page: Page, is_exact: bool) -> list[Element]:
    """Narrows several candidates by their recorded position or their form, or raises `SkillMismatchError`."""
    is_repeated_field = step.kind in ("type", "edit") and len({element.form for element in candidates}) == 1
    if not step.words and (is_repeated_field or (is_exact and step.is_pinned)) and step.place < len(candidates):
        return [candidates[step.place]]
    # Prefer the button of the form that is being filled in to that of the site's search.
    forms = {
        element.form
        for element in page.elements
        if element.focused or (element.role in FIELD_ROLES and element.value and element.posts)
    }
    preferred = [element for element in candidates if element.form is not None and element.form in forms]
    preferred = preferred or [
        element for element in candidates if element.region not in (*NAVIGATION_REGIONS, "search")
    ]
    is_one_button = (
        len({(element.form, element.input_type, element.row) for element in preferred}) == 1
        and preferred[0].form is not None
    )
    if step.words or not (is_one_control(preferred) or is_one_button):
        raise SkillMismatchError("several controls could be meant")
    return preferred
