"""A skill in plain words, for the terminal and the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from asusual.core.constraints import Request
from asusual.core.habits import Habit
from asusual.core.results import RunResult
from asusual.core.skills import Skill, SkillSlot
from asusual.core.text.strings import collapse_whitespace
from asusual.core.text.templates import SLOT_PATTERN, fill_template

MAX_SLOT_VALUES_SHOWN = 4


@dataclass(frozen=True)
class SkillEntry:
    skill: Skill
    unused_label: str = ""
    """A word or two, if runs leave it out."""
    unused_reason: str = ""
    """Why they do, as a sentence."""

    @property
    def track_record(self) -> str:
        worked, failed = self.skill.successes, self.skill.failures
        counts = [f"worked {_format_times(worked)}"] * bool(worked) + [f"failed {_format_times(failed)}"] * bool(failed)
        return ", ".join(counts) or "not used yet"

    @property
    def example_request(self) -> str | None:
        """A request that calls for it. One from the history has no set wording."""
        if self.skill.origin:
            return self.skill.origin.request
        shown = {each.name: next(iter(each.values)) for each in self.skill.slots if each.values}
        return self.skill.wording and fill_template(self.skill.wording, shown)

    @property
    def slots(self) -> list[tuple[str, str]]:
        """Each slot's name, and where its value comes from."""
        return [(each.name, self._slot_text(each)) for each in self.skill.slots]

    def _slot_text(self, slot: SkillSlot) -> str:
        seen = [_quote(value) for value in slot.values if value != slot.default][:MAX_SLOT_VALUES_SHOWN]
        usual = slot.default and (slot.default if slot.kind == "date" else _quote(slot.default))
        if self.skill.source == "shown":
            shown = next(iter(seen), usual)
            if slot.name in SLOT_PATTERN.findall(self.skill.wording or ""):
                return f"you say which, such as {shown}"
            if usual:
                return f"{usual}, as you showed it"
            return f"it needs a model, unless you put {shown} in the skill’s name"
        if usual:
            return f"usually {usual}{f' ({slot.why})' * bool(slot.why)}{f'; also {_join_with_or(seen)}' * bool(seen)}"
        return f"you say which, such as {_join_with_or(seen)}" if seen else "you say which"


def build_skill_entries(skills: Sequence[Skill], habits: Sequence[Habit], now: datetime) -> list[SkillEntry]:
    # It imports the skill learner, which describing a run does not need.
    from asusual.nodes.retriever.offline.skills import usable_skills

    in_use = {skill.id for skill in usable_skills(skills, habits, Request(text="", now=now))}
    return [
        SkillEntry(skill) if skill.id in in_use else SkillEntry(skill, *_why_unused(skill, now)) for skill in skills
    ]


def describe_run_skills(result: RunResult, skills: Sequence[Skill]) -> list[tuple[str, Skill | None]]:
    """What a run had to do with skills: the start of a sentence, and the skill whose name ends it."""
    by_id = {skill.id: skill for skill in skills}
    verb = {"done": "Replayed", "needs_input": "Replaying"}.get(result.status, "Tried")
    kept = [skill for skill in skills if skill.origin and skill.origin.run_id == result.run_id]
    used = [by_id.get(id) for id in result.skills if by_id.get(id) not in kept]
    return [
        *((f"{verb} your skill:" if it else f"{verb} a skill that is no longer kept.", it) for it in used),
        *(("Mended your skill:" if it.id in result.skills else "Kept as a skill:", it) for it in kept),
    ]


def rename_hint(skill: Skill) -> str:
    return (
        "Ask for it by its new name." if skill.source == "shown" else "The name is only a label: ask for it as before."
    )


def _why_unused(skill: Skill, now: datetime) -> tuple[str, str]:
    if not skill.enabled:
        return "switched off", "Runs leave it out until you switch it on."
    if skill.is_retired:
        times = _format_times(skill.failures_in_a_row)
        return "retired", f"It failed {times} in a row, so the site may have changed. Switch it on to try it again."
    if skill.origin and skill.origin.day not in (None, now.date().isoformat()):
        return "out of date", "Its request named a day, so it held on that date only."
    return "out of date", "Your profile for this site has changed, and it would bring back the old way."


def _format_times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _quote(value: str) -> str:
    return f"“{collapse_whitespace(value)}”"


def _join_with_or(values: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(values[:-1]), *values[-1:]]))
