"""The user's skills, where they came from, and the user's edits to them."""

from collections import defaultdict
from datetime import datetime

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.core.skills import Skill
from asusual.presentation.skills import SkillEntry, build_skill_entries, rename_hint
from asusual.ui.routes.profile import IdForm, ToggleForm, render_evidence
from asusual.ui.state import FormResponse, UserState, UserStateDep
from asusual.ui.undo import apply_undoable_edit

router = APIRouter()


class SkillRenameForm(BaseModel):
    id: str
    name: str


@router.get("/view/skills")
def skills_view(desk: UserStateDep, q: str = "") -> HTMLResponse:
    entries, by_site = _skill_entries(desk, desk.memory.skills()), defaultdict(list)
    for entry in entries:
        text = f"{entry.skill.name} {entry.skill.site} {entry.example_request or ''}".casefold()
        if all(word in text for word in q.casefold().split()):
            by_site[entry.skill.site].append(entry)
    # Using a skill, or switching it, must not move its row.
    groups = [(site, sorted(its, key=lambda it: it.skill.name.casefold())) for site, its in by_site.items()]
    groups.sort(key=lambda group: (*_site_sort_key(group[1]), group[0]))
    return desk.render("skills", groups=groups, total=len(entries), q=q)


@router.get("/view/skills/{skill_id}")
def skill_view(desk: UserStateDep, skill_id: str) -> HTMLResponse:
    return desk.render("skill", entry=_skill_entries(desk, [_get_skill(desk, skill_id)])[0])


@router.get("/view/evidence/skill")
def skill_evidence(desk: UserStateDep, id: str) -> HTMLResponse:
    return render_evidence(desk, _get_skill(desk, id).evidence)


@router.post("/do/skills/rename")
def rename_skill(desk: UserStateDep, renamed: SkillRenameForm) -> FormResponse:
    skill = _get_skill(desk, renamed.id)
    done = apply_undoable_edit(desk, lambda: desk.memory.edit_skill(skill.id, name=renamed.name))
    return done.model_copy(update={"say": f"{done.say} {rename_hint(skill)}"}) if done.undo else done


@router.post("/do/skills/switch")
def toggle_skill(desk: UserStateDep, switched: ToggleForm) -> FormResponse:
    return apply_undoable_edit(
        desk, lambda: desk.memory.edit_skill(_get_skill(desk, switched.id).id, enabled=switched.enabled)
    )


@router.post("/do/skills/delete")
def delete_skill(desk: UserStateDep, named: IdForm) -> FormResponse:
    return apply_undoable_edit(desk, lambda: desk.memory.delete_skill(_get_skill(desk, named.id).id), go="/skills")


def _site_sort_key(of_site: list[SkillEntry]) -> tuple[bool, bool, int]:
    """Sorts first the sites with skills from runs or showings, then those where a job is done, then the most used."""
    skills = [entry.skill for entry in of_site]
    learned = [skill.support for skill in skills if skill.source == "history"]
    return len(learned) == len(skills), not any(skill.changes_site for skill in skills), -max(learned, default=0)


def _get_skill(desk: UserState, skill_id: str) -> Skill:
    for skill in desk.memory.skills():
        if skill.id == skill_id:
            return skill
    raise InputError("That skill is no longer among your skills.")


def _skill_entries(desk: UserState, found: list[Skill]) -> list[SkillEntry]:
    return build_skill_entries(found, desk.memory.habits(), datetime.now(desk.agent.settings.zone))
