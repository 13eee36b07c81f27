"""Routes that make the research profile and edit its inferences.

Inferences are toggled, deleted and restored through the routes for habits.
"""

from fastapi import APIRouter

from asusual.ui.forms import FormResponse, IdForm
from asusual.ui.state import UserStateDep
from asusual.ui.undo import apply_undoable_edit

router = APIRouter()


class InferenceEditForm(IdForm):
    text: str


@router.post("/do/documents/profile")
def make_research_profile(user_state: UserStateDep) -> FormResponse:
    before = user_state.memory.research_profile()
    notices = user_state.memory.make_research_profile().notices
    if user_state.memory.research_profile() == before:
        return FormResponse(
            message=" ".join(notices) or "The model found nothing new that it could support with a quote."
        )
    return FormResponse(redirect="/profile", message=" ".join(["Your research profile is ready to check.", *notices]))


@router.post("/do/inferences/edit")
def edit_inference(user_state: UserStateDep, form: InferenceEditForm) -> FormResponse:
    return apply_undoable_edit(user_state, lambda: user_state.memory.edit_habit(form.id, value=form.text))


@router.post("/do/inferences/reset")
def reset_inference(user_state: UserStateDep, form: IdForm) -> FormResponse:
    return apply_undoable_edit(user_state, lambda: user_state.memory.reset_habit(form.id))
