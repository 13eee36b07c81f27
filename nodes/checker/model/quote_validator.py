"""Validates the quotes that a model gives as proof of a constraint.

A quote is valid if the site showed it, it is about the constraint, and the recorded steps agree with it. A fault is the
reason why it is not, worded for the model.
"""

import re
from functools import lru_cache

from asusual.core.constraints import Constraint, ReferencePage
from asusual.core.execution import Situation, Step
from asusual.core.habits import BOUND_OPS, value_list
from asusual.core.page import Element, Page
from asusual.core.runs.task_checks import SUBJECT_CHECK_ID, TASK_CHECK_PREFIX, references_by_id
from asusual.core.text.matching import singular_words, stem_with_prefix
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

# The embeddings of unrelated texts have a similarity of about 0.1, and seldom reach this.
MIN_RELATED_SIMILARITY = 0.25
# A shared stem alone would relate short words such as "use" and "useful", so this many first letters must match too.
SHARED_PREFIX_CHARS = 5
_INPUT_ACTIONS = ("type", "edit", "select", "check", "uncheck", "upload")
_PASSIVE_ACTIONS = ("wait", "scroll", "hover", "read", "back")


class _Quote:
    """A normalised quote. A model may shorten a long row with an ellipsis, and then each piece has to be found."""

    def __init__(self, text: str) -> None:
        self.words = _normalise(text)
        self._pieces = [piece for piece in map(_normalise, re.split(r"\.{3}|…", text)) if piece.strip()]

    def is_in(self, text: str) -> bool:
        return bool(self._pieces) and all(piece in text for piece in self._pieces)


class QuoteValidator:
    def __init__(self, situation: Situation, embedder: Embedder) -> None:
        self._situation = situation
        self._embedder = embedder
        self._steps = situation.trail.steps
        self._pages = [page for page in (*situation.earlier, situation.page) if page.url.startswith("http")]
        self._page_texts = [
            f" {' '.join(filter(None, map(_normalise_line, _content_lines(page))))} " for page in self._pages
        ]
        # One text for each step, with what it changed and submitted, followed by the results of the host's tools.
        self._effects = [
            _normalise(" ".join([*step.appeared, *step.vanished, format_submitted_values(step)]))
            for step in self._steps
        ]
        self._effects += [_normalise(note.text) for note in situation.trail.notes if note.tool]
        self._removed_texts = [_normalise(" ".join(step.vanished)) for step in self._steps if step.changes_state]

    def first_valid_quote(self, quotes: list[str], constraint: Constraint) -> tuple[str, str | None]:
        """Returns the first valid quote and None, or else "" and the fault of the first quote."""
        faults = [self._find_fault(quote, constraint) for quote in quotes]
        if None in faults:
            return strip_element_ids(quotes[faults.index(None)]), None
        return "", next(iter(faults), "no words of the site were quoted for it")

    def find_request_fault(self, quotes: list[str], proven: list[Constraint]) -> str | None:
        """Returns why the request as a whole is not proved, or None if it is.

        It needs no quote if it asks no question and a `proven` constraint covers it. A request for a change is
        covered only by a constraint that is itself a change.
        """
        intent, text = self._situation.job.intent, self._situation.job.request.text
        wants_change = not intent.read_only and intent.goal in ("act", "other")
        if wants_change:
            is_covered = any(map(self._is_change, proven))
        else:
            is_covered = any(constraint.kind != "site" for constraint in proven)
        if is_covered and not intent.question:
            return None
        wants_answer = bool(intent.question or intent.report)
        key = "outcome" if wants_change and not is_covered and not wants_answer else "request"
        request = Constraint(id=f"{TASK_CHECK_PREFIX}{key}", kind="attribute", key=key, value=text)
        if step_fault := self.find_fault_in_steps(request):
            return step_fault
        _, fault = self.first_valid_quote(quotes, request)
        return fault

    def find_fault_in_steps(self, constraint: Constraint) -> str | None:
        """Returns why no quote at all can prove this change: the site refused it, or its form was not submitted."""
        attempts = [step for step in self._steps if _could_change_site(step)]
        if not attempts or not self._is_change(constraint):
            return None
        is_unsubmitted = _left_form_unsubmitted(attempts[-1], self._situation.page)
        return _describe_refused_write(self._steps) or (
            "the form was filled in, but not sent" if is_unsubmitted else None
        )

    def _is_change(self, constraint: Constraint) -> bool:
        """Returns whether meeting the constraint means changing something on the site."""
        implied = constraint.id.startswith(TASK_CHECK_PREFIX) and constraint.key in ("outcome", "item", "quantity")
        return constraint.kind == "terminal_action" or (implied and not self._situation.job.intent.read_only)

    def _find_fault(self, raw_quote: str, constraint: Constraint) -> str | None:
        quote, excerpt = _Quote(raw_quote), f'"{strip_element_ids(raw_quote)[:80]}"'
        page_indexes = [index for index, text in enumerate(self._page_texts) if quote.is_in(text)]
        is_effect = any(quote.is_in(effect) for effect in self._effects)
        if not page_indexes and not is_effect:
            return f"{excerpt} is not among the words that the site showed"
        if reference := references_by_id(self._situation.job.intent).get(constraint.id):
            return self._fault_in_reference(quote, excerpt, [self._pages[index] for index in page_indexes], reference)
        if not _has_number_in_range(raw_quote, constraint):
            return f"{excerpt} holds no number that meets it"
        is_relevant = self._is_relevant(raw_quote, constraint)
        if self._is_change(constraint):
            return self._fault_in_change(quote, constraint) or (
                None if is_relevant else f"{excerpt} does not speak of it"
            )
        page = self._pages[page_indexes[-1]] if page_indexes else None
        if (
            page
            and not constraint.id.startswith(TASK_CHECK_PREFIX)
            and _is_unselected_option(_normalise(raw_quote), page)
        ):
            return f"{excerpt} is a choice on offer, and is not chosen"
        if self._situation.job.intent.goal == "list" and not constraint.id.startswith(TASK_CHECK_PREFIX):
            is_current = len(self._pages) - 1 in page_indexes or bool(self._effects and quote.is_in(self._effects[-1]))
            if not is_current:
                return f"{excerpt} is no longer on the page"
        # An item's own text may show a sort order or an attribute without naming it.
        is_item_text = bool(page and any(quote.is_in(_normalise(f"{item.title} {item.text}")) for item in page.items))
        is_new = 0 < len(page_indexes) < len(self._pages) or is_effect
        if is_relevant or is_item_text or (is_new and constraint.kind == "sort"):
            return None
        return f"{excerpt} does not speak of it"

    def _fault_in_reference(
        self, quote: _Quote, excerpt: str, pages: list[Page], reference: ReferencePage
    ) -> str | None:
        """Requires that the quote is from the reference's site, and shares a keyword with what the run then did."""
        if all(site_of(page.url) != site_of(reference.url) for page in pages):
            return f"{excerpt} is not from {reference.title or site_of(reference.url)}"
        situation = self._situation
        other_steps = [step for step in self._steps if normalise_url(step.url) != normalise_url(reference.url)]
        used_texts = [situation.page.title, situation.page.heading, situation.trail.answer or ""]
        used_texts += [f"{step.title} {step.action.value or ''} {step.action.row or ''}" for step in other_steps]
        if situation.action:
            used_texts.append(situation.action.row or "")
        if _keyword_stems(quote.words) & _keyword_stems(" ".join(used_texts)):
            return None
        return f"{excerpt} names nothing that was then used"

    def _fault_in_change(self, quote: _Quote, constraint: Constraint) -> str | None:
        """Requires a step that could have made the change and, in most cases, that the quote appeared after it."""
        page, is_terminal = self._situation.page, constraint.kind == "terminal_action"
        attempts = [step for step in self._steps if _could_change_site(step)]
        shows_state = any(_is_set(e) and _quote_names_control(quote.words, e) for e in page.elements)
        is_label = any(_normalise(e.name) == quote.words for e in page.elements if e.role in ("button", "link"))
        # If nothing was sent or saved, only an edit in place can count, and a button's label does not prove one.
        if not any(_had_side_effect(step) or (_is_in_place(step) and not is_label) for step in attempts):
            # The change may not have been needed, which only a control's state can show.
            return None if shows_state else "nothing was done that could have brought it about"
        if any(step.recovered or step.action.kind == "tool" for step in attempts):
            return None
        first_attempt = attempts[0]
        if is_terminal:
            first_attempt = next(
                (step for step in attempts if step.changes_state or step.action.serves == constraint.id), attempts[-1]
            )
        attempts_since = [step for step in attempts if step.number >= first_attempt.number]
        if not any(map(_reached_site, attempts_since)) and quote.is_in(_normalise(" ".join(page.alerts))):
            return "nothing was sent to the site or saved, so a message alone does not show it"
        # An outcome may be that something stayed as it was, so there the words need not be new.
        if not is_terminal and (shows_state or any(step.writes or step.stored for step in attempts_since)):
            return None
        return None if self._is_new(quote, first_attempt) else "those words were there before the action"

    def _is_new(self, quote: _Quote, step: Step) -> bool:
        """Returns whether the quote shows a change since the step.

        It does if it appeared, if it was removed, or if it is now on another page, as an item is in a cart.
        """
        # There is one earlier page for each of the latest steps, and then the current page.
        start = max(len(self._pages) - 2 - (len(self._steps) - step.number), 0)
        (page_before, text_before), *later = zip(self._pages[start:], self._page_texts[start:], strict=True)
        later_texts = [text for _, text in later]
        if not quote.is_in(text_before):
            return any(map(quote.is_in, [*later_texts, *self._effects[step.number - 1 :]]))
        place_before = page_before.url, page_before.heading
        is_elsewhere = any(quote.is_in(text) and (page.url, page.heading) != place_before for page, text in later)
        was_removed = bool(later) and not quote.is_in(later_texts[-1]) and any(map(quote.is_in, self._removed_texts))
        # Text that is on every page, such as a menu's, has not moved anywhere.
        return was_removed or (is_elsewhere and not all(map(quote.is_in, self._page_texts)))

    def _is_relevant(self, quote: str, constraint: Constraint) -> bool:
        """Returns whether the quote shares a keyword with the constraint or the task, or is close in meaning."""
        job, topic = self._situation.job, constraint.describe()
        related_texts = [topic, job.intent.subject, *(step.item.title for step in self._steps if step.item)]
        if constraint.id.startswith(TASK_CHECK_PREFIX) and constraint.id != SUBJECT_CHECK_ID:
            actions = (step.action for step in self._steps if step.action.kind != "navigate")
            related_texts += [
                self._situation.trail.answer or "",
                *(f"{action.value or ''} {action.row or ''}" for action in actions),
            ]
        if _keyword_stems(strip_element_ids(quote)) & _keyword_stems(" ".join(related_texts)):
            return True
        quote_vector, topic_vector = self._embedder.embed([strip_element_ids(quote), topic])
        return bool(quote_vector @ topic_vector >= MIN_RELATED_SIMILARITY)


def _normalise(text: str) -> str:
    """Returns only the words, so that a quote need not copy the outline's markup.

    The spaces at both ends make a substring test match whole words.
    """
    return f" {_normalise_line(text)} "


@lru_cache(maxsize=10_000)  # the pages of one run share most of their lines
def _normalise_line(line: str) -> str:
    return " ".join(singular_words(strip_element_ids(line)))


def _keyword_stems(text: str) -> set[tuple[str, str]]:
    """Returns the stem and the first letters of each word that is not a stop word."""
    keywords = (word for word in singular_words(text) if word not in word_list("labels.stop_words"))
    return {stem_with_prefix(word, SHARED_PREFIX_CHARS) for word in keywords}


def _content_lines(page: Page) -> list[str]:
    lines = [line.text for line in outline_lines(page) if line.region not in IGNORED_REGIONS]
    return [page.title, *page.alerts, *lines, *(f"{item.title} {item.text}" for item in page.items)]


def _has_number_in_range(quote: str, constraint: Constraint) -> bool:
    """Returns whether a number in the quote is within the constraint's bounds. True if it has no bounds."""
    bounds = [value for value in value_list(constraint.value) if not isinstance(value, str)]
    if not bounds or constraint.op not in BOUND_OPS:
        return True
    low = float("-inf") if constraint.op == "lte" else min(bounds)
    high = float("inf") if constraint.op == "gte" else max(bounds)
    return any(low <= number <= high for number in parse_numbers(strip_element_ids(quote)))


def _is_unselected_option(quote: str, page: Page) -> bool:
    """Returns whether the quote is the label of an unselected control or option, and of no selected one."""
    choices = [(e.name, _is_set(e)) for e in page.elements if e.item is None and not e.options and e.expanded is None]
    choices += [(option.label, option.selected) for e in page.elements for option in e.options]
    states = [is_set for label, is_set in choices if _normalise(label) == quote]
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
    if step.changes_state:
        return True
    # An app may write whenever a page loads, so opening one counts only if the guard took it for a change.
    if step.action.kind == "navigate":
        return False
    followed_link = target and target.role == "link" and step.url != step.url_before
    return bool(step.writes or step.stored or not followed_link)


def _had_side_effect(step: Step) -> bool:
    return bool(step.changes_state or step.writes or step.stored or step.recovered)


def _is_in_place(step: Step) -> bool:
    """Returns whether the step stayed on its page and did more than type. An app may change its data that way."""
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
