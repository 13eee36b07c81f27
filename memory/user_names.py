"""Recovers users' names from their keys, which hold only a slug and a hash of the name."""

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from asusual.core.errors import StorageError

if TYPE_CHECKING:
    from asusual.memory.store_registry import StoreRegistry

USER_NAME_KIND = "user-name"
"""The kind of the record that stores a name which cannot be derived from its slug."""


class KnownUser(NamedTuple):
    slug: str
    name: str | None
    """None if the name was not recorded and cannot be derived from the slug."""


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
    """Returns the spelling of the key's slug that hashes to the key, if any: "Ann Lee" for "ann-lee-<hash>"."""
    for separator in "- _.":
        spelling = _slug(key).replace("-", separator)
        for name in (spelling, spelling.title()):
            if stores.key(name) == key:
                return name
    return None


def _recorded_name(stores: "StoreRegistry", key: str) -> str | None:
    with suppress(StorageError):  # one damaged memory must not hide the other users
        if record := stores.by_key(key).records.get(USER_NAME_KIND, USER_NAME_KIND):
            return str(record.data["name"])
    return None
