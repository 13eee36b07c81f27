"""What a person did in a browser."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from asusual.core.text.strings import format_count
from asusual.core.web.sites import site_of


class ModelCost(BaseModel):
    """An estimate of what a model would be asked at an import. A token is taken to be four characters."""

    calls: int = 0
    tokens: int = 0
    """Sent and received."""
    items: dict[str, int] = Field(default_factory=dict)
    """How many of each sort of item those calls cover."""
    later_calls: int = 0
    later_tokens: int = 0
    """What the cap leaves for later imports."""

    def describe(self) -> str:
        work = ", ".join(f"{name}: {count:,}" for name, count in self.items.items())
        now = f"About {_format_cost(self.calls, self.tokens)} ({work})." if self.calls else "No calls now."
        later = f" The cap, ASUSUAL_INGEST_MODEL_CALLS, leaves {_format_cost(self.later_calls, self.later_tokens)} for later."
        return now + later * bool(self.later_calls)


def _format_cost(calls: int, tokens: int) -> str:
    return f"{format_count(calls, 'call')} and {tokens:,} tokens"


EventAction = Literal[
    "visit", "search", "click", "type", "select", "check", "uncheck", "submit", "purchase", "book", "review", "cancel"
]

# Of five stars, so few say that the thing was not liked.
MAX_DISLIKED_RATING = 2

# Parsing the URL would be most of the cost of an event, and a history has few origins.
_site_of_origin = lru_cache(maxsize=4096)(site_of)


class Target(BaseModel):
    """A control as a person would name it."""

    role: str | None = None
    """Its ARIA role."""
    name: str | None = None
    """Its label."""
    group: str | None = None
    """The heading of the section that it is in."""


class Event(BaseModel):
    """One thing done at one time. The visit that follows an action is its effect."""

    id: str = ""
    """Set by the ledger from the content, so the same event always gets the same id."""
    time: datetime
    action: EventAction
    url: str | None = None
    title: str | None = None
    site: str | None = None
    """The URL's host, with its port."""
    text: str | None = None
    """The words that go with the action, such as those of a search."""
    value: str | None = None
    """What was chosen or typed."""
    price: float | None = None
    currency: str | None = None
    target: Target | None = None
    """The control that was used."""
    previous: str | None = None
    """The control's value before the action."""
    gift: bool = False
    """It was bought for someone else."""
    by_agent: bool = False
    """An agent's choice: it can be recalled, but never counts towards a habit."""
    origin: str | None = None
    """Identifies a step of a file that holds no times, whose `time` is only the day the file was saved."""
    attributes: dict[str, str] = Field(default_factory=dict)
    """What the source itself says of the thing, never a guess. A key is there only if the source gives it.

    kind      video, song, podcast, audiobook, book, film or series; an order's product has none
    name      the thing's own name, without words such as "Watched"; of a podcast or a series, the episode's
    channel   of a video
    artist    of a song, with `album`
    author    of a book, with `format` (Paperback) and `shelf` (read, to-read)
    series    the series, or the podcast, that an episode belongs to
    year      of a film, with the `shelf` to-watch if it is on a watchlist
    category  of a product, in the shop's words; also `brand` and `seller`
    """
    rating: float | None = None
    """The user's own, out of 5."""
    liked: bool | None = None
    """A thumb up, or down."""
    order: str | None = None
    """Stands for the order's number, on a purchase and on the `cancel` that is its return or refund."""
    returned: bool = False
    """A purchase that was sent back or refunded. Intake sets it, so a `cancel` with an `order` needs no matching."""
    advert: bool = False
    """Shown to the user, not chosen. It is stored and exported, but is in no episode, habit or search."""
    screenshot: str | None = Field(default=None, exclude=True, repr=False)
    """The page at that time, as an image in base64. It is stored apart from the event, and only with the
    `keep_screenshots` setting. No dump of the event holds it."""

    @property
    def disliked(self) -> bool:
        return self.liked is False or (self.rating is not None and self.rating <= MAX_DISLIKED_RATING)

    @property
    def shows_preference(self) -> bool:
        """Whether the user chose the thing for themselves, and did not turn it down afterwards."""
        turned_down = self.returned or self.disliked or self.action == "cancel"
        return not (self.gift or self.by_agent or self.advert or turned_down)

    @field_validator("time")
    @classmethod
    def _in_utc(cls, time: datetime) -> datetime:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)

    @model_validator(mode="after")
    def _with_site(self) -> Self:
        if self.url and not self.site:
            self.site = _site_of_origin("/".join(self.url.split("/", 3)[:3]))
        return self


class ImportReport(BaseModel):
    """What one import did."""

    format: str
    added: int = 0
    documents: int = 0
    """The new documents. `add_documents` counts them in `added` too; otherwise that counts events."""
    duplicates: int = 0
    skipped: int = 0
    screenshots: int = 0
    """How many were kept, of new events and of those already known."""
    reasons: dict[str, int] = Field(default_factory=dict)
    """Why rows were skipped, with a count for each cause."""
    examples: list[str] = Field(default_factory=list)
    """The first few skipped rows, by position and cause."""
    model_calls: int = 0
    model_tokens: int = 0
    model_cost: ModelCost | None = None
    """The estimate that was made before those calls. None if there is no model, or nothing for it to do."""
    notices: list[str] = Field(default_factory=list)
    """What went less well than it could, such as a model that was not reached."""
    import_id: str | None = None
    """Of a file that added something. `forget(ids=[import_id])` takes the import back."""
