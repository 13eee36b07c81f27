"""From a request to what it means: evidence, intent, constraints and questions."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from asusual.core.events import Event
from asusual.core.habits import Habit, Kind, Op, SiteNotes, Value, Via
from asusual.core.history import Episode, Recalled

Goal = Literal["list", "open", "act", "revisit", "form", "other"]


class Constraint(BaseModel):
    """One preference that can be tested against a page.

    By kind: `site` holds a host; `episode` the URL to go back to; `sort`, `filter` and `mode` the site's own
    label where it is known, otherwise plain words; `location` a place, with the field as its key;
    `terminal_action` what to do with the item ("Add to wish list").
    """

    id: str = ""
    kind: Kind
    key: str
    op: Op = "eq"
    value: Value
    unit: str | None = None
    source: Literal["request", "history", "user"] = "user"
    confidence: float = 1.0
    evidence: list[str] = Field(default_factory=list)
    via: Via | None = None
    hard: bool = True
    """Stated or alluded to. A soft one is an unspoken habit, applied where the site allows."""
    why: str = ""
    """The evidence in words: "8 of your last 9 searches"."""
    habit_id: str | None = None
    title: str | None = None
    """The title of an `episode` constraint's page."""

    def describe(self) -> str:
        values = self.value if isinstance(self.value, list) else [self.title or self.value]
        shown = [f"{value:.10g}" if isinstance(value, float | int) else value for value in values]
        lead = {"not": "not ", "lte": "at most ", "gte": "at least "}.get(self.op, "")
        joined = (" to " if self.op == "between" else " or ").join(shown)
        return f"{self.key}: {lead}{joined}{f' {self.unit}' if self.unit else ''}"


class Intent(BaseModel):
    """What is to be done, apart from how."""

    goal: Goal = "other"
    """Show a result list; open one item; act on one item; go back to a page (and act on it, if there is a
    terminal action); fill a form from the constraints; or anything else, which needs a model."""
    summary: str = ""
    subject: str = ""
    """What to look for, as it would be typed into a search box."""
    pick: int = 1
    """Which item of the list, once it is sorted and filtered."""
    named: bool = False
    """The subject names one particular item: take the result that matches it, not the one at `pick`."""
    question: str | None = None
    """What the user wants to be told, if anything."""
    report: bool = False
    """A research request, answered by a report with sources."""


class Question(BaseModel):
    """Something that only the user can settle."""

    id: str
    kind: Literal["clarify", "approval", "review", "hand_over"] = "clarify"
    text: str
    options: list[str] = Field(default_factory=list)
    key: str | None = None


class Resolution(BaseModel):
    """What a request means for this user."""

    intent: Intent = Field(default_factory=Intent)
    constraints: list[Constraint] = Field(default_factory=list)
    questions: list[Question] = Field(default_factory=list)
    notices: list[str] = Field(default_factory=list)
    model_calls: int = 0
    tokens: int = 0


class Need(BaseModel):
    """Something that a page asks for and the request did not foresee."""

    key: str
    options: list[str] = Field(default_factory=list)
    site: str | None = None


class Turn(BaseModel):
    """The run that a follow-up refers to."""

    request: str
    intent: Intent
    constraints: list[Constraint]
    final_url: str | None = None
    answer: str | None = None


class Request(BaseModel):
    """What the user asked, and all that they have added since."""

    text: str
    now: datetime
    """In the user's time zone."""
    start_url: str | None = None
    answers: dict[str, str] = Field(default_factory=dict)
    """Replies, by question id. An empty one means "no preference"."""
    needs: list[Need] = Field(default_factory=list)
    previous: Turn | None = None


class Lead(BaseModel):
    """Why a site may be the one for a request."""

    site: str
    confidence: float
    evidence: list[str] = Field(default_factory=list)
    why: str = ""


class Evidence(BaseModel):
    """What memory holds for one request."""

    episodes: list[Episode] = Field(default_factory=list)
    habits: list[Habit] = Field(default_factory=list)
    events: list[Event] = Field(default_factory=list)
    pages: list[Recalled] = Field(default_factory=list)
    sites: list[SiteNotes] = Field(default_factory=list)
    """The sites on which the request may be done, likeliest first."""
    leads: list[Lead] = Field(default_factory=list)
    """The grounds for those of `sites` that were inferred from the history."""
