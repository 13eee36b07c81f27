"""Builds the result of a run that is read back from the run log, or that was stopped before it returned one."""

from contextlib import suppress

from asusual.core.errors import StorageError
from asusual.core.failures import FailureCause, build_failure
from asusual.core.results import RunResult
from asusual.core.runs.site_changes import with_changes
from asusual.memory.runs.records import ENDED, STOPPED, WAITING
from asusual.memory.runs.run_log import RunLog, SavedRun

NOT_ENDED_REASON = "The run has not ended: it is still under way, or the program that ran it has stopped."


def result_of_saved_run(runs: RunLog, saved: SavedRun) -> RunResult:
    """Returns a saved run's result, marked `resumable` unless the run has ended or is waiting for a reply."""
    result = saved.result
    if saved.state not in (ENDED, WAITING, STOPPED):
        # A worker has the run, or died with it. The saved result dates from the run's start or its last pause, so the
        # run may have changed a site since, and it is no longer waiting on the question of that pause.
        if runs.changes(result.run_id):
            result = as_stopped_result(runs, result, NOT_ENDED_REASON)
        elif result.status == "needs_input":
            not_ended: dict[str, object] = {
                "status": "failed",
                "reason": NOT_ENDED_REASON,
                "failure": None,
                "questions": [],
            }
            result = result.model_copy(update=not_ended)
    return result.model_copy(update={"resumable": saved.state not in (ENDED, WAITING)})


def as_stopped_result(runs: RunLog, result: RunResult, reason: str, cause: FailureCause = "interrupted") -> RunResult:
    """Returns `result` as a failure with this reason, listing the changes that the run made to sites.

    The changes come from the journal, which also records an action that was in flight when the run stopped.
    """
    changes = result.changes
    with suppress(StorageError):
        if (journalled := runs.changes(result.run_id)) is not None:
            changes = journalled
    stopped = result.model_copy(update={"status": "failed", "stage": "environment", "questions": []})
    stopped.failure = build_failure(cause, has_changes=bool(changes))
    return with_changes(stopped, reason, changes)
