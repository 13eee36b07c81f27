"""Lists the users of a home by name. A user's key holds only a slug and a hash of the name."""

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from asusual.core.errors import StorageError

if TYPE_CHECKING:
    from asusual.memory.stores import Stores

USER_NAME = "user-name"
"""The kind of the record that holds a name which its slug does not give back."""


class KnownUser(NamedTuple):
    slug: str
    name: str | None
    """None if it was not recorded, and cannot be told from the slug."""


def known_users(stores: "Stores") -> list[KnownUser]:
    return [KnownUser(_slug(key), _from_slug(stores, key) or _recorded(stores, key)) for key in stores.all_keys()]


def register_user(stores: "Stores", name: str) -> None:
    """Creates the user's memory if it is new, and makes sure that `known_users` can name it."""
    store = stores.user(name)
    if _from_slug(stores, stores.key(name)) is None:
        store.records.put(USER_NAME, USER_NAME, {"name": name})


def _slug(key: str) -> str:
    return key.rpartition("-")[0]


def _from_slug(stores: "Stores", key: str) -> str | None:
    spellings = (_slug(key).replace("-", separator) for separator in "- _.")
    return next((name for each in spellings for name in (each, each.title()) if stores.key(name) == key), None)


def _recorded(stores: "Stores", key: str) -> str | None:
    with suppress(StorageError):  # one damaged memory must not hide the other users
        if record := stores.by_key(key).records.get(USER_NAME, USER_NAME):
            return str(record.data["name"])
    return None
