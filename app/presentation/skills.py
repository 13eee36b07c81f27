"""Describes skills in plain words."""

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
    """A skill with the text that is displayed for it."""

    skill: Skill
    unused_label: str = ""
    """A short label such as "retired" if runs do not use the skill, and otherwise empty."""
    unused_reason: str = ""
    """A sentence that explains `unused_label`."""

    @property
    def track_record(self) -> str:
        counts = []
        if self.skill.successes:
            counts.append(f"worked {_format_times(self.skill.successes)}")
        if self.skill.failures:
            counts.append(f"failed {_format_times(self.skill.failures)}")
        return ", ".join(counts) or "not used yet"

    @property
    def example_request(self) -> str | None:
        """A request that would use this skill. None for a skill from the history, which has no fixed wording."""
        if self.skill.origin:
            return self.skill.origin.request
        examples = {slot.name: next(iter(slot.values)) for slot in self.skill.slots if slot.values}
        return self.skill.wording and fill_template(self.skill.wording, examples)

    @property
    def slots(self) -> list[tuple[str, str]]:
        """Each slot's name, with a description of where its value comes from."""
        return [(slot.name, self._slot_text(slot)) for slot in self.skill.slots]

    def _slot_text(self, slot: SkillSlot) -> str:
        other_values = [_quote(value) for value in slot.values if value != slot.default][:MAX_SLOT_VALUES_SHOWN]
        usual = slot.default and (slot.default if slot.kind == "date" else _quote(slot.default))
        if self.skill.source == "shown":
            example = next(iter(other_values), usual)
            if slot.name in SLOT_PATTERN.findall(self.skill.wording or ""):
                return f"you say which, such as {example}"
            if usual:
                return f"{usual}, as you showed it"
            return f"it needs a model, unless you put {example} in the skill’s name"
        if usual:
            why = f" ({slot.why})" if slot.why else ""
            also = f"; also {_join_with_or(other_values)}" if other_values else ""
            return f"usually {usual}{why}{also}"
        return f"you say which, such as {_join_with_or(other_values)}" if other_values else "you say which"


def build_skill_entries(skills: Sequence[Skill], habits: Sequence[Habit], now: datetime) -> list[SkillEntry]:
    """Returns an entry for each skill, with the reason why runs do not use it, if they do not."""
    # Imported here because it loads the skill learner, which `describe_run_skills` does not need.
    from asusual.nodes.retriever.offline.skills import usable_skills

    in_use = {skill.id for skill in usable_skills(skills, habits, Request(text="", now=now))}
    return [
        SkillEntry(skill) if skill.id in in_use else SkillEntry(skill, *_why_unused(skill, now)) for skill in skills
    ]


def describe_run_skills(result: RunResult, skills: Sequence[Skill]) -> list[tuple[str, Skill | None]]:
    """Returns a (label, skill) pair for each skill that the run used or created. A deleted skill is None."""
    by_id = {skill.id: skill for skill in skills}
    verb = {"done": "Replayed", "needs_input": "Replaying"}.get(result.status, "Tried")
    created = [skill for skill in skills if skill.origin and skill.origin.run_id == result.run_id]
    used = [by_id.get(skill_id) for skill_id in result.skills if by_id.get(skill_id) not in created]
    return [
        *((f"{verb} your skill:" if skill else f"{verb} a skill that is no longer kept.", skill) for skill in used),
        *(("Mended your skill:" if skill.id in result.skills else "Kept as a skill:", skill) for skill in created),
    ]


def rename_hint(skill: Skill) -> str:
    return (
        "Ask for it by its new name." if skill.source == "shown" else "The name is only a label: ask for it as before."
    )


def _why_unused(skill: Skill, now: datetime) -> tuple[str, str]:
    """Returns the `unused_label` and `unused_reason` of a skill that runs do not use."""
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
