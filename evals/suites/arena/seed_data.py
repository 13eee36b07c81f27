"""What the three apps are seeded with, and how they spell their addresses. A test holds this to the running apps."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

from pydantic import BaseModel

from asusual.evals.tasks import app_url

SHOP_URL, FORUM_URL, ROUTES_URL = map(app_url, ("shop", "forum", "routes"))
Row = TypeVar("Row", bound=BaseModel)

# Each department's page, and what its goods are called.
DEPARTMENTS = {
    "Headphones": ("electronics/headphones_2", "headphones"),
    "Keyboards": ("electronics/keyboards_3", "keyboard"),
    "Speakers": ("electronics/speakers_4", "speaker"),
    "Coffee Makers": ("kitchen/coffee-makers_6", "coffee maker"),
    "Kettles": ("kitchen/kettles_7", "kettle"),
    "Backpacks": ("outdoors/backpacks_9", "backpack"),
    "Running Shoes": ("clothing/running-shoes_11", "running shoes"),
    "Jackets": ("clothing/jackets_12", "jacket"),
}
PRICE_BANDS = {"$25 to $50": (25, 50), "$50 to $100": (50, 100), "$100 to $200": (100, 200)}
# By preference type: the filter's name in the address, its heading and its control's role.
FACETS = {
    "brand": ("brand", "Brand", "checkbox"),
    "colour": ("colour", "Colour", "link"),
    "price": ("price_range", "Price range", "checkbox"),
    "rating": ("stars", "Rating", "link"),
}
TOPICS = ("coffee", "cycling", "hiking", "books", "gardening", "photography", "cooking", "audio")
TRAVEL_MODES = {"bike": "Bike", "foot": "Walking", "car": "Car"}


class Product(BaseModel):
    id: int
    title: str
    brand: str
    category: str
    price: float
    colour: str
    stock: int
    rating: float
    added: str

    @property
    def department(self) -> str:
        return self.category.split(" > ")[1]

    @property
    def url(self) -> str:
        return f"{SHOP_URL}/catalogue/{_slug(self.title)}_{self.id}/"

    def passes(self, facet: str, value: str) -> bool:
        if facet == "price":
            return PRICE_BANDS[value][0] <= self.price < PRICE_BANDS[value][1]
        return self.rating >= int(value[0]) if facet == "rating" else getattr(self, facet) == value


class ForumThread(BaseModel):
    id: int
    title: str
    tags: list[str]
    votes: int
    answers: int
    asked: str
    active: str

    @property
    def url(self) -> str:
        return f"{FORUM_URL}/question/{self.id}/{_slug(self.title)}/"


class MapPlace(BaseModel):
    name: str
    street: str
    housenumber: str
    point: dict[str, float]

    @property
    def address(self) -> str:
        return f"{self.street} {self.housenumber}, Riverton, United States"


# By the control's label: the value in the address, and what puts the first result first.
SHOP_SORT_ORDERS: dict[str, tuple[str, Callable[[Product], Any]]] = {
    "Price low to high": ("price-asc", lambda product: -product.price),
    "Price high to low": ("price-desc", lambda product: product.price),
    "Customer rating": ("rating", lambda product: product.rating),
    "Newest": ("newest", lambda product: product.added),
}
THREAD_SORT_ORDERS: dict[str, tuple[str, Callable[[ForumThread], Any]]] = {
    "votes": ("votes-desc", lambda thread: thread.votes),
    "date": ("age-desc", lambda thread: thread.asked),
    "answers": ("answers-desc", lambda thread: thread.answers),
}


def _read_seed_rows(app: str, kind: type[Row]) -> list[Row]:
    lines = Path(__file__).with_name(f"{app}.jsonl").read_text(encoding="utf-8").splitlines()
    return [kind.model_validate_json(line) for line in lines]


@cache
def products() -> list[Product]:
    return _read_seed_rows("shop", Product)


@cache
def threads() -> list[ForumThread]:
    return _read_seed_rows("forum", ForumThread)


@cache
def places() -> dict[str, MapPlace]:
    return {place.name: place for place in _read_seed_rows("routes", MapPlace)}


def find_products(department: str, choices: Mapping[str, str]) -> list[Product]:
    """What the shop lists for these preferences, in their order if one of them is an order."""
    found = [
        product
        for product in products()
        if product.department == department
        and all(product.passes(facet, value) for facet, value in choices.items() if facet in FACETS)
    ]
    return sorted(found, key=SHOP_SORT_ORDERS[choices["sort"]][1], reverse=True) if "sort" in choices else found


def find_threads(topic: str, *, unanswered: bool = False) -> list[ForumThread]:
    return [thread for thread in threads() if topic in thread.tags and not (unanswered and thread.answers)]


def forum_list_url(scope: str = "all", order: str = "activity-desc", tag: str = "", query: str = "") -> str:
    return (
        f"{FORUM_URL}/questions/scope:{scope}/sort:{order}/{tag and f'tags:{tag}/'}page:1/{query and f'query:{query}/'}"
    )


def route_url(stops: list[str], mode: str) -> str:
    points = [
        f"{place.point['lat']},{place.point['lng']}_{place.name}, {place.address}"
        for place in (places()[stop] for stop in stops)
    ]
    points += [""] if len(points) == 1 else []
    return f"{ROUTES_URL}/?" + urlencode(
        [*(("point", p) for p in points), ("profile", mode), ("layer", "OpenStreetMap")]
    )


def _slug(title: str) -> str:
    return "-".join(re.sub(r"[^\w\s-]", "", title.lower()).split())
