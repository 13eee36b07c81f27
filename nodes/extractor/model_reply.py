"""What the extractor's model replies."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from asusual.core.habits import Kind, Op

Alias = Annotated[str, Field(max_length=4)]
Short = Annotated[str, Field(max_length=80)]


class Addition(BaseModel):
    words: Short = ""
    cites: list[Alias] = Field(default_factory=list, max_length=6)
    kind: Literal["attribute", "filter", "sort", "mode", "location", "terminal_action", "episode"]
    key: Short
    op: Op = "eq"
    values: list[Short] = Field(default_factory=list, max_length=4)
    unit: str = Field(default="", max_length=16)


class Query(BaseModel):
    kind: Kind = "attribute"
    key: Short
    text: str = Field(max_length=160)
    options: list[Short] = Field(default_factory=list, max_length=4)


class Reading(BaseModel):
    goal: Literal["list", "open", "act", "revisit", "form", "research", "other"]
    subject: str = Field(default="", max_length=120)
    pick: int = 1
    question: str = Field(default="", max_length=200)
    sites: list[Short] = Field(default_factory=list, max_length=4)
    required: list[Alias] = Field(default_factory=list, max_length=12)
    optional: list[Alias] = Field(default_factory=list, max_length=8)
    add: list[Addition] = Field(default_factory=list, max_length=10)
    ask: list[Query] = Field(default_factory=list, max_length=3)
