"""Routes that list users, add one, and switch to one."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.memory.user_names import list_users, register_user
from asusual.ui.forms import FormResponse
from asusual.ui.state import AppStateDep, UserStateDep

MAX_USER_NAME_CHARS = 100

router = APIRouter()


class UserNameForm(BaseModel):
    name: str


@router.get("/view/users")
def users_view(user_state: UserStateDep, app_state: AppStateDep) -> HTMLResponse:
    stores = app_state.runtime.stores
    stored_users = list_users(stores)
    opened_names = {state.user for state in app_state.user_states}
    opened_slugs = {stores.key(name).rpartition("-")[0] for name in opened_names}
    names = opened_names | {user.name for user in stored_users if user.name}
    # For a user whose name was never registered, only the slug in their storage key is known.
    unnamed_slugs = [user.slug for user in stored_users if not user.name and user.slug not in opened_slugs]
    return user_state.render("users", names=sorted(names, key=str.casefold), unnamed_slugs=unnamed_slugs)


@router.post("/do/users/switch")
def switch_user(app_state: AppStateDep, form: UserNameForm) -> FormResponse:
    register_user(app_state.runtime.stores, form.name)
    return FormResponse(token=app_state.for_user(form.name).token)


@router.post("/do/users/add")
def add_user(app_state: AppStateDep, form: UserNameForm) -> FormResponse:
    name = form.name.strip()
    if not name or len(name) > MAX_USER_NAME_CHARS or not name.isprintable():
        raise InputError(f"Give a name of up to {MAX_USER_NAME_CHARS} ordinary characters.")
    for other in (user.name for user in list_users(app_state.runtime.stores)):
        if other and other != name and other.casefold() == name.casefold():
            raise InputError(f"There is already a user “{other}”. Switch to them, or choose another name.")
    return switch_user(app_state, UserNameForm(name=name))
