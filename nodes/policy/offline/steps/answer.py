"""Answers a simple question from the page, with an item's name, a count, or a value that the page labels."""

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
# Matches "of 120" in "1-20 of 120", or a number and its noun, as in "120 results".
_RESULT_COUNT = re.compile(r"\bof (\d[\d,]*)\b|(?<![\d$€£.])(\d[\d,]*) ([^\W\d]+)")


def run_answer_step(turn: OfflineTurn) -> Decision:
    page, intent = turn.page, turn.job.intent
    question = intent.question or turn.job.request.text
    kind = find_meaning(question, "questions.kinds")
    known_text = " ".join(
        [intent.subject, *(text for constraint in turn.job.constraints for text in (constraint.key, *constraint.texts))]
    )
    if intent.goal == "form":
        return _answer_decision(_read_route_measure(page, kind))
    if intent.goal == "list" and kind == "count":
        return _answer_decision(
            None if _question_keywords(question, known_text) else _read_result_count(page, intent.subject)
        )
    if intent.goal == "list" and turn.state.picked is None and (decision := choose_item(turn)):
        return decision
    item = turn.state.picked or Item(title=page.heading or page.title)
    keywords = _question_keywords(question, f"{intent.subject} {item.title}")
    if kind == "name" and not _question_keywords(question, f"{known_text} {item.title}"):
        return _answer_decision(item.title)
    if kind == "price" and not keywords and item.price is not None:
        return _answer_decision(f"{item.title}: {format_price_as_shown(item.price, item.text)}")
    cells = (
        f"{column} {text}" for column, text in item.cells.items() if keywords and content_roots(column) == keywords
    )
    detail = next(cells, None)
    if detail is None and intent.goal != "list":
        detail = _find_labelled_line(page, keywords or content_roots(kind or ""))
    return _answer_decision(f"{item.title}: {detail}" if detail else None)


def _answer_decision(text: str | None) -> Decision:
    if not text:
        return step_needs_model("The page does not state the answer directly, and working it out")
    return Decision(kind="step_done", answer=text, note=text)


def _question_keywords(question: str, known_text: str) -> frozenset[str]:
    """Returns the question's words that say which fact is wanted. An answer must account for all of them."""
    kinds = [phrase for phrases in word_table("questions.kinds").values() for phrase in phrases]
    return content_roots(question) - content_roots(
        " ".join([known_text, *word_list("questions.filler"), *word_list("labels.item_nouns"), *kinds])
    )


def _read_result_count(page: Page, subject: str) -> str | None:
    """Returns the total that the page states, or the number of items if the list has only one page."""
    if is_empty_list(page):
        return "0 results"
    nouns = {
        *word_list("labels.item_nouns"),
        *word_list("questions.count_nouns"),
        *map(singularise, split_words(subject)),
    } - {"page"}
    item_text = "\n".join(item.text for item in page.items)
    totals = {
        int((total or count).replace(",", ""))
        for line in page.text.splitlines()
        if len(line) < _MAX_LINE_CHARS and line not in item_text
        for total, count, noun in _RESULT_COUNT.findall(line)
        if (total and "page" not in split_words(line)) or singularise(noun.casefold()) in nouns
    }
    possible = {total for total in totals if total >= len(page.items)}
    if not possible and page.items and find_next_page_control(page) is None:
        possible = {len(page.items)}
    return f"{possible.pop()} results" if len(possible) == 1 else None


def _read_route_measure(page: Page, kind: str | None) -> str | None:
    """Returns the first duration or distance on the page, such as "1 h 20 min"."""
    if kind not in word_table("questions.units"):
        return None
    unit = "|".join(word_table("questions.units")[kind or ""])
    match = re.search(rf"(?:\d[\d.,]* ?(?:{unit})s?\b ?)+", page.text, re.IGNORECASE)
    return match.group().strip() if match else None


def _find_labelled_line(page: Page, keywords: frozenset[str]) -> str | None:
    """Returns the only line that starts with the keywords, joined with the next line if it is just a label."""
    controls, item_text = {element.name for element in page.elements}, "\n".join(item.text for item in page.items)
    lines = [line for line in map(str.strip, page.text.splitlines()) if line not in controls and line not in item_text]
    answers = {
        f"{line} {following}".strip() if content_roots(line) == keywords else line
        for line, following in zip(lines, [*lines[1:], ""], strict=False)
        if keywords
        and len(line) < _MAX_LINE_CHARS
        and content_roots(" ".join(split_words(line)[: len(keywords)])) == keywords
    }
    return answers.pop() if len(answers) == 1 else None
