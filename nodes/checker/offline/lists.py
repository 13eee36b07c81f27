"""Whether a sort or a filter is in force on the list that is on show."""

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
    """A digest of which results are on show, and in what order."""
    titles = "\n".join(f"{item.title} {item.price}" for item in page.items)
    return hashlib.blake2s(titles.encode(), digest_size=6).hexdigest()


def check_list(constraint: Constraint, earlier: Check, situation: Situation) -> CheckSignal | None:
    """The results outweigh a control, and a control outweighs the address."""
    page = situation.page
    if constraint.kind == "sort":
        by_results, by_control = check_items_sorted(constraint, page), check_sort_control(constraint, situation)
    else:
        by_results, by_control = _check_every_item(constraint, page), check_controls(constraint, situation)
    if by_results and not by_results.holds:
        return by_results
    if by_control and by_control.holds:
        return by_control
    shown = [f"{item.title} {item.text}" for item in listed_items(page)]
    if shown and not by_results and (absent := check_name_is_absent(constraint, shown, "the list")):
        return absent
    if by_results:
        # One page of several may fit by chance.
        tried = any(s.action.serves == constraint.id and s.verdict.outcome == "worked" for s in situation.trail.steps)
        asked = url_has_constraint(page.url, constraint) or (tried and not (by_control and by_control.is_conclusive))
        if (
            not asked
            and constraint.kind == "sort"
            and by_control
            and by_control.is_conclusive
            and len(listed_items(page)) > 1
        ):
            # A page may round the figures by which the site sorts, so ties can hide another order.
            return doubted(by_control.seen)
        if asked or not has_next_page(page):
            return by_results
    return by_control or _check_url_parameter(constraint, earlier, situation)


def _check_every_item(constraint: Constraint, page: Page) -> CheckSignal | None:
    findings = [check_listed_item(constraint, item) for item in listed_items(page)] if constraint.kind != "mode" else []
    if findings and all(finding and finding.holds for finding in findings):
        return proved(f"all {len(findings)} results on the page fit")
    misfits = sum(finding is not None and finding.is_conclusive for finding in findings)
    one_of_several = constraint.via and constraint.via.spelling and constraint.via.spelling.multiple
    if misfits > max(1, MAX_OUTLIER_SHARE * len(findings)) and not one_of_several:
        return refuted(f"{misfits} of {len(findings)} results do not fit")
    return None


def _check_url_parameter(constraint: Constraint, earlier: Check, situation: Situation) -> CheckSignal | None:
    """An echo changes only the address. A site that answers this one change with other results has applied it."""
    page, steps = situation.page, situation.trail.steps
    if not url_has_constraint(page.url, constraint):
        return None
    was, now = parse_url(earlier.url or page.url), parse_url(page.url)
    if earlier.status == "met" and url_has_constraint(earlier.url or "", constraint) and was.page_path == now.page_path:
        return proved(earlier.seen)
    gained = (
        bool(steps) and earlier.url == steps[-1].url_before and not url_has_constraint(earlier.url or "", constraint)
    )
    differing = {slot for slot, _ in _url_parameters(earlier.url or "") ^ _url_parameters(page.url)}
    alone = len(differing) <= 1 and was.page_path == now.page_path
    if gained and alone and listed_items(page) and earlier.listing not in ("", listing_digest(page)):
        return proved("the results changed when it was put in the address")
    return doubted("it is in the address, but the page does not show it")


def _url_parameters(url: str) -> set[tuple[str, str]]:
    """All that the address asks of the site. A sort's column and its direction are one thing."""
    parts = (part for part in parse_url(url).parts if part.raw and not part.neutral)
    return {
        ("sort" if part.use == "sort" else part.key, part.raw)
        for part in parts
        if part.use in CHOICE_KIND_BY_USE or part.raw != "1"
    }
