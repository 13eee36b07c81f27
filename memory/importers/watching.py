"""Tells when a history on disk has changed, and which of its rows are new."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from asusual.memory.importers.source import Item, Skipped

# A browser writes its newest visits to these, beside its database.
_LOGS = ("-wal", "-journal")


class Watched:
    """A file, a folder or a zip. Asking for sizes and times works on every disk, which notifications do not."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._read_as: int | None = None
        self._seen: set[int] = set()

    def has_changed(self) -> bool:
        """Since this was last asked."""
        root = Path(os.path.expanduser(self.path))  # noqa: PTH111 (Path's own raises for "~name")
        files = [Path(parent, name) for parent, _, names in os.walk(root) for name in names]
        states = set()
        for file in files or [root, *(Path(f"{root}{ending}") for ending in _LOGS)]:
            with suppress(OSError):
                status = file.stat()
                states.add((file, status.st_size, status.st_mtime_ns))
        before, self._read_as = self._read_as, hash(frozenset(states))
        return before != self._read_as

    def unseen(self, items: Iterable[Item]) -> Iterator[Item]:
        """A row is given once, so that what the user forgets does not come back with the file's next change."""
        seen = set()
        for item in items:
            seen.add(key := _key(item))
            if key not in self._seen:
                yield item
        self._seen |= seen


def _key(item: Item) -> int:
    if isinstance(item, Skipped):
        return hash(item)
    # A browser changes the title of a page's old visits too.
    said = (item.url or item.title, item.text, item.value, item.rating, item.liked, item.order, item.returned)
    return hash((item.origin or item.time, item.action, *said))
