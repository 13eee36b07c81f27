"""What the extractor's model replies. Every text is bounded, so that a small model cannot run on for ever."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from asusual.core.habits import Kind, Op
from asusual.nodes.common.trails import LONGEST_TEXT

MOST_STATEMENTS = 12

Alias = Annotated[str, Field(max_length=5)]
Short = Annotated[str, Field(max_length=120)]
Sentence = Annotated[str, Field(max_length=500)]
Text = Annotated[str, Field(max_length=LONGEST_TEXT)]


class Preference(BaseModel):
    words: Short = ""
    basis: Literal["stated", "alluded", "unspoken"] = "stated"
    cites: list[Alias] = Field(default_factory=list, max_length=6)
    kind: Literal["attribute", "filter", "sort", "mode", "location", "terminal_action", "episode"] = "attribute"
    key: Short = ""
    op: Op = "eq"
    values: list[Text] = Field(default_factory=list, max_length=8)
    unit: Short = ""


class Statement(BaseModel):
    words: Sentence
    kind: Literal["attribute", "filter", "sort", "mode", "location", "terminal_action", "site"] = "attribute"
    key: Short = ""
    op: Op = "eq"
    values: list[Short] = Field(default_factory=list, max_length=8)
    unit: Short = ""
    topics: list[Short] = Field(default_factory=list, max_length=4)
    site: Short = ""
    strict: bool = False
    ended: bool = False


class Item(BaseModel):
    subject: Short
    quantity: int = 1


class PageToRead(BaseModel):
    what: Sentence
    cites: list[Alias] = Field(default_factory=list, max_length=2)
    url: Sentence = ""


class Search(BaseModel):
    text: Short = ""
    site: Short = ""
    since: Short = ""
    until: Short = ""


class Query(BaseModel):
    kind: Kind = "attribute"
    key: Short
    text: Sentence
    options: list[Short] = Field(default_factory=list, max_length=4)


class Reading(BaseModel):
    goal: Literal["list", "open", "act", "revisit", "form", "research", "recall", "none", "other"]
    sites: list[Short] = Field(default_factory=list, max_length=4)
    trails: list[Alias] = Field(default_factory=list, max_length=3)
    read_first: list[PageToRead] = Field(default_factory=list, max_length=3)
    start_url: Sentence = ""
    subject: Short = ""
    named: bool = False
    pick: int = 1
    count: int = 1
    quantity: int = 1
    items: list[Item] = Field(default_factory=list, max_length=20)
    container: Short = ""
    condition: Sentence = ""
    question: Sentence = ""
    read_only: bool = False
    outcomes: list[Sentence] = Field(default_factory=list, max_length=10)
    constraints: list[Preference] = Field(default_factory=list, max_length=16)
    statements: list[Statement] = Field(default_factory=list, max_length=MOST_STATEMENTS)
    answer: Text = ""
    search: list[Search] = Field(default_factory=list, max_length=3)
    ask: list[Query] = Field(default_factory=list, max_length=6)
    not_understood: list[Short] = Field(default_factory=list, max_length=4)


class SlotValue(BaseModel):
    slot: Short
    value: Text


class ReadingWithSkill(Reading):
    skill: Alias = ""
    values: list[SlotValue] = Field(default_factory=list, max_length=16)
    skill_does_all: bool = False
