"""Ten users, each with a value for each of twelve types of preference."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from asusual.core.constraints import Constraint
from asusual.core.habits import ConstraintKind
from asusual.evals.suites.arena.seed_data import FACETS, PRICE_BANDS, SHOP_SORT_ORDERS, THREAD_SORT_ORDERS, TRAVEL_MODES
from asusual.evals.tasks import GoldPreference

NOW = datetime(2026, 1, 8, 12, tzinfo=UTC)  # a Thursday
PREFERENCE_TYPES_BY_APP = {
    "shop": ("sort", "rating", "price", "brand", "colour", "keep"),
    "forum": ("thread order", "thread filter", "topic"),
    "routes": ("travel mode", "starting point", "regular place"),
}
APP_BY_PREFERENCE_TYPE = {type: app for app, types in PREFERENCE_TYPES_BY_APP.items() for type in types}

_PRICE_ASCENDING, _PRICE_DESCENDING, _BY_RATING, _NEWEST = SHOP_SORT_ORDERS
_LOW, _MIDDLE, _HIGH = PRICE_BANDS
_THREE_STARS, _FOUR_STARS = "3 stars and up", "4 stars and up"
_SHOP_PREFERENCES = {
    "ada": (_PRICE_ASCENDING, _FOUR_STARS, _LOW, "Sony", "Black", "wish list"),
    "bruno": (_BY_RATING, _THREE_STARS, _MIDDLE, "Bodum", "Red", "cart"),
    "chiara": (_NEWEST, _FOUR_STARS, _HIGH, "Patagonia", "Green", "wish list"),
    "dmitri": (_PRICE_DESCENDING, _FOUR_STARS, _HIGH, "Bose", "Silver", "cart"),
    "esi": (_PRICE_ASCENDING, _THREE_STARS, _LOW, "Anker", "Blue", "cart"),
    "farid": (_BY_RATING, _FOUR_STARS, _MIDDLE, "Nike", "White", "wish list"),
    "greta": (_NEWEST, _THREE_STARS, _MIDDLE, "Philips", "Blue", "cart"),
    "hiro": (_PRICE_ASCENDING, _FOUR_STARS, _MIDDLE, "Logitech", "Red", "wish list"),
    "ines": (_PRICE_DESCENDING, _THREE_STARS, _HIGH, "Salomon", "Black", "wish list"),
    "jonas": (_BY_RATING, _FOUR_STARS, _LOW, "Breville", "Green", "cart"),
}
# The forum has one filter, so all ten share it. Car is the planner's default, so it is nobody's preference.
_FORUM_AND_ROUTE_PREFERENCES = {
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
class Persona:
    name: str
    preferences: dict[str, str]
    """By type."""
    former_preferences: dict[str, str] = field(default_factory=dict)
    """What they chose, more often still, until the summer."""

    @property
    def regular_place_kind(self) -> str:
        """The kind of place that their regular one is: cafe, museum, mall or hotel."""
        return self.preferences["regular place"].split()[-1].lower()


PERSONAS = [
    Persona(name, dict(zip(APP_BY_PREFERENCE_TYPE, (*shopping, *_FORUM_AND_ROUTE_PREFERENCES[name]), strict=True)))
    for name, shopping in _SHOP_PREFERENCES.items()
]
_DRIFTING_TYPES = ("sort", "travel mode", "colour", "thread order", "keep", "starting point", "price")


def with_preference_drift(person: Persona) -> Persona:
    """The same user, had two of their preferences once been a neighbour's."""
    number = PERSONAS.index(person)
    types = [_DRIFTING_TYPES[(2 * number + step) % len(_DRIFTING_TYPES)] for step in (0, 1)]
    others = PERSONAS[number:] + PERSONAS[:number]
    former = {
        type: next(other.preferences[type] for other in others if other.preferences[type] != person.preferences[type])
        for type in types
    }
    return Persona(f"{person.name}-drifted", person.preferences, former)


def build_gold_preference(type: str, value: str) -> GoldPreference:
    """The gold constraint for a value, in the app's own words, and what shows that a run followed it."""

    def gold(kind: ConstraintKind, key: str, label: str, signs: list[str], *spellings: str) -> GoldPreference:
        constraint = Constraint(kind=kind, key=key, value=label, source="history")
        return GoldPreference(type=type, constraint=constraint, signs=signs, spellings=list(spellings))

    if type in FACETS:
        name, heading, _ = FACETS[type]
        # Searching for a brand follows it as well as ticking it does.
        sign = value if type == "brand" else f"{name}:{value}"
        return gold("filter", heading, value, [sign], *([value[0]] if type == "rating" else []))
    match type:
        case "sort":
            return gold("sort", "sort", value, [f"sort_by={SHOP_SORT_ORDERS[value][0]}"], SHOP_SORT_ORDERS[value][0])
        case "keep":
            signs = ["wish list"] if value == "wish list" else ["add to cart", "add to basket"]
            return gold("terminal_action", "action", f"Add to {value}", signs)
        case "thread order":
            return gold("sort", "sort", value, [f"sort:{THREAD_SORT_ORDERS[value][0]}"], THREAD_SORT_ORDERS[value][0])
        case "thread filter":
            return gold("filter", "scope", value, ["scope:unanswered"])
        case "topic":
            return gold("filter", "Tags", value, [f"tags:{value}", f"query:{value}"])
        case "travel mode":
            return gold("mode", "travel mode", TRAVEL_MODES[value], [f"profile={value}"], value)
    return gold("location", "from" if type == "starting point" else "to", value, [f"_{value},"])
