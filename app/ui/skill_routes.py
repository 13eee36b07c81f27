"""The user's skills, where they came from, and the user's edits to them."""

from collections import defaultdict
from datetime import datetime

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.core.skills import Skill
from asusual.skill_wording import SkillEntry, after_renaming, entries_of
from asusual.ui.desk import AtDesk, Desk, Done
from asusual.ui.profile_routes import Named, Switched, render_events
from asusual.ui.undoing import undoable

router = APIRouter()


class Renamed(BaseModel):
    id: str
    name: str


@router.get("/view/skills")
def skills(desk: AtDesk, q: str = "") -> HTMLResponse:
    entries, by_site = _entries(desk, desk.memory.skills()), defaultdict(list)
    for entry in entries:
        text = f"{entry.skill.name} {entry.skill.site} {entry.example or ''}".casefold()
        if all(word in text for word in q.casefold().split()):
            by_site[entry.skill.site].append(entry)
    # Using a skill, or switching it, must not move its row.
    groups = [(site, sorted(its, key=lambda it: it.skill.name.casefold())) for site, its in by_site.items()]
    groups.sort(key=lambda group: (*_prominence(group[1]), group[0]))
    return desk.render("skills", groups=groups, total=len(entries), q=q)


@router.get("/view/skills/{skill_id}")
def one_skill(desk: AtDesk, skill_id: str) -> HTMLResponse:
    return desk.render("skill", entry=_entries(desk, [_skill(desk, skill_id)])[0])


@router.get("/view/evidence/skill")
def evidence(desk: AtDesk, id: str) -> HTMLResponse:
    return render_events(desk, _skill(desk, id).evidence)


@router.post("/do/skills/rename")
def rename(desk: AtDesk, renamed: Renamed) -> Done:
    skill = _skill(desk, renamed.id)
    done = undoable(desk, lambda: desk.memory.edit_skill(skill.id, name=renamed.name))
    return done.model_copy(update={"say": f"{done.say} {after_renaming(skill)}"}) if done.undo else done


@router.post("/do/skills/switch")
def switch(desk: AtDesk, switched: Switched) -> Done:
    return undoable(desk, lambda: desk.memory.edit_skill(_skill(desk, switched.id).id, enabled=switched.enabled))


@router.post("/do/skills/delete")
def delete(desk: AtDesk, named: Named) -> Done:
    return undoable(desk, lambda: desk.memory.delete_skill(_skill(desk, named.id).id), go="/skills")


def _prominence(of_site: list[SkillEntry]) -> tuple[bool, bool, int]:
    """Sorts first the sites with skills from runs or showings, then those where a job is done, then the most used."""
    skills = [entry.skill for entry in of_site]
    learned = [skill.support for skill in skills if skill.source == "history"]
    return len(learned) == len(skills), not any(skill.changes_site for skill in skills), -max(learned, default=0)


def _skill(desk: Desk, skill_id: str) -> Skill:
    for skill in desk.memory.skills():
        if skill.id == skill_id:
            return skill
    raise InputError("That skill is no longer among your skills.")


def _entries(desk: Desk, found: list[Skill]) -> list[SkillEntry]:
    return entries_of(found, desk.memory.habits(), datetime.now(desk.agent.settings.zone))
