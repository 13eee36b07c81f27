"""Answers a plain question from the page: a result's name or value, a count, or the line that says it."""

import re

from asusual.core.execution import Decision, Situation
from asusual.core.page import Item, Page
from asusual.core.text import singular, words
from asusual.core.vocabulary import sense, senses, terms
from asusual.nodes.checks.items import is_empty, number
from asusual.nodes.checks.labels import about, roots
from asusual.nodes.policy.offline.moves import failed, keeping
from asusual.nodes.policy.offline.picking import choose, left_over, next_page
from asusual.nodes.policy.offline.sifting import sift

_MAX_LINE = 200
_AMOUNT = re.compile(r"[$€£¥]\s?\d[\d,.]*|\d[\d,.]*\s?(?:[€£]|USD|EUR|GBP)")
_TOTAL = re.compile(r"\bof (\d[\d,]*)\b|(?<![\d$€£.])(\d[\d,]*) ([^\W\d]+)")


def answer(situation: Situation) -> Decision:
    page, intent = situation.page, situation.job.intent
    question = intent.question or situation.job.request.text
    kind = sense(question, "asking.kinds")
    on_list = intent.goal == "list" and situation.trail.findings.picked is None
    if on_list and kind == "count" and not _asks_of_one(question, page):
        return sift(situation) if left_over(situation)[0] else _told(situation, _count(situation, question))
    if on_list and page.items:
        chosen = choose(situation)
        if isinstance(chosen, Decision):
            return chosen
        situation = chosen
    item = situation.trail.findings.picked
    name = item.title if item else page.heading or page.title
    asked = _asked(question, f"{intent.subject} {name}")
    detail = (_from_item(item, asked, kind) if item else None) or (None if on_list else _from_page(page, asked, kind))
    if detail:
        return _told(situation, detail if intent.goal == "form" else f"{name}: {detail}")
    return _told(situation, name if kind == "name" and intent.goal != "form" else None)


def _told(situation: Situation, text: str | None) -> Decision:
    if not text:
        return keeping(situation, failed("The page does not answer the question in so many words; it needs a model."))
    return keeping(situation, Decision(kind="step_done", answer=text, note=text))


def _asked(question: str, known: str) -> str:
    """The question's words that say which fact is wanted."""
    plain = " ".join([known, *terms("asking.plain"), *terms("page.entries"), *senses("asking.kinds")["name"]])
    return " ".join(word for word in words(question) if not roots(word) <= roots(plain))


def _asks_of_one(question: str, page: Page) -> bool:
    """As in "how many pages has the first one?"."""
    noun = re.search(r"how many (\w+)", question, re.IGNORECASE)
    singled = bool({"first", "top", "it"} & set(words(question)))
    return bool(singled and noun and page.items and number(page.items[0], noun.group(1)) is not None)


def _count(situation: Situation, question: str) -> str | None:
    page = situation.page
    if is_empty(page):
        return "0 results"
    nouns = {*terms("page.entries"), *terms("asking.counted"), *map(singular, words(question))} - {"page"}
    nouns -= set(terms("page.small"))
    listed = "\n".join(item.text for item in page.items)
    totals = []
    for line in (line for line in page.text.splitlines() if len(line) < _MAX_LINE and line not in listed):
        for whole, figure, noun in _TOTAL.findall(line):
            if (whole and "page" not in words(line)) or singular(noun.casefold()) in nouns:
                totals.append((not whole, int((whole or figure).replace(",", ""))))
    if page.items and next_page(page) is None and all(total != len(page.items) for _, total in totals):
        totals = totals or [(True, len(page.items))]
    possible = sorted((total for total in totals if total[1] >= len(page.items)), key=lambda total: total[0])
    return f"{possible[0][1]} results" if possible else None


def _from_item(item: Item, asked: str, kind: str | None) -> str | None:
    cells = [f"{column} {text}" for column, text in item.cells.items() if text != item.title and about(asked, column)]
    if cells:
        return ", ".join(cells)
    if kind == "price" and item.price is not None:
        amounts = _AMOUNT.findall(item.text)
        return next((a for a in amounts if f"{int(item.price)}" in a.replace(",", "")), f"{item.price:.2f}")
    figures = ((word, number(item, word)) for word in asked.split())
    return next((f"{figure:g} {word}" for word, figure in figures if figure is not None and kind != "name"), None)


def _from_page(page: Page, asked: str, kind: str | None) -> str | None:
    lines = [line.strip() for line in page.text.splitlines() if line.strip()]
    controls = {element.name for element in page.elements if element.region in ("nav", "header", "footer")}
    if kind in senses("asking.units"):
        unit = "|".join(senses("asking.units")[kind or ""])
        measure = re.compile(rf"(?:\d[\d.,]*\s?(?:{unit})s?\b\s?)+", re.IGNORECASE)
        if said := next(filter(None, map(measure.search, lines)), None):
            return said.group().strip()
    start = max((index for index, line in enumerate(lines) if line == page.heading), default=0)
    if kind == "price" and (amount := next(filter(None, map(_AMOUNT.search, lines[start:])), None)):
        return amount.group()
    for field in page.elements:
        held = next((option.label for option in field.options if option.selected), field.value)
        if held and field.item is None and roots(field.name) and roots(field.name) <= roots(asked):
            return f"{field.name.rstrip(':')} {held}"
    return _labelled_line([line for line in lines[start:] if line not in controls], roots(asked))


def _labelled_line(lines: list[str], asked: frozenset[str]) -> str | None:
    """The line that opens with what was asked for, with the next one if it is only a label."""
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        label = roots(" ".join(words(line)[:2]))
        if len(line) < _MAX_LINE and label & asked:
            return f"{line} {following}".strip() if roots(line) <= asked else line
    return None
