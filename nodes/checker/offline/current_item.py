"""Which item the run has in hand, worked out from its steps, and whether that item meets a constraint."""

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
from asusual.nodes.checker.offline.submission import was_intercepted


class CurrentItem(NamedTuple):
    item: Item
    list_url: str | None = None
    """Where it was listed. None if the run came straight to its page."""
    list_page: Page | None = None
    """That list, while it is still at hand."""
    in_row: bool = False
    """It is acted on where it stands in the list."""


def find_current_item(situation: Situation) -> CurrentItem | None:
    page = situation.page
    control = page.element(situation.action.element) if situation.action else None
    if control and control.item is not None:
        return CurrentItem(page.items[control.item], page.url, page, in_row=True)
    for step in reversed(situation.trail.steps):
        if step.item and _opened_item(step, step.item) and _is_page_of_item(page, step, step.item):
            # A list may cut a title short.
            whole = page.heading if contains_phrase(page.heading, step.item.title) else step.item.title
            return CurrentItem(
                step.item.model_copy(update={"title": whole}), step.url_before, page_before(step, situation)
            )
    return CurrentItem(Item(title=page.heading)) if _is_detail_page(situation) else None


def _is_detail_page(situation: Situation) -> bool:
    """For a page that the run did not reach through a list. A category's page has a heading too."""
    page, intent = situation.page, situation.job.intent
    if intent.goal not in ("open", "act") or not page.heading:
        return False
    if not intent.subject:
        return situation.moment == "before_action" or (situation.moment == "final" and not listed_items(page))
    if intent.named and label_equals_value(page.heading, intent.subject):
        return not echoes_search_query(page.heading, page)
    heading, subject = (set(keyword_stems(text)) for text in (page.heading, intent.subject))
    own = {word for word in heading - subject if not word[0].isdigit()}
    lists = any(item.price is not None or subject <= content_stems(item.title) for item in listed_items(page))
    return bool(own) and subject <= heading and not (lists or echoes_search_query(page.heading, page))


def check_current_item(
    constraint: Constraint, earlier: Check, hand: CurrentItem, situation: Situation
) -> CheckSignal | None:
    """The item's own values come first. Failing those, it has what the list that showed it was seen to have."""
    if constraint.kind != "sort":
        listed = check_listed_item(constraint, hand.item)
        variant = None if hand.in_row else check_controls(constraint, situation, sent=False)
        stated = None if hand.in_row else check_labelled_line(constraint, situation.page)
        if listed and listed.is_conclusive:
            return listed
        # Another variant can still be chosen.
        if own := (variant and variant._replace(is_conclusive=False)) or (
            listed if listed and listed.holds else stated or listed
        ):
            return own
        # What the list showed of the other results says nothing of this one.
        said = [hand.item.title, hand.item.text, *([] if hand.in_row else _detail_page_text(situation.page))]
        if absent := check_name_is_absent(constraint, said, "its entry" if hand.in_row else "its page"):
            return absent
    if hand.in_row:
        on_list = check_list(constraint, earlier, situation)
        if not (on_list and on_list.holds):
            return None
        earlier = earlier.model_copy(update={"seen": on_list.seen})
    elif earlier.status != "met" or not (
        earlier.url in (hand.list_url, situation.page.url) or _was_checked_on_item_page(earlier, situation)
    ):
        return None
    if constraint.kind == "sort" and (passed := _find_skipped_item(hand, situation)):
        return doubted(passed)
    return proved(earlier.seen)


def _detail_page_text(page: Page) -> list[str]:
    """A maker is often named only by a link. The site's menus name every maker, so those are left out."""
    links = (e.name for e in page.elements if e.item is None and e.region in (None, "main", "dialog"))
    return [*prose_lines(page), *links]


def check_current_item_subject(earlier: Check, hand: CurrentItem, situation: Situation) -> CheckSignal:
    finding = check_item_subject(situation.job.intent, hand.item, hand.list_page)
    list_is_lost = hand.list_url is not None and hand.list_page is None
    if not finding.holds and list_is_lost and earlier.status == "met" and _was_checked_on_item_page(earlier, situation):
        return proved(earlier.seen)
    return finding


def _opened_item(step: Step, item: Item) -> bool:
    """A row also has links to its tags and its author."""
    went = step.verdict.outcome == "worked" or was_intercepted(step)
    if not went or step.action.kind not in ("click", "press", "navigate"):
        return False
    name = (step.action.target.name if step.action.target else None) or ""
    by_title = contains_phrase(name, item.title) or (
        step.url != step.url_before and contains_phrase(step.title, item.title)
    )
    return by_title or (
        item.href is not None and step.url != step.url_before and normalise_url(step.url) == normalise_url(item.href)
    )


def _is_page_of_item(page: Page, step: Step, item: Item) -> bool:
    if page.url == step.url_before != step.url:
        return False
    if contains_phrase(page.heading, item.title) and not echoes_search_query(page.heading, page):
        return True
    if step.url == step.url_before:  # it opened in place, or not at all
        return any(e.region == "dialog" and not e.hidden for e in page.elements) and page.url == step.url
    return _url_without_query(page.url) == _url_without_query(step.url) and (
        page.url == step.url or page.title == step.title
    )


def _was_checked_on_item_page(earlier: Check, situation: Situation) -> bool:
    """Whether the check was made on this item's page, of which a variant may change the address."""
    steps = situation.trail.steps
    opening = next((step for step in reversed(steps) if step.item), None)
    since = steps[steps.index(opening) :] if opening else []
    return any(step.url == earlier.url and step.title == situation.page.title for step in since)


def _url_without_query(url: str) -> str:
    return normalise_url(url).partition("?")[0]


def _find_skipped_item(hand: CurrentItem, situation: Situation) -> str | None:
    """A sorted list shows that an item is the cheapest only if no result that would do stands before it."""
    intent, items = situation.job.intent, hand.list_page.items if hand.list_page else []
    place = next(
        (at for at, item in enumerate(items) if item.text == hand.item.text and item.href == hand.item.href), None
    )
    if place is None or intent.named or intent.pick < 0 or intent.goal not in ("open", "act"):
        return None
    filters = [c for c in situation.job.constraints if c.hard and c.kind in ("filter", "attribute", "location")]
    ahead = [
        item
        for item in items[:place]
        if check_item_subject(intent, item, hand.list_page).holds
        and all(finding.holds for each in filters if (finding := check_listed_item(each, item)))
    ]
    return f'"{ahead[0].title}" comes before it' if len(ahead) >= intent.pick + intent.count - 1 else None
