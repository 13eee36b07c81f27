"""Imports each history once, and lends each run a copy, so that what one trial learns never reaches another."""

import asyncio
import hashlib
import shutil
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from asusual.evals.tasks import HistoryFile
from asusual.graphs.ingest import INGEST_OPTIONS_KEY, IngestOptions, build_ingest_graph
from asusual.graphs.runtime import AgentRuntime
from asusual.memory.filesystem import user_folder


class MemoryPool:
    def __init__(self, runtime: AgentRuntime) -> None:
        self._runtime, self._home = runtime, runtime.settings.home.absolute()
        self._imported: set[str] = set()
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def lease(self, history: HistoryFile | None, *, own: bool) -> AsyncIterator[str]:
        """The name of a user with that history. One that is not `own` is shared, and so only for reading."""
        shared = hashlib.sha256(history.content if history else b"").hexdigest()[:16]
        user = uuid.uuid4().hex if own else shared
        async with self._turns[shared]:
            if history and history.content and shared not in self._imported:
                await self._import(history, shared)
                self._imported.add(shared)
            if own and shared in self._imported:
                await asyncio.to_thread(self._copy, shared, user)
        try:
            yield user
        finally:
            if own:
                await asyncio.to_thread(self._remove, user)

    async def _import(self, history: HistoryFile, user: str) -> None:
        path = await asyncio.to_thread(_write_history_file, self._home / "files" / user, history)
        config: Any = {"configurable": {INGEST_OPTIONS_KEY: IngestOptions(path=str(path))}}
        await build_ingest_graph(self._runtime).ainvoke({"user": user}, config)

    def _copy(self, source: str, user: str) -> None:
        self._runtime.stores.user(source).close()  # its files are then whole
        shutil.copytree(user_folder(self._home, source), user_folder(self._home, user))

    def _remove(self, user: str) -> None:
        self._runtime.stores.user(user).close()
        shutil.rmtree(user_folder(self._home, user), ignore_errors=True)


def _write_history_file(folder: Path, history: HistoryFile) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / history.name).write_bytes(history.content)
    return folder / history.name
