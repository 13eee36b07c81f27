"""Decides whether a model's quote can prove a constraint: it was seen, it bears on it, and the steps agree."""

import re
from functools import lru_cache

from asusual.core.constraints import Constraint, ReferencePage
from asusual.core.execution import Situation, Step
from asusual.core.habits import value_list
from asusual.core.page import Element, Page
from asusual.core.runs.task_checks import SUBJECT_CHECK_ID, TASK_CHECK_PREFIX, references_by_id
from asusual.core.text.matching import singular_words, stem_word
from asusual.core.text.quantities import parse_numbers
from asusual.core.vocabulary import word_list
from asusual.core.web.aria import IGNORED_REGIONS
from asusual.core.web.exchanges import has_succeeded, without_beacons
from asusual.core.web.fingerprint import normalise_url
from asusual.core.web.outline import outline_lines
from asusual.core.web.sites import site_of
from asusual.core.web.step_facts import strip_element_ids
from asusual.nodes.checker.model.prompt import format_submitted_values
from asusual.nodes.checker.offline.submission import was_refused
from asusual.tools.embedder import Embedder

# Unrelated texts are about 0.1 alike, and seldom this much.
MIN_RELATED_SIMILARITY = 0.25
# A shared stem alone would relate short words such as "use" and "useful", so this many first letters must match too.
SHARED_PREFIX_CHARS = 5
_INPUT_ACTIONS = ("type", "edit", "select", "check", "uncheck", "upload")
_PASSIVE_ACTIONS = ("wait", "scroll", "hover", "read", "back")


class _Quote:
    """A model may shorten a long row with an ellipsis. Each piece must then be there."""

    def __init__(self, text: str) -> None:
        self.words = _normalise(text)
        self._pieces = [piece for piece in map(_normalise, re.split(r"\.{3}|…", text)) if piece.strip()]

    def is_in(self, text: str) -> bool:
        return bool(self._pieces) and all(piece in text for piece in self._pieces)


class QuoteValidator:
    def __init__(self, situation: Situation, embedder: Embedder) -> None:
        self._situation, self._embedder, self._steps = situation, embedder, situation.trail.steps
        self._pages = [page for page in (*situation.earlier, situation.page) if page.url.startswith("http")]
        self._page_texts = [f" {' '.join(filter(None, map(_stemmed, _content_lines(page))))} " for page in self._pages]
        told = [note.text for note in situation.trail.notes if note.tool]
        self._effects = [
            _normalise(" ".join([*s.appeared, *s.vanished, format_submitted_values(s)])) for s in self._steps
        ]
        self._effects += map(_normalise, told)
        self._gone = [_normalise(" ".join(step.vanished)) for step in self._steps if step.changes_state]

    def first_valid_quote(self, quotes: list[str], constraint: Constraint) -> tuple[str, str | None]:
        """The first quote that stands, or else the reason why none does."""
        faults = [self._fault(quote, constraint) for quote in quotes]
        if None in faults:
            return strip_element_ids(quotes[faults.index(None)]), None
        return "", next(iter(faults), "no words of the site were quoted for it")

    def find_request_fault(self, quotes: list[str], proven: list[Constraint]) -> str | None:
        """The request as a whole rests on its other checks, where those cover a change and there is no question."""
        intent, text = self._situation.job.intent, self._situation.job.request.text
        changes = not intent.read_only and intent.goal in ("act", "other")
        covering = [each for each in proven if (self._is_change(each) if changes else each.kind != "site")]
        if covering and not intent.question:
            return None
        is_answered = bool(intent.question or intent.report)
        kind = "outcome" if changes and not covering and not is_answered else "request"
        whole = Constraint(id=f"{TASK_CHECK_PREFIX}{kind}", kind="attribute", key=kind, value=text)
        return self.find_fault_in_steps(whole) or self.first_valid_quote(quotes, whole)[1]

    def find_fault_in_steps(self, constraint: Constraint) -> str | None:
        """Why no quote at all can prove this change."""
        attempts = [step for step in self._steps if _could_change_site(step)]
        if not attempts or not self._is_change(constraint):
            return None
        is_unsent = _left_form_unsubmitted(attempts[-1], self._situation.page)
        return _describe_refused_write(self._steps) or ("the form was filled in, but not sent" if is_unsent else None)

    def _is_change(self, constraint: Constraint) -> bool:
        implied = constraint.id.startswith(TASK_CHECK_PREFIX) and constraint.key in ("outcome", "item", "quantity")
        return constraint.kind == "terminal_action" or (implied and not self._situation.job.intent.read_only)

    def _fault(self, quoted: str, constraint: Constraint) -> str | None:
        quote, shown = _Quote(quoted), f'"{strip_element_ids(quoted)[:80]}"'
        on_pages = [index for index, text in enumerate(self._page_texts) if quote.is_in(text)]
        is_effect = any(quote.is_in(effect) for effect in self._effects)
        if not on_pages and not is_effect:
            return f"{shown} is not among the words that the site showed"
        if reference := references_by_id(self._situation.job.intent).get(constraint.id):
            return self._fault_in_reference(quote, shown, [self._pages[index] for index in on_pages], reference)
        if not _has_number_in_range(quoted, constraint):
            return f"{shown} holds no number that meets it"
        bears = self._bears_on(quoted, constraint)
        if self._is_change(constraint):
            return self._fault_in_change(quote, constraint) or (None if bears else f"{shown} does not speak of it")
        page = self._pages[on_pages[-1]] if on_pages else None
        if page and not constraint.id.startswith(TASK_CHECK_PREFIX) and _is_unselected_option(_normalise(quoted), page):
            return f"{shown} is a choice on offer, and is not chosen"
        if self._situation.job.intent.goal == "list" and not constraint.id.startswith(TASK_CHECK_PREFIX):
            is_current = len(self._pages) - 1 in on_pages or bool(self._effects and quote.is_in(self._effects[-1]))
            if not is_current:
                return f"{shown} is no longer on the page"
        # A result's own words may show an order or a quality without naming it.
        is_result = bool(page and any(quote.is_in(_normalise(f"{item.title} {item.text}")) for item in page.items))
        is_new = 0 < len(on_pages) < len(self._pages) or is_effect
        return None if bears or is_result or (is_new and constraint.kind == "sort") else f"{shown} does not speak of it"

    def _fault_in_reference(self, quote: _Quote, shown: str, pages: list[Page], reference: ReferencePage) -> str | None:
        """The words have to come from the site that was to be read, and to turn up in what the run then did."""
        if all(site_of(page.url) != site_of(reference.url) for page in pages):
            return f"{shown} is not from {reference.title or site_of(reference.url)}"
        situation = self._situation
        later = [step for step in self._steps if normalise_url(step.url) != normalise_url(reference.url)]
        used = [situation.page.title, situation.page.heading, situation.trail.answer or ""]
        used += [f"{step.title} {step.action.value or ''} {step.action.row or ''}" for step in later]
        used += [situation.action.row or ""] if situation.action else []
        return (
            None
            if _keyword_stems(quote.words) & _keyword_stems(" ".join(used))
            else f"{shown} names nothing that was then used"
        )

    def _fault_in_change(self, quote: _Quote, constraint: Constraint) -> str | None:
        page, is_terminal = self._situation.page, constraint.kind == "terminal_action"
        attempts = [step for step in self._steps if _could_change_site(step)]
        shows_state = any(_is_set(e) and _quote_names_control(quote.words, e) for e in page.elements)
        is_label = any(_normalise(e.name) == quote.words for e in page.elements if e.role in ("button", "link"))
        # With nothing sent or saved, a search is no attempt, and a button's label is only an offer.
        if not any(_had_side_effect(step) or (_is_in_place(step) and not is_label) for step in attempts):
            # It may have been so already, which only a control's state can show.
            return None if shows_state else "nothing was done that could have brought it about"
        if any(step.recovered or step.action.kind == "tool" for step in attempts):
            return None
        first = attempts[0]
        if is_terminal:
            first = next((s for s in attempts if s.changes_state or s.action.serves == constraint.id), attempts[-1])
        since = [step for step in attempts if step.number >= first.number]
        if not any(map(_reached_site, since)) and quote.is_in(_normalise(" ".join(page.alerts))):
            return "nothing was sent to the site or saved, so a message alone does not show it"
        # An outcome may be that something stayed as it was, so there the words need not be new.
        if not is_terminal and (shows_state or any(step.writes or step.stored for step in since)):
            return None
        return None if self._is_new(quote, first) else "those words were there before the action"

    def _is_new(self, quote: _Quote, step: Step) -> bool:
        """Whether the words came with that step or after it, or stand on another page, as an item does in a cart."""
        # There is one earlier page for each of the latest steps.
        at = max(len(self._pages) - 2 - (len(self._steps) - step.number), 0)
        before, *later = zip(self._pages[at:], self._page_texts[at:], strict=True)
        if not quote.is_in(before[1]):
            return any(map(quote.is_in, [*(text for _, text in later), *self._effects[step.number - 1 :]]))
        place = before[0].url, before[0].heading
        is_elsewhere = any(quote.is_in(text) and (page.url, page.heading) != place for page, text in later)
        is_gone = bool(later) and not quote.is_in(later[-1][1]) and any(map(quote.is_in, self._gone))
        return is_gone or (is_elsewhere and not all(map(quote.is_in, self._page_texts)))

    def _bears_on(self, quote: str, constraint: Constraint) -> bool:
        job, topic = self._situation.job, constraint.describe()
        related = [topic, job.intent.subject, *(step.item.title for step in self._steps if step.item)]
        if constraint.id.startswith(TASK_CHECK_PREFIX) and constraint.id != SUBJECT_CHECK_ID:
            acted = (step.action for step in self._steps if step.action.kind != "navigate")
            related += [self._situation.trail.answer or "", *(f"{a.value or ''} {a.row or ''}" for a in acted)]
        if _keyword_stems(strip_element_ids(quote)) & _keyword_stems(" ".join(related)):
            return True
        quoted, wanted = self._embedder.embed([strip_element_ids(quote), topic])
        return bool(quoted @ wanted >= MIN_RELATED_SIMILARITY)


def _normalise(text: str) -> str:
    """Words alone, so that a quote need not copy the outline's marks."""
    return f" {_stemmed(text)} "


@lru_cache(maxsize=10_000)  # the pages of one run share most of their lines
def _stemmed(line: str) -> str:
    return " ".join(singular_words(strip_element_ids(line)))


def _keyword_stems(text: str) -> set[tuple[str, str]]:
    """Returns the stem and the first letters of each word that is not a stop word."""
    keywords = (word for word in singular_words(text) if word not in word_list("labels.stop_words"))
    return {(stem_word(word), word[:SHARED_PREFIX_CHARS]) for word in keywords}


def _content_lines(page: Page) -> list[str]:
    lines = [line.text for line in outline_lines(page) if line.region not in IGNORED_REGIONS]
    return [page.title, *page.alerts, *lines, *(f"{item.title} {item.text}" for item in page.items)]


def _has_number_in_range(quote: str, constraint: Constraint) -> bool:
    bounds = [value for value in value_list(constraint.value) if not isinstance(value, str)]
    if not bounds or constraint.op not in ("lte", "gte", "between"):
        return True
    low = float("-inf") if constraint.op == "lte" else min(bounds)
    high = float("inf") if constraint.op == "gte" else max(bounds)
    return any(low <= number <= high for number in parse_numbers(strip_element_ids(quote)))


def _is_unselected_option(quote: str, page: Page) -> bool:
    """Whether the quote is the label of a control or an option that is not chosen, and of none that is."""
    offers = [(e.name, _is_set(e)) for e in page.elements if e.item is None and not e.options and e.expanded is None]
    offers += [(option.label, option.selected) for e in page.elements for option in e.options]
    states = [is_set for label, is_set in offers if _normalise(label) == quote]
    return bool(states) and not any(states) and quote != _normalise(page.heading)


def _is_set(element: Element) -> bool:
    holds_value = element.checked is None and element.role != "button" and element.value
    return bool(element.checked or element.current or element.sorted or holds_value)


def _quote_names_control(quote: str, element: Element) -> bool:
    return any(
        text and _normalise(text).strip() and _normalise(text) in quote for text in (element.name, element.value)
    )


def _could_change_site(step: Step) -> bool:
    if step.verdict.outcome == "blocked" or step.action.kind in _PASSIVE_ACTIONS:
        return False
    if step.action.kind == "tool":
        return step.changes_state and step.verdict.outcome == "worked"
    target = step.action.target
    only_led_on = step.action.kind == "navigate" or (target and target.role == "link" and step.url != step.url_before)
    # An app may write whenever a page loads, so opening one counts only if the guard took it for a change.
    return step.changes_state or (
        step.action.kind != "navigate" and bool(step.writes or step.stored or not only_led_on)
    )


def _had_side_effect(step: Step) -> bool:
    return bool(step.changes_state or step.writes or step.stored or step.recovered)


def _is_in_place(step: Step) -> bool:
    """An app that keeps its data in the page changes it without leaving."""
    return step.url == step.url_before and (step.action.kind != "type" or step.action.submit)


def _reached_site(step: Step) -> bool:
    return step.stored or step.url != step.url_before or any(map(has_succeeded, without_beacons(step.writes)))


def _describe_refused_write(steps: list[Step]) -> str | None:
    """Returns the site's error if it refused the last change or form, and took nothing after that."""
    senders = [step for step in steps if without_beacons(step.writes) and (step.changes_state or step.entered)]
    if not senders or not was_refused(last := senders[-1]):
        return None
    if any(_reached_site(step) and (without_beacons(step.writes) or step.stored) for step in steps[last.number :]):
        return None
    return f"the site answered step {last.number} with error {without_beacons(last.writes)[-1].status}"


def _left_form_unsubmitted(step: Step, page: Page) -> bool:
    if step.action.kind not in _INPUT_ACTIONS or step.action.submit or step.writes or _reached_site(step):
        return False
    forms = {e.form for e in page.elements if e.target == step.action.target and e.form is not None}
    return any(e.form in forms and e.input_type == "submit" and not e.hidden for e in page.elements)
