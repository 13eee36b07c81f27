"""The sums on a page: what a control costs, and what the total is made of."""

import re
from collections.abc import Iterator
from functools import lru_cache

from price_parser import Price

from asusual.core.page import Element, Line, Page
from asusual.core.vocabulary import says

CAPTION_CHARS = 60  # how far before a sum its caption may start
LINES_BEFORE, LINES_AFTER = 4, 1  # what still stands beside a control: a summary above it, small print below
NAME_LINES = 3  # how far above a bare price the name of its item may stand
_AROUND_CONTENT = ("nav", "header", "footer", "search", "advert")

_NUMBER = r"\d+(?:[.,'\u00a0\u202f]\d+| \d{3}\b)*"
_SIGN = r"[A-Z]{0,2}[$£¥\u20a0-\u20bf円元원]"
_WORD = r"(?<![^\W\d])[^\W\d_]{2,4}(?![^\W\d])"
_AMOUNT = re.compile(
    rf"(?:{_SIGN}|(?P<word>{_WORD}))[ \u00a0]?{_NUMBER}"
    rf"|(?<![\d.,]){_NUMBER}[ \u00a0]?(?:{_SIGN}(?!\d)|(?P<late_word>{_WORD}))"
)


def money_in(text: str) -> str | None:
    return next((found.group() for found in _amounts(text)), None)


def as_shown(price: float, text: str) -> str:
    """The price as the text writes it, with its currency, or else as a bare number."""
    shown = (found.group() for found in _amounts(text))
    return next((each for each in shown if Price.fromstring(each).amount_float == price), f"{price:.2f}")


def total_on(page: Page) -> str | None:
    """The sum that the page says is owed. A plain total above the heading is the header's basket."""
    final = _last_captioned(page.text, "deeds.words.final_totals")
    return final or _last_captioned(_below_heading(page), "deeds.words.totals")


def price_for(element: Element | None, page: Page) -> str | None:
    """What a control costs: by its label, its own result, the page's total or the sum beside it."""
    own = page.items[element.item].text if element and element.item is not None and page.items else ""
    return (
        money_in(element.name if element else "")
        or money_in(own)
        or total_on(page)
        or (sum_beside(element, page) if element else None)
    )


def first_price(page: Page) -> str | None:
    """On an item's own page, its price."""
    return money_in(_below_heading(page)) or money_in(page.text)


def sum_beside(element: Element, page: Page) -> str | None:
    """The nearest sum in the control's own section or dialog."""
    lines = [line for line in _content(page) if (line.region == "dialog") == (element.region == "dialog")]
    at = next((n for n, line in enumerate(lines) if element.id in line.parts), None)
    if at is None:
        return None
    start = 0 if element.region == "dialog" else max(at - LINES_BEFORE, 0)
    start = max((n for n in range(start, at + 1) if lines[n].heading and element.region != "dialog"), default=start)
    below = [line for line in lines[at + 1 : at + 1 + LINES_AFTER] if not line.heading]
    near = (*reversed(lines[start : at + 1]), *below)
    return next((amount for line in near if (amount := money_in(_words_of(line, page)))), None)


def bill_on(page: Page) -> list[str]:
    """The priced rows that lead up to the page's total, each with the name of its item. With no total, all of them."""
    rows = _rows(page)
    total = total_on(page)
    last = max((n for n, row in enumerate(rows) if total and total in row), default=0)
    priced = [n for n, row in enumerate(rows) if money_in(row)]
    # A summary may give the total first and the items after it.
    priced = [n for n in priced if n <= last] if len(priced) > 1 and priced[0] < last else priced
    bill: list[str] = []
    previous = -1
    for n in priced:
        is_named = re.search(r"[^\W\d_]{3}", rows[n].replace(money_in(rows[n]) or "", ""))
        first = n if is_named else max(n - NAME_LINES, previous + 1)
        if not is_named and first == n and bill:
            bill[-1] += f" {rows[n]}"
        else:
            bill.append(" ".join(rows[first : n + 1]))
        previous = n
    return bill


def _rows(page: Page) -> list[str]:
    if not page.outline:
        return _below_heading(page).splitlines()
    rows: list[str] = []
    for line in _content(page):
        if text := "" if line.header else _words_of(line, page):
            rows += [f"{rows.pop()} {text}" if line.depth and rows else text]
    return rows


def _content(page: Page) -> list[Line]:
    return [line for line in page.outline if line.region not in _AROUND_CONTENT]


def _words_of(line: Line, page: Page) -> str:
    """Its text, its links' names and its fields' values. A button's label is no part of a bill."""

    def shown(part: int | str) -> str:
        if isinstance(part, str):
            return part.replace("|", " ")
        element = page.element(part)
        if element is None or element.role == "button" or element.checked is False or element.input_type == "password":
            return ""
        return element.name if element.value is None or element.checked else f"{element.name} {element.value}"

    return " ".join(" ".join(map(shown, line.parts)).split())


def _amounts(text: str) -> Iterator[re.Match[str]]:
    position = 0
    while found := _AMOUNT.search(text, position):
        if _is_money(found):
            yield found
        # In "Only 499 Kč" the number was first tried with the word before it.
        position = found.end("word") if found["word"] and not _is_money(found) else found.end()


def _is_money(found: re.Match[str]) -> bool:
    word = found["word"] or found["late_word"]
    return word is None or _is_currency(word)


@lru_cache(maxsize=4096)
def _is_currency(word: str) -> bool:
    return Price.fromstring(f"1 {word}").currency in (word, f"{word}.")


def _last_captioned(text: str, captions: str) -> str | None:
    amount, start = None, 0
    for found in _amounts(text):
        if says(text[max(start, found.start() - CAPTION_CHARS) : found.start()], captions):
            amount = found.group()
        start = found.end()
    return amount


def _below_heading(page: Page) -> str:
    return page.text[max(page.text.find(page.heading), 0) :]
