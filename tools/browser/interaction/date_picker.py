"""Picks a date from the pop-up calendar of a field that cannot be typed into."""

import re
from collections.abc import Awaitable, Callable
from datetime import date, datetime

from dateutil import parser

from asusual.core.page import Element, Page
from asusual.core.vocabulary import contains_listed_phrase
from asusual.tools.browser.errors import ActionRefused

MAX_MONTHS_PAGED = 36
_MONTH_AND_YEAR = re.compile(r"\b[^\W\d_]{3,9}\.?\s+\d{4}\b")


def parse_full_date(text: str) -> date | None:
    """Only if the text gives the day, the month and the year."""
    try:
        days = {parser.parse(text, default=datetime(year, year % 7, year % 7)).date() for year in (2004, 2005)}  # noqa: DTZ001
    except (ValueError, OverflowError):
        return None
    return days.pop() if len(days) == 1 else None


async def pick_date(wanted: date, closed: Page, page: Page, click: Callable[[Element], Awaitable[Page]]) -> None:
    """`page` shows the calendar, and `closed` did not."""
    before = {element.id for element in closed.elements if not element.hidden}
    for _ in range(MAX_MONTHS_PAGED):
        controls = [element for element in page.elements if element.id not in before and not element.hidden]
        days = _find_day_controls(controls, closed, page)
        if not days:
            raise ActionRefused("readonly", "the field is read-only")
        if wanted in days:
            if days[wanted].disabled:
                raise ActionRefused("disabled", f"{wanted} cannot be chosen")
            await click(days[wanted])
            return
        way = "datepicker.next" if wanted > min(days) else "datepicker.previous"
        arrows = (
            each
            for each in controls
            if each not in days.values() and contains_listed_phrase(f"{each.name} {each.hint}", way)
        )
        arrow = next(
            (
                each
                for each in arrows
                if not (each.disabled or contains_listed_phrase(each.name, "datepicker.year_jump"))
            ),
            None,
        )
        if arrow is None:
            break
        page = await click(arrow)
    raise ActionRefused("no_such_option", f"the calendar does not reach {wanted}")


def _find_day_controls(controls: list[Element], closed: Page, page: Page) -> dict[date, Element]:
    """Each day is named in full, or is a bare number under its month."""
    named = {day: each for each in controls if (day := parse_full_date(each.name.removeprefix("Choose ")))}
    if named:
        return named
    titles = (found[0] for found in _MONTH_AND_YEAR.finditer(page.text) if found[0] not in closed.text)
    month = next(filter(None, (parse_full_date(f"1 {title}") for title in titles)), None)
    numbers = [each for each in controls if each.name.isdecimal()]
    if month is None or not numbers:
        return {}
    # The grid may begin and end with days of the months beside it.
    first = next((index for index, each in enumerate(numbers[:7]) if each.name == "1"), 0)
    days: dict[date, Element] = {}
    for each in numbers[first:]:
        day = parse_full_date(f"{month:%Y-%m}-{int(each.name):02}")
        if day is None or (days and day <= max(days)):
            break
        days[day] = each
    return days
