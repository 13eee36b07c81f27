"""Switching to another user, and adding one."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.memory.user_names import known_users, register_user
from asusual.ui.desk import AtDesk, AtDesks, Done

LONGEST_NAME = 100

router = APIRouter()


class Named(BaseModel):
    name: str


@router.get("/view/users")
def users(desk: AtDesk, desks: AtDesks) -> HTMLResponse:
    stores = desks.runtime.stores
    known, opened = known_users(stores), {each.user for each in desks.all}
    opened_slugs = {stores.key(name).rpartition("-")[0] for name in opened}
    return desk.render(
        "users",
        names=sorted(opened | {each.name for each in known if each.name}, key=str.casefold),
        unnamed=[each.slug for each in known if not each.name and each.slug not in opened_slugs],
    )


@router.post("/do/users/switch")
def switch(desks: AtDesks, named: Named) -> Done:
    register_user(desks.runtime.stores, named.name)
    return Done(token=desks.open(named.name).token)


@router.post("/do/users/add")
def add(desks: AtDesks, named: Named) -> Done:
    name = named.name.strip()
    if not name or len(name) > LONGEST_NAME or not name.isprintable():
        raise InputError(f"Give a name of up to {LONGEST_NAME} ordinary characters.")
    for other in (each.name for each in known_users(desks.runtime.stores)):
        if other and other != name and other.casefold() == name.casefold():
            raise InputError(f"There is already a user “{other}”. Switch to them, or choose another name.")
    return switch(desks, Named(name=name))
