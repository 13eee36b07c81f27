"""Constraints that hold, constraints that do not, and pages that make one look like the other."""

from collections.abc import Iterator
from typing import Any

from asusual.core.page import ActionEffect, HttpExchange, Item, Page
from asusual.core.runs.task_checks import ITEM_CHECK_ID, QUANTITY_CHECK_ID, SUBJECT_CHECK_ID
from asusual.evals.cases.checker_edge_cases import EDGE_CASE_GROUPS
from asusual.evals.cases.page_builder import make_control, submit_button, text_field
from asusual.evals.cases.run_builder import (
    SHOP_ORIGIN,
    RunBuilder,
    make_constraint,
    make_items,
    make_page,
    make_rugs,
    make_select,
    post_exchanges,
)
from asusual.evals.cases.run_builder import CheckerCase as Case

ADD_BUTTON = make_control("button", "Add to cart")
PRICE_CAP = make_constraint("filter", "price", 50, "lte")
CHEAPEST = make_constraint("sort", "sort", "Lowest price")
KETTLES = make_items(("Kettle Descaler", 6), ("Steel Kettle", 40), ("Copper Kettle", 90))


def checker_cases() -> list[Case]:
    groups = (_add_cases, _purchase_cases, _list_cases, _item_cases, _subject_cases, _form_cases, _quote_cases)
    return [case for group in (*groups, *EDGE_CASE_GROUPS) for case in group()]


def _lamp_page(count: int = 0, **fields: Any) -> Page:
    cart = make_control("link", f"Cart ({count})", region="header", href=f"{SHOP_ORIGIN}/cart")
    return make_page("/p/7", "Desk lamp", cart, ADD_BUTTON, make_control("button", "Add to wish list"), **fields)


def _add_cases() -> Iterator[Case]:
    def added(after: Page, where: str = "Add to cart", **facts: Any) -> Any:
        run = RunBuilder(_lamp_page(), make_constraint("terminal_action", "action", where), goal="act")
        return run.click(where, after, changes_state=True, risk="keep", **facts).final_situation()

    taken = post_exchanges("/cart/add")
    yield Case(
        "add: confirmed", "met", True, added(_lamp_page(alerts=["Desk lamp was added to your cart"]), writes=taken)
    )
    yield Case("add: the count goes up", "met", True, added(_lamp_page(1), writes=taken))
    advert = ActionEffect(exchanges=[*taken, HttpExchange(method="POST", url="https://ads.example/x", status=400)])
    yield Case("add: another origin fails", "met", True, added(_lamp_page(1, effect=advert), writes=taken))
    asked = _lamp_page(alerts=["Please log in to use your wish list"])
    yield Case("add: asked to log in", "unverified", False, added(asked, "Add to wish list"))
    changed = _lamp_page(lines=("Engraving text",))
    yield Case("add: analytics and a change", "unverified", False, added(changed, writes=post_exchanges("/v2/batch")))
    yield Case(
        "add: refused",
        "unmet",
        False,
        added(_lamp_page(), outcome="error_page", writes=post_exchanges("/cart/add", 500)),
    )
    elsewhere = _lamp_page(alerts=["Added to your wish list"])
    yield Case("add: put elsewhere", "unverified", False, added(elsewhere, writes=post_exchanges("/lists/add")))
    yield Case("add: taken in silence", "unverified", True, added(_lamp_page(), writes=taken))
    follow = RunBuilder(
        make_page("/t/1", "Hum", make_control("button", "Follow")),
        make_constraint("terminal_action", "do", "Follow"),
        goal="act",
    )
    follow.click(
        "Follow",
        make_page("/t/1", "Hum", make_control("button", "Unfollow")),
        changes_state=True,
        writes=post_exchanges("/f"),
    )
    yield Case("follow: the control turns", "met", True, follow.final_situation())


def _purchase_cases() -> Iterator[Case]:
    buy, help_line = make_constraint("terminal_action", "action", "Buy"), ("Returns need your order number",)
    run = RunBuilder(_lamp_page(lines=help_line), buy, goal="act")
    run.click(
        "Add to cart",
        _lamp_page(1, lines=help_line),
        changes_state=True,
        risk="keep",
        writes=post_exchanges("/cart/add"),
    )
    yield Case("buy: only added to the cart", "unverified", False, run.final_situation())

    def paid(after: Page, status: int = 302, outcome: str = "worked") -> Any:
        run = RunBuilder(
            make_page("/checkout", "Checkout", submit_button("Place order"), lines=help_line), buy, goal="act"
        )
        return run.click(
            "Place order", after, outcome, changes_state=True, risk="pay", writes=post_exchanges("/pay", status)
        ).final_situation()

    yield Case("buy: confirmed", "met", True, paid(make_page("/thanks", "Thank you", lines=("Order number 1042",))))
    yield Case("buy: the words were there", "unverified", False, paid(make_page("/review", "Review", lines=help_line)))


def _list_cases() -> Iterator[Case]:
    def sorted_by(chosen: str, other: str, *prices: float) -> Any:
        return RunBuilder(
            make_page("/rugs", "Rugs", make_select("Sort", chosen, other), items=make_rugs(*prices)), CHEAPEST
        ).final_situation()

    yield Case("sort: chosen", "met", True, sorted_by("Lowest price", "Featured", 2, 4, 5, 7))
    yield Case("sort: another is chosen", "unmet", False, sorted_by("Featured", "Lowest price", 5, 2, 7))
    yield Case("sort: the control only echoes", "unmet", False, sorted_by("Lowest price", "Featured", 9, 4, 7, 2, 5))
    yield Case("sort: rounded ties", "unverified", False, sorted_by("Featured", "Lowest price", 4, 4, 4, 5))
    yield Case(
        "sort: all tie",
        "met",
        True,
        RunBuilder(make_page("/rugs", "Rugs", items=make_rugs(4, 4)), CHEAPEST).final_situation(),
    )
    wool = make_constraint("filter", "fibre", "Wool", via={"param": "fibre", "raw": "Wool"})
    run = RunBuilder(make_page("/rugs", "Rugs", items=make_rugs(3, 4)), wool).navigate(
        make_page("/rugs?fibre=Wool", "Rugs", items=make_rugs(3, 4))
    )
    yield Case("filter: only in the address", "unverified", False, run.final_situation())

    def boxes(ticked: bool) -> Page:
        box = make_control("checkbox", "Wool (4)", group="Fibre", checked=ticked, form=1)
        return make_page(
            "/rugs", "Rugs", box, make_control("button", "Apply", form=1, input_type="submit"), items=make_rugs(3, 4)
        )

    yield Case("filter: ticked", "met", True, RunBuilder(boxes(True), wool).final_situation())
    run = RunBuilder(boxes(False), wool).enter("Wool (4)", "check", None, boxes(True))
    yield Case("filter: ticked and not sent", "unverified", False, run.final_situation())
    yield Case(
        "filter: the goal is another page",
        "unverified",
        True,
        RunBuilder(boxes(False), wool, goal="other").final_situation(),
    )


def _item_cases() -> Iterator[Case]:
    brownies = make_page(
        "/search?q=brownies", "Results", items=make_items(("Walnut brownies", 9), ("Pecan brownies", 8))
    )
    run = RunBuilder(
        brownies, make_constraint("attribute", "feature", "nuts", "not"), goal="act", subject="brownies"
    ).open_item(0, ADD_BUTTON)
    yield Case("exclusion: walnuts are nuts", "unverified", False, run.final_situation())
    yield Case(
        "exclusion: the item is left alone", "unverified", False, run.situation_before("Add to cart"), ITEM_CHECK_ID
    )
    kettles = make_page("/search?q=kettle", "Results", items=KETTLES)
    yield Case("cap: under it", "met", True, RunBuilder(kettles, PRICE_CAP, goal="act").open_item(1).final_situation())
    yield Case(
        "cap: over it", "unmet", False, RunBuilder(kettles, PRICE_CAP, goal="act").open_item(2).final_situation()
    )
    run = RunBuilder(kettles, make_constraint("filter", "brand", "Acme", "not"), goal="act").open_item(
        1, lines=("Brand: Borel",)
    )
    yield Case("exclusion: a named field has another value", "met", True, run.final_situation())


def _subject_cases() -> Iterator[Case]:
    kettles = make_page("/search?q=kettle", "Results", items=KETTLES)
    yield Case(
        "subject: the item",
        "met",
        True,
        RunBuilder(kettles, goal="open", subject="kettle").open_item(1).final_situation(),
        SUBJECT_CHECK_ID,
    )
    run = RunBuilder(kettles, goal="open", subject="kettle").open_item(0)
    yield Case("subject: a neighbouring thing", "unverified", False, run.final_situation(), SUBJECT_CHECK_ID)
    about = make_page("/tags/rugs/about", "Rugs", items=[Item(title="Edited last week")])
    yield Case(
        "subject: a heading over no list",
        "unverified",
        False,
        RunBuilder(about, subject="rugs").final_situation(),
        SUBJECT_CHECK_ID,
    )
    echo = make_page("/search?q=lawn+mower", "Lawn mower", items=make_rugs(3, 4, 5))
    yield Case(
        "subject: a search echo",
        "unverified",
        False,
        RunBuilder(echo, subject="lawn mower").final_situation(),
        SUBJECT_CHECK_ID,
    )
    run = RunBuilder(_lamp_page(), make_constraint("terminal_action", "action", "Add to cart"), goal="act", quantity=2)
    run.click("Add to cart", _lamp_page(1), changes_state=True, writes=post_exchanges("/cart/add", quantity="1"))
    yield Case("quantity: one of two", "unverified", False, run.final_situation(), QUANTITY_CHECK_ID)


def _form_cases() -> Iterator[Case]:
    def form(value: str, **fields: Any) -> Page:
        return make_page("/new", "New entry", text_field("Payee", value=value), submit_button("Save"), **fields)

    def filled() -> RunBuilder:
        return RunBuilder(form(""), make_constraint("attribute", "payee", "Corner Bakery"), goal="form").enter(
            "Payee", "type", "Corner Bakery", form("Corner Bakery")
        )

    sent: dict[str, Any] = {"entered": {"Payee": "Corner Bakery"}, "changes_state": True}
    run = filled().click(
        "Save", make_page("/all", "Entries"), writes=post_exchanges("/new", 302, p="Corner Bakery"), **sent
    )
    yield Case("form: saved, and its values are gone", "met", True, run.final_situation())
    yield Case("form: filled and not saved", "unverified", False, filled().final_situation())
    again = form("Corner Bakery", alerts=["Amount is required"])
    run = filled().click("Save", again, "wrong_effect", writes=post_exchanges("/new", p="Corner Bakery"), **sent)
    yield Case("form: turned down", "unverified", False, run.final_situation())


def _quote_cases() -> Iterator[Case]:
    flat = make_page("/flat/3", "Flat 3", lines=("It is on a quiet street.", "All rights reserved"))
    yield Case(
        "quote: beside the point",
        "unverified",
        False,
        RunBuilder(flat, PRICE_CAP, goal="open").final_situation("All rights reserved"),
    )
    run = RunBuilder(flat, make_constraint("attribute", "feature", "quiet street"), goal="open")
    yield Case("quote: states the value", "met", True, run.final_situation("on a quiet street"))
