"""Finds prices on a page: an item's, a control's, the total, and the rows of a bill."""

import re
from collections.abc import Iterator

from asusual.core.page import Element, Page, PageLine
from asusual.core.text.quantities import is_currency, parse_number
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.aria import NAVIGATION_REGIONS

# How far before a price a caption such as "Order total" may start.
MAX_CAPTION_CHARS = 60
# The lines that count as near a control: a summary above it, and small print below.
MAX_LINES_BEFORE, MAX_LINES_AFTER = 4, 1
# How far above a price on a line of its own the name of its item may be.
MAX_NAME_LINES = 3
_NON_CONTENT_REGIONS = (*NAVIGATION_REGIONS, "search", "advert")

_NUMBER = r"\d+(?:[.,'\u00a0\u202f]\d+| \d{3}\b)*"
_CURRENCY_SYMBOL = r"[A-Z]{0,2}[$£¥\u20a0-\u20bf円元원]"
_CURRENCY_CODE = r"(?<![^\W\d])[^\W\d_]{2,4}(?![^\W\d])"
# A number with a currency before or after it: "$5", "EUR 1.299,00", "499 Kč". A word is checked by `is_currency`.
_AMOUNT = re.compile(
    rf"(?:{_CURRENCY_SYMBOL}|(?P<word>{_CURRENCY_CODE}))[ \u00a0]?{_NUMBER}"
    rf"|(?<![\d.,]){_NUMBER}[ \u00a0]?(?:{_CURRENCY_SYMBOL}(?!\d)|(?P<late_word>{_CURRENCY_CODE}))"
)


def find_price(text: str) -> str | None:
    """Returns the first price in the text, as it is written."""
    return next((match.group() for match in _iter_prices(text)), None)


def format_price_as_shown(price: float, text: str) -> str:
    """Returns the price as the text writes it, with its currency, or else as a bare number."""
    written = (match.group() for match in _iter_prices(text))
    return next((amount for amount in written if parse_number(amount, is_price=True) == price), f"{price:.2f}")


def find_total(page: Page) -> str | None:
    """Returns the amount to pay. A plain "Total" above the heading is ignored, as it belongs to the header's cart."""
    final = _last_captioned_price(page.text, "checkout.final_totals")
    return final or _last_captioned_price(_text_below_heading(page), "checkout.totals")


def find_control_price(element: Element | None, page: Page) -> str | None:
    """Returns what using a control costs: the price in its label or its item, the total, or the nearest price."""
    item_text = page.items[element.item].text if element and element.item is not None and page.items else ""
    return (
        find_price(element.name if element else "")
        or find_price(item_text)
        or find_total(page)
        or (_find_price_near(element, page) if element else None)
    )


def find_main_price(page: Page) -> str | None:
    """Returns the price of the item that the page is about."""
    return find_price(_text_below_heading(page)) or find_price(page.text)


def _find_price_near(element: Element, page: Page) -> str | None:
    """Returns the nearest price in the control's own section or dialog, looking upwards first."""
    in_dialog = element.region == "dialog"
    lines = [line for line in _content_lines(page) if (line.region == "dialog") == in_dialog]
    position = next((index for index, line in enumerate(lines) if element.id in line.parts), None)
    if position is None:
        return None
    start = 0
    if not in_dialog:
        start = max(position - MAX_LINES_BEFORE, 0)
        start = max((index for index in range(start, position + 1) if lines[index].heading), default=start)
    below = [line for line in lines[position + 1 : position + 1 + MAX_LINES_AFTER] if not line.heading]
    for line in (*reversed(lines[start : position + 1]), *below):
        if price := find_price(_line_text(line, page)):
            return price
    return None


def find_bill_rows(page: Page) -> list[str]:
    """Returns the priced rows up to the page's total, each with the name of its item. With no total, all of them."""
    rows = _text_rows(page)
    total = find_total(page)
    total_index = max((index for index, row in enumerate(rows) if total and total in row), default=0)
    priced = [index for index, row in enumerate(rows) if find_price(row)]
    # A summary may give the total first and the items after it. Then all the rows are kept.
    if len(priced) > 1 and priced[0] < total_index:
        priced = [index for index in priced if index <= total_index]
    bill: list[str] = []
    previous = -1
    for index in priced:
        row = rows[index]
        has_name = re.search(r"[^\W\d_]{3}", row.replace(find_price(row) or "", ""))
        first = index if has_name else max(index - MAX_NAME_LINES, previous + 1)
        if not has_name and first == index and bill:
            bill[-1] += f" {row}"  # a second price of the same item
        else:
            bill.append(" ".join(rows[first : index + 1]))
        previous = index
    return bill


def _text_rows(page: Page) -> list[str]:
    """Returns the page's content as rows of text. A nested line is joined to the row above it."""
    if not page.outline:
        return _text_below_heading(page).splitlines()
    rows: list[str] = []
    for line in _content_lines(page):
        text = _line_text(line, page)
        if line.header or not text:
            continue
        if line.depth and rows:
            rows[-1] += f" {text}"
        else:
            rows.append(text)
    return rows


def _content_lines(page: Page) -> list[PageLine]:
    return [line for line in page.outline if line.region not in _NON_CONTENT_REGIONS]


def _line_text(line: PageLine, page: Page) -> str:
    """Returns a line's text with its links' names and its fields' values, but without buttons' labels."""

    def text_of(part: int | str) -> str:
        if isinstance(part, str):
            return part.replace("|", " ")
        element = page.element(part)
        if element is None or element.role == "button" or element.checked is False or element.input_type == "password":
            return ""
        return element.name if element.value is None or element.checked else f"{element.name} {element.value}"

    return collapse_whitespace(" ".join(map(text_of, line.parts)))


def _iter_prices(text: str) -> Iterator[re.Match[str]]:
    position = 0
    while match := _AMOUNT.search(text, position):
        if _has_currency(match):
            yield match
        # In "Only 499 Kč" the first match is "Only 499", so the search goes on from the end of that word.
        position = match.end("word") if match["word"] and not _has_currency(match) else match.end()


def _has_currency(match: re.Match[str]) -> bool:
    word = match["word"] or match["late_word"]
    return word is None or is_currency(word)


def _last_captioned_price(text: str, captions: str) -> str | None:
    """Returns the last price that follows a phrase of the word list named `captions`."""
    amount, start = None, 0
    for match in _iter_prices(text):
        if contains_listed_phrase(text[max(start, match.start() - MAX_CAPTION_CHARS) : match.start()], captions):
            amount = match.group()
        start = match.end()
    return amount


def _text_below_heading(page: Page) -> str:
    return page.text[max(page.text.find(page.heading), 0) :]
