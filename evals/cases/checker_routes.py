"""More cases for the checker: runs that take several tries or an unusual route, and evidence that is nearly enough."""

from collections.abc import Iterator
from typing import Any

from asusual.core.execution import Situation
from asusual.core.page import Item, Page
from asusual.core.task import ITEM, QUANTITY, SUBJECT
from asusual.evals.cases.runs import CheckerCase as Case
from asusual.evals.cases.runs import Run, goods, menu, page, post, rugs, want
from asusual.evals.cases.scenery import control, field, poster
from asusual.nodes.checker.lists import listing

ADD = control("button", "Add to cart")
TO_CART = want("terminal_action", "action", "Add to cart")
CAP = want("filter", "price", 50, "lte")
KETTLES = goods(("Steel Kettle", 40), ("Glass Kettle", 45), ("Copper Kettle", 90))


def _second_tries() -> Iterator[Case]:
    found = page("/search?q=kettle", "Results", items=KETTLES)
    run = Run(found, CAP, goal="act", subject="kettle").open(2, ADD).checked("unmet").go(found).open(0, ADD)
    yield Case("retry: a second item is under the cap", "met", True, run.before("Add to cart"), ITEM)
    run = Run(found, CAP, goal="act", subject="kettle").open(0, ADD).checked("met").go(found).open(2, ADD)
    yield Case("retry: a second item is over the cap", "unmet", False, run.before("Add to cart"), ITEM)
    run = Run(found, CAP, goal="other").open(2, ADD)
    yield Case("retry: an item that is only looked at", "unverified", True, run.end())
    run = Run(page("/", "Home", poster("Find")), CAP, goal="act", subject="kettle").also(TO_CART).checked("unverified")
    run.then(run.on("Find"), found, changes_state=True, risk="unknown").open(2, ADD)
    yield Case("route: the search is a POST", "unmet", False, run.end())
    red = want("filter", "colour", "Red")
    narrowed = page("/k?colour=Red", "Kettles", control("checkbox", "Red", group="Colour", checked=True), items=KETTLES)
    yield Case(
        "route: opened from the narrowed list", "met", True, Run(narrowed, red, goal="act").checked("met").open(0).end()
    )
    run = Run(narrowed, red, goal="act").checked("met").go(page("/p/77", "Tin Kettle", ADD))
    yield Case("route: an item from elsewhere", "unverified", False, run.end())
    run = Run(narrowed, red, goal="act").checked("met").open(0, menu("Colour", "Blue", "Red"))
    yield Case("route: another variant is chosen", "unverified", False, run.end())
    cheapest = want("sort", "sort", "Lowest price")
    ordered = page("/k", "Kettles", menu("Sort", "Lowest price", "Featured"), items=KETTLES)
    for name, place in (("the first", 0), ("the second", 1)):
        run = Run(ordered, cheapest, goal="open", subject="kettle").checked("met").open(place)
        yield Case(f"cheapest: {name} is opened", "met" if place == 0 else "unverified", place == 0, run.end())
    threads = [Item(title=title, text=f"{title} audio") for title in ("Hum in the left channel", "Which DAC?")]
    run = Run(page("/q", "Audio questions", items=threads), goal="open", subject="audio")
    yield Case("subject: a topic's list is no item", "unverified", False, run.end(), SUBJECT)
    run = Run(page("/k", "Kettles", items=KETTLES), goal="open", subject="kettle")
    yield Case("subject: a category is no item", "unverified", False, run.end(), SUBJECT)


def _answers() -> Iterator[Case]:
    def lamp(*controls: Any, **fields: Any) -> Page:
        return page("/p/7", "Desk lamp", ADD, *controls, **fields)

    def added(after: Page, outcome: str = "worked", **facts: Any) -> Run:
        return Run(lamp(), TO_CART, goal="act").click("Add to cart", after, outcome, changes_state=True, **facts)

    hopeful = lamp(alerts=["Added to your cart"])
    yield Case("add: a hopeful page over a 500", "unmet", False, added(hopeful, writes=post("/cart", 500)).end())
    sold = added(lamp(alerts=["Sorry, this is sold out"]), "wrong_effect", writes=post("/cart"))
    yield Case("add: sold out", "unmet", False, sold.end())
    run = added(lamp(), "error_page", writes=post("/cart", 503)).checked("unmet")
    run.click("Add to cart", hopeful, changes_state=True, writes=post("/cart"))
    yield Case("add: the second try goes through", "met", True, run.end())
    run = added(
        page("/cart", "Your cart", control("button", "Remove"), lines=("Desk lamp",)), writes=post("/cart", 302)
    )
    yield Case("add: the cart lists it", "met", True, run.end())
    run = added(
        page("/cart", "Your cart", lines=("It is empty", "Recently viewed", "Desk lamp")), writes=post("/c", 302)
    )
    yield Case("add: the cart is empty, and suggests it", "unverified", False, run.end())
    yield Case("add: a nudge", "unverified", False, added(lamp(alerts=["Items in your cart ship free"])).end())
    letter = Run(lamp(control("button", "Join")), TO_CART, goal="act")
    letter.click("Join", lamp(alerts=["Subscribed successfully"]), changes_state=True, writes=post("/letter"))
    yield Case("add: another button is said to serve it", "unverified", False, letter.end())
    run = added(hopeful, writes=post("/cart")).checked("met").go(page("/", "Home"))
    yield Case("add: the run has moved on", "met", True, run.end())
    run = Run(lamp(), TO_CART, goal="act", quantity=2)
    run.click("Add to cart", hopeful, changes_state=True, writes=post("/cart", quantity="2"))
    yield Case("quantity: the form sent it", "met", True, run.end(), QUANTITY)


def _addresses() -> Iterator[Case]:
    wool = want("filter", "fibre", "Wool", via={"param": "fibre", "raw": "Wool"})
    whole = page("/rugs", "Rugs", items=rugs(3, 4, 5))

    def went_to(path: str) -> Situation:
        return Run(whole, wool).checked("unverified", listing(whole)).go(page(path, "Rugs", items=rugs(4, 5))).end()

    yield Case("parameter: the site applied it", "met", True, went_to("/rugs?fibre=Wool"))
    yield Case("parameter: a search changed the list", "unverified", False, went_to("/rugs?fibre=Wool&q=round"))
    yield Case("parameter: the next page changed the list", "unverified", False, went_to("/rugs?fibre=Wool&page=2"))
    paged = page("/rugs", "Rugs", control("link", "Next"), items=rugs(3, 4, 5))
    yield Case("cap: the first page fits by chance", "unverified", False, Run(paged, CAP).end())
    rows = [Item(title=name, text=name, cells={"Name": name, "Weight": "900 g"}) for name in ("Ash", "Elm")]
    run = Run(page("/t", "Stools", items=rows), want("filter", "weight", 2, "lte", unit="kg"))
    yield Case("cap: another unit", "unverified", True, run.end())
    back = want("episode", "page", "https://market.example/p/9", title="Oak stool")
    run = Run(whole, back, goal="revisit").go(page("/", "Home"), back.texts[0])
    yield Case("page: sent to the front page", "unverified", False, run.end())
    yield Case("site: a lookalike", "unverified", False, Run(whole, want("site", "site", "ket.example")).end())


def _fields() -> Iterator[Case]:
    def trip(start: str, end: str) -> Page:
        return page("/", "Map", control("textbox", "From", value=start), control("textbox", "To", value=end))

    to = want("location", "to", "Harbour")
    run = Run(trip("", ""), to, goal="form").enter("To", "type", "Harbour", trip("", "Harbour"))
    yield Case("place: typed and not recognised", "unverified", False, run.end())
    yield Case("place: in the other field", "unverified", False, Run(trip("Harbour", "Mill"), to, goal="form").end())
    amount = want("attribute", "amount", "12.50")
    form = page("/new", "New", field("Amount", value="12.50"), poster("Save"))
    saved: dict[str, Any] = {"entered": {"Amount": "12.50"}, "changes_state": True}
    run = Run(form, amount, goal="other").click("Save", page("/all", "All"), stored=True, **saved)
    yield Case("form: saved in the browser's storage", "met", True, run.end())
    yield Case("form: filled in by the site, and not saved", "unverified", False, Run(form, amount, goal="form").end())
    run = Run(form, amount, goal="form").click(
        "Save", page("/login", "Log in"), "blocked", writes=post("/new", 302), **saved
    )
    yield Case("form: met by a login wall", "unverified", False, run.end())
    nuts = Run(
        page("/p/1", "Brownies", lines=("Allergens: pecans",)),
        want("attribute", "allergens", "nuts", "not"),
        goal="open",
    )
    yield Case("exclusion: a field names a kind of it", "unverified", False, nuts.end())
    flat = page("/flat/3", "Flat 3", control("checkbox", "Balcony", checked=False), lines=("There is no garden.",))
    for name, value in (("denied", "garden"), ("only on offer", "Balcony")):
        run = Run(flat, want("attribute", "feature", value), goal="open")
        yield Case(f"quote: {name}", "unverified", False, run.end(value))


ROUTES = (_second_tries, _answers, _addresses, _fields)
