"""Events, which record what a person did in a browser, and the report of an import of them."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from asusual.core.text.strings import format_count
from asusual.core.web.sites import site_of


class ModelCost(BaseModel):
    """An estimate of the model calls that an import would make. A token is taken to be four characters."""

    calls: int = 0
    tokens: int = 0
    """The tokens sent and received."""
    items: dict[str, int] = Field(default_factory=dict)
    """How many of each sort of item those calls cover."""
    later_calls: int = 0
    later_tokens: int = 0
    """With `later_calls`, the work beyond the cap, which is left for later imports."""

    def describe(self) -> str:
        work = ", ".join(f"{name}: {count:,}" for name, count in self.items.items())
        text = f"About {_format_cost(self.calls, self.tokens)} ({work})." if self.calls else "No calls now."
        if self.later_calls:
            later = _format_cost(self.later_calls, self.later_tokens)
            text += f" The cap, ASUSUAL_INGEST_MODEL_CALLS, leaves {later} for later."
        return text


def _format_cost(calls: int, tokens: int) -> str:
    return f"{format_count(calls, 'call')} and {tokens:,} tokens"


EventAction = Literal[
    "visit", "search", "click", "type", "select", "check", "uncheck", "submit", "purchase", "book", "review", "cancel"
]

# Out of five stars. This rating or a lower one counts as a dislike.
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
    """One action by the user at one time. The effect of an action is the visit that follows it."""

    id: str = ""
    """Derived from the content when the event is stored, so the same event always gets the same id."""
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
    """Whether it was bought for someone else."""
    by_agent: bool = False
    """Whether an agent did it. Such an event can be recalled, but never counts towards a habit."""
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
    """The user's own rating, out of 5."""
    liked: bool | None = None
    """True for a thumbs up, False for a thumbs down."""
    order: str | None = None
    """A stand-in for the purchase order's number, on a purchase and on the `cancel` that returns or refunds it."""
    returned: bool = False
    """Whether the purchase was sent back or refunded. An import sets it from the `cancel` with the same `order`."""
    advert: bool = False
    """Whether it was shown to the user rather than chosen. It is stored and exported, but never learned from or
    searched.
    """
    screenshot: str | None = Field(default=None, exclude=True, repr=False)
    """The page at that time, as an image in base64. It is stored separately, only with the `keep_screenshots` setting,
    and is left out when the event is serialised.
    """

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
    """The number of new documents. `add_documents` counts them in `added` too; otherwise that counts events."""
    duplicates: int = 0
    skipped: int = 0
    screenshots: int = 0
    """The number of screenshots saved, for new events and for duplicates."""
    reasons: dict[str, int] = Field(default_factory=dict)
    """Why rows were skipped, with a count for each cause."""
    examples: list[str] = Field(default_factory=list)
    """The first few skipped rows, by position and cause."""
    model_calls: int = 0
    model_tokens: int = 0
    model_cost: ModelCost | None = None
    """The estimate that was made before those calls. None if there is no model, or nothing for it to do."""
    notices: list[str] = Field(default_factory=list)
    """Warnings for the user, such as that the model could not be reached."""
    import_id: str | None = None
    """Set if a file added something. `forget(ids=[import_id])` undoes the import."""
