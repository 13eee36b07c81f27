"""Answers a plain question from the page: a result's name, a count, or a value that the page gives under that name."""

import re

from asusual.core.execution import Decision
from asusual.core.page import Item, Page
from asusual.core.text.matching import singularise, split_words
from asusual.core.vocabulary import find_meaning, word_list, word_table
from asusual.nodes.common.prices import format_price_as_shown
from asusual.nodes.policy.offline.labels import content_roots
from asusual.nodes.policy.offline.lists import find_next_page_control, is_empty_list
from asusual.nodes.policy.offline.steps.pick import choose_item
from asusual.nodes.policy.offline.turn import OfflineTurn, step_needs_model

_MAX_LINE_CHARS = 200
_RESULT_COUNT = re.compile(r"\bof (\d[\d,]*)\b|(?<![\d$€£.])(\d[\d,]*) ([^\W\d]+)")


def run_answer_step(turn: OfflineTurn) -> Decision:
    page, intent = turn.page, turn.job.intent
    question = intent.question or turn.job.request.text
    kind = find_meaning(question, "questions.kinds")
    known = " ".join([intent.subject, *(text for each in turn.job.constraints for text in (each.key, *each.texts))])
    if intent.goal == "form":
        return _answer_decision(_read_route_measure(page, kind))
    if intent.goal == "list" and kind == "count":
        return _answer_decision(
            None if _question_keywords(question, known) else _read_result_count(page, intent.subject)
        )
    if intent.goal == "list" and turn.state.picked is None and (moving := choose_item(turn)):
        return moving
    item = turn.state.picked or Item(title=page.heading or page.title)
    asked = _question_keywords(question, f"{intent.subject} {item.title}")
    if kind == "name" and not _question_keywords(question, f"{known} {item.title}"):
        return _answer_decision(item.title)
    if kind == "price" and not asked and item.price is not None:
        return _answer_decision(f"{item.title}: {format_price_as_shown(item.price, item.text)}")
    cells = [f"{column} {text}" for column, text in item.cells.items() if asked and content_roots(column) == asked]
    detail = (
        cells[0]
        if cells
        else None
        if intent.goal == "list"
        else _find_labelled_line(page, asked or content_roots(kind or ""))
    )
    return _answer_decision(detail and f"{item.title}: {detail}")


def _answer_decision(text: str | None) -> Decision:
    if not text:
        return step_needs_model("The page does not state the answer directly, and working it out")
    return Decision(kind="step_done", answer=text, note=text)


def _question_keywords(question: str, known: str) -> frozenset[str]:
    """The question's words that say which fact is wanted. An answer must account for every one of them."""
    kinds = [phrase for phrases in word_table("questions.kinds").values() for phrase in phrases]
    return content_roots(question) - content_roots(
        " ".join([known, *word_list("questions.filler"), *word_list("labels.item_nouns"), *kinds])
    )


def _read_result_count(page: Page, subject: str) -> str | None:
    """The total that the page states, or the number of results if they are all on show."""
    if is_empty_list(page):
        return "0 results"
    nouns = {
        *word_list("labels.item_nouns"),
        *word_list("questions.count_nouns"),
        *map(singularise, split_words(subject)),
    } - {"page"}
    listed = "\n".join(item.text for item in page.items)
    totals = {
        int((whole or figure).replace(",", ""))
        for line in page.text.splitlines()
        if len(line) < _MAX_LINE_CHARS and line not in listed
        for whole, figure, noun in _RESULT_COUNT.findall(line)
        if (whole and "page" not in split_words(line)) or singularise(noun.casefold()) in nouns
    }
    possible = {total for total in totals if total >= len(page.items)}
    if not possible and page.items and find_next_page_control(page) is None:
        possible = {len(page.items)}
    return f"{possible.pop()} results" if len(possible) == 1 else None


def _read_route_measure(page: Page, kind: str | None) -> str | None:
    """The duration or distance of the first route that the page gives."""
    if kind not in word_table("questions.units"):
        return None
    unit = "|".join(word_table("questions.units")[kind or ""])
    said = re.search(rf"(?:\d[\d.,]* ?(?:{unit})s?\b ?)+", page.text, re.IGNORECASE)
    return said.group().strip() if said else None


def _find_labelled_line(page: Page, asked: frozenset[str]) -> str | None:
    """The one line that opens with just what was asked for, with the next one if it is only a label."""
    controls, listed = {element.name for element in page.elements}, "\n".join(item.text for item in page.items)
    lines = [line for line in map(str.strip, page.text.splitlines()) if line not in controls and line not in listed]
    found = {
        f"{line} {following}".strip() if content_roots(line) == asked else line
        for line, following in zip(lines, [*lines[1:], ""], strict=False)
        if asked and len(line) < _MAX_LINE_CHARS and content_roots(" ".join(split_words(line)[: len(asked)])) == asked
    }
    return found.pop() if len(found) == 1 else None
