"""Which item the run has in hand, worked out from its steps, and whether that item meets a constraint."""

from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.execution import Check, Situation, Step
from asusual.core.fingerprint import address
from asusual.core.page import Item, Page
from asusual.core.step_facts import page_before
from asusual.core.text import mentions
from asusual.nodes.checker.controls import check_controls
from asusual.nodes.checker.fields import check_labelled_line, check_name_is_absent, check_result, own_lines, results
from asusual.nodes.checker.finding import Finding, doubted, proved
from asusual.nodes.checker.lists import check_list
from asusual.nodes.checker.names import content_words, is_value
from asusual.nodes.checker.sending import led_to_wall
from asusual.nodes.checker.subject import check_item_subject, is_echo, telling_words


class InHand(NamedTuple):
    item: Item
    list_url: str | None = None
    """Where it was listed. None if the run came straight to its page."""
    listed_on: Page | None = None
    """That list, while it is still at hand."""
    in_row: bool = False
    """It is acted on where it stands in the list."""


def item_in_hand(situation: Situation) -> InHand | None:
    page = situation.page
    control = page.element(situation.action.element) if situation.action else None
    if control and control.item is not None:
        return InHand(page.items[control.item], page.url, page, in_row=True)
    for step in reversed(situation.trail.steps):
        if step.item and _opened(step, step.item) and _is_its_page(page, step, step.item):
            # A list may cut a title short.
            whole = page.heading if mentions(page.heading, step.item.title) else step.item.title
            return InHand(step.item.model_copy(update={"title": whole}), step.url_before, page_before(step, situation))
    return InHand(Item(title=page.heading)) if _is_an_item_s_page(situation) else None


def _is_an_item_s_page(situation: Situation) -> bool:
    """For a page that the run did not reach through a list. A category's page has a heading too."""
    page, intent = situation.page, situation.job.intent
    if intent.goal not in ("open", "act") or not page.heading:
        return False
    if not intent.subject:
        return situation.moment == "before_action" or (situation.moment == "final" and not results(page))
    if intent.named and is_value(page.heading, intent.subject):
        return not is_echo(page.heading, page)
    heading, subject = (set(telling_words(text)) for text in (page.heading, intent.subject))
    own = {word for word in heading - subject if not word[0].isdigit()}
    lists = any(item.price is not None or subject <= content_words(item.title) for item in results(page))
    return bool(own) and subject <= heading and not (lists or is_echo(page.heading, page))


def check_on_item(constraint: Constraint, earlier: Check, hand: InHand, situation: Situation) -> Finding | None:
    """The item's own values come first. Failing those, it has what the list that showed it was seen to have."""
    if constraint.kind != "sort":
        listed = check_result(constraint, hand.item)
        variant = None if hand.in_row else check_controls(constraint, situation, sent=False)
        stated = None if hand.in_row else check_labelled_line(constraint, situation.page)
        if listed and listed.solid:
            return listed
        # Another variant can still be chosen.
        if own := (variant and variant._replace(solid=False)) or (
            listed if listed and listed.holds else stated or listed
        ):
            return own
        # What the list showed of the other results says nothing of this one.
        said = [hand.item.title, hand.item.text, *([] if hand.in_row else _own_text(situation.page))]
        if absent := check_name_is_absent(constraint, said, "its entry" if hand.in_row else "its page"):
            return absent
    if hand.in_row:
        on_list = check_list(constraint, earlier, situation)
        if not (on_list and on_list.holds):
            return None
        earlier = earlier.model_copy(update={"seen": on_list.seen})
    elif earlier.status != "met" or not (
        earlier.url in (hand.list_url, situation.page.url) or _stayed(earlier, situation)
    ):
        return None
    if constraint.kind == "sort" and (passed := _passed_over(hand, situation)):
        return doubted(passed)
    return proved(earlier.seen)


def _own_text(page: Page) -> list[str]:
    """A maker is often named only by a link. The site's menus name every maker, so those are left out."""
    links = (e.name for e in page.elements if e.item is None and e.region in (None, "main", "dialog"))
    return [*own_lines(page), *links]


def check_subject(earlier: Check, hand: InHand, situation: Situation) -> Finding:
    finding = check_item_subject(situation.job.intent, hand.item, hand.listed_on)
    list_is_lost = hand.list_url is not None and hand.listed_on is None
    if not finding.holds and list_is_lost and earlier.status == "met" and _stayed(earlier, situation):
        return proved(earlier.seen)
    return finding


def _opened(step: Step, item: Item) -> bool:
    """A row also has links to its tags and its author."""
    went = step.verdict.outcome == "worked" or led_to_wall(step)
    if not went or step.action.kind not in ("click", "press", "navigate"):
        return False
    name = (step.action.target.name if step.action.target else None) or ""
    by_title = mentions(name, item.title) or (step.url != step.url_before and mentions(step.title, item.title))
    return by_title or (
        item.href is not None and step.url != step.url_before and address(step.url) == address(item.href)
    )


def _is_its_page(page: Page, step: Step, item: Item) -> bool:
    if page.url == step.url_before != step.url:
        return False
    if mentions(page.heading, item.title) and not is_echo(page.heading, page):
        return True
    if step.url == step.url_before:  # it opened in place, or not at all
        return any(e.region == "dialog" and not e.hidden for e in page.elements) and page.url == step.url
    return _path(page.url) == _path(step.url) and (page.url == step.url or page.title == step.title)


def _stayed(earlier: Check, situation: Situation) -> bool:
    """Whether the check was made on this item's page, of which a variant may change the address."""
    steps = situation.trail.steps
    opening = next((step for step in reversed(steps) if step.item), None)
    since = steps[steps.index(opening) :] if opening else []
    return any(step.url == earlier.url and step.title == situation.page.title for step in since)


def _path(url: str) -> str:
    return address(url).partition("?")[0]


def _passed_over(hand: InHand, situation: Situation) -> str | None:
    """A sorted list shows that an item is the cheapest only if no result that would do stands before it."""
    intent, items = situation.job.intent, hand.listed_on.items if hand.listed_on else []
    place = next(
        (at for at, item in enumerate(items) if item.text == hand.item.text and item.href == hand.item.href), None
    )
    if place is None or intent.named or intent.pick < 0 or intent.goal not in ("open", "act"):
        return None
    filters = [c for c in situation.job.constraints if c.hard and c.kind in ("filter", "attribute", "location")]
    ahead = [
        item
        for item in items[:place]
        if check_item_subject(intent, item, hand.listed_on).holds
        and all(finding.holds for each in filters if (finding := check_result(each, item)))
    ]
    return f'"{ahead[0].title}" comes before it' if len(ahead) >= intent.pick + intent.count - 1 else None
