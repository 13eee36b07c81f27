"""Picks a date from the pop-up calendar of a field that cannot be typed into."""

import re
from collections.abc import Awaitable, Callable
from datetime import date

from asusual.core.page import Element, Page
from asusual.core.text.quantities import parse_full_date
from asusual.core.vocabulary import contains_listed_phrase
from asusual.tools.browser.errors import ActionRefused

MAX_MONTHS_PAGED = 36
# A calendar's title, such as "March 2026" or "Sept. 2026".
_MONTH_AND_YEAR = re.compile(r"\b[^\W\d_]{3,9}\.?\s+\d{4}\b")


async def pick_date(wanted: date, closed: Page, page: Page, click: Callable[[Element], Awaitable[Page]]) -> None:
    """Pages through the calendar to the wanted month, and clicks the day.

    `closed` is the page before the calendar opened, and `page` the one after. `click` returns the page after a click.
    """
    earlier_ids = {element.id for element in closed.elements if not element.hidden}
    for _ in range(MAX_MONTHS_PAGED):
        controls = [element for element in page.elements if element.id not in earlier_ids and not element.hidden]
        days = _find_day_controls(controls, closed, page)
        if not days:
            raise ActionRefused("readonly", "the field is read-only")
        if wanted in days:
            if days[wanted].disabled:
                raise ActionRefused("disabled", f"{wanted} cannot be chosen")
            await click(days[wanted])
            return
        direction = "datepicker.next" if wanted > min(days) else "datepicker.previous"
        arrows = (
            control
            for control in controls
            if control not in days.values() and contains_listed_phrase(f"{control.name} {control.hint}", direction)
        )
        arrow = next(
            (
                control
                for control in arrows
                if not (control.disabled or contains_listed_phrase(control.name, "datepicker.year_jump"))
            ),
            None,
        )
        if arrow is None:
            break
        page = await click(arrow)
    raise ActionRefused("no_such_option", f"the calendar does not reach {wanted}")


def _find_day_controls(controls: list[Element], closed: Page, page: Page) -> dict[date, Element]:
    """Returns the calendar's days. Each is either named with its full date, or is a number under a month's title."""
    named = {day: control for control in controls if (day := parse_full_date(control.name.removeprefix("Choose ")))}
    if named:
        return named
    titles = (match[0] for match in _MONTH_AND_YEAR.finditer(page.text) if match[0] not in closed.text)
    month = next(filter(None, (parse_full_date(f"1 {title}") for title in titles)), None)
    numbers = [control for control in controls if control.name.isdecimal()]
    if month is None or not numbers:
        return {}
    # The grid may begin and end with days of the neighbouring months.
    first = next((index for index, control in enumerate(numbers[:7]) if control.name == "1"), 0)
    days: dict[date, Element] = {}
    for control in numbers[first:]:
        day = parse_full_date(f"{month:%Y-%m}-{int(control.name):02}")
        if day is None or (days and day <= max(days)):
            break
        days[day] = control
    return days
