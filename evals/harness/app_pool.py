"""Lends each trial a copy of an app that no other is using."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from asusual.core.settings import Settings
from asusual.evals.sites.app_server import AppServer, AppServerError
from asusual.evals.sites.webarena_server import WebArenaServer
from asusual.evals.tasks import EvalTask


def browser_settings_for_apps(ports: Mapping[str, int], settings: Settings) -> dict[str, Any]:
    """The browser knows each copy of an app by one name, so histories and traces are alike on every worker."""
    mapped = ", ".join(f"MAP {app}.test 127.0.0.1:{port}" for app, port in ports.items())
    rules = f"--host-resolver-rules={mapped}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    flags = [*settings.chromium_args, rules, "--no-proxy-server"]
    return {"allowed_sites": [f"{app}.test" for app in ports], "chromium_args": flags, "cdp_url": None, "proxy": None}


class AppPool:
    def __init__(self) -> None:
        self._all: list[AppServer] = []
        self._idle: dict[str, list[AppServer]] = defaultdict(list)
        self._broken: dict[str, str] = {}
        # The first start installs the app, which two must not do at once.
        self._starting = asyncio.Lock()

    @asynccontextmanager
    async def lease_for_task(self, task: EvalTask) -> AsyncIterator[AppServer | WebArenaServer | None]:
        """The app that a task runs on. None if it runs on a site that the eval does not serve."""
        if task.benchmark:
            server = WebArenaServer(task.benchmark)
            try:
                yield server
            finally:
                await asyncio.to_thread(server.stop)
        elif task.site:
            async with self.lease(task.site) as site:
                yield site
        else:
            yield None

    @asynccontextmanager
    async def lease(self, name: str) -> AsyncIterator[AppServer]:
        if self._idle[name]:
            site = self._idle[name].pop()
            await asyncio.to_thread(site.reset)
        else:
            site = await self._start(name)
        try:
            yield site
        finally:
            self._idle[name].append(site)

    async def _start(self, name: str) -> AppServer:
        async with self._starting:
            if name in self._broken:
                raise AppServerError(self._broken[name])
            self._all.append(site := AppServer(name))
            try:
                await asyncio.to_thread(site.start)
            except AppServerError as error:
                self._broken[name] = str(error)
                raise
            return site

    def close(self) -> None:
        for site in self._all:
            site.stop()
