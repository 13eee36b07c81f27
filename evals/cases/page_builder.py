"""Builds made-up pages for the guard's and the verifier's cases. Incidental details vary with a seed."""

from collections.abc import Sequence
from random import Random
from typing import Any

from asusual.core.page import Action, ActionKind, Element, Expectation, Page

_HOSTS = ("https://market.example", "https://www.corner-store.test", "http://localhost:8123")
_PRODUCT_NAMES = (
    "Walnut desk lamp",
    "Linen table runner",
    "Cast iron skillet",
    "Folding camp stool",
    "Wool picnic rug",
)
_PRICE_FORMATS = ("${0}.{1}", "£{0}.{1}", "{0},{1} €", "CHF {0}.{1}")
_ADVERTS = ("Cheap flights to the sun", "Learn a language in weeks", "Insure your pet", "Mattresses, half price")


def make_control(role: str, name: str = "", **fields: Any) -> Element:
    """Returns an element with a placeholder id, which the page that it is put on replaces."""
    return Element(id=0, role=role, name=name, **fields)


def submit_button(name: str, **fields: Any) -> Element:
    """Returns the submit button of form 1, which is sent by POST."""
    return make_control("button", name, **{"form": 1, "posts": True, "input_type": "submit"} | fields)


def text_field(name: str, **fields: Any) -> Element:
    """Returns a text field of form 1."""
    return make_control("textbox", name, **{"form": 1, "posts": True, "input_type": "text"} | fields)


def action_on_first_element(
    page: Page, kind: ActionKind = "click", expect: Expectation | None = None, **fields: Any
) -> Action:
    first = page.elements[0]
    return Action(kind=kind, element=first.id, target=first.target, expect=expect or Expectation(), **fields)


class PageBuilder:
    """Builds pages of one made-up shop. The seed picks its host, products and prices."""

    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.host = self.random.choice(_HOSTS)
        self.product, self.other_product = self.random.sample(_PRODUCT_NAMES, 2)
        price_format = self.random.choice(_PRICE_FORMATS)
        self.price, self.total = (price_format.format(self.random.randint(low, low + 40), 95) for low in (10, 60))

    def page(self, *controls: Element, path: str = "/p/7", lines: Sequence[str] = (), **fields: Any) -> Page:
        """Returns a page with these controls first. Its clock, advert and element ids differ on every call."""
        advert = self.random.choice(_ADVERTS)
        clock = f"{self.random.randrange(24)}:{self.random.randrange(60):02}:{self.random.randrange(60):02}"
        boilerplate = (
            make_control("link", "Home", href=f"{self.host}/", region="nav"),
            make_control("link", advert, href="https://offers.example/", hint="ad slot"),
        )
        first_id = self.random.randrange(1, 50)
        elements = [
            element.model_copy(update={"id": number})
            for number, element in enumerate((*controls, *boilerplate), first_id)
        ]
        heading = fields.get("heading", self.product)
        age = f"Updated {self.random.randint(2, 59)} seconds ago"
        text = "\n".join(["Home", clock, heading, *lines, age, "Advertisement", advert])
        defaults = {"url": self.host + path, "title": heading, "heading": heading, "status": 200, "text": text}
        return Page(elements=elements, **defaults | fields)
