"""Lists the users of a home by name. A user's key holds only a slug and a hash of the name."""

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from asusual.core.errors import StorageError

if TYPE_CHECKING:
    from asusual.memory.store_registry import StoreRegistry

USER_NAME_KIND = "user-name"
"""The kind of the record that holds a name which its slug does not give back."""


class KnownUser(NamedTuple):
    slug: str
    name: str | None
    """None if it was not recorded, and cannot be told from the slug."""


def list_users(stores: "StoreRegistry") -> list[KnownUser]:
    return [
        KnownUser(_slug(key), _name_from_slug(stores, key) or _recorded_name(stores, key)) for key in stores.all_keys()
    ]


def register_user(stores: "StoreRegistry", name: str) -> None:
    """Creates the user's memory if it is new, and makes sure that `list_users` can name it."""
    store = stores.user(name)
    if _name_from_slug(stores, stores.key(name)) is None:
        store.records.put(USER_NAME_KIND, USER_NAME_KIND, {"name": name})


def _slug(key: str) -> str:
    return key.rpartition("-")[0]


def _name_from_slug(stores: "StoreRegistry", key: str) -> str | None:
    spellings = (_slug(key).replace("-", separator) for separator in "- _.")
    return next((name for each in spellings for name in (each, each.title()) if stores.key(name) == key), None)


def _recorded_name(stores: "StoreRegistry", key: str) -> str | None:
    with suppress(StorageError):  # one damaged memory must not hide the other users
        if record := stores.by_key(key).records.get(USER_NAME_KIND, USER_NAME_KIND):
            return str(record.data["name"])
    return None
