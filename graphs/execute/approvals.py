"""Words approval questions, records the approvals, and detects a bill that changed while the run waited.

An approval is stored in `books.approved` as one string: the action's idempotency key, a space, the amount, a newline
and a digest of the bill. It covers only an action for which all three match.
"""

import hashlib
import json
import re

from asusual.core.constraints import Question
from asusual.core.execution import Change
from asusual.core.page import Element, Page
from asusual.core.runs.state import Bill, PendingAction, Run
from asusual.core.text.formatting import format_action
from asusual.core.text.strings import truncate_line
from asusual.core.web.idempotency import idempotency_key_variants
from asusual.core.web.locating import find_again
from asusual.core.web.sites import site_of
from asusual.core.web.step_facts import entered_values
from asusual.graphs.common.browser import current_page, ensure_browser, read_in_new_tab, reload_page
from asusual.graphs.common.node import NodeContext
from asusual.nodes.common.prices import find_bill_rows, find_control_price, find_total
from asusual.nodes.guard.risk_words import risk_of_url

MAX_DETAILS = 12
MAX_DETAIL_CHARS = 400  # enough to recognise a message
MAX_ITEM_NAME_CHARS = 80
# All but the last four digits of a card number: "4111 1111 1111 " in "4111 1111 1111 1234".
_CARD_NUMBER = re.compile(r"\b(?:\d[ -]?){9,15}(?=(?:\d[ -]?){3}\d\b)")


def build_change(pending: PendingAction, page: Page) -> Change:
    """Describes the pending action as a change: what is done, to which item, on which site and for how much."""
    action, clearance = pending.action, pending.clearance
    present, past = format_action(action), format_action(action, past=True)
    if action.kind == "tool":
        return Change(text=present, past=past)
    item = pending.item or (page.heading if clearance.risk == "keep" and not action.row else None)
    subject = item or action.row
    details = "".join(
        (
            f" ({truncate_line(subject, MAX_ITEM_NAME_CHARS)})" if subject else "",
            f" on {site}" if (site := site_of(page.url)) else "",
            f" for {clearance.amount}" if clearance.amount else "",
        )
    )
    return Change(
        text=present + details,
        past=past + details,
        item=item or None,
        url=page.url,
        risk=clearance.risk,
        amount=clearance.amount,
    )


def bill_rows_for(pending: PendingAction, page: Page) -> list[str]:
    """Returns the page's priced rows if the action's amount is their total. Otherwise they are for other things."""
    amount = pending.clearance.amount
    if not amount or pending.item:
        return []
    rows = find_bill_rows(page)
    return rows if rows and (amount == find_total(page) or amount in rows[-1]) else []


def build_approval_question(run: Run, pending: PendingAction, page: Page) -> Question:
    details = [*pending.bill, *_submitted_details(run, pending, page)] if pending.action.kind != "tool" else []
    shown = [truncate_line(detail, MAX_DETAIL_CHARS) for detail in details[:MAX_DETAILS]]
    if len(details) > MAX_DETAILS:
        shown.append(f"and {len(details) - MAX_DETAILS} more")
    was_approved = any(approval.startswith(f"{pending.key} ") for approval in run.books.approved)
    lead = "This has changed since you approved it. " if was_approved and not pending.action.accept_dialog else ""
    text = f"{lead}May I {build_change(pending, page).text}? {pending.clearance.reason}".strip()
    return Question(id="approval", kind="approval", text="\n- ".join([text, *shown]), options=["yes", "no"])


def grant(run: Run, pending: PendingAction) -> None:
    run.books.approved.append(f"{_approval_keys(pending)[0]}\n{_bill_digest(pending.bill)}")


def revoke(run: Run, pending: PendingAction) -> None:
    run.books.approved = [
        approval for approval in run.books.approved if approval not in _matching_approvals(run, pending)
    ]


def is_approved(run: Run, pending: PendingAction) -> bool:
    """Returns whether the user has approved this action, for this amount and this bill.

    An approval without a bill, such as any in stored format 1, is bound to the amount alone.
    """
    bill_digests = {approval.partition("\n")[2] for approval in _matching_approvals(run, pending)}
    return not bill_digests.isdisjoint({"", _bill_digest(pending.bill)}) or _is_approved_twice(run, pending)


async def snapshot_bill(context: NodeContext, pending: PendingAction) -> None:
    """Before the wait for an approval, loads the bill in a second tab and saves it as `pending.source`."""
    if pending.action.kind == "tool" or not (pending.clearance.amount or pending.clearance.risk == "pay"):
        return
    live = await ensure_browser(context)
    current_url = context.run.books.url or ""
    # A checkout's last page may not load by itself, as when it answers a POST. The cart before it does.
    earlier_pages = reversed(live.earlier_pages)
    cart_url = next((page.url for page in earlier_pages if page.url != current_url and find_total(page)), None)
    for url in (current_url, cart_url):
        if not url or risk_of_url(url) is not None:
            continue
        fresh_page = await read_in_new_tab(context, url)
        if rows := find_bill_rows(fresh_page):
            pending.source = Bill(url=url, total=find_total(fresh_page), rows=rows)
            return


async def reload_if_bill_changed(context: NodeContext, pending: PendingAction) -> bool:
    """After the wait, compares the site's bill with the snapshot. Reloads the page and returns True if they differ.

    A page that stays open keeps showing its old bill, while the site charges for the new one. It is not reloaded
    otherwise, since it may hold what the user entered by hand.
    """
    page = await current_page(context)
    snapshot, pending.source = pending.source, None
    if snapshot is None:
        return False
    fresh_page = await read_in_new_tab(context, snapshot.url)
    has_changed = (
        (snapshot.url == page.url and _has_control_price_changed(pending, fresh_page))
        or find_total(fresh_page) != snapshot.total
        or (
            find_bill_rows(fresh_page) != snapshot.rows
            and not (snapshot.total and _is_approved_twice(context.run, pending))
        )
    )
    if has_changed:
        await reload_page(context, snapshot.url)
    return has_changed


def _has_control_price_changed(pending: PendingAction, fresh_page: Page) -> bool:
    action = find_again(pending.action, fresh_page)
    if action is None:
        return False
    return find_control_price(fresh_page.element(action.element), fresh_page) not in (None, pending.clearance.amount)


def _matching_approvals(run: Run, pending: PendingAction) -> list[str]:
    """Returns the approvals for this action and amount, whatever their bill."""
    return [approval for approval in run.books.approved if approval.partition("\n")[0] in _approval_keys(pending)]


def _is_approved_twice(run: Run, pending: PendingAction) -> bool:
    """Two approvals of one amount suffice. A bill whose rows differ at each load would be asked about for ever."""
    return len(_matching_approvals(run, pending)) > 1


def _approval_keys(pending: PendingAction) -> list[str]:
    return [f"{key} {pending.clearance.amount or ''}" for key in idempotency_key_variants(pending.key)]


def _bill_digest(bill: list[str]) -> str:
    return hashlib.sha256(json.dumps(bill).encode()).hexdigest()[:16] if bill else ""


def _submitted_details(run: Run, pending: PendingAction, page: Page) -> list[str]:
    """Returns lines that show what the action submits or acts on: its fields, the ticked rows or the page's heading."""
    element = page.element(pending.action.element)
    values = entered_values(pending.action, element, page, run.trail.steps) or _prefilled_values(element, page)
    details = [_CARD_NUMBER.sub("•••• ", f"{name}: {value}") for name, value in values.items() if value != "off"]
    if element and element.region == "dialog" and not pending.bill:
        details.insert(0, _dialog_text(page))
    if not details:
        details = [box.row for box in page.elements if box.role == "checkbox" and box.checked and box.row]
    details = [detail for detail in details if detail]
    if not details and page.heading and not (pending.bill or pending.action.row):
        return [page.heading]
    return details


def _dialog_text(page: Page) -> str:
    lines = [line for line in page.outline if line.region == "dialog"]
    return " ".join(part for line in lines for part in line.parts if isinstance(part, str)).strip()


def _prefilled_values(element: Element | None, page: Page) -> dict[str, str]:
    """Returns the filled text fields around a control. A script may send them though the run typed nothing."""
    neighbours = (
        other for other in page.elements if element and (other.form, other.region) == (element.form, element.region)
    )
    return {
        field.name: field.value
        for field in neighbours
        if field.role == "textbox" and field.value and field.input_type != "password"
    }
