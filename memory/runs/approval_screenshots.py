"""The screenshot that goes with a waiting approval.

It is an entry of the run's journal, so it is deleted when the run ends or expires.
"""

from asusual.core.page import Screenshot
from asusual.memory.database.records import Record, RecordTable

_KIND, _SUFFIX = "journal", ":screenshot"


class ApprovalScreenshots:
    def __init__(self, records: RecordTable) -> None:
        self._records = records

    def save(self, run_id: str, screenshot: Screenshot) -> None:
        self._records.put(_KIND, run_id + _SUFFIX, screenshot.model_dump())

    def get(self, run_id: str) -> Screenshot | None:
        record = self._records.get(_KIND, run_id + _SUFFIX)
        return Screenshot(**record.data) if record else None

    def delete(self, run_id: str) -> None:
        self._records.delete(_KIND, run_id + _SUFFIX)

    def clear(self) -> None:
        """For any forgetting: an image cannot be searched for what is to be forgotten."""
        for id in self._records.updated_times(_KIND):
            if id.endswith(_SUFFIX):
                self._records.delete(_KIND, id)


def is_approval_screenshot(record: Record) -> bool:
    return record.kind == _KIND and record.id.endswith(_SUFFIX)
