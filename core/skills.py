"""Skills: replayable ways to do one job on one site, with slots for what varies and an outcome to expect."""

from collections.abc import Mapping
from datetime import datetime
from hashlib import sha256
from typing import Any, Literal
from urllib.parse import quote, unquote, urlsplit

from pydantic import BaseModel, Field

from asusual.core.page import ActionKind, Element, Risk
from asusual.core.text.matching import singular_words
from asusual.core.text.templates import SLOT_PATTERN, fill_template, slot_placeholder

# A site that is down fails a skill once or twice. One that has changed fails it every time.
MAX_CONSECUTIVE_FAILURES = 3


class SkillSlot(BaseModel):
    """A value that may differ each time."""

    name: str
    kind: Literal["name", "text", "choice", "number", "date"] = "text"
    """A `name` names something on the site, and a `text` is typed in. A `choice` must be one of `values`."""
    default: str | None = None
    """The user's usual value. If there is none, the request has to give one."""
    values: dict[str, str] = Field(default_factory=dict)
    """The values seen so far, newest first, each mapped to its form in a URL."""
    format: str = ""
    """For a date, its `strftime` format. For a name in a URL, how "a b" is written there, such as "A_b"."""
    is_ahead: bool = False
    """Whether it is a date in the future."""
    why: str = ""
    """The counts behind the default."""

    def find_known_value(self, value: str) -> str | None:
        """Returns the value seen before that equals this one, ignoring case and plurals."""
        return next((known for known in self.values if singular_words(known) == singular_words(value)), None)

    def format_for_url(self, value: str) -> str:
        """Returns the value as the site writes it in a URL: "green tea" is "Green_tea" if `format` is "A_b"."""
        if known := self.find_known_value(value):
            text = self.values[known]
        elif self.kind == "name" and self.format:
            first, joiner, second = tuple(self.format)
            text = joiner.join((value.lower() if self.format.islower() else value).split())
            text = text.title() if second.isupper() else text
            text = text[:1].upper() + text[1:] if first.isupper() else text
        else:
            text = value
        return quote(text, safe="")


class ExpectedOutcome(BaseModel):
    """What must be seen after a step."""

    address: str | None = None
    """A pattern for the page's URL."""
    is_saved: bool = False
    """Whether the site must accept a write, or the page store something."""
    message: str | None = None
    """A message that must appear. Its numbers may differ."""
    verdict: str = "worked"
    """The `Verdict.outcome` to expect."""


class SkillStep(BaseModel):
    """One action of a skill, with its control given by name. Its texts may hold slots."""

    kind: ActionKind
    """A `select` chooses `value` from whatever `name` offers: a list, a menu or an autocomplete."""
    role: str | None = None
    name: str | None = None
    """The control's name. None if it is named after what it opens; its name must then contain `words`."""
    group: str | None = None
    row: str | None = None
    """The dialog, section or row that contained the control. Its numbers may differ."""
    words: list[str] = Field(default_factory=list)
    """Phrases that identify the control's row. No other row may contain them all."""
    place: int = 0
    """Which of several fields with this name, from 0."""
    value: str | None = None
    """As in an `Action`, like `old`, `submit` and `risk`."""
    old: str | None = None
    submit: bool = False
    risk: Risk | None = None
    changes: bool = False
    """Whether it changes something on the site."""
    look: str | None = None
    """The control's appearance, as `appearance_of` gives it. A toggle that looks different would do the opposite."""
    fields: list[str] | None = None
    """The labels of the filled fields that it sent."""
    page: str | None = None
    """The stable fingerprint of the page on which it was taken."""
    is_pinned: bool = False
    """True if the request does not explain this choice, so that it is replayed only on a page with that fingerprint."""
    then: ExpectedOutcome = Field(default_factory=ExpectedOutcome)
    """What has to be seen afterwards."""

    def describe(self) -> str:
        name = f'"{self.name or " ".join(self.words)}"'
        within = f' in the row of "{" ".join(self.words)}"' if self.name and self.words else ""
        if self.kind == "navigate":
            url = urlsplit(self.value or "")
            return f"open {unquote((self.value or '').removeprefix(f'{url.scheme}://'))}"
        if self.kind == "edit":
            change = f'replace "{self.old}" with' if self.old else "add"
            return f'{change} "{self.value}" in {name}{within}'
        if self.kind == "type":
            submit = ", and press Enter" if self.submit else ""
            return f'type "{self.value}" in {name}{within}{submit}'
        if self.kind == "select":
            return f'choose "{self.value}" from {name}{within}'
        verb = {"check": "tick", "uncheck": "untick"}.get(self.kind, self.kind)
        return " ".join(filter(None, [verb, self.value, name + within if self.name or self.words else None]))


class SkillOrigin(BaseModel):
    """The verified run from which a skill was saved."""

    run_id: str
    request: str
    start_url: str | None = None
    values: dict[str, str] = Field(default_factory=dict)
    """The slots' values in that run."""
    resolution: dict[str, Any] = Field(default_factory=dict)
    """Its intent and constraints, as a `Resolution` holds them."""
    profile: str | None = None
    """A digest of the habits at the time, if they shaped the run."""
    day: str | None = None
    """Set if the run depended on the date, as "reply to yesterday's mail" does."""
    answer: str | None = None
    last_page: str = ""
    """The fingerprint of the page for which that answer holds."""


class Skill(BaseModel):
    """A known way to do one job on one site."""

    id: str
    site: str
    name: str
    slots: list[SkillSlot] = Field(default_factory=list)
    """The values that may differ each time."""
    steps: list[SkillStep] = Field(default_factory=list)
    source: Literal["history", "run", "shown"] = "history"
    """Whether it was learned from the history, saved from a verified run, or recorded from a demonstration."""
    successes: int = 0
    """How many replays worked."""
    failures: int = 0
    """How many replays failed."""
    failures_in_a_row: int = 0
    """After three, the skill is no longer offered."""
    enabled: bool = True
    """False if the user has switched it off."""
    wording: str | None = None
    """A request that calls for it, with slots."""
    title: str = ""
    """The title of the page on which the job is done, with slots."""
    about: str = ""
    """Words from its pages' titles and URLs, by which a request finds it."""
    support: int = 0
    """How many times the history shows it."""
    evidence: list[str] = Field(default_factory=list)
    """The ids of the events that it was learned from."""
    last_seen: datetime | None = None
    origin: SkillOrigin | None = None
    """Set if it was saved from a run."""

    @property
    def changes_site(self) -> bool:
        return any(step.changes for step in self.steps)

    @property
    def is_retired(self) -> bool:
        return self.failures_in_a_row >= MAX_CONSECUTIVE_FAILURES

    @property
    def why(self) -> str:
        """Where it came from, in words."""
        day = f"{self.last_seen.day} {self.last_seen:%B %Y}" if self.last_seen else "an unknown day"
        if self.source == "history":
            return f"you did it {self.support} times, last on {day}"
        return f"from a run that was checked on {day}" if self.source == "run" else f"you showed it on {day}"

    def slot(self, name: str) -> SkillSlot | None:
        return next((slot for slot in self.slots if slot.name == name), None)

    def filled(self, values: Mapping[str, str]) -> list[SkillStep]:
        """Returns the steps with these values in their slots."""
        slots = [slot for slot in self.slots if slot.name in values]
        url_values = {slot.name: slot.format_for_url(values[slot.name]) for slot in slots}
        # A step was pinned because nothing explained its value. A new value comes from the request, which does.
        new_placeholders = {slot_placeholder(slot.name) for slot in slots if values[slot.name] not in slot.values}
        explained = {placeholder for placeholder in new_placeholders if placeholder not in (self.wording or "")}
        steps = [
            step.model_copy(update={"is_pinned": False}) if {step.value, step.name} & explained else step
            for step in self.steps
        ]
        return [_fill_step(step, values, url_values) for step in steps]


class SkillCall(BaseModel):
    """A skill with values for its slots, as a run replays it."""

    skill: Skill
    values: dict[str, str] = Field(default_factory=dict)
    """By slot name."""
    applies: list[str] = Field(default_factory=list)
    """The ids of the constraints that its steps apply."""
    is_repeat: bool = False
    """Whether the request is the same one for which the skill was verified."""
    is_whole: bool = True
    """Whether it does the whole task, apart from picking a result or answering a question."""
    doubt: str | None = None
    """What was assumed in choosing it. The user is then asked before it changes anything."""
    after_step: int = 0
    """How many steps the run had taken when it began."""
    broke: str | None = None
    """Why the replay was abandoned, if it was."""

    @property
    def steps(self) -> list[SkillStep]:
        return self.skill.filled(self.values)

    def describe(self) -> str:
        return fill_template(self.skill.name, self.values)


def build_skill_call(skill: Skill, given: Mapping[str, str], now: datetime) -> SkillCall:
    """Returns a call with the given values, and defaults for the rest. Raises `ValueError` if they do not suit."""
    if unknown := [name for name in given if not skill.slot(name)]:
        raise ValueError(f"it has no slot {unknown[0]!r}")
    values = {slot.name: _slot_value(slot, given.get(slot.name) or slot.default, now) for slot in skill.slots}
    # A call is checkpointed, so it carries no more of the history than it uses.
    slots = []
    for slot in skill.slots:
        used = {value: url_form for value, url_form in slot.values.items() if value == values[slot.name]}
        slots.append(slot.model_copy(update={"values": used}))
    return SkillCall(skill=skill.model_copy(update={"slots": slots, "about": ""}), values=values)


def _slot_value(slot: SkillSlot, value: str | None, now: datetime) -> str:
    """Returns the value in the form that the site expects."""
    if value is None:
        raise ValueError(f"it needs a value for {slot.name!r}")
    if slot.kind == "date":
        day = now if value == "today" else datetime.fromisoformat(value)
        return day.strftime(slot.format)
    if slot.kind in ("name", "choice") and (known := slot.find_known_value(value)):
        return known
    if slot.kind == "choice":
        raise ValueError(f"{slot.name!r} must be one of {', '.join(slot.values)}")
    return value


def skill_id(site: str, *identity: object) -> str:
    return "s" + sha256(ascii((site, *identity)).casefold().encode()).hexdigest()[:11]


def appearance_of(element: Element) -> str:
    """Returns what shows a control's state: "on" or "off" if it can be checked, its icon and its marks."""
    state = None
    if element.checked is not None:
        state = "on" if element.checked else "off"
    return " ".join(filter(None, [state, element.icon, element.marks]))


def _fill_step(step: SkillStep, values: Mapping[str, str], url_values: Mapping[str, str]) -> SkillStep:
    def fill(text: str | None, slot_values: Mapping[str, str] = values) -> str | None:
        return fill_template(text, slot_values) if text and SLOT_PATTERN.search(text) else text

    then = step.then.model_copy(
        update={"address": fill(step.then.address, url_values), "message": fill(step.then.message)}
    )
    texts = {name: fill(getattr(step, name)) for name in ("name", "group", "row", "old")}
    value = fill(
        step.value, url_values if step.kind == "navigate" else _strip_template_affixes(step.value or "", values)
    )
    return step.model_copy(update=texts | {"value": value, "words": list(map(fill, step.words)), "then": then})


def _strip_template_affixes(template: str, values: Mapping[str, str]) -> Mapping[str, str]:
    """Removes from a value the text that the template puts around it, so that it does not appear twice.

    With the template "Re: " and a slot, the value "Re: lunch" becomes "lunch".
    """
    match = SLOT_PATTERN.search(template)
    if not match or match[1] not in values:
        return values
    prefix, suffix = template[: match.start()], template[match.end() :]
    return {**values, match[1]: values[match[1]].removeprefix(prefix).removesuffix(suffix)}


# Aliases that are part of the public API.
Outcome = ExpectedOutcome
Origin = SkillOrigin
