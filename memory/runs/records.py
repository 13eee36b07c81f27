"""The kinds of record that a run leaves in the database, and the statuses of a saved run."""

RUN_KIND = "run"
JOURNAL_KIND = "journal"
BROWSER_KIND = "browser"
WORKER_KIND = "worker"
CANCEL_KIND = "cancel"
RUN_RECORD_KINDS = (RUN_KIND, JOURNAL_KIND, BROWSER_KIND, WORKER_KIND, CANCEL_KIND, "branch", "retrieved")

ENDED, WAITING, STOPPED = "ended", "waiting", "stopped"


def run_id_of(record_id: str) -> str:
    """Returns the id of the run that a record belongs to. A record's id is "<run id>" or "<run id>:<entry>"."""
    return record_id.partition(":")[0]
