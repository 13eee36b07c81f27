"""Skills as a model sees them."""

from collections.abc import Iterator, Sequence

from asusual.core.skills import Skill, SkillSlot
from asusual.core.templates import SLOT
from asusual.tools.chat.prompting import clip

LONGEST_STEPS = 700  # characters
MOST_EXAMPLES = 3


def by_alias(skills: Sequence[Skill]) -> dict[str, Skill]:
    return {f"k{number}": skill for number, skill in enumerate(filter(_suits_other_requests, skills), 1)}


def _suits_other_requests(skill: Skill) -> bool:
    """A pinned step that no slot can change holds one run's choice, such as the first row of that day."""
    return all(SLOT.fullmatch(step.value or step.name or "") for step in skill.steps if step.is_pinned)


def skill_lines(skills: Sequence[Skill]) -> Iterator[str]:
    for alias, skill in by_alias(skills).items():
        steps = clip(" > ".join(step.describe() for step in skill.steps).replace('"', "'"), LONGEST_STEPS)
        made = f'did "{skill.wording}"' if skill.wording else f"done {skill.support} times by the user"
        slots = "; ".join(map(_slot_text, skill.slots))
        yield f"{alias} ({made}): {steps}{f'. Slots: {slots}' if slots else ''}"


def _slot_text(slot: SkillSlot) -> str:
    if slot.kind == "date":
        return f"{slot.name} (YYYY-MM-DD{', else today' * bool(slot.default)})"
    seen = " | ".join(
        clip(each, 60) for each in list(slot.values)[: MOST_EXAMPLES * (2 if slot.kind == "choice" else 1)]
    )
    usual = f"usually {clip(slot.default, 120)}" if slot.default else None
    others = (
        None if list(slot.values) == [slot.default] else f"{'one of' if slot.kind == 'choice' else 'such as'} {seen}"
    )
    return f"{slot.name} ({', '.join(filter(None, [usual, others]))})"
