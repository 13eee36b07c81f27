"""The checker's basic cases: constraints that hold, ones that do not, and pages that make one look like the other."""

from collections.abc import Iterator
from typing import Any

from asusual.core.execution import Situation
from asusual.core.page import ActionEffect, HttpExchange, Item, Page
from asusual.core.runs.task_checks import ITEM_CHECK_ID, QUANTITY_CHECK_ID, SUBJECT_CHECK_ID
from asusual.evals.cases.checker_edge_cases import EDGE_CASE_GROUPS
from asusual.evals.cases.page_builder import make_control, submit_button, text_field
from asusual.evals.cases.run_builder import (
    ADD_BUTTON,
    PRICE_CAP,
    SHOP_ORIGIN,
    CheckerCase,
    RunBuilder,
    make_constraint,
    make_items,
    make_page,
    make_rugs,
    make_select,
    post_exchanges,
)

CHEAPEST = make_constraint("sort", "sort", "Lowest price")
KETTLES = make_items(("Kettle Descaler", 6), ("Steel Kettle", 40), ("Copper Kettle", 90))


def checker_cases() -> list[CheckerCase]:
    groups = (_add_cases, _purchase_cases, _list_cases, _item_cases, _subject_cases, _form_cases, _quote_cases)
    return [case for group in (*groups, *EDGE_CASE_GROUPS) for case in group()]


def _lamp_page(count: int = 0, **fields: Any) -> Page:
    cart = make_control("link", f"Cart ({count})", region="header", href=f"{SHOP_ORIGIN}/cart")
    return make_page("/p/7", "Desk lamp", cart, ADD_BUTTON, make_control("button", "Add to wish list"), **fields)


def _add_cases() -> Iterator[CheckerCase]:
    def added(after: Page, button: str = "Add to cart", **step_fields: Any) -> Situation:
        run = RunBuilder(_lamp_page(), make_constraint("terminal_action", "action", button), goal="act")
        return run.click(button, after, changes_state=True, risk="keep", **step_fields).final_situation()

    accepted = post_exchanges("/cart/add")
    situation = added(_lamp_page(alerts=["Desk lamp was added to your cart"]), writes=accepted)
    yield CheckerCase("add: confirmed", "met", situation, truth=True)
    yield CheckerCase("add: the count goes up", "met", added(_lamp_page(1), writes=accepted), truth=True)

    advert = ActionEffect(exchanges=[*accepted, HttpExchange(method="POST", url="https://ads.example/x", status=400)])
    yield CheckerCase(
        "add: another origin fails", "met", added(_lamp_page(1, effect=advert), writes=accepted), truth=True
    )

    login_prompt = _lamp_page(alerts=["Please log in to use your wish list"])
    yield CheckerCase("add: asked to log in", "unverified", added(login_prompt, "Add to wish list"), truth=False)

    changed = _lamp_page(lines=("Engraving text",))
    situation = added(changed, writes=post_exchanges("/v2/batch"))
    yield CheckerCase("add: analytics and a change", "unverified", situation, truth=False)

    situation = added(_lamp_page(), outcome="error_page", writes=post_exchanges("/cart/add", 500))
    yield CheckerCase("add: refused", "unmet", situation, truth=False)

    elsewhere = _lamp_page(alerts=["Added to your wish list"])
    situation = added(elsewhere, writes=post_exchanges("/lists/add"))
    yield CheckerCase("add: put elsewhere", "unverified", situation, truth=False)
    yield CheckerCase("add: taken in silence", "unverified", added(_lamp_page(), writes=accepted), truth=True)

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
    yield CheckerCase("follow: the control turns", "met", follow.final_situation(), truth=True)


def _purchase_cases() -> Iterator[CheckerCase]:
    buy, help_line = make_constraint("terminal_action", "action", "Buy"), ("Returns need your order number",)
    run = RunBuilder(_lamp_page(lines=help_line), buy, goal="act")
    run.click(
        "Add to cart",
        _lamp_page(1, lines=help_line),
        changes_state=True,
        risk="keep",
        writes=post_exchanges("/cart/add"),
    )
    yield CheckerCase("buy: only added to the cart", "unverified", run.final_situation(), truth=False)

    def paid(after: Page) -> Situation:
        run = RunBuilder(
            make_page("/checkout", "Checkout", submit_button("Place order"), lines=help_line), buy, goal="act"
        )
        run.click("Place order", after, changes_state=True, risk="pay", writes=post_exchanges("/pay", 302))
        return run.final_situation()

    situation = paid(make_page("/thanks", "Thank you", lines=("Order number 1042",)))
    yield CheckerCase("buy: confirmed", "met", situation, truth=True)

    situation = paid(make_page("/review", "Review", lines=help_line))
    yield CheckerCase("buy: the words were there", "unverified", situation, truth=False)


def _list_cases() -> Iterator[CheckerCase]:
    def sorted_by(chosen: str, other: str, *prices: float) -> Situation:
        page = make_page("/rugs", "Rugs", make_select("Sort", chosen, other), items=make_rugs(*prices))
        return RunBuilder(page, CHEAPEST).final_situation()

    yield CheckerCase("sort: chosen", "met", sorted_by("Lowest price", "Featured", 2, 4, 5, 7), truth=True)
    yield CheckerCase("sort: another is chosen", "unmet", sorted_by("Featured", "Lowest price", 5, 2, 7), truth=False)

    situation = sorted_by("Lowest price", "Featured", 9, 4, 7, 2, 5)
    yield CheckerCase("sort: the control only echoes", "unmet", situation, truth=False)

    situation = sorted_by("Featured", "Lowest price", 4, 4, 4, 5)
    yield CheckerCase("sort: rounded ties", "unverified", situation, truth=False)

    run = RunBuilder(make_page("/rugs", "Rugs", items=make_rugs(4, 4)), CHEAPEST)
    yield CheckerCase("sort: all tie", "met", run.final_situation(), truth=True)

    wool = make_constraint("filter", "fibre", "Wool", via={"param": "fibre", "raw": "Wool"})
    run = RunBuilder(make_page("/rugs", "Rugs", items=make_rugs(3, 4)), wool)
    run.navigate(make_page("/rugs?fibre=Wool", "Rugs", items=make_rugs(3, 4)))
    yield CheckerCase("filter: only in the address", "unverified", run.final_situation(), truth=False)

    def boxes(ticked: bool) -> Page:
        box = make_control("checkbox", "Wool (4)", group="Fibre", checked=ticked, form=1)
        return make_page(
            "/rugs", "Rugs", box, make_control("button", "Apply", form=1, input_type="submit"), items=make_rugs(3, 4)
        )

    run = RunBuilder(boxes(True), wool)
    yield CheckerCase("filter: ticked", "met", run.final_situation(), truth=True)

    run = RunBuilder(boxes(False), wool).enter("Wool (4)", "check", None, boxes(True))
    yield CheckerCase("filter: ticked and not sent", "unverified", run.final_situation(), truth=False)

    run = RunBuilder(boxes(False), wool, goal="other")
    yield CheckerCase("filter: the goal is another page", "unverified", run.final_situation(), truth=True)


def _item_cases() -> Iterator[CheckerCase]:
    brownies = make_page(
        "/search?q=brownies", "Results", items=make_items(("Walnut brownies", 9), ("Pecan brownies", 8))
    )
    no_nuts = make_constraint("attribute", "feature", "nuts", "not")
    run = RunBuilder(brownies, no_nuts, goal="act", subject="brownies").open_item(0, ADD_BUTTON)
    yield CheckerCase("exclusion: walnuts are nuts", "unverified", run.final_situation(), truth=False)
    yield CheckerCase(
        "exclusion: the item is left alone",
        "unverified",
        run.situation_before("Add to cart"),
        truth=False,
        constraint_id=ITEM_CHECK_ID,
    )

    kettles = make_page("/search?q=kettle", "Results", items=KETTLES)
    run = RunBuilder(kettles, PRICE_CAP, goal="act").open_item(1)
    yield CheckerCase("cap: under it", "met", run.final_situation(), truth=True)

    run = RunBuilder(kettles, PRICE_CAP, goal="act").open_item(2)
    yield CheckerCase("cap: over it", "unmet", run.final_situation(), truth=False)

    run = RunBuilder(kettles, make_constraint("filter", "brand", "Acme", "not"), goal="act")
    run.open_item(1, lines=("Brand: Borel",))
    yield CheckerCase("exclusion: a named field has another value", "met", run.final_situation(), truth=True)


def _subject_cases() -> Iterator[CheckerCase]:
    kettles = make_page("/search?q=kettle", "Results", items=KETTLES)
    run = RunBuilder(kettles, goal="open", subject="kettle").open_item(1)
    yield CheckerCase("subject: the item", "met", run.final_situation(), truth=True, constraint_id=SUBJECT_CHECK_ID)

    run = RunBuilder(kettles, goal="open", subject="kettle").open_item(0)
    yield CheckerCase(
        "subject: a neighbouring thing",
        "unverified",
        run.final_situation(),
        truth=False,
        constraint_id=SUBJECT_CHECK_ID,
    )

    about = make_page("/tags/rugs/about", "Rugs", items=[Item(title="Edited last week")])
    run = RunBuilder(about, subject="rugs")
    yield CheckerCase(
        "subject: a heading over no list",
        "unverified",
        run.final_situation(),
        truth=False,
        constraint_id=SUBJECT_CHECK_ID,
    )

    echo = make_page("/search?q=lawn+mower", "Lawn mower", items=make_rugs(3, 4, 5))
    run = RunBuilder(echo, subject="lawn mower")
    yield CheckerCase(
        "subject: a search echo", "unverified", run.final_situation(), truth=False, constraint_id=SUBJECT_CHECK_ID
    )

    run = RunBuilder(_lamp_page(), make_constraint("terminal_action", "action", "Add to cart"), goal="act", quantity=2)
    run.click("Add to cart", _lamp_page(1), changes_state=True, writes=post_exchanges("/cart/add", quantity="1"))
    yield CheckerCase(
        "quantity: one of two", "unverified", run.final_situation(), truth=False, constraint_id=QUANTITY_CHECK_ID
    )


def _form_cases() -> Iterator[CheckerCase]:
    def form(value: str, **fields: Any) -> Page:
        return make_page("/new", "New entry", text_field("Payee", value=value), submit_button("Save"), **fields)

    def filled() -> RunBuilder:
        run = RunBuilder(form(""), make_constraint("attribute", "payee", "Corner Bakery"), goal="form")
        return run.enter("Payee", "type", "Corner Bakery", form("Corner Bakery"))

    sent: dict[str, Any] = {"entered": {"Payee": "Corner Bakery"}, "changes_state": True}
    run = filled().click(
        "Save", make_page("/all", "Entries"), writes=post_exchanges("/new", 302, p="Corner Bakery"), **sent
    )
    yield CheckerCase("form: saved, and its values are gone", "met", run.final_situation(), truth=True)
    yield CheckerCase("form: filled and not saved", "unverified", filled().final_situation(), truth=False)

    again = form("Corner Bakery", alerts=["Amount is required"])
    run = filled().click("Save", again, "wrong_effect", writes=post_exchanges("/new", p="Corner Bakery"), **sent)
    yield CheckerCase("form: turned down", "unverified", run.final_situation(), truth=False)


def _quote_cases() -> Iterator[CheckerCase]:
    flat = make_page("/flat/3", "Flat 3", lines=("It is on a quiet street.", "All rights reserved"))
    run = RunBuilder(flat, PRICE_CAP, goal="open")
    yield CheckerCase("quote: beside the point", "unverified", run.final_situation("All rights reserved"), truth=False)

    run = RunBuilder(flat, make_constraint("attribute", "feature", "quiet street"), goal="open")
    yield CheckerCase("quote: states the value", "met", run.final_situation("on a quiet street"), truth=True)
