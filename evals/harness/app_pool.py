"""Leases each trial its own running copy of an app, and resets and reuses the copies."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from asusual.core.settings import Settings
from asusual.evals.sites.app_server import AppServer, AppServerError
from asusual.evals.sites.webarena_server import WebArenaServer
from asusual.evals.tasks import EvalTask, app_host


def browser_settings_for_apps(ports: Mapping[str, int], settings: Settings) -> dict[str, Any]:
    """Returns the settings that map each app's host name to its local port, and block all other hosts.

    Every copy of an app has the same host name, so histories and traces do not depend on the worker.
    """
    mapped = ", ".join(f"MAP {app_host(app)} 127.0.0.1:{port}" for app, port in ports.items())
    rules = f"--host-resolver-rules={mapped}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    flags = [*settings.chromium_args, rules, "--no-proxy-server"]
    return {"allowed_sites": [app_host(app) for app in ports], "chromium_args": flags, "cdp_url": None, "proxy": None}


class AppPool:
    def __init__(self) -> None:
        self._servers: list[AppServer] = []
        self._idle: dict[str, list[AppServer]] = defaultdict(list)
        self._start_errors: dict[str, str] = {}
        # An app's first start installs it, and two installations must not run at once.
        self._start_lock = asyncio.Lock()

    @asynccontextmanager
    async def lease_for_task(self, task: EvalTask) -> AsyncIterator[AppServer | WebArenaServer | None]:
        """Yields the server of the task's app, or None if the task runs on a site that the eval does not serve."""
        if task.benchmark:
            server = WebArenaServer(task.benchmark)
            try:
                yield server
            finally:
                await asyncio.to_thread(server.stop)
        elif task.site:
            async with self.lease(task.site) as app_server:
                yield app_server
        else:
            yield None

    @asynccontextmanager
    async def lease(self, name: str) -> AsyncIterator[AppServer]:
        if self._idle[name]:
            server = self._idle[name].pop()
            await asyncio.to_thread(server.reset)
        else:
            server = await self._start(name)
        try:
            yield server
        finally:
            self._idle[name].append(server)

    async def _start(self, name: str) -> AppServer:
        """Starts another copy of the app. An app that failed to start once is not tried again."""
        async with self._start_lock:
            if name in self._start_errors:
                raise AppServerError(self._start_errors[name])
            server = AppServer(name)
            self._servers.append(server)
            try:
                await asyncio.to_thread(server.start)
            except AppServerError as error:
                self._start_errors[name] = str(error)
                raise
            return server

    def close(self) -> None:
        for server in self._servers:
            server.stop()
