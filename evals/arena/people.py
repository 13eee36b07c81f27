"""Ten users, each with a value for each of twelve types of preference."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from asusual.core.constraints import Constraint
from asusual.core.habits import Kind
from asusual.evals.arena.world import BANDS, FACETS, MODES, SHOP_ORDERS, THREAD_ORDERS
from asusual.evals.tasks import Preference

NOW = datetime(2026, 1, 8, 12, tzinfo=UTC)  # a Thursday
TYPES = {
    "shop": ("sort", "rating", "price", "brand", "colour", "keep"),
    "forum": ("thread order", "thread filter", "topic"),
    "routes": ("travel mode", "starting point", "regular place"),
}
APP_OF = {type: app for app, types in TYPES.items() for type in types}

_CHEAP, _DEAR, _RATED, _NEW = SHOP_ORDERS
_LOW, _MIDDLE, _HIGH = BANDS
_THREE, _FOUR = "3 stars and up", "4 stars and up"
_SHOPPING = {
    "ada": (_CHEAP, _FOUR, _LOW, "Sony", "Black", "wish list"),
    "bruno": (_RATED, _THREE, _MIDDLE, "Bodum", "Red", "cart"),
    "chiara": (_NEW, _FOUR, _HIGH, "Patagonia", "Green", "wish list"),
    "dmitri": (_DEAR, _FOUR, _HIGH, "Bose", "Silver", "cart"),
    "esi": (_CHEAP, _THREE, _LOW, "Anker", "Blue", "cart"),
    "farid": (_RATED, _FOUR, _MIDDLE, "Nike", "White", "wish list"),
    "greta": (_NEW, _THREE, _MIDDLE, "Philips", "Blue", "cart"),
    "hiro": (_CHEAP, _FOUR, _MIDDLE, "Logitech", "Red", "wish list"),
    "ines": (_DEAR, _THREE, _HIGH, "Salomon", "Black", "wish list"),
    "jonas": (_RATED, _FOUR, _LOW, "Breville", "Green", "cart"),
}
# The forum has one filter, so all ten share it. Car is the planner's default, so it is nobody's preference.
_ELSEWHERE = {
    "ada": ("votes", "Unanswered", "coffee", "bike", "Central Library", "Corner Cafe"),
    "bruno": ("date", "Unanswered", "cycling", "foot", "Clock Tower", "Art Museum"),
    "chiara": ("answers", "Unanswered", "hiking", "bike", "Tech Park", "Westgate Mall"),
    "dmitri": ("votes", "Unanswered", "audio", "foot", "Opera House", "Blue Door Cafe"),
    "esi": ("date", "Unanswered", "books", "bike", "Riverton University", "Science Museum"),
    "farid": ("answers", "Unanswered", "cooking", "foot", "Ferry Pier", "Eastgate Mall"),
    "greta": ("votes", "Unanswered", "gardening", "bike", "Old Cathedral", "Station Cafe"),
    "hiro": ("date", "Unanswered", "photography", "foot", "Post Office", "Grand Hotel"),
    "ines": ("answers", "Unanswered", "coffee", "bike", "City Hall", "Natural History Museum"),
    "jonas": ("votes", "Unanswered", "hiking", "foot", "Bus Terminal", "Harbour Hotel"),
}


@dataclass(frozen=True)
class Person:
    name: str
    likes: dict[str, str]
    """By type."""
    former: dict[str, str] = field(default_factory=dict)
    """What they chose, more often still, until the summer."""

    @property
    def haunt(self) -> str:
        """The kind of place that their regular one is: cafe, museum, mall or hotel."""
        return self.likes["regular place"].split()[-1].lower()


PEOPLE = [
    Person(name, dict(zip(APP_OF, (*shopping, *_ELSEWHERE[name]), strict=True))) for name, shopping in _SHOPPING.items()
]
_DRIFTING = ("sort", "travel mode", "colour", "thread order", "keep", "starting point", "price")


def drifted(person: Person) -> Person:
    """The same user, had two of their preferences once been a neighbour's."""
    number = PEOPLE.index(person)
    types = [_DRIFTING[(2 * number + step) % len(_DRIFTING)] for step in (0, 1)]
    others = PEOPLE[number:] + PEOPLE[:number]
    former = {
        type: next(other.likes[type] for other in others if other.likes[type] != person.likes[type]) for type in types
    }
    return Person(f"{person.name}-drifted", person.likes, former)


def preference(type: str, value: str) -> Preference:
    """The gold constraint for a value, in the app's own words, and what shows that a run followed it."""

    def gold(kind: Kind, key: str, label: str, signs: list[str], *spellings: str) -> Preference:
        constraint = Constraint(kind=kind, key=key, value=label, source="history")
        return Preference(type=type, constraint=constraint, signs=signs, spellings=list(spellings))

    if type in FACETS:
        name, heading, _ = FACETS[type]
        # Searching for a brand follows it as well as ticking it does.
        sign = value if type == "brand" else f"{name}:{value}"
        return gold("filter", heading, value, [sign], *([value[0]] if type == "rating" else []))
    match type:
        case "sort":
            return gold("sort", "sort", value, [f"sort_by={SHOP_ORDERS[value][0]}"], SHOP_ORDERS[value][0])
        case "keep":
            signs = ["wish list"] if value == "wish list" else ["add to cart", "add to basket"]
            return gold("terminal_action", "action", f"Add to {value}", signs)
        case "thread order":
            return gold("sort", "sort", value, [f"sort:{THREAD_ORDERS[value][0]}"], THREAD_ORDERS[value][0])
        case "thread filter":
            return gold("filter", "scope", value, ["scope:unanswered"])
        case "topic":
            return gold("filter", "Tags", value, [f"tags:{value}", f"query:{value}"])
        case "travel mode":
            return gold("mode", "travel mode", MODES[value], [f"profile={value}"], value)
    return gold("location", "from" if type == "starting point" else "to", value, [f"_{value},"])
