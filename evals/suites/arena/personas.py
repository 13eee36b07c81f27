"""Arena's ten personas, each with a value for twelve preference types, and the gold label for each value."""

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
APP_BY_PREFERENCE_TYPE = {
    preference_type: app for app, types in PREFERENCE_TYPES_BY_APP.items() for preference_type in types
}

_PRICE_ASCENDING, _PRICE_DESCENDING, _BY_RATING, _NEWEST = SHOP_SORT_ORDERS
_LOW, _MIDDLE, _HIGH = PRICE_BANDS
_THREE_STARS, _FOUR_STARS = "3 stars and up", "4 stars and up"
# The columns of both tables follow PREFERENCE_TYPES_BY_APP. "keep" is where the user saves a product.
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
    """The preferred value of each type."""
    former_preferences: dict[str, str] = field(default_factory=dict)
    """Values that the persona chose until the summer, and more often than the current ones since."""

    @property
    def regular_place_kind(self) -> str:
        """Returns "cafe", "museum", "mall" or "hotel"."""
        return self.preferences["regular place"].split()[-1].lower()


PERSONAS = [
    Persona(name, dict(zip(APP_BY_PREFERENCE_TYPE, (*shopping, *_FORUM_AND_ROUTE_PREFERENCES[name]), strict=True)))
    for name, shopping in _SHOP_PREFERENCES.items()
]
_DRIFTING_TYPES = ("sort", "travel mode", "colour", "thread order", "keep", "starting point", "price")


def with_preference_drift(persona: Persona) -> Persona:
    """Returns a copy of the persona with two former preferences, borrowed from the next personas."""
    index = PERSONAS.index(persona)
    types = [_DRIFTING_TYPES[(2 * index + step) % len(_DRIFTING_TYPES)] for step in (0, 1)]
    others = PERSONAS[index:] + PERSONAS[:index]
    former = {
        preference_type: next(
            other.preferences[preference_type]
            for other in others
            if other.preferences[preference_type] != persona.preferences[preference_type]
        )
        for preference_type in types
    }
    return Persona(f"{persona.name}-drifted", persona.preferences, former)


def build_gold_preference(preference_type: str, value: str) -> GoldPreference:
    """Returns the gold constraint for a value in the app's own words, with the markers of its use.

    The markers (`signs`) are pieces of a URL or a control's label that show that a run applied the preference.
    """

    def gold(kind: ConstraintKind, key: str, label: str, signs: list[str], *spellings: str) -> GoldPreference:
        constraint = Constraint(kind=kind, key=key, value=label, source="history")
        return GoldPreference(type=preference_type, constraint=constraint, signs=signs, spellings=list(spellings))

    if preference_type in FACETS:
        facet = FACETS[preference_type]
        # Searching for a brand's name counts as much as ticking its filter.
        sign = value if preference_type == "brand" else f"{facet.parameter}:{value}"
        spellings = [value[0]] if preference_type == "rating" else []  # "4" for "4 stars and up"
        return gold("filter", facet.heading, value, [sign], *spellings)
    match preference_type:
        case "sort":
            url_value = SHOP_SORT_ORDERS[value].url_value
            return gold("sort", "sort", value, [f"sort_by={url_value}"], url_value)
        case "keep":
            signs = ["wish list"] if value == "wish list" else ["add to cart", "add to basket"]
            return gold("terminal_action", "action", f"Add to {value}", signs)
        case "thread order":
            url_value = THREAD_SORT_ORDERS[value].url_value
            return gold("sort", "sort", value, [f"sort:{url_value}"], url_value)
        case "thread filter":
            return gold("filter", "scope", value, ["scope:unanswered"])
        case "topic":
            return gold("filter", "Tags", value, [f"tags:{value}", f"query:{value}"])
        case "travel mode":
            return gold("mode", "travel mode", TRAVEL_MODES[value], [f"profile={value}"], value)
    return gold("location", "from" if preference_type == "starting point" else "to", value, [f"_{value},"])
