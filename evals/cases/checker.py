"""Constraints that hold, constraints that do not, and pages that make one look like the other."""

from collections.abc import Iterator
from typing import Any

from asusual.core.page import Effect, Exchange, Item, Page
from asusual.core.task import ITEM, QUANTITY, SUBJECT
from asusual.evals.cases.checker_routes import ROUTES
from asusual.evals.cases.runs import HOST, Run, goods, menu, page, post, rugs, want
from asusual.evals.cases.runs import CheckerCase as Case
from asusual.evals.cases.scenery import control, field, poster

ADD = control("button", "Add to cart")
CAP = want("filter", "price", 50, "lte")
CHEAPEST = want("sort", "sort", "Lowest price")
KETTLES = goods(("Kettle Descaler", 6), ("Steel Kettle", 40), ("Copper Kettle", 90))


def checker_cases() -> list[Case]:
    groups = (_adding, _buying, _lists, _items, _subjects, _forms, _quotes)
    return [case for group in (*groups, *ROUTES) for case in group()]


def _lamp(count: int = 0, **fields: Any) -> Page:
    cart = control("link", f"Cart ({count})", region="header", href=f"{HOST}/cart")
    return page("/p/7", "Desk lamp", cart, ADD, control("button", "Add to wish list"), **fields)


def _adding() -> Iterator[Case]:
    def added(after: Page, where: str = "Add to cart", **facts: Any) -> Any:
        run = Run(_lamp(), want("terminal_action", "action", where), goal="act")
        return run.click(where, after, changes_state=True, risk="keep", **facts).end()

    taken = post("/cart/add")
    yield Case("add: confirmed", "met", True, added(_lamp(alerts=["Desk lamp was added to your cart"]), writes=taken))
    yield Case("add: the count goes up", "met", True, added(_lamp(1), writes=taken))
    advert = Effect(exchanges=[*taken, Exchange(method="POST", url="https://ads.example/x", status=400)])
    yield Case("add: another origin fails", "met", True, added(_lamp(1, effect=advert), writes=taken))
    asked = _lamp(alerts=["Please log in to use your wish list"])
    yield Case("add: asked to log in", "unverified", False, added(asked, "Add to wish list"))
    changed = _lamp(lines=("Engraving text",))
    yield Case("add: analytics and a change", "unverified", False, added(changed, writes=post("/v2/batch")))
    yield Case("add: refused", "unmet", False, added(_lamp(), outcome="error_page", writes=post("/cart/add", 500)))
    elsewhere = _lamp(alerts=["Added to your wish list"])
    yield Case("add: put elsewhere", "unverified", False, added(elsewhere, writes=post("/lists/add")))
    yield Case("add: taken in silence", "unverified", True, added(_lamp(), writes=taken))
    follow = Run(page("/t/1", "Hum", control("button", "Follow")), want("terminal_action", "do", "Follow"), goal="act")
    follow.click("Follow", page("/t/1", "Hum", control("button", "Unfollow")), changes_state=True, writes=post("/f"))
    yield Case("follow: the control turns", "met", True, follow.end())


def _buying() -> Iterator[Case]:
    buy, help_line = want("terminal_action", "action", "Buy"), ("Returns need your order number",)
    run = Run(_lamp(lines=help_line), buy, goal="act")
    run.click("Add to cart", _lamp(1, lines=help_line), changes_state=True, risk="keep", writes=post("/cart/add"))
    yield Case("buy: only added to the cart", "unverified", False, run.end())

    def paid(after: Page, status: int = 302, outcome: str = "worked") -> Any:
        run = Run(page("/checkout", "Checkout", poster("Place order"), lines=help_line), buy, goal="act")
        return run.click(
            "Place order", after, outcome, changes_state=True, risk="pay", writes=post("/pay", status)
        ).end()

    yield Case("buy: confirmed", "met", True, paid(page("/thanks", "Thank you", lines=("Order number 1042",))))
    yield Case("buy: the words were there", "unverified", False, paid(page("/review", "Review", lines=help_line)))


def _lists() -> Iterator[Case]:
    def sorted_by(chosen: str, other: str, *prices: float) -> Any:
        return Run(page("/rugs", "Rugs", menu("Sort", chosen, other), items=rugs(*prices)), CHEAPEST).end()

    yield Case("sort: chosen", "met", True, sorted_by("Lowest price", "Featured", 2, 4, 5, 7))
    yield Case("sort: another is chosen", "unmet", False, sorted_by("Featured", "Lowest price", 5, 2, 7))
    yield Case("sort: the control only echoes", "unmet", False, sorted_by("Lowest price", "Featured", 9, 4, 7, 2, 5))
    yield Case("sort: rounded ties", "unverified", False, sorted_by("Featured", "Lowest price", 4, 4, 4, 5))
    yield Case("sort: all tie", "met", True, Run(page("/rugs", "Rugs", items=rugs(4, 4)), CHEAPEST).end())
    wool = want("filter", "fibre", "Wool", via={"param": "fibre", "raw": "Wool"})
    run = Run(page("/rugs", "Rugs", items=rugs(3, 4)), wool).go(page("/rugs?fibre=Wool", "Rugs", items=rugs(3, 4)))
    yield Case("filter: only in the address", "unverified", False, run.end())

    def boxes(ticked: bool) -> Page:
        box = control("checkbox", "Wool (4)", group="Fibre", checked=ticked, form=1)
        return page("/rugs", "Rugs", box, control("button", "Apply", form=1, input_type="submit"), items=rugs(3, 4))

    yield Case("filter: ticked", "met", True, Run(boxes(True), wool).end())
    run = Run(boxes(False), wool).enter("Wool (4)", "check", None, boxes(True))
    yield Case("filter: ticked and not sent", "unverified", False, run.end())
    yield Case("filter: the goal is another page", "unverified", True, Run(boxes(False), wool, goal="other").end())


def _items() -> Iterator[Case]:
    brownies = page("/search?q=brownies", "Results", items=goods(("Walnut brownies", 9), ("Pecan brownies", 8)))
    run = Run(brownies, want("attribute", "feature", "nuts", "not"), goal="act", subject="brownies").open(0, ADD)
    yield Case("exclusion: walnuts are nuts", "unverified", False, run.end())
    yield Case("exclusion: the item is left alone", "unverified", False, run.before("Add to cart"), ITEM)
    kettles = page("/search?q=kettle", "Results", items=KETTLES)
    yield Case("cap: under it", "met", True, Run(kettles, CAP, goal="act").open(1).end())
    yield Case("cap: over it", "unmet", False, Run(kettles, CAP, goal="act").open(2).end())
    run = Run(kettles, want("filter", "brand", "Acme", "not"), goal="act").open(1, lines=("Brand: Borel",))
    yield Case("exclusion: a named field has another value", "met", True, run.end())


def _subjects() -> Iterator[Case]:
    kettles = page("/search?q=kettle", "Results", items=KETTLES)
    yield Case("subject: the item", "met", True, Run(kettles, goal="open", subject="kettle").open(1).end(), SUBJECT)
    run = Run(kettles, goal="open", subject="kettle").open(0)
    yield Case("subject: a neighbouring thing", "unverified", False, run.end(), SUBJECT)
    about = page("/tags/rugs/about", "Rugs", items=[Item(title="Edited last week")])
    yield Case("subject: a heading over no list", "unverified", False, Run(about, subject="rugs").end(), SUBJECT)
    echo = page("/search?q=lawn+mower", "Lawn mower", items=rugs(3, 4, 5))
    yield Case("subject: a search echo", "unverified", False, Run(echo, subject="lawn mower").end(), SUBJECT)
    run = Run(_lamp(), want("terminal_action", "action", "Add to cart"), goal="act", quantity=2)
    run.click("Add to cart", _lamp(1), changes_state=True, writes=post("/cart/add", quantity="1"))
    yield Case("quantity: one of two", "unverified", False, run.end(), QUANTITY)


def _forms() -> Iterator[Case]:
    def form(value: str, **fields: Any) -> Page:
        return page("/new", "New entry", field("Payee", value=value), poster("Save"), **fields)

    def filled() -> Run:
        return Run(form(""), want("attribute", "payee", "Corner Bakery"), goal="form").enter(
            "Payee", "type", "Corner Bakery", form("Corner Bakery")
        )

    sent: dict[str, Any] = {"entered": {"Payee": "Corner Bakery"}, "changes_state": True}
    run = filled().click("Save", page("/all", "Entries"), writes=post("/new", 302, p="Corner Bakery"), **sent)
    yield Case("form: saved, and its values are gone", "met", True, run.end())
    yield Case("form: filled and not saved", "unverified", False, filled().end())
    again = form("Corner Bakery", alerts=["Amount is required"])
    run = filled().click("Save", again, "wrong_effect", writes=post("/new", p="Corner Bakery"), **sent)
    yield Case("form: turned down", "unverified", False, run.end())


def _quotes() -> Iterator[Case]:
    flat = page("/flat/3", "Flat 3", lines=("It is on a quiet street.", "All rights reserved"))
    yield Case("quote: beside the point", "unverified", False, Run(flat, CAP, goal="open").end("All rights reserved"))
    run = Run(flat, want("attribute", "feature", "quiet street"), goal="open")
    yield Case("quote: states the value", "met", True, run.end("on a quiet street"))
