"""Formats skills for a prompt, one line each."""

from collections.abc import Iterator, Sequence

from asusual.core.skills import Skill, SkillSlot
from asusual.core.text.strings import truncate_line
from asusual.core.text.templates import SLOT_PATTERN

MAX_SKILL_STEPS_CHARS = 700
MAX_SLOT_EXAMPLES = 3
MAX_SLOT_CHOICES = 6


def skills_by_alias(skills: Sequence[Skill]) -> dict[str, Skill]:
    """Returns the reusable skills by the short ids that a model refers to them by: k1, k2 and so on."""
    return {f"k{number}": skill for number, skill in enumerate(filter(_is_reusable, skills), 1)}


def _is_reusable(skill: Skill) -> bool:
    """False if a pinned step has no slot: it would repeat one run's choice, such as that day's first row."""
    return all(SLOT_PATTERN.fullmatch(step.value or step.name or "") for step in skill.steps if step.is_pinned)


def format_skills(skills: Sequence[Skill]) -> Iterator[str]:
    for alias, skill in skills_by_alias(skills).items():
        steps = " > ".join(step.describe() for step in skill.steps).replace('"', "'")
        origin = f'did "{skill.wording}"' if skill.wording else f"done {skill.support} times by the user"
        line = f"{alias} ({origin}): {truncate_line(steps, MAX_SKILL_STEPS_CHARS)}"
        if skill.slots:
            line += f". Slots: {'; '.join(map(_format_slot, skill.slots))}"
        yield line


def _format_slot(slot: SkillSlot) -> str:
    if slot.kind == "date":
        return f"{slot.name} (YYYY-MM-DD, else today)" if slot.default else f"{slot.name} (YYYY-MM-DD)"
    hints = []
    if slot.default:
        hints.append(f"usually {truncate_line(slot.default, 120)}")
    values = list(slot.values)
    if values != [slot.default]:
        lead_in, limit = ("one of", MAX_SLOT_CHOICES) if slot.kind == "choice" else ("such as", MAX_SLOT_EXAMPLES)
        hints.append(f"{lead_in} {' | '.join(truncate_line(value, 60) for value in values[:limit])}")
    return f"{slot.name} ({', '.join(hints)})"
