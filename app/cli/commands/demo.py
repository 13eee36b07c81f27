"""`demo`: runs the same request for two people with different habits, on a real shop."""

import tempfile
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import typer

from asusual.cli.common import EXIT_NOT_DONE, JsonOption, err, open_agent, out, print_json, print_line

DEMO_REQUEST = "find me a keyboard and save the first one like I normally do"
ProductJson = dict[str, Any]


class Shopper(NamedTuple):
    name: str
    history: str
    saves_to: str
    would_pick: Callable[[list[ProductJson]], ProductJson]
    """Returns the expected product from the shop's catalogue. It is used to check the agent, which never sees it."""


SHOPPERS = (
    Shopper(
        "ana",
        "shop-a",
        "wish list",
        lambda products: min(
            (product for product in products if product["rating"] >= 4), key=lambda product: product["price"]
        ),
    ),
    Shopper("ben", "shop-b", "cart", lambda products: max(products, key=lambda product: product["rating"])),
)


def demo(
    visible: Annotated[bool, typer.Option("--visible", help="Show the browser's window.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Watch two people with opposite habits ask for the same thing on a real shop. Needs no key."""
    from asusual.cli.display.run import ProgressPrinter, show_result
    from asusual.core.settings import load_settings
    from asusual.evals.sites.app_server import AppServer
    from asusual.tools.browser.chromium.discovery import find_chromium

    find_chromium(load_settings())
    err.print(
        "Starting a demo shop (django-oscar). The first time, this installs it and downloads a small search model.",
        style="dim",
    )
    console = err if as_json else out
    results = []
    confirmed = True
    with (
        tempfile.TemporaryDirectory(prefix="asusual-demo-") as home,
        AppServer("shop") as shop,
        open_agent(
            home=home, database_url="", chroma_url="", allowed_sites=[shop.url], headless=False if visible else None
        ) as agent,
    ):
        keyboards = [product for product in shop.data() if product["category"].endswith("Keyboards")]
        for shopper in SHOPPERS:
            added = agent.memory(shopper.name).add(shop.history(shopper.history)).added
            print_line(
                err,
                "\n",
                (f"{shopper.name}: ", "bold"),
                f'"{DEMO_REQUEST}"',
                (f"  ({added} entries of browsing history)", "dim"),
            )
            before = _saved_items(shop.state())
            results.append(agent.run(DEMO_REQUEST, shopper.name, on_progress=ProgressPrinter()))
            if not as_json:
                show_result(results[-1], agent.memory(shopper.name).skills())
            new_items = _saved_items(shop.state()) - before
            title = shopper.would_pick(keyboards)["title"]
            right = new_items == {(title, shopper.saves_to)} and results[-1].status == "done"
            outcome = ", ".join(f"{item} is in the {place}" for item, place in sorted(new_items)) or "nothing was kept"
            if right:
                print_line(console, ("The shop confirms: ", "green"), outcome)
            else:
                print_line(console, (f"Expected {title} in the {shopper.saves_to}: ", "red"), outcome)
            confirmed &= right
    if as_json:
        print_json(results)
    raise typer.Exit(0 if confirmed else EXIT_NOT_DONE)


def _saved_items(state: dict[str, Any]) -> set[tuple[str, str]]:
    """Returns the (title, place) of every item in the shop's wish lists and cart."""
    wished = {(line["title"], "wish list") for wish_list in state["wishlists"] for line in wish_list["lines"]}
    return wished | {(line["title"], "cart") for line in state["basket"]}
