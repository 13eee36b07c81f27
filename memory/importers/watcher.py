"""Tells when a history on disk has changed, and which of its rows are new."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from asusual.memory.importers.source import EventOrSkipped, SkippedRow

# A browser writes its newest visits to these, beside its database.
_SIDECAR_SUFFIXES = ("-wal", "-journal")
# A file that changes within this time is still being written, and its last row may be half a row.
SETTLE_SECONDS = 0.5


class HistoryWatcher:
    """A file, a folder or a zip. Asking for sizes and times works on every disk, which notifications do not."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._read_as: int | None = None
        self._seen: set[int] = set()

    def has_changed(self) -> bool:
        """Whether it has changed since this last said so, and is now at rest."""
        if (state := self._state()) == self._read_as:
            return False
        time.sleep(SETTLE_SECONDS)
        if self._state() != state:
            return False
        self._read_as = state
        return True

    def _state(self) -> int:
        root = Path(os.path.expanduser(self.path))  # noqa: PTH111 (Path's own raises for "~name")
        files = [Path(parent, name) for parent, _, names in os.walk(root) for name in names]
        states = set()
        for file in files or [root, *(Path(f"{root}{ending}") for ending in _SIDECAR_SUFFIXES)]:
            with suppress(OSError):
                status = file.stat()
                states.add((file, status.st_size, status.st_mtime_ns))
        return hash(frozenset(states))

    def filter_new(self, items: Iterable[EventOrSkipped]) -> Iterator[EventOrSkipped]:
        """A row is given once, so that what the user forgets does not come back with the file's next change."""
        seen = set()
        for item in items:
            seen.add(key := _row_key(item))
            if key not in self._seen:
                yield item
        self._seen |= seen


def _row_key(item: EventOrSkipped) -> int:
    if isinstance(item, SkippedRow):
        return hash(item)
    # A browser changes the title of a page's old visits too.
    said = (item.url or item.title, item.text, item.value, item.rating, item.liked, item.order, item.returned)
    return hash((item.origin or item.time, item.action, *said))
