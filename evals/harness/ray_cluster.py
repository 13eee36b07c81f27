"""Runs trials on a Ray cluster: an actor a worker, each with a lab of its own."""

import asyncio
import logging
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from asusual.core.errors import AsusualError, InputError, SettingsError
from asusual.core.settings import Settings
from asusual.core.utils.telemetry import OPT_OUT_VARIABLES, without_telemetry
from asusual.evals.harness.trial_runner import TrialRunner
from asusual.evals.tasks import HistoryFile
from asusual.evals.trial import Trace, Trial

MAX_ATTEMPTS = 3  # a trial that has taken this many workers with it is the cause, and counts as crashed
CLOSE_TIMEOUT_S = 30
# Each machine has its own.
_PER_MACHINE_SETTINGS = {"home", "chromium", "database_url", "chroma_url"}


class _RayWorker:
    def __init__(self, given: Mapping[str, Any], paths: list[str]) -> None:
        self._given = given
        self._lab: TrialRunner | None = None
        # Where the machines share folders, a role of the user's own is then found without being installed.
        sys.path += [path for path in paths if path not in sys.path]

    def run(self, trial: Trial, history: HistoryFile | None) -> Trace | AsusualError:
        """Ray would wrap a raised error in a traceback."""
        try:
            self._lab = lab = self._lab or TrialRunner(self._given)
            return lab.runtime.loop.call(lab.run(trial, history))
        except AsusualError as error:
            return error

    def close(self) -> None:
        if self._lab:
            self._lab.close()


class RayCluster:
    """Ray places the actors, restarts a lost one, and runs its trial again."""

    def __init__(self, address: str, workers: int | None, settings: Settings, given: Mapping[str, Any]) -> None:
        self._ray = ray = _import_ray()
        self._joined = not ray.is_initialized()
        if self._joined:
            _connect(ray, address)
        cpus = max(1, int(ray.cluster_resources().get("CPU", 1)))
        self.workers = min(workers or cpus, cpus)
        chosen = {name: getattr(settings, name) for name in settings.model_fields_set - _PER_MACHINE_SETTINGS}
        chosen |= {"timezone": getattr(settings.zone, "key", None)}
        chosen |= {name: value for name, value in given.items() if name not in _PER_MACHINE_SETTINGS}
        actor = ray.remote(num_cpus=1, max_restarts=-1, max_task_retries=MAX_ATTEMPTS - 1)(_RayWorker)
        self._actors = [actor.remote(chosen, [os.path.abspath(p) for p in sys.path]) for _ in range(self.workers)]  # noqa: PTH100
        self._idle: asyncio.Queue[Any] = asyncio.Queue()
        self._admitting: dict[int, asyncio.Task[None]] = {}

    async def run(self, trial: Trial, history: HistoryFile | None) -> Trace:
        self._admitting = self._admitting or {id(each): asyncio.create_task(self._admit(each)) for each in self._actors}
        actor = await self._idle.get()
        try:
            outcome: Trace | AsusualError = await actor.run.remote(trial, history)
        except self._ray.exceptions.RayError as error:
            return Trace(error=f"Ray could not run it: {str(error).strip().splitlines()[-1]}")
        finally:
            self._admitting[id(actor)] = asyncio.create_task(self._admit(actor))
        if isinstance(outcome, AsusualError):
            raise outcome
        return outcome

    async def _admit(self, actor: Any) -> None:
        """An actor that a busy or shrunken cluster has no room for gets no trial to sit on."""
        with suppress(self._ray.exceptions.RayError):  # its next trial will say why
            await actor.__ray_ready__.remote()
        self._idle.put_nowait(actor)

    def close(self) -> None:
        closing = [actor.close.remote() for actor in self._actors]
        self._ray.wait(closing, num_returns=len(closing), timeout=CLOSE_TIMEOUT_S)
        for actor in self._actors:
            self._ray.kill(actor)
        if self._joined:
            self._ray.shutdown()


def _import_ray() -> Any:
    try:
        with without_telemetry():
            # Under `uv run`, Ray would upload the working folder to the cluster, `.env` and all.
            os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
            import ray
    except ImportError as error:
        raise SettingsError(f"--ray needs the ray extra ({error}). Install asusual[ray].") from None
    return ray


def _connect(ray: Any, address: str) -> None:
    if address.strip() in ("", "local"):
        raise InputError("--ray takes the address of a running cluster. On one machine, use --workers.")
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, runtime_env={"env_vars": OPT_OUT_VARIABLES})
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or "it does not answer"
        raise InputError(f"The Ray cluster at {address} cannot be joined: {cause}. Check “ray status”.") from None
