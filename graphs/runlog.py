"""Saved runs: their results, who is working on them, and the journal of what may have changed a site."""

import socket
import time
import uuid
from contextlib import suppress
from typing import Any

import psutil
from pydantic import BaseModel, Field

from asusual.core.errors import InputError
from asusual.core.execution import Verdict
from asusual.core.results import RunResult
from asusual.memory.store import UserStore

HEARTBEAT_S = 1.0
SILENCE_S = 30.0  # a worker on another machine that misses this many heartbeats is taken for dead
ENDED, WAITING, STOPPED = "ended", "waiting", "stopped"


class SavedRun(BaseModel):
    result: RunResult
    options: dict[str, Any] = Field(default_factory=dict)
    """The arguments that hold no secret, so that another process can resume the run."""
    state: str = ENDED
    """`ended`, `waiting` for a reply, `stopped` in mid-run, or the token of the worker that has it."""


class RunLog:
    """Every method blocks."""

    def __init__(self, store: UserStore) -> None:
        self._records = store.records

    def save(self, run: SavedRun) -> None:
        self._records.put("run", run.result.run_id, run.model_dump(mode="json", exclude={"state"}), status=run.state)

    def get(self, run_id: str) -> SavedRun:
        if (record := self._records.get("run", run_id)) is None:
            raise InputError(f"This user has no run {run_id!r}. `asusual runs` lists those there are.")
        return SavedRun(**record.data, state=record.status)

    def latest(self, limit: int | None = None) -> list[SavedRun]:
        return [SavedRun(**record.data, state=record.status) for record in self._records.list("run", limit)]

    def end(self, result: RunResult) -> None:
        """Keeps the result, and drops all that only a resume would need."""
        self.save(SavedRun(result=result))
        for kind in ("browser", "worker", "cancel"):
            self._records.delete(kind, result.run_id)
        for entry in self._records.list("journal"):
            if entry.id.startswith(f"{result.run_id}:"):
                self._records.delete("journal", entry.id)

    def claim(self, run: SavedRun) -> bool:
        """Takes a run that is waiting, stopped or left by a dead worker. Of two who try, one succeeds."""
        run_id, token = run.result.run_id, new_token()
        if run.state == ENDED or (run.state not in (WAITING, STOPPED) and self._is_alive(run)):
            return False
        if not self._records.claim("run", run_id, run.state, token):
            return False
        run.state = token
        return True

    def heartbeat(self, run_id: str) -> bool:
        """Says that this worker is still there. False once someone has asked to cancel the run."""
        self._records.put("worker", run_id, {"at": time.time()})
        return self._records.get("cancel", run_id) is None

    def ask_to_cancel(self, run_id: str) -> None:
        self._records.put("cancel", run_id, {})

    def _is_alive(self, run: SavedRun) -> bool:
        _, claimed, host, pid, born = run.state.split("|")
        if host == socket.gethostname():
            with suppress(psutil.Error):
                worker = psutil.Process(int(pid))
                return worker.status() != psutil.STATUS_ZOMBIE and abs(worker.create_time() - float(born)) < 1
            return False
        beat = self._records.get("worker", run.result.run_id)
        return time.time() - max(float(claimed), beat.data["at"] if beat else 0.0) < SILENCE_S

    def keep_browser(self, run_id: str, storage_state: dict[str, Any]) -> None:
        self._records.put("browser", run_id, storage_state)

    def kept_browser(self, run_id: str) -> dict[str, Any] | None:
        record = self._records.get("browser", run_id)
        return record.data if record else None

    def begin(self, run_id: str, deed: str) -> None:
        self._records.put("journal", f"{run_id}:{deed}", {})

    def begun(self, run_id: str, deed: str) -> bool:
        return self._records.get("journal", f"{run_id}:{deed}") is not None

    def settle(self, run_id: str, deed: str, verdict: Verdict) -> None:
        self._records.put("journal", f"{run_id}:{deed}", verdict.model_dump())

    def verdict(self, run_id: str, deed: str) -> Verdict | None:
        record = self._records.get("journal", f"{run_id}:{deed}")
        return Verdict(**record.data) if record and record.data else None

    def withdraw(self, run_id: str, deed: str) -> None:
        """The deed is known not to have reached the site."""
        self._records.delete("journal", f"{run_id}:{deed}")


def new_token() -> str:
    """Names this process, so that another can tell whether it is still alive."""
    me = psutil.Process()
    return "|".join(map(str, (uuid.uuid4().hex[:8], time.time(), socket.gethostname(), me.pid, me.create_time())))
