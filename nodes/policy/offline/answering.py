"""Answers a plain question from the page: a result's name, a count, or a value that the page gives under that name."""

import re

from asusual.core.execution import Decision
from asusual.core.page import Item, Page
from asusual.core.text import singular, words
from asusual.core.vocabulary import sense, senses, terms
from asusual.nodes.policy.offline.labels import roots
from asusual.nodes.policy.offline.picking import choose
from asusual.nodes.policy.offline.results import is_empty, next_page
from asusual.nodes.policy.offline.turn import Turn, needs_model

_MAX_LINE = 200
_AMOUNT = re.compile(r"[$€£¥]\s?\d[\d,.]*|\d[\d,.]*\s?(?:[€£]|USD|EUR|GBP)")
_TOTAL = re.compile(r"\bof (\d[\d,]*)\b|(?<![\d$€£.])(\d[\d,]*) ([^\W\d]+)")


def answer(turn: Turn) -> Decision:
    page, intent = turn.page, turn.job.intent
    question = intent.question or turn.job.request.text
    kind = sense(question, "asking.kinds")
    known = " ".join([intent.subject, *(text for each in turn.job.constraints for text in (each.key, *each.texts))])
    if intent.goal == "form":
        return _told(_measure(page, kind))
    if intent.goal == "list" and kind == "count":
        return _told(None if _asked(question, known) else _count(page, intent.subject))
    if intent.goal == "list" and turn.state.picked is None and (moving := choose(turn)):
        return moving
    item = turn.state.picked or Item(title=page.heading or page.title)
    asked = _asked(question, f"{intent.subject} {item.title}")
    if kind == "name" and not _asked(question, f"{known} {item.title}"):
        return _told(item.title)
    if kind == "price" and not asked and item.price is not None:
        amounts = (a for a in _AMOUNT.findall(item.text) if f"{int(item.price)}" in a.replace(",", ""))
        return _told(f"{item.title}: {next(amounts, f'{item.price:.2f}')}")
    cells = [f"{column} {text}" for column, text in item.cells.items() if asked and roots(column) == asked]
    detail = cells[0] if cells else None if intent.goal == "list" else _labelled_line(page, asked or roots(kind or ""))
    return _told(detail and f"{item.title}: {detail}")


def _told(text: str | None) -> Decision:
    if not text:
        return needs_model("The page does not state the answer directly, and working it out")
    return Decision(kind="step_done", answer=text, note=text)


def _asked(question: str, known: str) -> frozenset[str]:
    """The question's words that say which fact is wanted. An answer must account for every one of them."""
    kinds = [phrase for phrases in senses("asking.kinds").values() for phrase in phrases]
    return roots(question) - roots(" ".join([known, *terms("asking.plain"), *terms("page.entries"), *kinds]))


def _count(page: Page, subject: str) -> str | None:
    """The total that the page states, or the number of results if they are all on show."""
    if is_empty(page):
        return "0 results"
    nouns = {*terms("page.entries"), *terms("asking.counted"), *map(singular, words(subject))} - {"page"}
    listed = "\n".join(item.text for item in page.items)
    totals = {
        int((whole or figure).replace(",", ""))
        for line in page.text.splitlines()
        if len(line) < _MAX_LINE and line not in listed
        for whole, figure, noun in _TOTAL.findall(line)
        if (whole and "page" not in words(line)) or singular(noun.casefold()) in nouns
    }
    possible = {total for total in totals if total >= len(page.items)}
    if not possible and page.items and next_page(page) is None:
        possible = {len(page.items)}
    return f"{possible.pop()} results" if len(possible) == 1 else None


def _measure(page: Page, kind: str | None) -> str | None:
    """The duration or distance of the first route that the page gives."""
    if kind not in senses("asking.units"):
        return None
    unit = "|".join(senses("asking.units")[kind or ""])
    said = re.search(rf"(?:\d[\d.,]* ?(?:{unit})s?\b ?)+", page.text, re.IGNORECASE)
    return said.group().strip() if said else None


def _labelled_line(page: Page, asked: frozenset[str]) -> str | None:
    """The one line that opens with just what was asked for, with the next one if it is only a label."""
    controls, listed = {element.name for element in page.elements}, "\n".join(item.text for item in page.items)
    lines = [line for line in map(str.strip, page.text.splitlines()) if line not in controls and line not in listed]
    found = {
        f"{line} {following}".strip() if roots(line) == asked else line
        for line, following in zip(lines, [*lines[1:], ""], strict=False)
        if asked and len(line) < _MAX_LINE and roots(" ".join(words(line)[: len(asked)])) == asked
    }
    return found.pop() if len(found) == 1 else None
