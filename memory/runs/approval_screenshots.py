"""Stores the screenshot that is shown with a pending approval.

It is an entry in the run's journal, so it is deleted when the run ends or expires.
"""

from asusual.core.page import Screenshot
from asusual.memory.database.records import Record, RecordTable
from asusual.memory.runs.records import JOURNAL_KIND

_SUFFIX = ":screenshot"


class ApprovalScreenshots:
    def __init__(self, records: RecordTable) -> None:
        self._records = records

    def save(self, run_id: str, screenshot: Screenshot) -> None:
        self._records.put(JOURNAL_KIND, run_id + _SUFFIX, screenshot.model_dump())

    def get(self, run_id: str) -> Screenshot | None:
        record = self._records.get(JOURNAL_KIND, run_id + _SUFFIX)
        return Screenshot(**record.data) if record else None

    def delete(self, run_id: str) -> None:
        self._records.delete(JOURNAL_KIND, run_id + _SUFFIX)

    def clear(self) -> None:
        """Deletes all of them. Every forget operation does this, because an image cannot be searched for text."""
        for record_id in self._records.updated_times(JOURNAL_KIND):
            if record_id.endswith(_SUFFIX):
                self._records.delete(JOURNAL_KIND, record_id)


def is_approval_screenshot(record: Record) -> bool:
    return record.kind == JOURNAL_KIND and record.id.endswith(_SUFFIX)
