"""Saved runs: their results, who is working on them, and the journal of what may have changed a site."""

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
from asusual.memory.runs import retention
from asusual.memory.store import UserStore

HEARTBEAT_SECONDS = 1.0
WORKER_TIMEOUT_SECONDS = 30.0  # a worker that misses this many heartbeats is taken for dead
ENDED, WAITING, STOPPED = retention.ENDED, "waiting", "stopped"


class RunClaimLost(InputError):
    """The run is no longer this worker's."""


class SavedRun(BaseModel):
    result: RunResult
    options: dict[str, Any] = Field(default_factory=dict)
    """The arguments that hold no secret, so that another process can resume the run."""
    state: str = ENDED
    """`ended`, `waiting` for a reply, `stopped` in mid-run, or the token of the worker that has it."""


@dataclass
class _RunClaim:
    run_id: str
    states: set[str]
    """The token, and `ended` once this worker has ended the run."""


_current_claim: ContextVar[_RunClaim | None] = ContextVar("asusual_hold", default=None)
# This process's tokens that still stand in a ledger, because it could not be written when their runs stopped.
_abandoned_tokens: set[str] = set()


@contextmanager
def hold_claim(run: SavedRun) -> Iterator[None]:
    """In here, nothing is written for the run, and so no site is changed, once another worker has taken it over."""
    outer = _current_claim.set(_RunClaim(run.result.run_id, {run.state}))
    try:
        yield
    finally:
        _current_claim.reset(outer)


class RunLog:
    """Every method blocks."""

    def __init__(self, store: UserStore) -> None:
        self._records = store.records
        self._transaction = store.database.transaction

    @contextmanager
    def claimed_transaction(self, run_id: str) -> Iterator[None]:
        """A transaction in which the run is still this worker's. A graph that a host drives has no such claim."""
        with self._transaction():
            if (hold := _claim_on(run_id)) and (state := self._records.status("run", run_id)) not in hold.states:
                fate = "was deleted" if state is None else "was taken over by another worker"
                raise RunClaimLost(f"Run {run_id} {fate} while this worker had it, so it was stopped here.")
            yield

    def save(self, run: SavedRun) -> None:
        self._put("run", run.result.run_id, run.model_dump(mode="json", exclude={"state"}), run.state)

    def get(self, run_id: str) -> SavedRun:
        if (record := self._records.get("run", run_id)) is None:
            raise InputError(f"This user has no run {run_id!r}. To list those there are, run: asusual runs")
        return SavedRun(**record.data, state=record.status)

    def latest(self, limit: int | None = None) -> list[SavedRun]:
        return [SavedRun(**record.data, state=record.status) for record in self._records.list("run", limit)]

    def stop(self, run: SavedRun, result: RunResult) -> None:
        """Leaves the run to be resumed, even if that cannot be written down."""
        _abandoned_tokens.add(run.state)
        with self.claimed_transaction(result.run_id):
            if self._records.status("run", result.run_id) != ENDED:
                self.save(run.model_copy(update={"result": result, "state": STOPPED}))
        _abandoned_tokens.discard(run.state)

    def end(self, result: RunResult) -> None:
        """Keeps the result, and drops all that only a resume would need."""
        with self.claimed_transaction(result.run_id):
            self.save(SavedRun(result=result))
            for kind in ("browser", "worker", "cancel"):
                self._records.delete(kind, result.run_id)
            for entry in self._records.updated_times("journal"):
                if entry.startswith(f"{result.run_id}:"):
                    self._records.delete("journal", entry)
            if hold := _claim_on(result.run_id):
                hold.states.add(ENDED)

    def claim(self, run: SavedRun) -> bool:
        """Takes a run that is waiting, stopped or left by a dead worker. Of two who try, one succeeds."""
        run_id, token = run.result.run_id, new_worker_token()
        with self._transaction():
            # It may be waiting again, for another question than the one that the caller read and answered.
            if run.state == ENDED or self.is_in_progress(run) or self.get(run_id).result != run.result:
                return False
            if not self._records.compare_and_set_status("run", run_id, run.state, token):
                return False
        _abandoned_tokens.discard(run.state)
        run.state = token
        return True

    def heartbeat(self, run_id: str) -> bool:
        """Says that this worker is still there. False once someone has asked to cancel the run."""
        self._put("worker", run_id, {"at": time.time()})
        return not self.is_cancelled(run_id)

    def is_cancelled(self, run_id: str) -> bool:
        return self._records.get("cancel", run_id) is not None

    def request_cancel(self, run_id: str) -> None:
        self._records.put("cancel", run_id, {})

    def is_in_progress(self, run: SavedRun) -> bool:
        if run.state in (ENDED, WAITING, STOPPED) or run.state in _abandoned_tokens:
            return False
        _, claimed, machine, pid, born = run.state.split("|")
        if machine == _machine_id() and not _is_running(int(pid), float(born)):
            return False
        beat = self._records.get("worker", run.result.run_id)
        return time.time() - max(float(claimed), beat.data["at"] if beat else 0.0) < WORKER_TIMEOUT_SECONDS

    def save_browser_state(self, run_id: str, storage_state: dict[str, Any]) -> None:
        self._put("browser", run_id, storage_state)

    def load_browser_state(self, run_id: str) -> dict[str, Any] | None:
        record = self._records.get("browser", run_id)
        return record.data if record else None

    def record_early_replies(self, run_id: str, pause: str, early_replies: int) -> None:
        self._put("journal", f"{run_id}:{pause}", {"early": early_replies})

    def early_replies(self, run_id: str, pause: str) -> int | None:
        """How many were there before the question was put. None if it has not been."""
        record = self._records.get("journal", f"{run_id}:{pause}")
        return int(record.data["early"]) if record else None

    def recorded_question(self, run_id: str, pause: str) -> str | None:
        record = self._records.get("journal", f"{run_id}:{pause}")
        return str(record.data["question"]) if record else None

    def record_question_once(self, run_id: str, pause: str, question: str) -> str:
        """The question as it stood when this pause was first reached."""
        if (earlier := self.recorded_question(run_id, pause)) is not None:
            return earlier
        self._put("journal", f"{run_id}:{pause}", {"question": question})
        return question

    def save_changes(self, run_id: str, changes: list[Change]) -> None:
        """Written before an action and after it, so that a run that is cut off still knows what it may have done."""
        self._put("journal", f"{run_id}:changes", {"changes": [each.model_dump() for each in changes]})

    def changes(self, run_id: str) -> list[Change] | None:
        """None if the journal has none on record."""
        record = self._records.get("journal", f"{run_id}:changes")
        return [Change(**each) for each in record.data["changes"]] if record else None

    def begin_action(self, run_id: str, key: str) -> None:
        with self.claimed_transaction(run_id):
            if self.has_action_begun(run_id, key):
                raise RunClaimLost(f"Run {run_id} is being worked twice at once, so its action was not repeated here.")
            self._records.put("journal", f"{run_id}:{key}", {})

    def has_action_begun(self, run_id: str, key: str) -> bool:
        return self._records.get("journal", f"{run_id}:{key}") is not None

    def record_verdict(self, run_id: str, key: str, verdict: Verdict) -> None:
        self._put("journal", f"{run_id}:{key}", verdict.model_dump())

    def verdict(self, run_id: str, key: str) -> Verdict | None:
        record = self._records.get("journal", f"{run_id}:{key}")
        return Verdict(**record.data) if record and record.data else None

    def withdraw_action(self, run_id: str, key: str) -> None:
        """The action is known not to have reached the site."""
        with self.claimed_transaction(run_id):
            self._records.delete("journal", f"{run_id}:{key}")

    def _put(self, kind: str, id: str, data: dict[str, Any], status: str = "") -> None:
        with self.claimed_transaction(id.partition(":")[0]):
            self._records.put(kind, id, data, status)


def new_worker_token() -> str:
    """Names this process, so that another can tell whether it is still alive."""
    me = psutil.Process()
    return "|".join(map(str, (uuid.uuid4().hex[:8], time.time(), _machine_id(), me.pid, me.create_time())))


def _claim_on(run_id: str) -> _RunClaim | None:
    hold = _current_claim.get()
    return hold if hold and hold.run_id == run_id else None


@cache
def _machine_id() -> str:
    """Containers may share a host name without seeing each other's processes."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def _is_running(pid: int, born: float) -> bool:
    try:
        worker = psutil.Process(pid)
        return worker.status() != psutil.STATUS_ZOMBIE and abs(worker.create_time() - born) < 1
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)
