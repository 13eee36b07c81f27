"""A skill in plain words, for the terminal and the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from asusual.core.constraints import Request
from asusual.core.habits import Habit
from asusual.core.results import RunResult
from asusual.core.skills import Skill, SkillSlot
from asusual.core.templates import SLOT, fill
from asusual.nodes.retriever.skills import usable

VALUES_SHOWN = 4


@dataclass(frozen=True)
class SkillEntry:
    skill: Skill
    state: str = ""
    """A word or two, if runs leave it out."""
    cause: str = ""
    """Why they do, as a sentence."""

    @property
    def record(self) -> str:
        worked, failed = self.skill.successes, self.skill.failures
        counts = [f"worked {_times(worked)}"] * bool(worked) + [f"failed {_times(failed)}"] * bool(failed)
        return ", ".join(counts) or "not used yet"

    @property
    def example(self) -> str | None:
        """A request that calls for it. One from the history has no set wording."""
        if self.skill.origin:
            return self.skill.origin.request
        shown = {each.name: next(iter(each.values)) for each in self.skill.slots if each.values}
        return self.skill.wording and fill(self.skill.wording, shown)

    @property
    def slots(self) -> list[tuple[str, str]]:
        """Each slot's name, and where its value comes from."""
        return [(each.name, self._slot_text(each)) for each in self.skill.slots]

    def _slot_text(self, slot: SkillSlot) -> str:
        seen = [_quoted(value) for value in slot.values if value != slot.default][:VALUES_SHOWN]
        usual = slot.default and (slot.default if slot.kind == "date" else _quoted(slot.default))
        if self.skill.source == "shown":
            shown = next(iter(seen), usual)
            if slot.name in SLOT.findall(self.skill.wording or ""):
                return f"you say which, such as {shown}"
            if usual:
                return f"{usual}, as you showed it"
            return f"it needs a model, unless you put {shown} in the skill’s name"
        if usual:
            return f"usually {usual}{f' ({slot.why})' * bool(slot.why)}{f'; also {_listed(seen)}' * bool(seen)}"
        return f"you say which, such as {_listed(seen)}" if seen else "you say which"


def entries_of(skills: Sequence[Skill], habits: Sequence[Habit], now: datetime) -> list[SkillEntry]:
    in_use = {skill.id for skill in usable(skills, habits, Request(text="", now=now))}
    return [
        SkillEntry(skill) if skill.id in in_use else SkillEntry(skill, *_why_unused(skill, now)) for skill in skills
    ]


def skills_in(result: RunResult, skills: Sequence[Skill]) -> list[tuple[str, Skill | None]]:
    """What a run had to do with skills: the start of a sentence, and the skill whose name ends it."""
    by_id = {skill.id: skill for skill in skills}
    verb = {"done": "Replayed", "needs_input": "Replaying"}.get(result.status, "Tried")
    kept = [skill for skill in skills if skill.origin and skill.origin.run_id == result.run_id]
    used = [by_id.get(id) for id in result.skills if by_id.get(id) not in kept]
    return [
        *((f"{verb} your skill:" if it else f"{verb} a skill that is no longer kept.", it) for it in used),
        *(("Mended your skill:" if it.id in result.skills else "Kept as a skill:", it) for it in kept),
    ]


def after_renaming(skill: Skill) -> str:
    return (
        "Ask for it by its new name." if skill.source == "shown" else "The name is only a label: ask for it as before."
    )


def _why_unused(skill: Skill, now: datetime) -> tuple[str, str]:
    if not skill.enabled:
        return "switched off", "Runs leave it out until you switch it on."
    if skill.is_retired:
        times = _times(skill.failures_in_a_row)
        return "retired", f"It failed {times} in a row, so the site may have changed. Switch it on to try it again."
    if skill.origin and skill.origin.day not in (None, now.date().isoformat()):
        return "out of date", "Its request named a day, so it held on that date only."
    return "out of date", "Your profile for this site has changed, and it would bring back the old way."


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _quoted(value: str) -> str:
    return f"“{' '.join(value.split())}”"


def _listed(values: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(values[:-1]), *values[-1:]]))
