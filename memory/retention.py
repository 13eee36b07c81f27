"""Deletes the saved runs, with their checkpoints, that nobody has touched for a while."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

from asusual.memory.ledger import Ledger

RUN_KINDS = ("run", "journal", "browser", "worker", "cancel")
"""The records that a run leaves. Each one's id starts with the run's."""


def expire_runs(ledger: Ledger, days: float) -> int:
    """Returns how many went. A run that is under way stays, since its worker's heartbeat is one of its records."""
    oldest = datetime.now(UTC) - timedelta(days=days)
    with ledger.transaction():
        runs: defaultdict[str, dict[tuple[str, str], datetime]] = defaultdict(dict)
        for kind in RUN_KINDS:
            for id, updated in ledger.records.times(kind).items():
                runs[id.partition(":")[0]][kind, id] = updated
        expired = {run for run, records in runs.items() if max(records.values()) < oldest}
        for kind, id in (record for run in expired for record in runs[run]):
            ledger.records.delete(kind, id)
        ledger.checkpoints.clear(spared=runs.keys() - expired)
    return len(expired)
