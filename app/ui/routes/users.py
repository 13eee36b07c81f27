"""Switching to another user, and adding one."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.memory.user_names import list_users, register_user
from asusual.ui.state import AppStateDep, FormResponse, UserStateDep

MAX_USER_NAME_CHARS = 100

router = APIRouter()


class UserNameForm(BaseModel):
    name: str


@router.get("/view/users")
def users_view(desk: UserStateDep, desks: AppStateDep) -> HTMLResponse:
    stores = desks.runtime.stores
    known, opened = list_users(stores), {each.user for each in desks.user_states}
    opened_slugs = {stores.key(name).rpartition("-")[0] for name in opened}
    return desk.render(
        "users",
        names=sorted(opened | {each.name for each in known if each.name}, key=str.casefold),
        unnamed=[each.slug for each in known if not each.name and each.slug not in opened_slugs],
    )


@router.post("/do/users/switch")
def switch_user(desks: AppStateDep, named: UserNameForm) -> FormResponse:
    register_user(desks.runtime.stores, named.name)
    return FormResponse(token=desks.for_user(named.name).token)


@router.post("/do/users/add")
def add_user(desks: AppStateDep, named: UserNameForm) -> FormResponse:
    name = named.name.strip()
    if not name or len(name) > MAX_USER_NAME_CHARS or not name.isprintable():
        raise InputError(f"Give a name of up to {MAX_USER_NAME_CHARS} ordinary characters.")
    for other in (each.name for each in list_users(desks.runtime.stores)):
        if other and other != name and other.casefold() == name.casefold():
            raise InputError(f"There is already a user “{other}”. Switch to them, or choose another name.")
    return switch_user(desks, UserNameForm(name=name))
