"""Detects when a history on disk has changed, and which of its rows are new."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from asusual.memory.importers.source import SQLITE_SIDECAR_SUFFIXES, EventOrSkipped, SkippedRow

# A file that changes within this time is still being written, and its last row may be incomplete.
SETTLE_SECONDS = 0.5


class HistoryWatcher:
    """Watches a file, a folder or a zip. It polls sizes and times, since not every file system has notifications."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._last_fingerprint: int | None = None
        self._seen: set[int] = set()

    def has_changed(self) -> bool:
        """Returns True once for each change, when writing has stopped. Blocks for `SETTLE_SECONDS` to check that."""
        if (fingerprint := self._fingerprint()) == self._last_fingerprint:
            return False
        time.sleep(SETTLE_SECONDS)
        if self._fingerprint() != fingerprint:
            return False
        self._last_fingerprint = fingerprint
        return True

    def _fingerprint(self) -> int:
        root = Path(os.path.expanduser(self.path))  # noqa: PTH111 (Path's own raises for "~name")
        files = [Path(parent, name) for parent, _, names in os.walk(root) for name in names]
        states = set()
        for file in files or [root, *(Path(f"{root}{suffix}") for suffix in SQLITE_SIDECAR_SUFFIXES)]:
            with suppress(OSError):
                status = file.stat()
                states.add((file, status.st_size, status.st_mtime_ns))
        return hash(frozenset(states))

    def filter_new(self, items: Iterable[EventOrSkipped]) -> Iterator[EventOrSkipped]:
        """Yields the rows that no earlier call yielded, so that forgotten events do not return with the next change."""
        seen = set()
        for item in items:
            seen.add(key := _row_key(item))
            if key not in self._seen:
                yield item
        self._seen |= seen


def _row_key(item: EventOrSkipped) -> int:
    if isinstance(item, SkippedRow):
        return hash(item)
    # The title counts only without a URL: when a page's title changes, browsers update its old visits too.
    content = (item.url or item.title, item.text, item.value, item.rating, item.liked, item.order, item.returned)
    return hash((item.origin or item.time, item.action, *content))
