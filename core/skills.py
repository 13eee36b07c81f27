"""A skill is a way to do one job on one site: steps, slots for what varies, and what must be seen after each step."""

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
    """A `name` is that of something on the site, and a `text` is typed. A `choice` must be one of `values`."""
    default: str | None = None
    """What the user usually gives. Without one, the request has to."""
    values: dict[str, str] = Field(default_factory=dict)
    """Those seen so far, newest first, each as an address spells it."""
    format: str = ""
    """For a date, as `strftime` takes it. For a name in an address, how "a b" is spelled there, such as "A_b"."""
    is_ahead: bool = False
    """It is a date that lies in the future."""
    why: str = ""
    """The counts behind the default."""

    def find_known_value(self, value: str) -> str | None:
        """The value as it was seen before."""
        return next((each for each in self.values if singular_words(each) == singular_words(value)), None)

    def format_for_url(self, value: str) -> str:
        if known := self.find_known_value(value):
            spelled = self.values[known]
        elif self.kind == "name" and self.format:
            first, joiner, second = tuple(self.format)
            spelled = joiner.join((value.lower() if self.format.islower() else value).split())
            spelled = spelled.title() if second.isupper() else spelled
            spelled = spelled[:1].upper() + spelled[1:] if first.isupper() else spelled
        else:
            spelled = value
        return quote(spelled, safe="")


class ExpectedOutcome(BaseModel):
    """What must be seen after a step."""

    address: str | None = None
    """A pattern for the page's URL."""
    is_saved: bool = False
    """The site accepts a write, or the page stores something."""
    message: str | None = None
    """A message that comes up. Its figures may differ."""
    verdict: str = "worked"
    """The `Verdict.outcome` to expect."""


class SkillStep(BaseModel):
    """One action of a skill, with its control given by name. Its texts may hold slots."""

    kind: ActionKind
    """A `select` chooses `value` from whatever `name` offers: a list, a menu or an autocomplete."""
    role: str | None = None
    name: str | None = None
    """None for a control that is named by what it opens. `words` then stand in its name."""
    group: str | None = None
    row: str | None = None
    """The dialog, section or row that the control stood in. Its figures may differ."""
    words: list[str] = Field(default_factory=list)
    """Phrases that single out the control's row. No other row may hold them all."""
    place: int = 0
    """Which of several fields with this name, from 0."""
    value: str | None = None
    """As in an `Action`, like `old`, `submit` and `risk`."""
    old: str | None = None
    submit: bool = False
    risk: Risk | None = None
    changes: bool = False
    """It changes something on the site."""
    look: str | None = None
    """How the control looked, as `appearance_of` gives it. A toggle that looks otherwise would do the opposite."""
    fields: list[str] | None = None
    """The labels of the filled fields that it sent."""
    page: str | None = None
    """The lasting fingerprint of the page on which it was taken."""
    is_pinned: bool = False
    """The request does not say why this was chosen, so it is right only on a page with that fingerprint."""
    then: ExpectedOutcome = Field(default_factory=ExpectedOutcome)
    """What has to be seen afterwards."""

    def describe(self) -> str:
        name = f'"{self.name or " ".join(self.words)}"'
        within = f' in the row of "{" ".join(self.words)}"' if self.name and self.words else ""
        if self.kind == "navigate":
            address = urlsplit(self.value or "")
            return f"open {unquote((self.value or '').removeprefix(f'{address.scheme}://'))}"
        if self.kind == "edit":
            change = f'replace "{self.old}" with' if self.old else "add"
            return f'{change} "{self.value}" in {name}{within}'
        if self.kind == "type":
            return f'type "{self.value}" in {name}{within}{", and press Enter" * self.submit}'
        if self.kind == "select":
            return f'choose "{self.value}" from {name}{within}'
        verb = {"check": "tick", "uncheck": "untick"}.get(self.kind, self.kind)
        return " ".join(filter(None, [verb, self.value, name + within if self.name or self.words else None]))


class SkillOrigin(BaseModel):
    """The verified run that a skill was kept from."""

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
    """The fingerprint of the page of which that answer is true."""


class Skill(BaseModel):
    """A known way to do one job on one site."""

    id: str
    site: str
    name: str
    slots: list[SkillSlot] = Field(default_factory=list)
    """The values that may differ each time."""
    steps: list[SkillStep] = Field(default_factory=list)
    source: Literal["history", "run", "shown"] = "history"
    """Learned from the user's history, kept from a verified run, or recorded as the user showed it."""
    successes: int = 0
    """How many replays worked."""
    failures: int = 0
    """How many did not."""
    failures_in_a_row: int = 0
    """After three, the skill is no longer offered."""
    enabled: bool = True
    """False if the user has switched it off."""
    wording: str | None = None
    """A request that calls for it, with slots."""
    title: str = ""
    """The title of the page on which the job is done, with slots."""
    about: str = ""
    """Words of its pages' titles and addresses, by which a request finds it."""
    support: int = 0
    """How many times the history shows it."""
    evidence: list[str] = Field(default_factory=list)
    """The ids of the events that it was learned from."""
    last_seen: datetime | None = None
    origin: SkillOrigin | None = None
    """Set if it was kept from a run."""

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
        return next((each for each in self.slots if each.name == name), None)

    def filled(self, values: Mapping[str, str]) -> list[SkillStep]:
        spelled = {each.name: each.format_for_url(values[each.name]) for each in self.slots if each.name in values}
        # A step was pinned because nothing explained its value. A new value comes from the request.
        new = {
            slot_placeholder(each.name)
            for each in self.slots
            if each.name in values and values[each.name] not in each.values
        }
        explained = {each for each in new if each not in (self.wording or "")}
        steps = [s.model_copy(update={"is_pinned": False}) if {s.value, s.name} & explained else s for s in self.steps]
        return [_fill_step(step, values, spelled) for step in steps]


class SkillCall(BaseModel):
    """A skill with values for its slots, as a run replays it."""

    skill: Skill
    values: dict[str, str] = Field(default_factory=dict)
    """By slot name."""
    applies: list[str] = Field(default_factory=list)
    """The ids of the constraints that its steps bring about."""
    is_repeat: bool = False
    """The request is the very one that the skill was verified for."""
    is_whole: bool = True
    """It does all of the task, but for picking a result or answering a question."""
    doubt: str | None = None
    """What was assumed in choosing it. The user is then asked before it changes anything."""
    after_step: int = 0
    """How many steps the run had taken when it began."""
    broke: str | None = None
    """Why it was given up."""

    @property
    def steps(self) -> list[SkillStep]:
        return self.skill.filled(self.values)

    def describe(self) -> str:
        return fill_template(self.skill.name, self.values)


def build_skill_call(skill: Skill, given: Mapping[str, str], now: datetime) -> SkillCall:
    """With the defaults for what is not given. Raises ValueError, with the cause, if the values do not suit."""
    values: dict[str, str] = {}
    if unknown := [name for name in given if not skill.slot(name)]:
        raise ValueError(f"it has no slot {unknown[0]!r}")
    for each in skill.slots:
        value = given.get(each.name) or each.default
        if value is None:
            raise ValueError(f"it needs a value for {each.name!r}")
        if each.kind == "date":
            value = (now if value == "today" else datetime.fromisoformat(value)).strftime(each.format)
        elif each.kind == "choice" and not each.find_known_value(value):
            raise ValueError(f"{each.name!r} must be one of {', '.join(each.values)}")
        values[each.name] = (each.find_known_value(value) if each.kind in ("name", "choice") else None) or value
    # A call is checkpointed, so it carries no more of the history than it uses.
    slots = [
        s.model_copy(update={"values": {k: v for k, v in s.values.items() if k == values[s.name]}}) for s in skill.slots
    ]
    return SkillCall(skill=skill.model_copy(update={"slots": slots, "about": ""}), values=values)


def skill_id(site: str, *identity: object) -> str:
    return "s" + sha256(ascii((site, *identity)).casefold().encode()).hexdigest()[:11]


def appearance_of(element: Element) -> str:
    return " ".join(filter(None, [{True: "on", False: "off"}.get(element.checked), element.icon, element.marks]))  # type: ignore[arg-type]


def _fill_step(step: SkillStep, values: Mapping[str, str], spelled: Mapping[str, str]) -> SkillStep:
    def put(text: str | None, these: Mapping[str, str] = values) -> str | None:
        return fill_template(text, these) if text and SLOT_PATTERN.search(text) else text

    then = step.then.model_copy(update={"address": put(step.then.address, spelled), "message": put(step.then.message)})
    texts = {name: put(getattr(step, name)) for name in ("name", "group", "row", "old")}
    value = put(step.value, spelled if step.kind == "navigate" else _strip_template_affixes(step.value or "", values))
    return step.model_copy(update=texts | {"value": value, "words": list(map(put, step.words)), "then": then})


def _strip_template_affixes(template: str, values: Mapping[str, str]) -> Mapping[str, str]:
    """A value may come with the words that the template puts around it, which must not stand twice."""
    found = SLOT_PATTERN.search(template)
    if not found or found[1] not in values:
        return values
    start, end = template[: found.start()], template[found.end() :]
    return {**values, found[1]: values[found[1]].removeprefix(start).removesuffix(end)}


# Aliases that are part of the public API.
Outcome = ExpectedOutcome
Origin = SkillOrigin
