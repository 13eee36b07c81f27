"""The types with which a request is resolved.

The retriever turns a `Request` into `Evidence`. The extractor turns both into a `Resolution`, which holds an `Intent`,
`Constraint`s and any `Question`s.
"""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from asusual.core.events import Event
from asusual.core.failures import FailureCause
from asusual.core.habits import ConstraintKind, ConstraintOp, ConstraintValue, Habit, SiteNotes, Via, value_list
from asusual.core.history import Episode, EpisodeTrail, HistoryEntries, RecalledPage
from asusual.core.report import Report
from asusual.core.skills import Skill, SkillCall

Goal = Literal["list", "open", "act", "revisit", "form", "other", "recall", "none"]


class Constraint(BaseModel):
    """One preference that can be tested against a page.

    What `value` holds depends on `kind`:

    - `site`: a host.
    - `episode`: the URL to go back to.
    - `sort`, `filter` and `mode`: the site's own label if it is known, otherwise plain words.
    - `location`: a place. The key names the field.
    - `terminal_action`: what to do with the item, such as "Add to wish list".
    """

    id: str = ""
    """Unique within the run. If it is left empty, the graph gives it one."""
    kind: ConstraintKind
    key: str
    """What is constrained, such as brand or price."""
    op: ConstraintOp = "eq"
    """How the page's value has to compare with `value`. `in` and `between` take a list."""
    value: ConstraintValue
    unit: str | None = None
    """The unit of a numeric value, such as a currency."""
    source: Literal["request", "history", "user"] = "user"
    """Where it comes from: the request, the history, or a statement or edit by the user."""
    confidence: float = 1.0
    """From 0 to 1."""
    evidence: list[str] = Field(default_factory=list)
    """The ids of the events that support it."""
    via: Via | None = None
    """How the site took this choice before, if that is known."""
    hard: bool = True
    """True if the user stated it or alluded to it: the run is `done` only if it holds. False for a habit that the
    request does not mention, which is applied where the site allows.
    """
    why: str = ""
    """The evidence in words, for display: "8 of your last 9 searches"."""
    answered: bool = False
    """Whether it is the user's answer to a question in this run."""
    habit_id: str | None = None
    """The id of the habit that it came from."""
    title: str | None = None
    """The title of an `episode` constraint's page."""

    @property
    def texts(self) -> list[str]:
        """Its value, or each of its values, as text."""
        return [value if isinstance(value, str) else f"{value:.10g}" for value in value_list(self.value)]

    def describe(self) -> str:
        """Returns the constraint in words, such as "price: at most 30 USD"."""
        values = self.value if isinstance(self.value, list) else [self.title or self.value]
        texts = [f"{value:.10g}" if isinstance(value, float | int) else value for value in values]
        comparison = {"not": "not ", "lte": "at most ", "gte": "at least "}.get(self.op, "")
        separator = " to " if self.op == "between" else " or "
        unit = f" {self.unit}" if self.unit else ""
        return f"{self.key}: {comparison}{separator.join(texts)}{unit}"


class Wanted(BaseModel):
    """One of several items that a request asks for."""

    subject: str
    """What to look for, as it would be typed into a search box."""
    quantity: int = 1


class ReferencePage(BaseModel):
    """A page that has to be read first, because it says which thing the task is about. It is often on another site."""

    what: str
    """What is to be found out there: "which book the top answer recommends"."""
    url: str
    """The page, or the place from which to look for it."""
    title: str | None = None
    why: str = ""
    """How the page was found, for display: "seen on Tuesday 6 January 2026 at 18:40"."""
    evidence: list[str] = Field(default_factory=list)
    """The ids of the visits to it."""


class Intent(BaseModel):
    """What is to be done. The constraints say how."""

    goal: Goal = "other"
    """The kind of task.

    list     show a list of results
    open     open one item
    act      act on one item
    revisit  go back to a page, and act on it if there is a terminal action
    form     fill in a form from the constraints
    other    anything else, which needs a model
    recall   answer a question about the history, without a browser
    none     no task at all, such as "thanks"
    """
    summary: str = ""
    """The task in one line."""
    subject: str = ""
    """What to look for, as it would be typed into a search box."""
    pick: int = 1
    """Which item of the list to take, from 1, once it is sorted and filtered."""
    named: bool = False
    """Whether the subject names one particular item. If so, the matching result is taken and `pick` is ignored."""
    question: str | None = None
    """What the user wants to be told, if anything."""
    report: bool = False
    """Whether it is a research request, to be answered by a report with sources."""
    quantity: int = 1
    """How many of the one item."""
    count: int = 1
    """How many different items, counted from `pick`: 3 for "the top three"."""
    items: list[Wanted] = Field(default_factory=list)
    """In place of `subject`, when the request asks for several different things."""
    container: str | None = None
    """What holds the list, such as a repository, a folder, an account or the user's own cart."""
    condition: str | None = None
    """The task is carried out only if this holds: "if it is in stock"."""
    outcomes: list[str] = Field(default_factory=list)
    """What must be true of the site afterwards, one statement each. They are checked like constraints."""
    references: list[ReferencePage] = Field(default_factory=list)
    """Pages to read before the task itself. The checker confirms, by a quote from each, that the run followed it."""
    read_only: bool = False
    """Whether the request only looks or asks. If so, the run may not change a site."""
    start_url: str | None = None
    """Where the user has begun such tasks before. The request's own `start_url` takes precedence."""
    not_understood: list[str] = Field(default_factory=list)
    """The parts of the request that are in neither the intent nor a constraint. If there are any, no site is changed
    and the run is not `done`.
    """


class Question(BaseModel):
    """A question for the user, on which the run pauses."""

    id: str
    """The key of its reply in `Request.answers`."""
    kind: Literal["clarify", "approval", "review", "hand_over"] = "clarify"
    """An extractor asks only `clarify` questions. The others are the graph's own, and take a yes or a no."""
    text: str
    options: list[str] = Field(default_factory=list)
    """Suggested replies. For `clarify`, the user may give another."""
    key: str | None = None
    """The `Constraint.key` that it would settle. It is not asked if the caller gave such a constraint."""


class MemorySearch(BaseModel):
    """A further search of the history, which the extractor asks the retriever to make."""

    text: str = ""
    """What to look for. If it is empty, the newest episodes are returned."""
    site: str | None = None
    """Limits the search to this host."""
    since: datetime | None = None
    until: datetime | None = None


class Obstacle(BaseModel):
    """Why a request cannot be carried out, although it is clear what it is for."""

    cause: FailureCause
    reason: str
    skill_id: str | None = None


class Resolution(BaseModel):
    """What a request means for this user."""

    intent: Intent = Field(default_factory=Intent)
    constraints: list[Constraint] = Field(default_factory=list)
    questions: list[Question] = Field(default_factory=list)
    """If there are any, the run pauses, and the extractor is asked again with the answers."""
    answer: str | None = None
    """The reply to a request whose goal is `recall` or `none`."""
    searches: list[MemorySearch] = Field(default_factory=list)
    """If there are any, the other fields are ignored: the retriever runs them, and the extractor is asked again."""
    episode_ids: list[str] | None = None
    """The episodes among the evidence's trails that show how the task is done, for the policy. None means the first
    few.
    """
    statements: list[Habit] = Field(default_factory=list)
    """The lasting preferences that the request states. A run saves them; `resolve` does not."""
    skill: SkillCall | None = None
    """One of the evidence's skills that does the task, with its slots filled."""
    obstacle: Obstacle | None = None
    """If it is set, the run ends with it."""
    notices: list[str] = Field(default_factory=list)
    """Remarks for the user, which end up in the result."""
    model_calls: int = 0
    """Filled in by the graph."""
    tokens: int = 0
    """Filled in by the graph."""


class Need(BaseModel):
    """Something that a page asks for and the request did not foresee."""

    key: str
    """What is asked for, such as size."""
    options: list[str] = Field(default_factory=list)
    """The values that the page offers."""
    site: str | None = None


class PreviousRun(BaseModel):
    """The run that a follow-up refers to."""

    request: str
    """What the user asked then."""
    intent: Intent
    constraints: list[Constraint]
    final_url: str | None = None
    """The page on which it ended."""
    answer: str | None = None
    report: Report | None = None


class Request(BaseModel):
    """What the user asked, and all that they have added since."""

    text: str
    """The user's own words."""
    now: datetime
    """In the user's time zone."""
    start_url: str | None = None
    """Where the caller wants the run to begin."""
    answers: dict[str, str] = Field(default_factory=dict)
    """Replies, by question id. An empty one means "no preference"."""
    needs: list[Need] = Field(default_factory=list)
    """What pages have asked for so far. The retriever and the extractor are called again for each."""
    previous: PreviousRun | None = None
    """The last run of the thread, if this may be a follow-up."""
    searches: list[MemorySearch] = Field(default_factory=list)
    """The searches of the history that the extractor has asked for so far."""
    may_search: bool = True
    """False once the extractor has to settle the request with the evidence that it has."""


class SiteCandidate(BaseModel):
    """A site on which a request may be done, with the evidence for it."""

    site: str
    confidence: float
    """From 0 to 1."""
    evidence: list[str] = Field(default_factory=list)
    """The ids of the events that point to the site."""
    why: str = ""
    """The evidence, in words for the user."""


class Evidence(BaseModel):
    """What memory holds for one request."""

    episodes: list[Episode] = Field(default_factory=list)
    """The episodes that match the request, best first."""
    trails: list[EpisodeTrail] = Field(default_factory=list)
    """The episodes most like the request, with all their events."""
    recurring: list[list[Event]] = Field(default_factory=list)
    """Steps that the user took on several days on the likeliest site, each with its occurrences, newest first."""
    habits: list[Habit] = Field(default_factory=list)
    """The habits that hold on the likely sites, or everywhere. Some may be switched off."""
    skills: list[Skill] = Field(default_factory=list)
    """The skills that may do the task, likeliest first."""
    skills_off: list[Skill] = Field(default_factory=list)
    """Matching skills that are switched off or retired. They are never run, and only serve to explain a refusal."""
    advice: list[str] = Field(default_factory=list)
    """Tips on how to work, which are shown to a policy's model. The built-in retriever gives none."""
    events: list[Event] = Field(default_factory=list)
    """Single events that bear on the request."""
    things: list[Event] = Field(default_factory=list)
    """Purchases of the requested kind of product, or of a similar kind, with their attributes. Oldest first."""
    favourites: list[Habit] | None = None
    """The user's favourite channel, artist and so on, counted only among the works on the request's subject."""
    pages: list[RecalledPage] = Field(default_factory=list)
    """For a request to go back to a page, the pages that it may mean, best first."""
    entries: HistoryEntries | None = None
    """Set if the request may be a question about the history itself."""
    sites: list[SiteNotes] = Field(default_factory=list)
    """The sites on which the request may be done, likeliest first."""
    other_sites: list[SiteNotes] = Field(default_factory=list)
    """The sites of the other trails and the user's most visited sites, in case none of `sites` is right."""
    leads: list[SiteCandidate] = Field(default_factory=list)
    """Why each of `sites` is likely, for those that were inferred from the history."""
    avoided_sites: list[str] = Field(default_factory=list)
    """The sites that the request rules out, as in "not on shop.example"."""


# Aliases that are part of the public API.
Reference = ReferencePage
Turn = PreviousRun
Lead = SiteCandidate
