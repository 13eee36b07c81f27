"""The sums on a page: what a control costs, and what the total is made of."""

import re
from collections.abc import Iterator

from asusual.core.page import Element, Page, PageLine
from asusual.core.text.quantities import is_currency, parse_number
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.aria import NAVIGATION_REGIONS

MAX_CAPTION_CHARS = 60  # how far before a sum its caption may start
MAX_LINES_BEFORE, MAX_LINES_AFTER = 4, 1  # what still stands beside a control: a summary above it, small print below
MAX_NAME_LINES = 3  # how far above a bare price the name of its item may stand
_NON_CONTENT_REGIONS = (*NAVIGATION_REGIONS, "search", "advert")

_NUMBER = r"\d+(?:[.,'\u00a0\u202f]\d+| \d{3}\b)*"
_CURRENCY_SYMBOL = r"[A-Z]{0,2}[$£¥\u20a0-\u20bf円元원]"
_CURRENCY_CODE = r"(?<![^\W\d])[^\W\d_]{2,4}(?![^\W\d])"
_AMOUNT = re.compile(
    rf"(?:{_CURRENCY_SYMBOL}|(?P<word>{_CURRENCY_CODE}))[ \u00a0]?{_NUMBER}"
    rf"|(?<![\d.,]){_NUMBER}[ \u00a0]?(?:{_CURRENCY_SYMBOL}(?!\d)|(?P<late_word>{_CURRENCY_CODE}))"
)


def find_price(text: str) -> str | None:
    return next((found.group() for found in _iter_prices(text)), None)


def format_price_as_shown(price: float, text: str) -> str:
    """The price as the text writes it, with its currency, or else as a bare number."""
    shown = (found.group() for found in _iter_prices(text))
    return next((each for each in shown if parse_number(each, is_price=True) == price), f"{price:.2f}")


def find_total(page: Page) -> str | None:
    """The sum that the page says is owed. A plain total above the heading is the header's basket."""
    final = _last_captioned_price(page.text, "checkout.final_totals")
    return final or _last_captioned_price(_text_below_heading(page), "checkout.totals")


def find_control_price(element: Element | None, page: Page) -> str | None:
    """What a control costs: by its label, its own result, the page's total or the sum beside it."""
    own = page.items[element.item].text if element and element.item is not None and page.items else ""
    return (
        find_price(element.name if element else "")
        or find_price(own)
        or find_total(page)
        or (_find_price_near(element, page) if element else None)
    )


def find_main_price(page: Page) -> str | None:
    """On an item's own page, its price."""
    return find_price(_text_below_heading(page)) or find_price(page.text)


def _find_price_near(element: Element, page: Page) -> str | None:
    """The nearest sum in the control's own section or dialog."""
    lines = [line for line in _content_lines(page) if (line.region == "dialog") == (element.region == "dialog")]
    at = next((n for n, line in enumerate(lines) if element.id in line.parts), None)
    if at is None:
        return None
    start = 0 if element.region == "dialog" else max(at - MAX_LINES_BEFORE, 0)
    start = max((n for n in range(start, at + 1) if lines[n].heading and element.region != "dialog"), default=start)
    below = [line for line in lines[at + 1 : at + 1 + MAX_LINES_AFTER] if not line.heading]
    near = (*reversed(lines[start : at + 1]), *below)
    return next((amount for line in near if (amount := find_price(_line_text(line, page)))), None)


def find_bill_rows(page: Page) -> list[str]:
    """The priced rows that lead up to the page's total, each with the name of its item. With no total, all of them."""
    rows = _text_rows(page)
    total = find_total(page)
    last = max((n for n, row in enumerate(rows) if total and total in row), default=0)
    priced = [n for n, row in enumerate(rows) if find_price(row)]
    # A summary may give the total first and the items after it.
    priced = [n for n in priced if n <= last] if len(priced) > 1 and priced[0] < last else priced
    bill: list[str] = []
    previous = -1
    for n in priced:
        is_named = re.search(r"[^\W\d_]{3}", rows[n].replace(find_price(rows[n]) or "", ""))
        first = n if is_named else max(n - MAX_NAME_LINES, previous + 1)
        if not is_named and first == n and bill:
            bill[-1] += f" {rows[n]}"
        else:
            bill.append(" ".join(rows[first : n + 1]))
        previous = n
    return bill


def _text_rows(page: Page) -> list[str]:
    if not page.outline:
        return _text_below_heading(page).splitlines()
    rows: list[str] = []
    for line in _content_lines(page):
        if text := "" if line.header else _line_text(line, page):
            rows += [f"{rows.pop()} {text}" if line.depth and rows else text]
    return rows


def _content_lines(page: Page) -> list[PageLine]:
    return [line for line in page.outline if line.region not in _NON_CONTENT_REGIONS]


def _line_text(line: PageLine, page: Page) -> str:
    """Its text, its links' names and its fields' values. A button's label is no part of a bill."""

    def shown(part: int | str) -> str:
        if isinstance(part, str):
            return part.replace("|", " ")
        element = page.element(part)
        if element is None or element.role == "button" or element.checked is False or element.input_type == "password":
            return ""
        return element.name if element.value is None or element.checked else f"{element.name} {element.value}"

    return collapse_whitespace(" ".join(map(shown, line.parts)))


def _iter_prices(text: str) -> Iterator[re.Match[str]]:
    position = 0
    while found := _AMOUNT.search(text, position):
        if _has_currency(found):
            yield found
        # In "Only 499 Kč" the number was first tried with the word before it.
        position = found.end("word") if found["word"] and not _has_currency(found) else found.end()


def _has_currency(found: re.Match[str]) -> bool:
    word = found["word"] or found["late_word"]
    return word is None or is_currency(word)


def _last_captioned_price(text: str, captions: str) -> str | None:
    amount, start = None, 0
    for found in _iter_prices(text):
        if contains_listed_phrase(text[max(start, found.start() - MAX_CAPTION_CHARS) : found.start()], captions):
            amount = found.group()
        start = found.end()
    return amount


def _text_below_heading(page: Page) -> str:
    return page.text[max(page.text.find(page.heading), 0) :]
