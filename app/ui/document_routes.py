"""Making the research profile, and rewording an entry. The routes for habits switch, delete and restore one."""

from fastapi import APIRouter

from asusual.ui.desk import AtDesk, Done
from asusual.ui.profile_routes import Named
from asusual.ui.undoing import undoable

router = APIRouter()


class Reworded(Named):
    text: str


@router.post("/do/documents/profile")
def make_profile(desk: AtDesk) -> Done:
    before = desk.memory.research_profile()
    notices = desk.memory.make_research_profile().notices
    if desk.memory.research_profile() == before:
        return Done(say=" ".join(notices) or "The model found nothing new that it could support with a quote.")
    return Done(go="/profile", say=" ".join(["Your research profile is ready to check.", *notices]))


@router.post("/do/inferences/edit")
def reword(desk: AtDesk, reworded: Reworded) -> Done:
    return undoable(desk, lambda: desk.memory.edit_habit(reworded.id, value=reworded.text))


@router.post("/do/inferences/reset")
def reset(desk: AtDesk, named: Named) -> Done:
    return undoable(desk, lambda: desk.memory.reset_habit(named.id))
