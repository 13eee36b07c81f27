"""`demo`: one request, two people, two outcomes, on a real shop."""

import tempfile
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import typer

from asusual.cli.common import EXIT_NOT_DONE, JsonOption, err, open_agent, out, print_json

DEMO_REQUEST = "find me a keyboard and save the first one like I normally do"
ProductJson = dict[str, Any]


class Shopper(NamedTuple):
    name: str
    history: str
    keeps_in: str
    would_pick: Callable[[list[ProductJson]], ProductJson]
    """Worked out from the shop's catalogue, to judge the agent by. The agent never sees it."""


SHOPPERS = (
    Shopper(
        "ana", "shop-a", "wish list", lambda all: min((p for p in all if p["rating"] >= 4), key=lambda p: p["price"])
    ),
    Shopper("ben", "shop-b", "cart", lambda all: max(all, key=lambda p: p["rating"])),
)


def demo(
    visible: Annotated[bool, typer.Option("--visible", help="Show the browser's window.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Watch two people with opposite habits ask for the same thing on a real shop. Needs no key."""
    from asusual.cli.display.run import ProgressPrinter, print_line, show_result
    from asusual.core.settings import load_settings
    from asusual.evals.sites.app_server import AppServer
    from asusual.tools.browser.chromium.discovery import find_chromium

    find_chromium(load_settings())
    err.print(
        "Starting a demo shop (django-oscar). The first time, this installs it and downloads a small search model.",
        style="dim",
    )
    report, results, confirmed = err if as_json else out, [], True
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
            new, expected = (
                _saved_items(shop.state()) - before,
                (shopper.would_pick(keyboards)["title"], shopper.keeps_in),
            )
            right = new == {expected} and results[-1].status == "done"
            found = ", ".join(f"{title} is in the {place}" for title, place in sorted(new)) or "nothing was kept"
            lead = (
                ("The shop confirms: ", "green") if right else (f"Expected {expected[0]} in the {expected[1]}: ", "red")
            )
            print_line(report, lead, found)
            confirmed &= right
    if as_json:
        print_json(results)
    raise typer.Exit(0 if confirmed else EXIT_NOT_DONE)


def _saved_items(state: dict[str, Any]) -> set[tuple[str, str]]:
    wished = {(line["title"], "wish list") for wish_list in state["wishlists"] for line in wish_list["lines"]}
    return wished | {(line["title"], "cart") for line in state["basket"]}
