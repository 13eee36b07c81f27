"""Collects the facts about one action that need no judgement: its item, what it sent, and what changed on the page."""

import re
from functools import lru_cache
from itertools import takewhile
from typing import Any

from asusual.core.execution import Situation, Step
from asusual.core.page import Action, Element, HttpExchange, Item, Page
from asusual.core.text.matching import split_words, strip_inflection
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.aria import IGNORED_REGIONS
from asusual.core.web.exchanges import same_site_writes
from asusual.core.web.outline import outline_lines
from asusual.core.web.outline_controls import ELEMENT_ID
from asusual.core.web.outline_rows import RenderedLine

# A step's facts go into every later checkpoint and prompt, so they are kept small.
MAX_CHANGED_LINES = 6
MAX_LINE_CHARS = 240
MAX_ENTERED_FIELDS = 30
MAX_ENTERED_VALUE_CHARS = 600
MAX_RECORDED_WRITES = 4
MAX_COMPARED_LINES = 4 * MAX_CHANGED_LINES  # each is searched for in the whole text of the other page

_ID_AND_SPACE = re.compile(rf"{ELEMENT_ID.pattern} ?")
# The parts of an outline's line that change when the mouse moves or an overlay opens.
_OUTLINE_MARKUP = re.compile(ELEMENT_ID.pattern + r"|\(covered\)|\{closed menu[^}]*\}|\|")
_PERIPHERAL_REGIONS = ("nav", "header", "dialog")
_PAST_PARTICIPLE = re.compile(r"[^\W\d_]+ed\b")
_SESSION_TOKEN = re.compile(r"\S{24,}")


def collect_step_facts(action: Action, before: Page, after: Page, earlier: list[Step]) -> dict[str, Any]:
    """Returns the observed fields of the action's `Step`. `earlier` are the run's steps so far."""
    if after is before:  # nothing was done in the browser
        return {}
    element = before.element(action.element)
    entered = entered_values(action, element, before, earlier)
    appeared, vanished = _diff_pages(before, after)
    return {
        "item": _item_acted_on(action, element, before),
        "line": _outline_line_of(element, before),
        "entered": entered,
        "writes": [_without_tokens(write, entered) for write in same_site_writes(before, after)[-MAX_RECORDED_WRITES:]],
        "stored": after.effect.stored,
        "appeared": appeared,
        "vanished": vanished,
    }


def new_alerts(before: Page, after: Page) -> list[str]:
    """Returns the messages that an action brought up: an `alert()` first, then the new ones on the page."""
    on_page = [alert for alert in after.alerts if alert not in before.alerts]
    return [after.effect.alert, *on_page] if after.effect.alert else on_page


def is_failure_message(message: str, action: Action) -> bool:
    """Returns whether a message says that the action failed.

    Participles of the control's own words do not count: after a click on "Deny", "Request denied" is a success.
    """
    name = action.target.name if action.target else None
    name_stems = {strip_inflection(word) for word in split_words(name or "")}
    rest = _PAST_PARTICIPLE.sub(
        lambda match: "" if strip_inflection(match[0].casefold()) in name_stems else match[0], message
    )
    return contains_listed_phrase(rest, "messages.failure")


def strip_element_ids(line: str) -> str:
    """Returns a line of an outline without its controls' ids, which change whenever the page is re-rendered."""
    return _ID_AND_SPACE.sub("", line)


def page_before(step: Step, situation: Situation) -> Page | None:
    """Returns the page on which the step was taken, if the run still has it."""
    steps_back = len(situation.trail.steps) - situation.trail.steps.index(step)
    page = situation.earlier[-steps_back] if steps_back <= len(situation.earlier) else None
    return page if page and page.url == step.url_before else None


def entered_values(action: Action, element: Element | None, page: Page, earlier: list[Step]) -> dict[str, str]:
    """Returns the values that the action would submit, by their fields' labels. Passwords are left out."""
    if element is None or element.href or not (action.submit or action.kind == "press" or element.role == "button"):
        return {}
    entered: dict[str, str] = {}
    for field in _submitted_fields(action, element, page, earlier):
        label, value = field.name or field.group or field.hint, field.value
        if field.id == element.id and action.kind == "type":
            value = action.value
        elif field.role == "radio":
            label = field.group or label
            value = field.name if field.checked else None
        elif field.checked is not None:
            value = "on" if field.checked else "off"
        if value and field.input_type != "password" and field.role != "button":
            if label in entered:
                label = f"{label} ({len(entered) + 1})"
            entered[label] = value[:MAX_ENTERED_VALUE_CHARS]
    # In a long form, unchecked boxes are the first to be left out.
    kept = set(sorted(entered, key=lambda label: entered[label] == "off")[:MAX_ENTERED_FIELDS])
    return {label: value for label, value in entered.items() if label in kept}


def _submitted_fields(action: Action, element: Element, page: Page, earlier: list[Step]) -> list[Element]:
    if element.form is not None:
        if element.role == "button" and element.input_type == "reset":
            return []
        return [field for field in page.elements if field.form == element.form]
    # Without a form, the fields are those that this run has filled in on this page since it last submitted anything.
    recent = takewhile(lambda step: step.url == page.url and not step.action.submit, reversed(earlier))
    filled = [action.target, *(step.action.target for step in recent if step.action.kind != "click")]
    return [field for field in page.elements if field.form is None and field.target in filled]


def _item_acted_on(action: Action, element: Element | None, page: Page) -> Item | None:
    if element and element.item is not None:
        return page.items[element.item]
    if element:
        return next((item for item in page.items if item.element == element.id), None)
    return next((item for item in page.items if action.kind == "navigate" and item.href == action.value), None)


def _without_tokens(exchange: HttpExchange, entered: dict[str, str]) -> HttpExchange:
    """Drops the fields that look like session tokens, because steps are saved with the run."""
    fields = {
        name: value
        for name, value in exchange.fields.items()
        if value in entered.values() or not _SESSION_TOKEN.fullmatch(value)
    }
    return exchange.model_copy(update={"fields": fields})


def _outline_line_of(element: Element | None, page: Page) -> str:
    """Returns the control's line of the outline, or "" if its name alone identifies it."""
    if element is None or (element.name and element.row is None):
        return ""
    line = next((line.text for line in outline_lines(page) if element.id in line.controls), "")
    return strip_element_ids(line)[:MAX_LINE_CHARS]


def _diff_pages(before: Page, after: Page) -> tuple[list[str], list[str]]:
    """Returns the lines that appeared and those that vanished. If another page opened, only its messages count."""
    messages = new_alerts(before, after)
    if (before.url.partition("?")[0], before.heading) != (after.url.partition("?")[0], after.heading):
        return _truncate_lines(messages), []
    old, new = outline_lines(before), outline_lines(after)
    return _truncate_lines([*messages, *_lines_missing_from(new, old)]), _truncate_lines(_lines_missing_from(old, new))


def _lines_missing_from(lines: list[RenderedLine], others: list[RenderedLine]) -> list[str]:
    """Returns the `lines` that are not among `others`, those of the page's main content first."""
    other_texts = [_strip_markup(line.text) for line in others]
    known = set(other_texts)
    missing = [line for line in lines if _strip_markup(line.text) not in known and line.region not in IGNORED_REGIONS]
    if not missing:
        return []
    # The same words may only have been broken into lines differently.
    whole_text = f" {' '.join(other_texts)} "
    missing = [line for line in missing[:MAX_COMPARED_LINES] if f" {_strip_markup(line.text)} " not in whole_text]
    missing.sort(key=lambda line: line.region in _PERIPHERAL_REGIONS)
    return [strip_element_ids(line.text) for line in missing]


@lru_cache(maxsize=10_000)  # a step changes few of a page's lines
def _strip_markup(text: str) -> str:
    return collapse_whitespace(_OUTLINE_MARKUP.sub(" ", text))


def _truncate_lines(lines: list[str]) -> list[str]:
    return [line[:MAX_LINE_CHARS] for line in dict.fromkeys(lines)][:MAX_CHANGED_LINES]
