"""Habits, which are the choices that a user makes repeatedly, and what is known about each site."""

from datetime import datetime
from hashlib import sha256
from typing import Literal

from pydantic import BaseModel, Field

ConstraintKind = Literal["site", "attribute", "filter", "sort", "mode", "location", "episode", "terminal_action"]
ConstraintOp = Literal["eq", "in", "not", "lte", "gte", "between"]
ConstraintValue = str | float | list[str | float]

BOUND_OPS = ("lte", "gte", "between")
"""The operators that give a range rather than particular values."""


def value_list(value: ConstraintValue) -> list[str | float]:
    """Returns the value of a constraint or a habit as a list, whether it is one value or several."""
    return value if isinstance(value, list) else [value]


UrlComponent = Literal["path", "query", "route", "fragment"]
"""Where in a URL: `route` and `fragment` are the path and the query that follow a `#`."""


class UrlSpelling(BaseModel):
    """How a choice is encoded in a site's URLs, so that it can be written into another of them."""

    place: UrlComponent = "query"
    """`route` and `fragment` are the path and the query that follow a `#`."""
    written: str
    """The decoded text of this choice alone, such as `order:oldest` or a JSON value."""
    joiner: str | None = None
    """The separator between it and the other choices in the same parameter."""
    pointer: list[str] | None = None
    """The path of keys to it inside a JSON value. `[]` stands for a list."""
    position: int | None = None
    """Its index among the occurrences of a repeated parameter, if their order matters."""
    after: list[str] = Field(default_factory=list)
    """The path segments before it, by name."""
    beside: dict[str, str] = Field(default_factory=dict)
    """Other parameters without which the site ignores it."""
    multiple: bool = False
    """Whether its key can have several values at once."""


class Via(BaseModel):
    """How a choice is made on a site: by a part of the URL, a control, or both."""

    param: str | None = None
    """The name of the URL's parameter."""
    raw: str | None = None
    """The parameter's value, decoded."""
    role: str | None = None
    """The control's ARIA role."""
    name: str | None = None
    """The control's label."""
    group: str | None = None
    """The heading of the section that the control is in."""
    option: str | None = None
    """What was chosen in a select, typed into a field, or picked from the menu that a button opens."""
    presses: int = 1
    """How many clicks it takes. A column header may need two to sort the other way."""
    spelling: UrlSpelling | None = None
    """How to write the choice into another URL."""


class RivalValue(BaseModel):
    """Another value chosen for the same key."""

    value: ConstraintValue
    support: int
    """How often it was chosen."""
    last_seen: datetime | None = None
    evidence: list[str] = Field(default_factory=list)
    """The ids of those events."""
    via: Via | None = None


class Habit(BaseModel):
    """A preference, learned or stated. Of `chances` occasions to choose, the user chose `value` `support` times."""

    id: str
    """Stable across imports and rebuilds: it depends on the site, kind and key, not on the counts."""
    kind: ConstraintKind
    key: str
    """What is chosen, such as brand or sort."""
    op: ConstraintOp = "eq"
    """As in a `Constraint`."""
    value: ConstraintValue
    unit: str | None = None
    site: str | None = None
    """The host on which it holds, or None for any."""
    scope: Literal["site", "topic", "everywhere"] = "site"
    """Whether it holds on its site, for its `topics`, or everywhere."""
    topics: list[str] = Field(default_factory=list)
    """What the user was looking for when they chose it."""
    support: int = 0
    """How often the user chose `value`."""
    chances: int = 0
    """How often they could have."""
    confidence: float = 0.0
    """From 0 to 1."""
    evidence: list[str] = Field(default_factory=list)
    """The ids of the events that support it."""
    last_seen: datetime | None = None
    enabled: bool = True
    """False if the user has switched it off. It must then not be applied."""
    deleted: bool = False
    """Whether the user has deleted it. Only a retriever sees such a habit, and it is switched off."""
    required: bool = False
    """Whether the user wants it met even if a request does not allude to it."""
    via: Via | None = None
    """How this choice is made on the site."""
    source: Literal["history", "user"] = "history"
    """Counted from the history, or set by the user."""
    description: str | None = None
    """A one-sentence description by a model, if one is set for imports."""
    split: bool = False
    """True if no value clearly leads. The user is then asked to choose among `value` and `rivals`."""
    occasional: bool = False
    """True if the user mostly leaves this choice alone. `chances` then counts only the times that they made it, and the
    habit is applied only on request.
    """
    opaque: bool = False
    """True if its value is a site's code with no known label. It is then collapsed in the profile, and is never a hard
    constraint.
    """
    rivals: list[RivalValue] = Field(default_factory=list)
    """Other values for this key, such as the one that the user has drifted away from."""
    said: str | None = None
    """The user's own words, if it is a statement of theirs."""
    said_before: list[str] = Field(default_factory=list)
    """The earlier statements that it replaced, latest first."""


class ProfileEntry(BaseModel):
    """A habit in plain words."""

    habit: Habit
    text: str
    why: str
    """Its counts: "8 of your last 9 searches"."""
    minor: bool = False
    """True if it is a bare code, or from a site whose habits say little. A long profile shows it only on request."""


def habit_id(site: str | None, kind: ConstraintKind, key: str, *more: str) -> str:
    """Returns a habit's stable id. `more` separates habits with one key, such as the brands for shoes and for tools."""
    identity = "\0".join([site or "", kind, key, *more]).casefold()
    return sha256(identity.encode(errors="replace")).hexdigest()[:12]


class SiteChoice(BaseModel):
    """A value that a site is known to take, whether or not it is a habit."""

    kind: ConstraintKind
    key: str
    """What is chosen, such as brand."""
    op: ConstraintOp = "eq"
    value: ConstraintValue
    via: Via
    """How to make this choice on the site."""
    default: bool = False
    """Whether the site sets it without being asked."""
    opaque: bool = False
    """Whether its value is a code with no known label."""


class SiteNotes(BaseModel):
    """What the history shows about how to use one site."""

    site: str
    """The host, with its port."""
    home_url: str
    """Where the user's visits usually begin."""
    title: str | None = None
    events: int = 0
    """How many events the history has there."""
    last_seen: datetime | None = None
    search: Via | None = None
    """The parameter and the control that take search text."""
    search_url: str | None = None
    """The URL of a search with no sort order or filter, with `{query}` in place of the text."""
    list_url: str | None = None
    """The URL of the list on which the user makes most of their choices, with none applied."""
    choices: list[SiteChoice] = Field(default_factory=list)
    """The sorts, filters and other values that the site is known to take."""


# Aliases that are part of the public API.
Spelling = UrlSpelling
Rival = RivalValue
Choice = SiteChoice
