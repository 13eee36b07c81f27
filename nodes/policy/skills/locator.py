"""Finds the control that a skill's step means, and never one that only looks like it.

Unlike `core.web.locating.find_again`, this has no earlier page to compare with, only the step's description.
"""

from asusual.core.page import Element, Page
from asusual.core.skills import SkillStep, appearance_of
from asusual.core.text.labels import strip_badges
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.web.aria import FIELD_ROLES, NAVIGATION_REGIONS
from asusual.core.web.locating import is_one_control, prefer


class SkillMismatchError(Exception):
    """The page does not offer what the step needs. The message says how."""


def find_skill_control(step: SkillStep, page: Page, *, is_exact: bool) -> Element:
    """`is_exact` is for a step that our own browser recorded. A history names roles and groups less reliably."""
    found = _find_by_words(step, page) if step.name is None else _find_by_name(step, page, is_exact)
    if not found:
        raise SkillMismatchError("the page has no such control")
    found = prefer(found, lambda element: not element.covered)
    found = prefer(found, lambda element: not element.hidden)
    found = prefer(found, lambda element: element.role == step.role)
    found = prefer(found, lambda element: not element.container)  # a clickable row has its title's name
    if group := step.group:
        found = prefer(found, lambda element: equals_ignoring_count(element.group, group))
    if not is_one_control(found):
        found = _disambiguate(step, found, page, is_exact)
    element = found[0]
    if step.look is not None and step.look != appearance_of(element):
        raise SkillMismatchError("the control is in another state than it was")
    return element


def equals_ignoring_count(label: str | None, name: str) -> bool:
    """Whatever count stands beside it."""
    return _normalise_label(label or "") == _normalise_label(name)


def _normalise_label(label: str) -> tuple[str, ...] | str:
    return singular_words(strip_badges(label)) or label.strip()


def _find_by_words(step: SkillStep, page: Page) -> list[Element]:
    """A name that is just those words beats one that holds them."""
    fitting = [
        e for e in page.elements if e.role == step.role and all(contains_phrase(e.name, it) for it in step.words)
    ]
    return prefer(fitting, lambda element: equals_ignoring_count(element.name, " ".join(step.words)))


def _find_by_name(step: SkillStep, page: Page, is_exact: bool) -> list[Element]:
    assert step.name is not None
    named = [each for each in page.elements if _has_compatible_role(each, step, is_exact)]
    # "Page 2" is not "Page 3", but "Inbox 12" was "Inbox 11".
    alike = [each for each in named if equals_ignoring_count(each.name, step.name)]
    same = [each for each in alike if each.name.casefold() == step.name.casefold()]
    named = same or (alike if len({each.name for each in alike}) == 1 else [])
    if not named and not is_exact:  # a history may give a control's tooltip, placeholder, icon or type
        named = [
            each
            for each in page.elements
            if _has_compatible_role(each, step, is_exact)
            and contains_phrase(f"{each.icon} | {each.hint} | {each.input_type}", step.name)
            and (
                not singular_words(each.name)
                or (each.role in FIELD_ROLES and equals_ignoring_count(each.group, step.name))
            )
        ]
    if step.words:
        return [each for each in named if all(contains_phrase(each.row or each.group or "", it) for it in step.words)]
    if is_exact:
        named = [
            each
            for each in named
            if _equals_ignoring_numbers(each.row, step.row)
            and (not step.group or _equals_ignoring_numbers(each.group, step.group))
        ]
        return [each for each in named if each.row == step.row] or (named if len({e.row for e in named}) == 1 else [])
    # With no row on record, a control that belongs to one of a list's rows is not the one that was meant.
    # The button of the form that was just typed in is, even where that form ends a list.
    typed_in = {each.form for each in page.elements if each.focused and each.role in FIELD_ROLES and each.value} - {
        None
    }
    return [each for each in named if each.item is None or not step.changes or each.form in typed_in]


def _has_compatible_role(element: Element, step: SkillStep, is_exact: bool) -> bool:
    if is_exact or element.role == step.role:
        return element.role == step.role
    if step.kind in ("type", "edit"):
        return element.role in FIELD_ROLES
    if step.kind in ("check", "uncheck"):
        return element.checked is not None
    return step.kind == "select" or element.role not in FIELD_ROLES


def _equals_ignoring_numbers(one: str | None, other: str | None) -> bool:
    ones, others = ([word for word in singular_words(text or "") if not word[0].isdigit()] for text in (one, other))
    return ones == others


def _disambiguate(step: SkillStep, found: list[Element], page: Page, is_exact: bool) -> list[Element]:
    is_repeated_field = step.kind in ("type", "edit") and len({each.form for each in found}) == 1
    if not step.words and (is_repeated_field or (is_exact and step.is_pinned)) and step.place < len(found):
        return [found[step.place]]
    # The button of the form that is being filled in, rather than that of the site's search.
    forms = {
        each.form for each in page.elements if each.focused or (each.role in FIELD_ROLES and each.value and each.posts)
    }
    own = [each for each in found if each.form is not None and each.form in forms]
    own = own or [each for each in found if each.region not in (*NAVIGATION_REGIONS, "search")]
    is_one_button = len({(each.form, each.input_type, each.row) for each in own}) == 1 and own[0].form is not None
    if step.words or not (is_one_control(own) or is_one_button):
        raise SkillMismatchError("several controls could be meant")
    return own
