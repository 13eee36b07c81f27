"""Making the research profile, and rewording an entry. The routes for habits switch, delete and restore one."""

from fastapi import APIRouter

from asusual.ui.routes.profile import IdForm
from asusual.ui.state import FormResponse, UserStateDep
from asusual.ui.undo import apply_undoable_edit

router = APIRouter()


class InferenceEditForm(IdForm):
    text: str


@router.post("/do/documents/profile")
def make_research_profile(desk: UserStateDep) -> FormResponse:
    before = desk.memory.research_profile()
    notices = desk.memory.make_research_profile().notices
    if desk.memory.research_profile() == before:
        return FormResponse(say=" ".join(notices) or "The model found nothing new that it could support with a quote.")
    return FormResponse(go="/profile", say=" ".join(["Your research profile is ready to check.", *notices]))


@router.post("/do/inferences/edit")
def edit_inference(desk: UserStateDep, reworded: InferenceEditForm) -> FormResponse:
    return apply_undoable_edit(desk, lambda: desk.memory.edit_habit(reworded.id, value=reworded.text))


@router.post("/do/inferences/reset")
def reset_inference(desk: UserStateDep, named: IdForm) -> FormResponse:
    return apply_undoable_edit(desk, lambda: desk.memory.reset_habit(named.id))
