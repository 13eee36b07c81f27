"""Deletes the saved runs, with their checkpoints, that nobody has touched for a while, and old screenshots."""

from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from asusual.core.errors import StorageError
from asusual.memory.database import UserDatabase
from asusual.memory.ingestion.screenshots import EventScreenshots
from asusual.memory.profile.habit_edits import FEEDBACK_KIND

RUN_KIND, ENDED = "run", "ended"
RUN_RECORD_KINDS = (RUN_KIND, "journal", "browser", "worker", "cancel", "branch", "retrieved")
"""The records that a run leaves. Each one's id starts with the run's."""


def expire_runs(ledger: UserDatabase, days: float) -> int:
    """Returns how many went. A run that is under way stays, since its worker's heartbeat is one of its records.

    Feedback means nothing without the run that it rates, so of such a run the result is kept.
    """
    oldest = datetime.now(UTC) - timedelta(days=days)
    records = ledger.records
    with ledger.transaction():
        runs: defaultdict[str, dict[tuple[str, str], datetime]] = defaultdict(dict)
        for kind in RUN_RECORD_KINDS:
            for id, updated in records.updated_times(kind).items():
                runs[id.partition(":")[0]][kind, id] = updated
        expired = {run for run, its in runs.items() if max(its.values()) < oldest}
        rated = {id.partition(":")[0] for id in records.updated_times(FEEDBACK_KIND)}
        for kind, id in (record for run in expired for record in runs[run]):
            if kind == RUN_KIND and id in rated:
                records.set_status(RUN_KIND, id, ENDED)
            else:
                records.delete(kind, id)
        ledger.checkpoints.clear(spared=runs.keys() - expired)
        screenshots = EventScreenshots(ledger).expire(oldest)
    if screenshots:
        # While another process reads, the database's log cannot be emptied. Later writes then overwrite it.
        with suppress(StorageError):
            ledger.purge_deleted()
    return len(expired - rated)
