"""Works out from the steps which item the run has opened or is about to act on, and checks that item."""

from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.execution import Check, Situation, Step
from asusual.core.page import Item, Page
from asusual.core.text.matching import contains_phrase
from asusual.core.web.fingerprint import normalise_url
from asusual.core.web.step_facts import page_before
from asusual.nodes.checker.offline.controls import check_controls
from asusual.nodes.checker.offline.item_fields import (
    check_labelled_line,
    check_listed_item,
    check_name_is_absent,
    listed_items,
    prose_lines,
)
from asusual.nodes.checker.offline.labels import content_stems, label_equals_value
from asusual.nodes.checker.offline.lists import check_list
from asusual.nodes.checker.offline.signal import CheckSignal, doubted, proved
from asusual.nodes.checker.offline.subject import check_item_subject, echoes_search_query, keyword_stems
from asusual.nodes.checker.offline.submission import target_name, was_intercepted


class CurrentItem(NamedTuple):
    item: Item
    list_url: str | None = None
    """The URL of the list that showed the item. None if the run came straight to the item's page."""
    list_page: Page | None = None
    """That list, if the run still has the page."""
    in_row: bool = False
    """True if the action uses a control in the item's row, without opening the item."""


def find_current_item(situation: Situation) -> CurrentItem | None:
    page = situation.page
    control = page.element(situation.action.element) if situation.action else None
    if control and control.item is not None:
        return CurrentItem(page.items[control.item], page.url, page, in_row=True)
    for step in reversed(situation.trail.steps):
        if step.item and _opened_item(step, step.item) and _is_page_of_item(page, step, step.item):
            # A list may cut a title short.
            full_title = page.heading if contains_phrase(page.heading, step.item.title) else step.item.title
            return CurrentItem(
                step.item.model_copy(update={"title": full_title}), step.url_before, page_before(step, situation)
            )
    return CurrentItem(Item(title=page.heading)) if _is_detail_page(situation) else None


def _is_detail_page(situation: Situation) -> bool:
    """Returns whether a page that was not reached through a list is about a single item.

    A heading alone does not show that, because a category's page has one too.
    """
    page, intent = situation.page, situation.job.intent
    if intent.goal not in ("open", "act") or not page.heading:
        return False
    if not intent.subject:
        return situation.moment == "before_action" or (situation.moment == "final" and not listed_items(page))
    if intent.named and label_equals_value(page.heading, intent.subject):
        return not echoes_search_query(page.heading, page)
    heading_words, subject_words = (set(keyword_stems(text)) for text in (page.heading, intent.subject))
    extra_words = {word for word in heading_words - subject_words if not word[0].isdigit()}
    lists_items = any(
        item.price is not None or subject_words <= content_stems(item.title) for item in listed_items(page)
    )
    return (
        bool(extra_words)
        and subject_words <= heading_words
        and not (lists_items or echoes_search_query(page.heading, page))
    )


def check_current_item(
    constraint: Constraint, earlier: Check, current: CurrentItem, situation: Situation
) -> CheckSignal | None:
    """Checks the item by its own values. If they say nothing, it inherits what was proved of the list it came from."""
    if constraint.kind != "sort" and (signal := _check_item_values(constraint, current, situation)):
        return signal
    if current.in_row:
        by_list = check_list(constraint, earlier, situation)
        if not (by_list and by_list.holds):
            return None
        seen = by_list.seen
    else:
        if earlier.status != "met":
            return None
        if not (earlier.url in (current.list_url, situation.page.url) or _was_checked_on_item_page(earlier, situation)):
            return None
        seen = earlier.seen
    if constraint.kind == "sort" and (reason := _find_skipped_item(current, situation)):
        return doubted(reason)
    return proved(seen)


def _check_item_values(constraint: Constraint, current: CurrentItem, situation: Situation) -> CheckSignal | None:
    """Checks the item's entry in the list and, if its page is open, the selected variant and the labelled lines."""
    by_entry = check_listed_item(constraint, current.item)
    if by_entry and by_entry.is_conclusive:
        return by_entry
    texts = [current.item.title, current.item.text]
    if current.in_row:
        return by_entry or check_name_is_absent(constraint, texts, "its entry")

    if by_variant := check_controls(constraint, situation, sent=False):
        # The wrong variant refutes nothing, since another can still be selected.
        return by_variant._replace(is_conclusive=False)
    if by_entry and by_entry.holds:
        return by_entry
    return (
        check_labelled_line(constraint, situation.page)
        or by_entry
        or check_name_is_absent(constraint, [*texts, *_detail_page_text(situation.page)], "its page")
    )


def _detail_page_text(page: Page) -> list[str]:
    """Returns the page's prose and the names of its controls, since a brand often appears only as a link.

    Navigation regions are left out, because they name every brand.
    """
    control_names = (e.name for e in page.elements if e.item is None and e.region in (None, "main", "dialog"))
    return [*prose_lines(page), *control_names]


def check_current_item_subject(earlier: Check, current: CurrentItem, situation: Situation) -> CheckSignal:
    """Checks that the item is the subject. An earlier proof is kept if the list that it relied on is gone."""
    signal = check_item_subject(situation.job.intent, current.item, current.list_page)
    list_is_lost = current.list_url is not None and current.list_page is None
    if not signal.holds and list_is_lost and earlier.status == "met" and _was_checked_on_item_page(earlier, situation):
        return proved(earlier.seen)
    return signal


def _opened_item(step: Step, item: Item) -> bool:
    """Returns whether the step opened the item itself, and not another link in its row, such as a tag or the author."""
    went_ahead = step.verdict.outcome == "worked" or was_intercepted(step)
    if not went_ahead or step.action.kind not in ("click", "press", "navigate"):
        return False
    if contains_phrase(target_name(step), item.title):
        return True
    if step.url == step.url_before:
        return False
    if contains_phrase(step.title, item.title):
        return True
    return item.href is not None and normalise_url(step.url) == normalise_url(item.href)


def _is_page_of_item(page: Page, step: Step, item: Item) -> bool:
    """Returns whether `page` still shows the item that `step` opened."""
    if page.url == step.url_before != step.url:
        return False
    if contains_phrase(page.heading, item.title) and not echoes_search_query(page.heading, page):
        return True
    if step.url == step.url_before:  # the item opened in a dialog, or did not open
        return page.has_dialog and page.url == step.url
    return _url_without_query(page.url) == _url_without_query(step.url) and (
        page.url == step.url or page.title == step.title
    )


def _was_checked_on_item_page(earlier: Check, situation: Situation) -> bool:
    """Returns whether the check was made on this item's page, whose URL may change with the selected variant."""
    steps = situation.trail.steps
    opening_step = next((step for step in reversed(steps) if step.item), None)
    later_steps = steps[steps.index(opening_step) :] if opening_step else []
    return any(step.url == earlier.url and step.title == situation.page.title for step in later_steps)


def _url_without_query(url: str) -> str:
    return normalise_url(url).partition("?")[0]


def _find_skipped_item(current: CurrentItem, situation: Situation) -> str | None:
    """Returns a message if a suitable item that comes earlier in the sorted list was passed over.

    The right sort order alone does not make the chosen item the cheapest, or the newest.
    """
    intent, items = situation.job.intent, current.list_page.items if current.list_page else []
    position = next(
        (
            index
            for index, item in enumerate(items)
            if item.text == current.item.text and item.href == current.item.href
        ),
        None,
    )
    if position is None or intent.named or intent.pick < 0 or intent.goal not in ("open", "act"):
        return None
    filters = [c for c in situation.job.constraints if c.hard and c.kind in ("filter", "attribute", "location")]
    suitable_before = [
        item
        for item in items[:position]
        if check_item_subject(intent, item, current.list_page).holds
        and all(signal.holds for constraint in filters if (signal := check_listed_item(constraint, item)))
    ]
    return (
        f'"{suitable_before[0].title}" comes before it'
        if len(suitable_before) >= intent.pick + intent.count - 1
        else None
    )
