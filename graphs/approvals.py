"""Says what an approval is for, binds it to that, and finds out whether the bill changed while it waited."""

import hashlib
import json
import re

from asusual.core.constraints import Question
from asusual.core.execution import Change
from asusual.core.idempotency import spellings
from asusual.core.locating import find_again
from asusual.core.page import Element, Page
from asusual.core.phrasing import action_phrase
from asusual.core.run import Bill, Pending, Run
from asusual.core.sites import site_of
from asusual.core.step_facts import entered_values
from asusual.graphs.browsing import current_page, live_browser, load_again, read_copy
from asusual.graphs.node import Context
from asusual.nodes.deeds import deed_at
from asusual.nodes.money import bill_on, price_for, total_on
from asusual.tools.chat.prompting import clip

MOST_DETAILS = 12
LONGEST_DETAIL = 400  # characters: enough to recognise a message
LONGEST_NAME = 80
_CARD_NUMBER = re.compile(r"\b(?:\d[ -]?){9,15}(?=(?:\d[ -]?){3}\d\b)")


def describe(pending: Pending, page: Page) -> Change:
    """The action as a change, with the thing that it is done to."""
    action, clearance = pending.action, pending.clearance
    present, past = action_phrase(action), action_phrase(action, past=True)
    if action.kind == "tool":
        return Change(text=present, past=past)
    item = pending.item or (page.heading if clearance.risk == "keep" and not action.row else None)
    thing = item or action.row
    details = "".join(
        (
            f" ({clip(thing, LONGEST_NAME)})" if thing else "",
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


def bill_for(pending: Pending, page: Page) -> list[str]:
    """What the sum pays for, if it is a total. Otherwise the page's prices are those of other things."""
    amount = pending.clearance.amount
    rows = bill_on(page) if amount and not pending.item else []
    return rows if amount and rows and (amount == total_on(page) or amount in rows[-1]) else []


def question_for(run: Run, pending: Pending, page: Page) -> Question:
    details = [*pending.bill, *_sent(run, pending, page)] if pending.action.kind != "tool" else []
    shown = [clip(each, LONGEST_DETAIL) for each in details[:MOST_DETAILS]]
    shown += [f"and {len(details) - MOST_DETAILS} more"] * (len(details) > MOST_DETAILS)
    was_approved = any(given.startswith(f"{pending.key} ") for given in run.books.approved)
    lead = "This has changed since you approved it. " if was_approved and not pending.action.accept_dialog else ""
    text = f"{lead}May I {describe(pending, page).text}? {pending.clearance.reason}".strip()
    return Question(id="approval", kind="approval", text="\n- ".join([text, *shown]), options=["yes", "no"])


def grant(run: Run, pending: Pending) -> None:
    run.books.approved.append(f"{_stakes(pending)[0]}\n{_digest(pending.bill)}")


def revoke(run: Run, pending: Pending) -> None:
    run.books.approved = [each for each in run.books.approved if each not in _given(run, pending)]


def is_approved(run: Run, pending: Pending) -> bool:
    """An approval that was given with no bill on show, as in stored format 1, is bound to the sum alone."""
    marks = {each.partition("\n")[2] for each in _given(run, pending)}
    return not marks.isdisjoint({"", _digest(pending.bill)}) or _is_approved_twice(run, pending)


async def note_bill(context: Context, pending: Pending) -> None:
    """Before the wait: what the site's own, newly loaded page says is owed."""
    if pending.action.kind == "tool" or not (pending.clearance.amount or pending.clearance.risk == "pay"):
        return
    live, here = await live_browser(context), context.run.books.url or ""
    # A checkout's last page may not load by itself, as when it answers a POST. The cart before it does.
    cart = next((page.url for page in reversed(live.earlier) if page.url != here and total_on(page)), None)
    for url in (here, cart):
        if url and deed_at(url) is None and (rows := bill_on(copy := await read_copy(context, url))):
            pending.source = Bill(url=url, total=total_on(copy), rows=rows)
            return


async def reload_if_bill_changed(context: Context, pending: Pending) -> bool:
    """After the wait. A paused page keeps showing its old bill, while the site charges for the new one.

    The page is only loaded again if that has happened, since it may hold what the user entered by hand.
    """
    page, earlier, pending.source = await current_page(context), pending.source, None
    if earlier is None:
        return False
    copy = await read_copy(context, earlier.url)
    twin = find_again(pending.action, copy) if earlier.url == page.url else None
    has_changed = (
        (twin is not None and price_for(copy.element(twin.element), copy) not in (None, pending.clearance.amount))
        or total_on(copy) != earlier.total
        or (bill_on(copy) != earlier.rows and not (earlier.total and _is_approved_twice(context.run, pending)))
    )
    if has_changed:
        await load_again(context, earlier.url)
    return has_changed


def _given(run: Run, pending: Pending) -> list[str]:
    return [each for each in run.books.approved if each.partition("\n")[0] in _stakes(pending)]


def _is_approved_twice(run: Run, pending: Pending) -> bool:
    """Priced rows that differ at each load would be asked about for ever, so a second yes to one sum is enough."""
    return len(_given(run, pending)) > 1


def _stakes(pending: Pending) -> list[str]:
    return [f"{key} {pending.clearance.amount or ''}" for key in spellings(pending.key)]


def _digest(bill: list[str]) -> str:
    return hashlib.sha256(json.dumps(bill).encode()).hexdigest()[:16] if bill else ""


def _sent(run: Run, pending: Pending, page: Page) -> list[str]:
    """What the action hands over, or acts on."""
    element = page.element(pending.action.element)
    values = entered_values(pending.action, element, page, run.trail.steps) or _written(element, page)
    fields = [_CARD_NUMBER.sub("•••• ", f"{name}: {value}") for name, value in values.items() if value != "off"]
    ticked = [each.row for each in page.elements if each.role == "checkbox" and each.checked and each.row]
    if element and element.region == "dialog" and not pending.bill:
        said = (
            part for line in page.outline if line.region == "dialog" for part in line.parts if isinstance(part, str)
        )
        fields.insert(0, " ".join(said).strip())
    details = [each for each in (*fields, *(ticked if not fields else ())) if each]
    return details or ([page.heading] if page.heading and not (pending.bill or pending.action.row) else [])


def _written(element: Element | None, page: Page) -> dict[str, str]:
    """A script may send fields that were filled in before the run came to them."""
    near = (each for each in page.elements if element and (each.form, each.region) == (element.form, element.region))
    return {e.name: e.value for e in near if e.role == "textbox" and e.value and e.input_type != "password"}
