"""Saves runs, tracks which worker has claimed each, and journals the actions that may have changed a site.

A worker claims a run by writing its token as the run's status. Every later write checks that the token is still there,
so a worker that was presumed dead cannot repeat an action after another has taken over.
"""

import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from pydantic import BaseModel, Field

from asusual.core.errors import InputError
from asusual.core.execution import Change, Verdict
from asusual.core.results import RunResult
from asusual.memory.runs.records import (
    BROWSER_KIND,
    CANCEL_KIND,
    ENDED,
    JOURNAL_KIND,
    RUN_KIND,
    STOPPED,
    WAITING,
    WORKER_KIND,
    run_id_of,
)
from asusual.memory.store import UserStore

HEARTBEAT_SECONDS = 1.0
WORKER_TIMEOUT_SECONDS = 30.0  # a worker with no heartbeat for this long is presumed dead


class RunClaimLost(InputError):
    """Another worker has taken over the run, or it was deleted."""


class SavedRun(BaseModel):
    result: RunResult
    options: dict[str, Any] = Field(default_factory=dict)
    """The run's arguments, without secrets, so that another process can resume it."""
    state: str = ENDED
    """`ended`, `waiting` for a reply, `stopped` in mid-run, or the token of the worker that has claimed it."""


@dataclass
class _RunClaim:
    run_id: str
    states: set[str]
    """The statuses under which this worker may write: its token, and also `ended` once it has ended the run."""


_current_claim: ContextVar[_RunClaim | None] = ContextVar("asusual_hold", default=None)
# The tokens of this process's stopped runs that are still in a database because it could not be written to.
_abandoned_tokens: set[str] = set()


@contextmanager
def hold_claim(run: SavedRun) -> Iterator[None]:
    """Makes this context's writes for the run fail once another worker has taken it over.

    An action is journalled before it is performed, so this also keeps the worker from changing a site.
    """
    outer = _current_claim.set(_RunClaim(run.result.run_id, {run.state}))
    try:
        yield
    finally:
        _current_claim.reset(outer)


class RunLog:
    """Reads and writes one user's saved runs. Every method blocks."""

    def __init__(self, store: UserStore) -> None:
        self._records = store.records
        self._transaction = store.database.transaction

    @contextmanager
    def claimed_transaction(self, run_id: str) -> Iterator[None]:
        """Opens a transaction, or raises `RunClaimLost` if this worker has lost its claim on the run.

        A graph that is driven by a host application has no claim, and is not checked.
        """
        with self._transaction():
            if (claim := _claim_on(run_id)) and (state := self._records.status(RUN_KIND, run_id)) not in claim.states:
                fate = "was deleted" if state is None else "was taken over by another worker"
                raise RunClaimLost(f"Run {run_id} {fate} while this worker had it, so it was stopped here.")
            yield

    def save(self, run: SavedRun) -> None:
        self._put(RUN_KIND, run.result.run_id, run.model_dump(mode="json", exclude={"state"}), run.state)

    def get(self, run_id: str) -> SavedRun:
        if (record := self._records.get(RUN_KIND, run_id)) is None:
            raise InputError(f"This user has no run {run_id!r}. To list those there are, run: asusual runs")
        return SavedRun(**record.data, state=record.status)

    def latest(self, limit: int | None = None) -> list[SavedRun]:
        return [SavedRun(**record.data, state=record.status) for record in self._records.list(RUN_KIND, limit)]

    def stop(self, run: SavedRun, result: RunResult) -> None:
        """Saves the run as stopped, so that it can be resumed. If the write fails, this process can still resume it."""
        _abandoned_tokens.add(run.state)
        with self.claimed_transaction(result.run_id):
            if self._records.status(RUN_KIND, result.run_id) != ENDED:
                self.save(run.model_copy(update={"result": result, "state": STOPPED}))
        _abandoned_tokens.discard(run.state)

    def end(self, result: RunResult) -> None:
        """Saves the result, and deletes the records that are only needed for resuming."""
        with self.claimed_transaction(result.run_id):
            self.save(SavedRun(result=result))
            for kind in (BROWSER_KIND, WORKER_KIND, CANCEL_KIND):
                self._records.delete(kind, result.run_id)
            for entry in self._records.updated_times(JOURNAL_KIND):
                if entry.startswith(f"{result.run_id}:"):
                    self._records.delete(JOURNAL_KIND, entry)
            if claim := _claim_on(result.run_id):
                claim.states.add(ENDED)

    def claim(self, run: SavedRun) -> bool:
        """Claims a run that is waiting, stopped or left by a dead worker. Of competing workers, only one gets True."""
        run_id, token = run.result.run_id, new_worker_token()
        with self._transaction():
            # The result is compared because the run may now be waiting on another question than the caller answered.
            if run.state == ENDED or self.is_in_progress(run) or self.get(run_id).result != run.result:
                return False
            if not self._records.compare_and_set_status(RUN_KIND, run_id, run.state, token):
                return False
        _abandoned_tokens.discard(run.state)
        run.state = token
        return True

    def heartbeat(self, run_id: str) -> bool:
        """Records that this worker is alive. Returns False once the run has been asked to cancel."""
        self._put(WORKER_KIND, run_id, {"at": time.time()})
        return not self.is_cancelled(run_id)

    def is_cancelled(self, run_id: str) -> bool:
        return self._records.get(CANCEL_KIND, run_id) is not None

    def request_cancel(self, run_id: str) -> None:
        self._records.put(CANCEL_KIND, run_id, {})

    def is_in_progress(self, run: SavedRun) -> bool:
        """Returns whether a live worker has claimed the run."""
        if run.state in (ENDED, WAITING, STOPPED) or run.state in _abandoned_tokens:
            return False
        _, claimed_at, machine, pid, started_at = run.state.split("|")
        if machine == _machine_id() and not _is_running(int(pid), float(started_at)):
            return False
        heartbeat = self._records.get(WORKER_KIND, run.result.run_id)
        return time.time() - max(float(claimed_at), heartbeat.data["at"] if heartbeat else 0.0) < WORKER_TIMEOUT_SECONDS

    def save_browser_state(self, run_id: str, storage_state: dict[str, Any]) -> None:
        self._put(BROWSER_KIND, run_id, storage_state)

    def load_browser_state(self, run_id: str) -> dict[str, Any] | None:
        record = self._records.get(BROWSER_KIND, run_id)
        return record.data if record else None

    def record_early_replies(self, run_id: str, pause: str, early_replies: int) -> None:
        self._put(JOURNAL_KIND, f"{run_id}:{pause}", {"early": early_replies})

    def early_replies(self, run_id: str, pause: str) -> int | None:
        """Returns how many replies had arrived before the question was asked, or None if it has not been asked."""
        record = self._records.get(JOURNAL_KIND, f"{run_id}:{pause}")
        return int(record.data["early"]) if record else None

    def recorded_question(self, run_id: str, pause: str) -> str | None:
        record = self._records.get(JOURNAL_KIND, f"{run_id}:{pause}")
        return str(record.data["question"]) if record else None

    def record_question_once(self, run_id: str, pause: str, question: str) -> str:
        """Records the question for a pause unless one is recorded already, and returns the recorded one."""
        if (earlier := self.recorded_question(run_id, pause)) is not None:
            return earlier
        self._put(JOURNAL_KIND, f"{run_id}:{pause}", {"question": question})
        return question

    def save_changes(self, run_id: str, changes: list[Change]) -> None:
        """Saves the run's changes.

        Called before and after an action, so an interrupted run knows what it may have done.
        """
        self._put(JOURNAL_KIND, f"{run_id}:changes", {"changes": [change.model_dump() for change in changes]})

    def changes(self, run_id: str) -> list[Change] | None:
        """Returns the changes from `save_changes`, or None if it has not been called."""
        record = self._records.get(JOURNAL_KIND, f"{run_id}:changes")
        return [Change(**change) for change in record.data["changes"]] if record else None

    def begin_action(self, run_id: str, key: str) -> None:
        """Journals an action before it is performed. Raises `RunClaimLost` if its key is journalled already."""
        with self.claimed_transaction(run_id):
            if self.has_action_begun(run_id, key):
                raise RunClaimLost(f"Run {run_id} is being worked twice at once, so its action was not repeated here.")
            self._records.put(JOURNAL_KIND, f"{run_id}:{key}", {})

    def has_action_begun(self, run_id: str, key: str) -> bool:
        return self._records.get(JOURNAL_KIND, f"{run_id}:{key}") is not None

    def record_verdict(self, run_id: str, key: str, verdict: Verdict) -> None:
        self._put(JOURNAL_KIND, f"{run_id}:{key}", verdict.model_dump())

    def verdict(self, run_id: str, key: str) -> Verdict | None:
        record = self._records.get(JOURNAL_KIND, f"{run_id}:{key}")
        return Verdict(**record.data) if record and record.data else None

    def withdraw_action(self, run_id: str, key: str) -> None:
        """Removes an action from the journal. Call it only if the action is known not to have reached the site."""
        with self.claimed_transaction(run_id):
            self._records.delete(JOURNAL_KIND, f"{run_id}:{key}")

    def _put(self, kind: str, record_id: str, data: dict[str, Any], status: str = "") -> None:
        with self.claimed_transaction(run_id_of(record_id)):
            self._records.put(kind, record_id, data, status)


def new_worker_token() -> str:
    """Returns a unique token that identifies this process, so that another can tell whether it is still alive."""
    process = psutil.Process()
    return "|".join(map(str, (uuid.uuid4().hex[:8], time.time(), _machine_id(), process.pid, process.create_time())))


def _claim_on(run_id: str) -> _RunClaim | None:
    claim = _current_claim.get()
    return claim if claim and claim.run_id == run_id else None


@cache
def _machine_id() -> str:
    """Identifies the boot and process namespace. Containers can share a host name but not their processes."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def _is_running(pid: int, started_at: float) -> bool:
    try:
        worker = psutil.Process(pid)
        return worker.status() != psutil.STATUS_ZOMBIE and abs(worker.create_time() - started_at) < 1
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)
