"""The screenshots of a user's events. Each is a record in the ledger, under its event's id."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from asusual.memory.database import UserDatabase

SCREENSHOT_KIND = "screenshot"
# At about 60 kB each, and never over 150.
MAX_SCREENSHOTS = 2_000


class EventScreenshots:
    """Every screenshot is a JPEG in base64, as `small_jpeg` makes them."""

    def __init__(self, ledger: UserDatabase) -> None:
        self._records = ledger.records

    def event_ids(self) -> set[str]:
        return set(self._records.updated_times(SCREENSHOT_KIND))

    def get(self, event_id: str) -> str | None:
        record = self._records.get(SCREENSHOT_KIND, event_id)
        return record.data.get("jpeg") if record else None

    def save(self, by_event_id: Mapping[str, str]) -> int:
        """Returns how many were deleted to stay within the limit. Those that were saved first go first."""
        for event_id, jpeg in by_event_id.items():
            self._records.put(SCREENSHOT_KIND, event_id, {"jpeg": jpeg})
        saved = self._records.updated_times(SCREENSHOT_KIND)
        return self.delete(sorted(saved, key=lambda id: (saved[id], id))[:-MAX_SCREENSHOTS])

    def expire(self, saved_before: datetime) -> int:
        return self.delete(
            id for id, saved in self._records.updated_times(SCREENSHOT_KIND).items() if saved < saved_before
        )

    def delete(self, event_ids: Iterable[str]) -> int:
        """Returns how many of those events had a screenshot."""
        present = self.event_ids().intersection(event_ids)
        for event_id in present:
            self._records.delete(SCREENSHOT_KIND, event_id)
        return len(present)
