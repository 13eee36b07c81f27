"""Looks up and edits a user's skills."""

from typing import Any

from asusual.core.errors import InputError
from asusual.core.skills import Skill
from asusual.memory.store import UserStore


def find_skill(store: UserStore, skill_id: str) -> Skill:
    """Returns the one skill whose id starts with `skill_id`, or raises `InputError`."""
    prefix = skill_id.strip()
    matches = [skill for skill in store.skills() if prefix and skill.id.startswith(prefix)]
    if len(matches) != 1:
        problem = f"{len(matches)} skills have ids that start with" if matches else "There is no skill"
        raise InputError(f"{problem} “{skill_id}”. To list them: asusual skills")
    return matches[0]


def edit_skill(store: UserStore, skill_id: str, name: str | None, enabled: bool | None) -> Skill:
    """Renames a skill or switches it off or on, as one change that can be undone. None leaves a field as it is."""
    # Imported here because the skill learner is slow to import.
    from asusual.memory.skills.from_demonstration import skill_fields_from_name, validate_skill_name

    skill = find_skill(store, skill_id)
    changes: dict[str, Any] = {}
    if name is not None:
        changes["name"] = validate_skill_name(name)
    if name is not None and skill.source == "shown":
        changes = skill_fields_from_name(skill, changes["name"])
        if conflicts := store.skill_store.find_name_conflicts(skill.model_copy(update=changes)):
            raise InputError(f"Another skill for {skill.site} is called “{conflicts[0].name}”. Choose another name.")
    if enabled is not None:
        changes |= {"enabled": enabled, "failures_in_a_row": 0}
    with store.profile_change():
        return store.skill_store.update(skill.id, lambda _: changes) or skill
