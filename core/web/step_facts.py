"""What code itself saw of one action: the item, what was sent, and what changed on the page."""

import re
from functools import lru_cache
from itertools import takewhile
from typing import Any

from asusual.core.execution import Situation, Step
from asusual.core.page import Action, Element, HttpExchange, Item, Page
from asusual.core.text.matching import split_words, stem_word
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.aria import IGNORED_REGIONS
from asusual.core.web.exchanges import same_site_writes
from asusual.core.web.outline import RenderedLine, outline_lines
from asusual.core.web.outline_controls import ELEMENT_ID

# These go into every later checkpoint and prompt.
MAX_CHANGED_LINES = 6
MAX_LINE_CHARS = 240
MAX_ENTERED_FIELDS = 30
MAX_ENTERED_VALUE_CHARS = 600
MAX_RECORDED_WRITES = 4
_ID_AND_SPACE = re.compile(rf"{ELEMENT_ID.pattern} ?")
# What an outline adds to a line as the mouse moves or a layer opens.
_OUTLINE_MARKUP = re.compile(ELEMENT_ID.pattern + r"|\(covered\)|\{closed menu[^}]*\}|\|")
_PERIPHERAL_REGIONS = ("nav", "header", "dialog")
_SESSION_TOKEN = re.compile(r"\S{24,}")


def collect_step_facts(action: Action, before: Page, after: Page, earlier: list[Step]) -> dict[str, Any]:
    """Fields of `Step`. `earlier` are the run's steps so far."""
    if after is before:  # nothing was done in the browser
        return {}
    element = before.element(action.element)
    entered = entered_values(action, element, before, earlier)
    appeared, vanished = _diff_pages(before, after)
    return {
        "item": _item_acted_on(action, element, before),
        "line": _outline_line_of(element, before),
        "entered": entered,
        "writes": [_without_tokens(each, entered) for each in same_site_writes(before, after)[-MAX_RECORDED_WRITES:]],
        "stored": after.effect.stored,
        "appeared": appeared,
        "vanished": vanished,
    }


def new_alerts(before: Page, after: Page) -> list[str]:
    """Returns the messages that an action brought up: an `alert()` first, then the new ones on the page."""
    on_page = [alert for alert in after.alerts if alert not in before.alerts]
    return [after.effect.alert, *on_page] if after.effect.alert else on_page


def is_failure_message(message: str, action: Action) -> bool:
    """After a button named "Deny", "Request denied" only repeats what was asked for."""
    asked = set(map(stem_word, split_words((action.target and action.target.name) or "")))
    own = re.sub(r"[^\W\d_]+ed\b", lambda word: "" if stem_word(word[0].casefold()) in asked else word[0], message)
    return contains_listed_phrase(own, "messages.failure")


def strip_element_ids(line: str) -> str:
    """An outline's line without its controls' numbers, which change whenever the page is drawn anew."""
    return _ID_AND_SPACE.sub("", line)


def _item_acted_on(action: Action, element: Element | None, page: Page) -> Item | None:
    if element and element.item is not None:
        return page.items[element.item]
    if element:
        return next((item for item in page.items if item.element == element.id), None)
    return next((item for item in page.items if action.kind == "navigate" and item.href == action.value), None)


def entered_values(action: Action, element: Element | None, page: Page, earlier: list[Step]) -> dict[str, str]:
    """What the fields hold that the action would send, by their labels."""
    if element is None or not (action.submit or action.kind == "press" or element.role == "button") or element.href:
        return {}
    if element.form is not None:
        sends = element.role != "button" or element.input_type != "reset"
        fields = [each for each in page.elements if sends and each.form == element.form]
    else:
        # Without a form, nothing ties a field to the button but that this run filled it in.
        filled = takewhile(lambda each: each.url == page.url and not each.action.submit, reversed(earlier))
        touched = [action.target, *(each.action.target for each in filled if each.action.kind != "click")]
        fields = [each for each in page.elements if each.form is None and each.target in touched]
    entered: dict[str, str] = {}
    for field in fields:
        label, value = field.name or field.group or field.hint, field.value
        if field.id == element.id and action.kind == "type":
            value = action.value
        elif field.role == "radio":
            label, value = field.group or label, field.name if field.checked else None
        elif field.checked is not None:
            value = "on" if field.checked else "off"
        if value and field.input_type != "password" and field.role != "button":
            entered[label if label not in entered else f"{label} ({len(entered) + 1})"] = value[
                :MAX_ENTERED_VALUE_CHARS
            ]
    # A long form's unticked boxes must not crowd out its values.
    kept = set(sorted(entered, key=lambda label: entered[label] == "off")[:MAX_ENTERED_FIELDS])
    return {label: value for label, value in entered.items() if label in kept}


def _without_tokens(exchange: HttpExchange, entered: dict[str, str]) -> HttpExchange:
    """Steps are saved with the run, so what looks like a session's token is left out."""
    kept = {n: v for n, v in exchange.fields.items() if v in entered.values() or not _SESSION_TOKEN.fullmatch(v)}
    return exchange.model_copy(update={"fields": kept})


def _outline_line_of(element: Element | None, page: Page) -> str:
    """Only for a control that its own name does not identify."""
    if element is None or (element.name and element.row is None):
        return ""
    line = next((line.text for line in outline_lines(page) if element.id in line.controls), "")
    return strip_element_ids(line)[:MAX_LINE_CHARS]


def _diff_pages(before: Page, after: Page) -> tuple[list[str], list[str]]:
    messages = new_alerts(before, after)
    if (before.url.partition("?")[0], before.heading) != (after.url.partition("?")[0], after.heading):
        return _truncate_lines(messages), []
    old, new = outline_lines(before), outline_lines(after)
    return _truncate_lines([*messages, *_lines_missing_from(new, old)]), _truncate_lines(_lines_missing_from(old, new))


def _lines_missing_from(lines: list[RenderedLine], others: list[RenderedLine]) -> list[str]:
    """The lines that the other page lacks, those of the page's content first."""
    known = {_strip_markup(line.text) for line in others}
    lacking = [line for line in lines if _strip_markup(line.text) not in known and line.region not in IGNORED_REGIONS]
    # The same words may only have been broken into lines differently.
    whole = " ".join([_strip_markup(line.text) for line in others]) if lacking else ""
    lacking = [line for line in lacking[: 4 * MAX_CHANGED_LINES] if f" {_strip_markup(line.text)} " not in f" {whole} "]
    return [
        strip_element_ids(line.text) for line in sorted(lacking, key=lambda line: line.region in _PERIPHERAL_REGIONS)
    ]


@lru_cache(maxsize=10_000)  # a step changes few of a page's lines
def _strip_markup(text: str) -> str:
    return collapse_whitespace(_OUTLINE_MARKUP.sub(" ", text))


def _truncate_lines(lines: list[str]) -> list[str]:
    return [line[:MAX_LINE_CHARS] for line in dict.fromkeys(lines)][:MAX_CHANGED_LINES]


def page_before(step: Step, situation: Situation) -> Page | None:
    """The page on which the step was taken, if the run still has it."""
    back = len(situation.trail.steps) - situation.trail.steps.index(step)
    page = situation.earlier[-back] if back <= len(situation.earlier) else None
    return page if page and page.url == step.url_before else None
