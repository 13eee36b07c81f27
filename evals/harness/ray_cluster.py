"""Runs trials on a Ray cluster. Each worker is an actor with its own `TrialRunner`."""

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

MAX_ATTEMPTS = 3  # a trial that loses this many workers is assumed to be the cause, and counts as crashed
CLOSE_TIMEOUT_S = 30
# These are not sent to the workers, which use their own machine's.
_PER_MACHINE_SETTINGS = {"home", "chromium", "database_url", "chroma_url"}


class _RayWorker:
    def __init__(self, overrides: Mapping[str, Any], paths: list[str]) -> None:
        self._overrides = overrides
        self._runner: TrialRunner | None = None
        # If the machines share a file system, this lets a custom role be imported without being installed.
        sys.path += [path for path in paths if path not in sys.path]

    def run(self, trial: Trial, history: HistoryFile | None) -> Trace | AsusualError:
        """Runs a trial. Our errors are returned, not raised, because Ray would wrap them in a traceback."""
        try:
            self._runner = runner = self._runner or TrialRunner(self._overrides)
            return runner.runtime.loop.call(runner.run(trial, history))
        except AsusualError as error:
            return error

    def close(self) -> None:
        if self._runner:
            self._runner.close()


class RayCluster:
    """A pool of actors with the interface of `TrialRunner`. Ray restarts a lost actor and retries its trial."""

    def __init__(self, address: str, workers: int | None, settings: Settings, overrides: Mapping[str, Any]) -> None:
        self._ray = ray = _import_ray()
        self._owns_connection = not ray.is_initialized()
        if self._owns_connection:
            _connect(ray, address)
        cpus = max(1, int(ray.cluster_resources().get("CPU", 1)))
        self.workers = min(workers or cpus, cpus)
        worker_settings = {name: getattr(settings, name) for name in settings.model_fields_set - _PER_MACHINE_SETTINGS}
        worker_settings |= {"timezone": getattr(settings.zone, "key", None)}
        worker_settings |= {name: value for name, value in overrides.items() if name not in _PER_MACHINE_SETTINGS}
        actor_class = ray.remote(num_cpus=1, max_restarts=-1, max_task_retries=MAX_ATTEMPTS - 1)(_RayWorker)
        import_paths = [os.path.abspath(path) for path in sys.path]  # noqa: PTH100
        self._actors = [actor_class.remote(worker_settings, import_paths) for _ in range(self.workers)]
        self._idle: asyncio.Queue[Any] = asyncio.Queue()
        self._ready_tasks: dict[int, asyncio.Task[None]] = {}

    async def run(self, trial: Trial, history: HistoryFile | None) -> Trace:
        if not self._ready_tasks:
            self._ready_tasks = {
                id(actor): asyncio.create_task(self._enqueue_when_ready(actor)) for actor in self._actors
            }
        actor = await self._idle.get()
        try:
            outcome: Trace | AsusualError = await actor.run.remote(trial, history)
        except self._ray.exceptions.RayError as error:
            return Trace(error=f"Ray could not run it: {str(error).strip().splitlines()[-1]}")
        finally:
            self._ready_tasks[id(actor)] = asyncio.create_task(self._enqueue_when_ready(actor))
        if isinstance(outcome, AsusualError):
            raise outcome
        return outcome

    async def _enqueue_when_ready(self, actor: Any) -> None:
        """Marks an actor idle once it is running, so that no trial waits on an actor that the cluster cannot place."""
        with suppress(self._ray.exceptions.RayError):  # the actor's next trial reports the error
            await actor.__ray_ready__.remote()
        self._idle.put_nowait(actor)

    def close(self) -> None:
        closing = [actor.close.remote() for actor in self._actors]
        self._ray.wait(closing, num_returns=len(closing), timeout=CLOSE_TIMEOUT_S)
        for actor in self._actors:
            self._ray.kill(actor)
        if self._owns_connection:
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
