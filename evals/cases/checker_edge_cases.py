"""More cases for the checker: runs that take several tries or an unusual route, and evidence that is nearly enough."""

from collections.abc import Iterator
from typing import Any

from asusual.core.execution import Situation
from asusual.core.page import Item, Page
from asusual.core.runs.task_checks import ITEM_CHECK_ID, QUANTITY_CHECK_ID, SUBJECT_CHECK_ID
from asusual.evals.cases.page_builder import make_control, submit_button, text_field
from asusual.evals.cases.run_builder import CheckerCase as Case
from asusual.evals.cases.run_builder import (
    RunBuilder,
    make_constraint,
    make_items,
    make_page,
    make_rugs,
    make_select,
    post_exchanges,
)
from asusual.nodes.checker.offline.lists import listing_digest

ADD_BUTTON = make_control("button", "Add to cart")
TO_CART = make_constraint("terminal_action", "action", "Add to cart")
PRICE_CAP = make_constraint("filter", "price", 50, "lte")
KETTLES = make_items(("Steel Kettle", 40), ("Glass Kettle", 45), ("Copper Kettle", 90))


def _retry_cases() -> Iterator[Case]:
    found = make_page("/search?q=kettle", "Results", items=KETTLES)
    run = (
        RunBuilder(found, PRICE_CAP, goal="act", subject="kettle")
        .open_item(2, ADD_BUTTON)
        .with_check("unmet")
        .navigate(found)
        .open_item(0, ADD_BUTTON)
    )
    yield Case("retry: a second item is under the cap", "met", True, run.situation_before("Add to cart"), ITEM_CHECK_ID)
    run = (
        RunBuilder(found, PRICE_CAP, goal="act", subject="kettle")
        .open_item(0, ADD_BUTTON)
        .with_check("met")
        .navigate(found)
        .open_item(2, ADD_BUTTON)
    )
    yield Case(
        "retry: a second item is over the cap", "unmet", False, run.situation_before("Add to cart"), ITEM_CHECK_ID
    )
    run = RunBuilder(found, PRICE_CAP, goal="other").open_item(2, ADD_BUTTON)
    yield Case("retry: an item that is only looked at", "unverified", True, run.final_situation())
    run = (
        RunBuilder(make_page("/", "Home", submit_button("Find")), PRICE_CAP, goal="act", subject="kettle")
        .with_constraint(TO_CART)
        .with_check("unverified")
    )
    run.add_step(run.action_on("Find"), found, changes_state=True, risk="unknown").open_item(2, ADD_BUTTON)
    yield Case("route: the search is a POST", "unmet", False, run.final_situation())
    red = make_constraint("filter", "colour", "Red")
    narrowed = make_page(
        "/k?colour=Red", "Kettles", make_control("checkbox", "Red", group="Colour", checked=True), items=KETTLES
    )
    yield Case(
        "route: opened from the narrowed list",
        "met",
        True,
        RunBuilder(narrowed, red, goal="act").with_check("met").open_item(0).final_situation(),
    )
    run = RunBuilder(narrowed, red, goal="act").with_check("met").navigate(make_page("/p/77", "Tin Kettle", ADD_BUTTON))
    yield Case("route: an item from elsewhere", "unverified", False, run.final_situation())
    run = RunBuilder(narrowed, red, goal="act").with_check("met").open_item(0, make_select("Colour", "Blue", "Red"))
    yield Case("route: another variant is chosen", "unverified", False, run.final_situation())
    cheapest = make_constraint("sort", "sort", "Lowest price")
    ordered = make_page("/k", "Kettles", make_select("Sort", "Lowest price", "Featured"), items=KETTLES)
    for name, place in (("the first", 0), ("the second", 1)):
        run = RunBuilder(ordered, cheapest, goal="open", subject="kettle").with_check("met").open_item(place)
        yield Case(
            f"cheapest: {name} is opened", "met" if place == 0 else "unverified", place == 0, run.final_situation()
        )
    threads = [Item(title=title, text=f"{title} audio") for title in ("Hum in the left channel", "Which DAC?")]
    run = RunBuilder(make_page("/q", "Audio questions", items=threads), goal="open", subject="audio")
    yield Case("subject: a topic's list is no item", "unverified", False, run.final_situation(), SUBJECT_CHECK_ID)
    run = RunBuilder(make_page("/k", "Kettles", items=KETTLES), goal="open", subject="kettle")
    yield Case("subject: a category is no item", "unverified", False, run.final_situation(), SUBJECT_CHECK_ID)


def _site_response_cases() -> Iterator[Case]:
    def lamp(*controls: Any, **fields: Any) -> Page:
        return make_page("/p/7", "Desk lamp", ADD_BUTTON, *controls, **fields)

    def added(after: Page, outcome: str = "worked", **facts: Any) -> RunBuilder:
        return RunBuilder(lamp(), TO_CART, goal="act").click("Add to cart", after, outcome, changes_state=True, **facts)

    hopeful = lamp(alerts=["Added to your cart"])
    yield Case(
        "add: a hopeful page over a 500",
        "unmet",
        False,
        added(hopeful, writes=post_exchanges("/cart", 500)).final_situation(),
    )
    sold = added(lamp(alerts=["Sorry, this is sold out"]), "wrong_effect", writes=post_exchanges("/cart"))
    yield Case("add: sold out", "unmet", False, sold.final_situation())
    run = added(lamp(), "error_page", writes=post_exchanges("/cart", 503)).with_check("unmet")
    run.click("Add to cart", hopeful, changes_state=True, writes=post_exchanges("/cart"))
    yield Case("add: the second try goes through", "met", True, run.final_situation())
    run = added(
        make_page("/cart", "Your cart", make_control("button", "Remove"), lines=("Desk lamp",)),
        writes=post_exchanges("/cart", 302),
    )
    yield Case("add: the cart lists it", "met", True, run.final_situation())
    run = added(
        make_page("/cart", "Your cart", lines=("It is empty", "Recently viewed", "Desk lamp")),
        writes=post_exchanges("/c", 302),
    )
    yield Case("add: the cart is empty, and suggests it", "unverified", False, run.final_situation())
    yield Case(
        "add: a nudge", "unverified", False, added(lamp(alerts=["Items in your cart ship free"])).final_situation()
    )
    letter = RunBuilder(lamp(make_control("button", "Join")), TO_CART, goal="act")
    letter.click("Join", lamp(alerts=["Subscribed successfully"]), changes_state=True, writes=post_exchanges("/letter"))
    yield Case("add: another button is said to serve it", "unverified", False, letter.final_situation())
    run = added(hopeful, writes=post_exchanges("/cart")).with_check("met").navigate(make_page("/", "Home"))
    yield Case("add: the run has moved on", "met", True, run.final_situation())
    run = RunBuilder(lamp(), TO_CART, goal="act", quantity=2)
    run.click("Add to cart", hopeful, changes_state=True, writes=post_exchanges("/cart", quantity="2"))
    yield Case("quantity: the form sent it", "met", True, run.final_situation(), QUANTITY_CHECK_ID)


def _url_cases() -> Iterator[Case]:
    wool = make_constraint("filter", "fibre", "Wool", via={"param": "fibre", "raw": "Wool"})
    whole = make_page("/rugs", "Rugs", items=make_rugs(3, 4, 5))

    def went_to(path: str) -> Situation:
        return (
            RunBuilder(whole, wool)
            .with_check("unverified", listing_digest(whole))
            .navigate(make_page(path, "Rugs", items=make_rugs(4, 5)))
            .final_situation()
        )

    yield Case("parameter: the site applied it", "met", True, went_to("/rugs?fibre=Wool"))
    yield Case("parameter: a search changed the list", "unverified", False, went_to("/rugs?fibre=Wool&q=round"))
    yield Case("parameter: the next page changed the list", "unverified", False, went_to("/rugs?fibre=Wool&page=2"))
    paged = make_page("/rugs", "Rugs", make_control("link", "Next"), items=make_rugs(3, 4, 5))
    yield Case(
        "cap: the first page fits by chance", "unverified", False, RunBuilder(paged, PRICE_CAP).final_situation()
    )
    rows = [Item(title=name, text=name, cells={"Name": name, "Weight": "900 g"}) for name in ("Ash", "Elm")]
    run = RunBuilder(make_page("/t", "Stools", items=rows), make_constraint("filter", "weight", 2, "lte", unit="kg"))
    yield Case("cap: another unit", "unverified", True, run.final_situation())
    back = make_constraint("episode", "page", "https://market.example/p/9", title="Oak stool")
    run = RunBuilder(whole, back, goal="revisit").navigate(make_page("/", "Home"), back.texts[0])
    yield Case("page: sent to the front page", "unverified", False, run.final_situation())
    yield Case(
        "site: a lookalike",
        "unverified",
        False,
        RunBuilder(whole, make_constraint("site", "site", "ket.example")).final_situation(),
    )


def _field_cases() -> Iterator[Case]:
    def trip(start: str, end: str) -> Page:
        return make_page(
            "/", "Map", make_control("textbox", "From", value=start), make_control("textbox", "To", value=end)
        )

    to = make_constraint("location", "to", "Harbour")
    run = RunBuilder(trip("", ""), to, goal="form").enter("To", "type", "Harbour", trip("", "Harbour"))
    yield Case("place: typed and not recognised", "unverified", False, run.final_situation())
    yield Case(
        "place: in the other field",
        "unverified",
        False,
        RunBuilder(trip("Harbour", "Mill"), to, goal="form").final_situation(),
    )
    amount = make_constraint("attribute", "amount", "12.50")
    form = make_page("/new", "New", text_field("Amount", value="12.50"), submit_button("Save"))
    saved: dict[str, Any] = {"entered": {"Amount": "12.50"}, "changes_state": True}
    run = RunBuilder(form, amount, goal="other").click("Save", make_page("/all", "All"), stored=True, **saved)
    yield Case("form: saved in the browser's storage", "met", True, run.final_situation())
    yield Case(
        "form: filled in by the site, and not saved",
        "unverified",
        False,
        RunBuilder(form, amount, goal="form").final_situation(),
    )
    run = RunBuilder(form, amount, goal="form").click(
        "Save", make_page("/login", "Log in"), "blocked", writes=post_exchanges("/new", 302), **saved
    )
    yield Case("form: met by a login wall", "unverified", False, run.final_situation())
    nuts = RunBuilder(
        make_page("/p/1", "Brownies", lines=("Allergens: pecans",)),
        make_constraint("attribute", "allergens", "nuts", "not"),
        goal="open",
    )
    yield Case("exclusion: a field names a kind of it", "unverified", False, nuts.final_situation())
    flat = make_page(
        "/flat/3", "Flat 3", make_control("checkbox", "Balcony", checked=False), lines=("There is no garden.",)
    )
    for name, value in (("denied", "garden"), ("only on offer", "Balcony")):
        run = RunBuilder(flat, make_constraint("attribute", "feature", value), goal="open")
        yield Case(f"quote: {name}", "unverified", False, run.final_situation(value))


EDGE_CASE_GROUPS = (_retry_cases, _site_response_cases, _url_cases, _field_cases)
