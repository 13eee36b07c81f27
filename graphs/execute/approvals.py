"""Says what an approval is for, binds it to that, and finds out whether the bill changed while it waited."""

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
MAX_DETAIL_CHARS = 400  # characters: enough to recognise a message
MAX_ITEM_NAME_CHARS = 80
_CARD_NUMBER = re.compile(r"\b(?:\d[ -]?){9,15}(?=(?:\d[ -]?){3}\d\b)")


def build_change(pending: PendingAction, page: Page) -> Change:
    """The action as a change, with the thing that it is done to."""
    action, clearance = pending.action, pending.clearance
    present, past = format_action(action), format_action(action, past=True)
    if action.kind == "tool":
        return Change(text=present, past=past)
    item = pending.item or (page.heading if clearance.risk == "keep" and not action.row else None)
    thing = item or action.row
    details = "".join(
        (
            f" ({truncate_line(thing, MAX_ITEM_NAME_CHARS)})" if thing else "",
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
    """What the sum pays for, if it is a total. Otherwise the page's prices are those of other things."""
    amount = pending.clearance.amount
    rows = find_bill_rows(page) if amount and not pending.item else []
    return rows if amount and rows and (amount == find_total(page) or amount in rows[-1]) else []


def build_approval_question(run: Run, pending: PendingAction, page: Page) -> Question:
    details = [*pending.bill, *_submitted_details(run, pending, page)] if pending.action.kind != "tool" else []
    shown = [truncate_line(each, MAX_DETAIL_CHARS) for each in details[:MAX_DETAILS]]
    shown += [f"and {len(details) - MAX_DETAILS} more"] * (len(details) > MAX_DETAILS)
    was_approved = any(given.startswith(f"{pending.key} ") for given in run.books.approved)
    lead = "This has changed since you approved it. " if was_approved and not pending.action.accept_dialog else ""
    text = f"{lead}May I {build_change(pending, page).text}? {pending.clearance.reason}".strip()
    return Question(id="approval", kind="approval", text="\n- ".join([text, *shown]), options=["yes", "no"])


def grant(run: Run, pending: PendingAction) -> None:
    run.books.approved.append(f"{_approval_keys(pending)[0]}\n{_bill_digest(pending.bill)}")


def revoke(run: Run, pending: PendingAction) -> None:
    run.books.approved = [each for each in run.books.approved if each not in _matching_approvals(run, pending)]


def is_approved(run: Run, pending: PendingAction) -> bool:
    """An approval that was given with no bill on show, as in stored format 1, is bound to the sum alone."""
    marks = {each.partition("\n")[2] for each in _matching_approvals(run, pending)}
    return not marks.isdisjoint({"", _bill_digest(pending.bill)}) or _is_approved_twice(run, pending)


async def snapshot_bill(context: NodeContext, pending: PendingAction) -> None:
    """Before the wait: what the site's own, newly loaded page says is owed."""
    if pending.action.kind == "tool" or not (pending.clearance.amount or pending.clearance.risk == "pay"):
        return
    live, here = await ensure_browser(context), context.run.books.url or ""
    # A checkout's last page may not load by itself, as when it answers a POST. The cart before it does.
    cart = next((page.url for page in reversed(live.earlier_pages) if page.url != here and find_total(page)), None)
    for url in (here, cart):
        if url and risk_of_url(url) is None and (rows := find_bill_rows(copy := await read_in_new_tab(context, url))):
            pending.source = Bill(url=url, total=find_total(copy), rows=rows)
            return


async def reload_if_bill_changed(context: NodeContext, pending: PendingAction) -> bool:
    """After the wait. A paused page keeps showing its old bill, while the site charges for the new one.

    The page is only loaded again if that has happened, since it may hold what the user entered by hand.
    """
    page, earlier, pending.source = await current_page(context), pending.source, None
    if earlier is None:
        return False
    copy = await read_in_new_tab(context, earlier.url)
    twin = find_again(pending.action, copy) if earlier.url == page.url else None
    has_changed = (
        (
            twin is not None
            and find_control_price(copy.element(twin.element), copy) not in (None, pending.clearance.amount)
        )
        or find_total(copy) != earlier.total
        or (find_bill_rows(copy) != earlier.rows and not (earlier.total and _is_approved_twice(context.run, pending)))
    )
    if has_changed:
        await reload_page(context, earlier.url)
    return has_changed


def _matching_approvals(run: Run, pending: PendingAction) -> list[str]:
    return [each for each in run.books.approved if each.partition("\n")[0] in _approval_keys(pending)]


def _is_approved_twice(run: Run, pending: PendingAction) -> bool:
    """Priced rows that differ at each load would be asked about for ever, so a second yes to one sum is enough."""
    return len(_matching_approvals(run, pending)) > 1


def _approval_keys(pending: PendingAction) -> list[str]:
    return [f"{key} {pending.clearance.amount or ''}" for key in idempotency_key_variants(pending.key)]


def _bill_digest(bill: list[str]) -> str:
    return hashlib.sha256(json.dumps(bill).encode()).hexdigest()[:16] if bill else ""


def _submitted_details(run: Run, pending: PendingAction, page: Page) -> list[str]:
    """What the action hands over, or acts on."""
    element = page.element(pending.action.element)
    values = entered_values(pending.action, element, page, run.trail.steps) or _prefilled_values(element, page)
    fields = [_CARD_NUMBER.sub("•••• ", f"{name}: {value}") for name, value in values.items() if value != "off"]
    ticked = [each.row for each in page.elements if each.role == "checkbox" and each.checked and each.row]
    if element and element.region == "dialog" and not pending.bill:
        said = (
            part for line in page.outline if line.region == "dialog" for part in line.parts if isinstance(part, str)
        )
        fields.insert(0, " ".join(said).strip())
    details = [each for each in (*fields, *(ticked if not fields else ())) if each]
    return details or ([page.heading] if page.heading and not (pending.bill or pending.action.row) else [])


def _prefilled_values(element: Element | None, page: Page) -> dict[str, str]:
    """A script may send fields that were filled in before the run came to them."""
    near = (each for each in page.elements if element and (each.form, each.region) == (element.form, element.region))
    return {e.name: e.value for e in near if e.role == "textbox" and e.value and e.input_type != "password"}
