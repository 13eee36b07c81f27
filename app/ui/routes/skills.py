"""Routes that show, rename, toggle and delete the user's skills."""

from collections import defaultdict
from datetime import datetime

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.core.skills import Skill
from asusual.presentation.skills import SkillEntry, build_skill_entries, rename_hint
from asusual.ui.forms import FormResponse, IdForm, ToggleForm
from asusual.ui.state import UserState, UserStateDep
from asusual.ui.undo import apply_undoable_edit

router = APIRouter()


class SkillRenameForm(BaseModel):
    id: str
    name: str


@router.get("/view/skills")
def skills_view(user_state: UserStateDep, q: str = "") -> HTMLResponse:
    entries = _skill_entries(user_state, user_state.memory.skills())
    by_site = defaultdict(list)
    for entry in entries:
        text = f"{entry.skill.name} {entry.skill.site} {entry.example_request or ''}".casefold()
        if all(word in text for word in q.casefold().split()):
            by_site[entry.skill.site].append(entry)
    # Rows are sorted by name, so that using or toggling a skill does not move it.
    for site_entries in by_site.values():
        site_entries.sort(key=lambda entry: entry.skill.name.casefold())
    sites = sorted(by_site, key=lambda site: (_site_sort_key(by_site[site]), site))
    groups = [(site, by_site[site]) for site in sites]
    return user_state.render("skills", groups=groups, total=len(entries), q=q)


@router.get("/view/skills/{skill_id}")
def skill_view(user_state: UserStateDep, skill_id: str) -> HTMLResponse:
    return user_state.render("skill", entry=_skill_entries(user_state, [get_skill(user_state, skill_id)])[0])


@router.post("/do/skills/rename")
def rename_skill(user_state: UserStateDep, form: SkillRenameForm) -> FormResponse:
    skill = get_skill(user_state, form.id)
    response = apply_undoable_edit(user_state, lambda: user_state.memory.edit_skill(skill.id, name=form.name))
    if response.undo:
        response.message = f"{response.message} {rename_hint(skill)}"
    return response


@router.post("/do/skills/switch")
def toggle_skill(user_state: UserStateDep, form: ToggleForm) -> FormResponse:
    return apply_undoable_edit(
        user_state, lambda: user_state.memory.edit_skill(get_skill(user_state, form.id).id, enabled=form.enabled)
    )


@router.post("/do/skills/delete")
def delete_skill(user_state: UserStateDep, form: IdForm) -> FormResponse:
    return apply_undoable_edit(
        user_state, lambda: user_state.memory.delete_skill(get_skill(user_state, form.id).id), redirect="/skills"
    )


def _site_sort_key(entries: list[SkillEntry]) -> tuple[bool, bool, int]:
    """Returns the sort key for one site's skills.

    Sites with a skill from a run or a demonstration come first, then sites with a skill that changes something, then
    those whose best learned skill has the most support.
    """
    skills = [entry.skill for entry in entries]
    supports = [skill.support for skill in skills if skill.source == "history"]
    all_from_history = len(supports) == len(skills)
    all_read_only = not any(skill.changes_site for skill in skills)
    return all_from_history, all_read_only, -max(supports, default=0)


def get_skill(user_state: UserState, skill_id: str) -> Skill:
    for skill in user_state.memory.skills():
        if skill.id == skill_id:
            return skill
    raise InputError("That skill is no longer among your skills.")


def _skill_entries(user_state: UserState, skills: list[Skill]) -> list[SkillEntry]:
    return build_skill_entries(skills, user_state.memory.habits(), datetime.now(user_state.agent.settings.zone))
