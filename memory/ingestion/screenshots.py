"""Stores the screenshots of a user's events, each as a record under its event's id."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from asusual.memory.database import UserDatabase

SCREENSHOT_KIND = "screenshot"
# Bounds the space used: a screenshot takes about 60 kB, and never over 150 kB.
MAX_SCREENSHOTS = 2_000


class EventScreenshots:
    """Every screenshot is a JPEG in base64, as `to_small_jpeg` makes them."""

    def __init__(self, database: UserDatabase) -> None:
        self._records = database.records

    def event_ids(self) -> set[str]:
        return set(self._records.updated_times(SCREENSHOT_KIND))

    def get(self, event_id: str) -> str | None:
        record = self._records.get(SCREENSHOT_KIND, event_id)
        return record.data.get("jpeg") if record else None

    def save(self, by_event_id: Mapping[str, str]) -> int:
        """Saves the screenshots, deletes the earliest saved beyond the limit, and returns how many it deleted."""
        for event_id, jpeg in by_event_id.items():
            self._records.put(SCREENSHOT_KIND, event_id, {"jpeg": jpeg})
        saved = self._records.updated_times(SCREENSHOT_KIND)
        return self.delete(sorted(saved, key=lambda event_id: (saved[event_id], event_id))[:-MAX_SCREENSHOTS])

    def expire(self, saved_before: datetime) -> int:
        """Deletes the screenshots saved before this time, and returns how many there were."""
        saved = self._records.updated_times(SCREENSHOT_KIND)
        return self.delete(event_id for event_id, time in saved.items() if time < saved_before)

    def delete(self, event_ids: Iterable[str]) -> int:
        """Deletes these events' screenshots, and returns how many there were."""
        present = self.event_ids().intersection(event_ids)
        for event_id in present:
            self._records.delete(SCREENSHOT_KIND, event_id)
        return len(present)
