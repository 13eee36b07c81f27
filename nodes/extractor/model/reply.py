"""The schema of the extractor model's reply. The .md prompts in this package explain the fields.

Every text has a maximum length, so that a small model cannot run on for ever. The classes have no docstrings, because
those would be sent to the model as part of the schema.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from asusual.core.habits import ConstraintKind, ConstraintOp
from asusual.nodes.common.prompts.trails import MAX_TYPED_TEXT_CHARS

MAX_STATEMENTS = 12

Alias = Annotated[str, Field(max_length=5)]
ShortText = Annotated[str, Field(max_length=120)]
MediumText = Annotated[str, Field(max_length=500)]
LongText = Annotated[str, Field(max_length=MAX_TYPED_TEXT_CHARS)]


class ProposedConstraint(BaseModel):
    words: ShortText = ""
    basis: Literal["stated", "alluded", "unspoken"] = "stated"
    cites: list[Alias] = Field(default_factory=list, max_length=6)
    kind: Literal["attribute", "filter", "sort", "mode", "location", "terminal_action", "episode"] = "attribute"
    key: ShortText = ""
    op: ConstraintOp = "eq"
    values: list[LongText] = Field(default_factory=list, max_length=8)
    unit: ShortText = ""


class Statement(BaseModel):
    words: MediumText
    kind: Literal["attribute", "filter", "sort", "mode", "location", "terminal_action", "site"] = "attribute"
    key: ShortText = ""
    op: ConstraintOp = "eq"
    values: list[ShortText] = Field(default_factory=list, max_length=8)
    unit: ShortText = ""
    topics: list[ShortText] = Field(default_factory=list, max_length=4)
    site: ShortText = ""
    strict: bool = False
    ended: bool = False


class RequestedItem(BaseModel):
    subject: ShortText
    quantity: int = 1


class PageToRead(BaseModel):
    what: MediumText
    cites: list[Alias] = Field(default_factory=list, max_length=2)
    url: MediumText = ""


class ProposedSearch(BaseModel):
    text: ShortText = ""
    site: ShortText = ""
    since: ShortText = ""
    until: ShortText = ""


class ProposedQuestion(BaseModel):
    kind: ConstraintKind = "attribute"
    key: ShortText
    text: MediumText
    options: list[ShortText] = Field(default_factory=list, max_length=4)


class ExtractorReply(BaseModel):
    goal: Literal["list", "open", "act", "revisit", "form", "research", "recall", "none", "other"]
    sites: list[ShortText] = Field(default_factory=list, max_length=4)
    trails: list[Alias] = Field(default_factory=list, max_length=3)
    read_first: list[PageToRead] = Field(default_factory=list, max_length=3)
    start_url: MediumText = ""
    subject: ShortText = ""
    named: bool = False
    pick: int = 1
    count: int = 1
    quantity: int = 1
    items: list[RequestedItem] = Field(default_factory=list, max_length=20)
    container: ShortText = ""
    condition: MediumText = ""
    question: MediumText = ""
    read_only: bool = False
    outcomes: list[MediumText] = Field(default_factory=list, max_length=10)
    constraints: list[ProposedConstraint] = Field(default_factory=list, max_length=16)
    statements: list[Statement] = Field(default_factory=list, max_length=MAX_STATEMENTS)
    answer: LongText = ""
    search: list[ProposedSearch] = Field(default_factory=list, max_length=3)
    ask: list[ProposedQuestion] = Field(default_factory=list, max_length=6)
    not_understood: list[ShortText] = Field(default_factory=list, max_length=4)


class SlotValue(BaseModel):
    slot: ShortText
    value: LongText


class ExtractorReplyWithSkill(ExtractorReply):
    skill: Alias = ""
    values: list[SlotValue] = Field(default_factory=list, max_length=16)
    skill_does_all: bool = False
