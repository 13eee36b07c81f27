"""Checks whether a sort order or a filter is applied to the list on the current page."""

import hashlib

from asusual.core.constraints import Constraint
from asusual.core.execution import Check, Situation
from asusual.core.page import Page
from asusual.memory.urls.editing import url_has_constraint
from asusual.memory.urls.parsing import parse_url
from asusual.memory.urls.parts import CHOICE_KIND_BY_USE
from asusual.nodes.checker.offline.controls import check_controls
from asusual.nodes.checker.offline.item_fields import (
    check_listed_item,
    check_name_is_absent,
    has_next_page,
    listed_items,
)
from asusual.nodes.checker.offline.signal import CheckSignal, doubted, proved, refuted
from asusual.nodes.checker.offline.sort_order import MAX_OUTLIER_SHARE, check_items_sorted, check_sort_control


def listing_digest(page: Page) -> str:
    """Returns a digest of the listed items and their order."""
    titles = "\n".join(f"{item.title} {item.price}" for item in page.items)
    return hashlib.blake2s(titles.encode(), digest_size=6).hexdigest()


def check_list(constraint: Constraint, earlier: Check, situation: Situation) -> CheckSignal | None:
    """Checks a constraint against the list. The items outweigh a control's state, which outweighs the URL."""
    page = situation.page
    if constraint.kind == "sort":
        by_items, by_control = check_items_sorted(constraint, page), check_sort_control(constraint, situation)
    else:
        by_items, by_control = _check_every_item(constraint, page), check_controls(constraint, situation)
    if by_items and not by_items.holds:
        return by_items
    if by_control and by_control.holds:
        return by_control

    item_texts = [f"{item.title} {item.text}" for item in listed_items(page)]
    if item_texts and not by_items and (by_absence := check_name_is_absent(constraint, item_texts, "the list")):
        return by_absence

    if by_items:
        if _was_requested(constraint, by_control, situation):
            return by_items
        if constraint.kind == "sort" and by_control and by_control.is_conclusive and len(listed_items(page)) > 1:
            # A page may round the numbers that the site sorts by, so ties can hide a different order.
            return doubted(by_control.seen)
        # One page out of several may fit by chance.
        if not has_next_page(page):
            return by_items
    return by_control or _check_url_parameter(constraint, earlier, situation)


def _was_requested(constraint: Constraint, by_control: CheckSignal | None, situation: Situation) -> bool:
    """Returns whether the URL carries the constraint, or a step set it and no control contradicts that."""
    if url_has_constraint(situation.page.url, constraint):
        return True
    steps = situation.trail.steps
    was_set = any(step.action.serves == constraint.id and step.verdict.outcome == "worked" for step in steps)
    return was_set and not (by_control and by_control.is_conclusive)


def _check_every_item(constraint: Constraint, page: Page) -> CheckSignal | None:
    """Proves a filter if every item fits it, and refutes it if more than a few outliers do not."""
    signals = [check_listed_item(constraint, item) for item in listed_items(page)] if constraint.kind != "mode" else []
    if signals and all(signal and signal.holds for signal in signals):
        return proved(f"all {len(signals)} results on the page fit")
    misfits = sum(signal is not None and signal.is_conclusive for signal in signals)
    allows_several_values = constraint.via and constraint.via.spelling and constraint.via.spelling.multiple
    if misfits > max(1, MAX_OUTLIER_SHARE * len(signals)) and not allows_several_values:
        return refuted(f"{misfits} of {len(signals)} results do not fit")
    return None


def _check_url_parameter(constraint: Constraint, earlier: Check, situation: Situation) -> CheckSignal | None:
    """Checks a constraint that appears only in the URL.

    Some sites keep a parameter in the URL without applying it. It counts as applied only if the last step added it,
    changed no other parameter, and got different results.
    """
    page, steps = situation.page, situation.trail.steps
    if not url_has_constraint(page.url, constraint):
        return None
    earlier_url = earlier.url or ""
    was_in_url = url_has_constraint(earlier_url, constraint)
    is_same_list = parse_url(earlier_url or page.url).page_path == parse_url(page.url).page_path
    if earlier.status == "met" and was_in_url and is_same_list:
        return proved(earlier.seen)

    was_just_added = bool(steps) and earlier.url == steps[-1].url_before and not was_in_url
    changed_keys = {key for key, _ in _url_parameters(earlier_url) ^ _url_parameters(page.url)}
    is_only_change = len(changed_keys) <= 1 and is_same_list
    if was_just_added and is_only_change and listed_items(page) and earlier.listing not in ("", listing_digest(page)):
        return proved("the results changed when it was put in the address")
    return doubted("it is in the address, but the page does not show it")


def _url_parameters(url: str) -> set[tuple[str, str]]:
    """Returns the URL's parameters as (key, value), without defaults such as `page=1`.

    A sort column and its direction share one key, so that changing both counts as one change.
    """
    parts = (part for part in parse_url(url).parts if part.raw and not part.neutral)
    return {
        ("sort" if part.use == "sort" else part.key, part.raw)
        for part in parts
        if part.use in CHOICE_KIND_BY_USE or part.raw != "1"
    }
