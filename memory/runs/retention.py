"""Deletes runs that have been inactive for too long, with their checkpoints, and old screenshots."""

from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from asusual.core.errors import StorageError
from asusual.memory.database import UserDatabase
from asusual.memory.ingestion.screenshots import EventScreenshots
from asusual.memory.profile.habit_edits import FEEDBACK_KIND
from asusual.memory.runs.records import ENDED, RUN_KIND, RUN_RECORD_KINDS, run_id_of


def expire_runs(database: UserDatabase, days: float) -> int:
    """Deletes the runs with no activity in the last `days` days, and returns how many.

    A run in progress is kept, since its worker's heartbeat counts as activity. A run with feedback is ended but keeps
    its result, because the feedback means nothing without it.
    """
    oldest = datetime.now(UTC) - timedelta(days=days)
    records = database.records
    with database.transaction():
        runs: defaultdict[str, dict[tuple[str, str], datetime]] = defaultdict(dict)
        for kind in RUN_RECORD_KINDS:
            for record_id, updated in records.updated_times(kind).items():
                runs[run_id_of(record_id)][kind, record_id] = updated
        expired = {run_id for run_id, times in runs.items() if max(times.values()) < oldest}
        rated = set(map(run_id_of, records.updated_times(FEEDBACK_KIND)))
        for run_id in expired:
            for kind, record_id in runs[run_id]:
                if kind == RUN_KIND and record_id in rated:
                    records.set_status(RUN_KIND, record_id, ENDED)
                else:
                    records.delete(kind, record_id)
        database.checkpoints.clear(spared=runs.keys() - expired)
        screenshots = EventScreenshots(database).expire(oldest)
    if screenshots:
        # The write-ahead log cannot be emptied while another process reads. Later writes will overwrite it.
        with suppress(StorageError):
            database.purge_deleted()
    return len(expired - rated)
