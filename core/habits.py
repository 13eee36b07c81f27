"""Preference memory: a habit is a counted choice."""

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
    """What it takes to write a choice into another URL of the same site."""

    place: UrlComponent = "query"
    """`route` and `fragment` are the path and the query that follow a `#`."""
    written: str
    """The choice as it stands among its neighbours, decoded: `order:oldest`, or a JSON value."""
    joiner: str | None = None
    """What stands between it and the others that share its parameter."""
    pointer: list[str] | None = None
    """The members that lead to it in a JSON value; `[]` is a list."""
    position: int | None = None
    """Which of a repeated parameter, where their order has a meaning."""
    after: list[str] = Field(default_factory=list)
    """The path segments before it, by name."""
    beside: dict[str, str] = Field(default_factory=dict)
    """Other parameters without which the site ignores it."""
    multiple: bool = False
    """Other values of its key may stand beside it."""


class Via(BaseModel):
    """How a site took a choice: a piece of its URL, a control, or both."""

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
    """A column header may take two clicks to sort the other way."""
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
    """Of `chances` times that the choice was open, the user chose `value` `support` times."""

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
    """It holds on its site, for its `topics`, or everywhere."""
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
    """The user has deleted it. Only a retriever sees such a habit, switched off."""
    required: bool = False
    """The user wants it met even where a request does not allude to it."""
    via: Via | None = None
    """How the site takes this choice."""
    source: Literal["history", "user"] = "history"
    """Counted from the history, or set by the user."""
    description: str | None = None
    """A model's one sentence on the pattern, if a model is set for imports."""
    split: bool = False
    """No value clearly leads: ask, with `value` and `rivals` as the candidates."""
    occasional: bool = False
    """The user mostly leaves this choice alone, and `chances` are the times they made it. It is not applied unasked."""
    opaque: bool = False
    """Its value is a site's code with no label yet. It is folded away in the profile, and never a hard constraint."""
    rivals: list[RivalValue] = Field(default_factory=list)
    """Other values for this key, such as the one that the user has drifted away from."""
    said: str | None = None
    """The user's own words, if it is a statement of theirs."""
    said_before: list[str] = Field(default_factory=list)
    """The statements that it has taken the place of, the latest first."""


class ProfileEntry(BaseModel):
    """A habit in plain words."""

    habit: Habit
    text: str
    why: str
    """Its counts: "8 of your last 9 searches"."""
    minor: bool = False
    """A long profile shows it only when asked: it is a bare code, or of a site whose habits say little."""


def habit_id(site: str | None, kind: ConstraintKind, key: str, *more: str) -> str:
    """`more` tells apart habits that share a key, such as one brand for shoes and another for tools."""
    named = "\0".join([site or "", kind, key, *more]).casefold()
    return sha256(named.encode(errors="replace")).hexdigest()[:12]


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
    """The site sets it without being asked."""
    opaque: bool = False
    """Its value is a code with no label yet."""


class SiteNotes(BaseModel):
    """What the history teaches about working one site."""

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
    """A search with no other choice in it, with `{query}` where the text goes."""
    list_url: str | None = None
    """The list on which the user makes most of their choices, with none made."""
    choices: list[SiteChoice] = Field(default_factory=list)
    """The sorts, filters and other values that the site is known to take."""


# Aliases that are part of the public API.
Spelling = UrlSpelling
Rival = RivalValue
Choice = SiteChoice
