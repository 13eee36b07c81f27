"""The data that the shop, forum and route planner are seeded with, and the formats of their URLs.

The `.jsonl` files copy each app's `/__data`, so tasks can be generated without starting the apps. A test checks that
they still match.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from pydantic import BaseModel

from asusual.evals.tasks import app_url

SHOP_URL, FORUM_URL, ROUTES_URL = map(app_url, ("shop", "forum", "routes"))
Row = TypeVar("Row", bound=BaseModel)


class Department(NamedTuple):
    path: str
    noun: str
    """What a user calls one of its products."""


class Facet(NamedTuple):
    """One of the shop's filters."""

    parameter: str
    heading: str
    role: str
    """The ARIA role of its controls."""


@dataclass(frozen=True)
class SortOrder(Generic[Row]):
    url_value: str
    rank: Callable[[Row], Any]
    """The row with the highest rank is listed first."""


DEPARTMENTS = {
    "Headphones": Department("electronics/headphones_2", "headphones"),
    "Keyboards": Department("electronics/keyboards_3", "keyboard"),
    "Speakers": Department("electronics/speakers_4", "speaker"),
    "Coffee Makers": Department("kitchen/coffee-makers_6", "coffee maker"),
    "Kettles": Department("kitchen/kettles_7", "kettle"),
    "Backpacks": Department("outdoors/backpacks_9", "backpack"),
    "Running Shoes": Department("clothing/running-shoes_11", "running shoes"),
    "Jackets": Department("clothing/jackets_12", "jacket"),
}
PRICE_BANDS = {"$25 to $50": (25, 50), "$50 to $100": (50, 100), "$100 to $200": (100, 200)}
# By preference type.
FACETS = {
    "brand": Facet("brand", "Brand", "checkbox"),
    "colour": Facet("colour", "Colour", "link"),
    "price": Facet("price_range", "Price range", "checkbox"),
    "rating": Facet("stars", "Rating", "link"),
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
        """Returns whether the shop lists this product under a filter, such as ("rating", "4 stars and up")."""
        if facet == "price":
            low, high = PRICE_BANDS[value]
            return low <= self.price < high
        if facet == "rating":
            return self.rating >= int(value[0])
        return bool(getattr(self, facet) == value)


class ForumThread(BaseModel):
    id: int
    title: str
    tags: list[str]
    votes: int
    answers: int
    asked: str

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


# By the control's label.
SHOP_SORT_ORDERS: dict[str, SortOrder[Product]] = {
    "Price low to high": SortOrder("price-asc", lambda product: -product.price),
    "Price high to low": SortOrder("price-desc", lambda product: product.price),
    "Customer rating": SortOrder("rating", lambda product: product.rating),
    "Newest": SortOrder("newest", lambda product: product.added),
}
THREAD_SORT_ORDERS: dict[str, SortOrder[ForumThread]] = {
    "votes": SortOrder("votes-desc", lambda thread: thread.votes),
    "date": SortOrder("age-desc", lambda thread: thread.asked),
    "answers": SortOrder("answers-desc", lambda thread: thread.answers),
}


def _read_seed_rows(app: str, model: type[Row]) -> list[Row]:
    lines = Path(__file__).with_name(f"{app}.jsonl").read_text(encoding="utf-8").splitlines()
    return [model.model_validate_json(line) for line in lines]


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
    """Returns what the shop lists in a department, filtered and sorted by `choices` (values by type)."""
    listed = [
        product
        for product in products()
        if product.department == department
        and all(product.passes(facet, value) for facet, value in choices.items() if facet in FACETS)
    ]
    if "sort" in choices:
        listed.sort(key=SHOP_SORT_ORDERS[choices["sort"]].rank, reverse=True)
    return listed


def find_threads(topic: str, *, unanswered: bool = False) -> list[ForumThread]:
    return [thread for thread in threads() if topic in thread.tags and not (unanswered and thread.answers)]


def forum_list_url(scope: str = "all", order: str = "activity-desc", tag: str = "", query: str = "") -> str:
    tag_part = f"tags:{tag}/" if tag else ""
    query_part = f"query:{query}/" if query else ""
    return f"{FORUM_URL}/questions/scope:{scope}/sort:{order}/{tag_part}page:1/{query_part}"


def route_url(stops: list[str], mode: str) -> str:
    points = [
        f"{place.point['lat']},{place.point['lng']}_{place.name}, {place.address}"
        for place in (places()[stop] for stop in stops)
    ]
    if len(points) == 1:
        points.append("")  # the planner keeps an empty parameter for the missing destination
    query = urlencode({"point": points, "profile": mode, "layer": "OpenStreetMap"}, doseq=True)
    return f"{ROUTES_URL}/?{query}"


def _slug(title: str) -> str:
    return "-".join(re.sub(r"[^\w\s-]", "", title.lower()).split())
