"""Preference memory: a habit is a counted choice."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

Kind = Literal["site", "attribute", "filter", "sort", "mode", "location", "episode", "terminal_action"]
Op = Literal["eq", "in", "not", "lte", "gte", "between"]
Value = str | float | list[str | float]


class Via(BaseModel):
    """How a site took a choice: a piece of its URL, a control, or both."""

    param: str | None = None
    raw: str | None = None
    """The parameter's value, decoded."""
    role: str | None = None
    name: str | None = None
    group: str | None = None
    option: str | None = None
    """What was chosen in a select, or typed into a field."""


class Rival(BaseModel):
    """Another value chosen for the same key."""

    value: Value
    support: int
    last_seen: datetime | None = None
    evidence: list[str] = Field(default_factory=list)
    via: Via | None = None


class Habit(BaseModel):
    """Of `chances` times that the choice was open, the user chose `value` `support` times."""

    id: str
    """Stable across imports and rebuilds: it depends on the scope, kind and key, not on the counts."""
    kind: Kind
    key: str
    op: Op = "eq"
    value: Value
    unit: str | None = None
    site: str | None = None
    scope: Literal["site", "topic", "everywhere"] = "site"
    topics: list[str] = Field(default_factory=list)
    """What the user was looking for when they chose it."""
    support: int = 0
    chances: int = 0
    confidence: float = 0.0
    evidence: list[str] = Field(default_factory=list)
    last_seen: datetime | None = None
    enabled: bool = True
    via: Via | None = None
    source: Literal["history", "user"] = "history"
    split: bool = False
    """No value clearly leads: ask, with `value` and `rivals` as the candidates."""
    rivals: list[Rival] = Field(default_factory=list)
    """Other values for this key, such as the one that the user has drifted away from."""


class Choice(BaseModel):
    """A value that a site is known to take, whether or not it is a habit."""

    kind: Kind
    key: str
    op: Op = "eq"
    value: Value
    via: Via
    default: bool = False
    """The site sets it without being asked."""


class SiteNotes(BaseModel):
    """What the history teaches about working one site."""

    site: str
    home_url: str
    """Where the user's visits usually begin."""
    title: str | None = None
    events: int = 0
    last_seen: datetime | None = None
    search: Via | None = None
    """The parameter and the control that take search text."""
    search_url: str | None = None
    """A search with no other choice in it, with `{query}` where the text goes."""
    choices: list[Choice] = Field(default_factory=list)
