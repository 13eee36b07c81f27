"""Skills as a model sees them."""

from collections.abc import Iterator, Sequence

from asusual.core.skills import Skill, SkillSlot
from asusual.core.text.strings import truncate_line
from asusual.core.text.templates import SLOT_PATTERN

MAX_SKILL_STEPS_CHARS = 700  # characters
MAX_SLOT_EXAMPLES = 3


def skills_by_alias(skills: Sequence[Skill]) -> dict[str, Skill]:
    return {f"k{number}": skill for number, skill in enumerate(filter(_is_reusable, skills), 1)}


def _is_reusable(skill: Skill) -> bool:
    """A pinned step that no slot can change holds one run's choice, such as the first row of that day."""
    return all(SLOT_PATTERN.fullmatch(step.value or step.name or "") for step in skill.steps if step.is_pinned)


def format_skills(skills: Sequence[Skill]) -> Iterator[str]:
    for alias, skill in skills_by_alias(skills).items():
        steps = truncate_line(
            " > ".join(step.describe() for step in skill.steps).replace('"', "'"), MAX_SKILL_STEPS_CHARS
        )
        made = f'did "{skill.wording}"' if skill.wording else f"done {skill.support} times by the user"
        slots = "; ".join(map(_format_slot, skill.slots))
        yield f"{alias} ({made}): {steps}{f'. Slots: {slots}' if slots else ''}"


def _format_slot(slot: SkillSlot) -> str:
    if slot.kind == "date":
        return f"{slot.name} (YYYY-MM-DD{', else today' * bool(slot.default)})"
    seen = " | ".join(
        truncate_line(each, 60) for each in list(slot.values)[: MAX_SLOT_EXAMPLES * (2 if slot.kind == "choice" else 1)]
    )
    usual = f"usually {truncate_line(slot.default, 120)}" if slot.default else None
    others = (
        None if list(slot.values) == [slot.default] else f"{'one of' if slot.kind == 'choice' else 'such as'} {seen}"
    )
    return f"{slot.name} ({', '.join(filter(None, [usual, others]))})"
