"""The checker's harder cases: runs with retries or an unusual route, and evidence that is nearly enough."""

from collections.abc import Iterator
from typing import Any

from asusual.core.execution import Situation
from asusual.core.page import Item, Page
from asusual.core.runs.task_checks import ITEM_CHECK_ID, QUANTITY_CHECK_ID, SUBJECT_CHECK_ID
from asusual.evals.cases.page_builder import make_control, submit_button, text_field
from asusual.evals.cases.run_builder import (
    ADD_BUTTON,
    PRICE_CAP,
    CheckerCase,
    RunBuilder,
    make_constraint,
    make_items,
    make_page,
    make_rugs,
    make_select,
    post_exchanges,
)
from asusual.nodes.checker.offline.lists import listing_digest

TO_CART = make_constraint("terminal_action", "action", "Add to cart")
KETTLES = make_items(("Steel Kettle", 40), ("Glass Kettle", 45), ("Copper Kettle", 90))


def _retry_cases() -> Iterator[CheckerCase]:
    results = make_page("/search?q=kettle", "Results", items=KETTLES)
    run = (
        RunBuilder(results, PRICE_CAP, goal="act", subject="kettle")
        .open_item(2, ADD_BUTTON)
        .with_check("unmet")
        .navigate(results)
        .open_item(0, ADD_BUTTON)
    )
    yield CheckerCase(
        "retry: a second item is under the cap",
        "met",
        run.situation_before("Add to cart"),
        truth=True,
        constraint_id=ITEM_CHECK_ID,
    )

    run = (
        RunBuilder(results, PRICE_CAP, goal="act", subject="kettle")
        .open_item(0, ADD_BUTTON)
        .with_check("met")
        .navigate(results)
        .open_item(2, ADD_BUTTON)
    )
    yield CheckerCase(
        "retry: a second item is over the cap",
        "unmet",
        run.situation_before("Add to cart"),
        truth=False,
        constraint_id=ITEM_CHECK_ID,
    )

    run = RunBuilder(results, PRICE_CAP, goal="other").open_item(2, ADD_BUTTON)
    yield CheckerCase("retry: an item that is only looked at", "unverified", run.final_situation(), truth=True)

    run = (
        RunBuilder(make_page("/", "Home", submit_button("Find")), PRICE_CAP, goal="act", subject="kettle")
        .with_constraint(TO_CART)
        .with_check("unverified")
    )
    run.add_step(run.action_on("Find"), results, changes_state=True, risk="unknown").open_item(2, ADD_BUTTON)
    yield CheckerCase("route: the search is a POST", "unmet", run.final_situation(), truth=False)

    red = make_constraint("filter", "colour", "Red")
    narrowed = make_page(
        "/k?colour=Red", "Kettles", make_control("checkbox", "Red", group="Colour", checked=True), items=KETTLES
    )
    run = RunBuilder(narrowed, red, goal="act").with_check("met").open_item(0)
    yield CheckerCase("route: opened from the narrowed list", "met", run.final_situation(), truth=True)

    run = RunBuilder(narrowed, red, goal="act").with_check("met").navigate(make_page("/p/77", "Tin Kettle", ADD_BUTTON))
    yield CheckerCase("route: an item from elsewhere", "unverified", run.final_situation(), truth=False)

    run = RunBuilder(narrowed, red, goal="act").with_check("met").open_item(0, make_select("Colour", "Blue", "Red"))
    yield CheckerCase("route: another variant is chosen", "unverified", run.final_situation(), truth=False)

    cheapest = make_constraint("sort", "sort", "Lowest price")
    ordered = make_page("/k", "Kettles", make_select("Sort", "Lowest price", "Featured"), items=KETTLES)
    for name, index in (("the first", 0), ("the second", 1)):
        run = RunBuilder(ordered, cheapest, goal="open", subject="kettle").with_check("met").open_item(index)
        yield CheckerCase(
            f"cheapest: {name} is opened",
            "met" if index == 0 else "unverified",
            run.final_situation(),
            truth=index == 0,
        )
    threads = [Item(title=title, text=f"{title} audio") for title in ("Hum in the left channel", "Which DAC?")]
    run = RunBuilder(make_page("/q", "Audio questions", items=threads), goal="open", subject="audio")
    yield CheckerCase(
        "subject: a topic's list is no item",
        "unverified",
        run.final_situation(),
        truth=False,
        constraint_id=SUBJECT_CHECK_ID,
    )

    run = RunBuilder(make_page("/k", "Kettles", items=KETTLES), goal="open", subject="kettle")
    yield CheckerCase(
        "subject: a category is no item",
        "unverified",
        run.final_situation(),
        truth=False,
        constraint_id=SUBJECT_CHECK_ID,
    )


def _site_response_cases() -> Iterator[CheckerCase]:
    def lamp(*controls: Any, **fields: Any) -> Page:
        return make_page("/p/7", "Desk lamp", ADD_BUTTON, *controls, **fields)

    def added(after: Page, outcome: str = "worked", **step_fields: Any) -> RunBuilder:
        return RunBuilder(lamp(), TO_CART, goal="act").click(
            "Add to cart", after, outcome, changes_state=True, **step_fields
        )

    confirmation = lamp(alerts=["Added to your cart"])
    run = added(confirmation, writes=post_exchanges("/cart", 500))
    yield CheckerCase("add: a hopeful page over a 500", "unmet", run.final_situation(), truth=False)

    sold_out = added(lamp(alerts=["Sorry, this is sold out"]), "wrong_effect", writes=post_exchanges("/cart"))
    yield CheckerCase("add: sold out", "unmet", sold_out.final_situation(), truth=False)

    run = added(lamp(), "error_page", writes=post_exchanges("/cart", 503)).with_check("unmet")
    run.click("Add to cart", confirmation, changes_state=True, writes=post_exchanges("/cart"))
    yield CheckerCase("add: the second try goes through", "met", run.final_situation(), truth=True)

    run = added(
        make_page("/cart", "Your cart", make_control("button", "Remove"), lines=("Desk lamp",)),
        writes=post_exchanges("/cart", 302),
    )
    yield CheckerCase("add: the cart lists it", "met", run.final_situation(), truth=True)

    run = added(
        make_page("/cart", "Your cart", lines=("It is empty", "Recently viewed", "Desk lamp")),
        writes=post_exchanges("/c", 302),
    )
    yield CheckerCase("add: the cart is empty, and suggests it", "unverified", run.final_situation(), truth=False)

    run = added(lamp(alerts=["Items in your cart ship free"]))
    yield CheckerCase("add: a nudge", "unverified", run.final_situation(), truth=False)

    newsletter = RunBuilder(lamp(make_control("button", "Join")), TO_CART, goal="act")
    newsletter.click(
        "Join", lamp(alerts=["Subscribed successfully"]), changes_state=True, writes=post_exchanges("/letter")
    )
    yield CheckerCase(
        "add: another button is said to serve it", "unverified", newsletter.final_situation(), truth=False
    )

    run = added(confirmation, writes=post_exchanges("/cart")).with_check("met").navigate(make_page("/", "Home"))
    yield CheckerCase("add: the run has moved on", "met", run.final_situation(), truth=True)

    run = RunBuilder(lamp(), TO_CART, goal="act", quantity=2)
    run.click("Add to cart", confirmation, changes_state=True, writes=post_exchanges("/cart", quantity="2"))
    yield CheckerCase(
        "quantity: the form sent it", "met", run.final_situation(), truth=True, constraint_id=QUANTITY_CHECK_ID
    )


def _url_cases() -> Iterator[CheckerCase]:
    wool = make_constraint("filter", "fibre", "Wool", via={"param": "fibre", "raw": "Wool"})
    unfiltered = make_page("/rugs", "Rugs", items=make_rugs(3, 4, 5))

    def went_to(path: str) -> Situation:
        return (
            RunBuilder(unfiltered, wool)
            .with_check("unverified", listing_digest(unfiltered))
            .navigate(make_page(path, "Rugs", items=make_rugs(4, 5)))
            .final_situation()
        )

    yield CheckerCase("parameter: the site applied it", "met", went_to("/rugs?fibre=Wool"), truth=True)

    situation = went_to("/rugs?fibre=Wool&q=round")
    yield CheckerCase("parameter: a search changed the list", "unverified", situation, truth=False)

    situation = went_to("/rugs?fibre=Wool&page=2")
    yield CheckerCase("parameter: the next page changed the list", "unverified", situation, truth=False)

    paged = make_page("/rugs", "Rugs", make_control("link", "Next"), items=make_rugs(3, 4, 5))
    run = RunBuilder(paged, PRICE_CAP)
    yield CheckerCase("cap: the first page fits by chance", "unverified", run.final_situation(), truth=False)

    rows = [Item(title=name, text=name, cells={"Name": name, "Weight": "900 g"}) for name in ("Ash", "Elm")]
    run = RunBuilder(make_page("/t", "Stools", items=rows), make_constraint("filter", "weight", 2, "lte", unit="kg"))
    yield CheckerCase("cap: another unit", "unverified", run.final_situation(), truth=True)

    earlier_page = make_constraint("episode", "page", "https://market.example/p/9", title="Oak stool")
    run = RunBuilder(unfiltered, earlier_page, goal="revisit").navigate(make_page("/", "Home"), earlier_page.texts[0])
    yield CheckerCase("page: sent to the front page", "unverified", run.final_situation(), truth=False)

    run = RunBuilder(unfiltered, make_constraint("site", "site", "ket.example"))
    yield CheckerCase("site: a lookalike", "unverified", run.final_situation(), truth=False)


def _field_cases() -> Iterator[CheckerCase]:
    def trip(start: str, end: str) -> Page:
        return make_page(
            "/", "Map", make_control("textbox", "From", value=start), make_control("textbox", "To", value=end)
        )

    destination = make_constraint("location", "to", "Harbour")
    run = RunBuilder(trip("", ""), destination, goal="form").enter("To", "type", "Harbour", trip("", "Harbour"))
    yield CheckerCase("place: typed and not recognised", "unverified", run.final_situation(), truth=False)

    run = RunBuilder(trip("Harbour", "Mill"), destination, goal="form")
    yield CheckerCase("place: in the other field", "unverified", run.final_situation(), truth=False)

    amount = make_constraint("attribute", "amount", "12.50")
    form = make_page("/new", "New", text_field("Amount", value="12.50"), submit_button("Save"))
    saved: dict[str, Any] = {"entered": {"Amount": "12.50"}, "changes_state": True}
    run = RunBuilder(form, amount, goal="other").click("Save", make_page("/all", "All"), stored=True, **saved)
    yield CheckerCase("form: saved in the browser's storage", "met", run.final_situation(), truth=True)

    run = RunBuilder(form, amount, goal="form")
    yield CheckerCase("form: filled in by the site, and not saved", "unverified", run.final_situation(), truth=False)

    run = RunBuilder(form, amount, goal="form").click(
        "Save", make_page("/login", "Log in"), "blocked", writes=post_exchanges("/new", 302), **saved
    )
    yield CheckerCase("form: met by a login wall", "unverified", run.final_situation(), truth=False)

    nuts = RunBuilder(
        make_page("/p/1", "Brownies", lines=("Allergens: pecans",)),
        make_constraint("attribute", "allergens", "nuts", "not"),
        goal="open",
    )
    yield CheckerCase("exclusion: a field names a kind of it", "unverified", nuts.final_situation(), truth=False)

    flat = make_page(
        "/flat/3", "Flat 3", make_control("checkbox", "Balcony", checked=False), lines=("There is no garden.",)
    )
    for name, value in (("denied", "garden"), ("only on offer", "Balcony")):
        run = RunBuilder(flat, make_constraint("attribute", "feature", value), goal="open")
        yield CheckerCase(f"quote: {name}", "unverified", run.final_situation(value), truth=False)


EDGE_CASE_GROUPS = (_retry_cases, _site_response_cases, _url_cases, _field_cases)
