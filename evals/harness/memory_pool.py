"""Imports each history once and leases copies of it, so that what one trial learns never reaches another."""

import asyncio
import hashlib
import shutil
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from asusual.evals.tasks import HistoryFile
from asusual.graphs.ingest import build_ingest_graph
from asusual.graphs.ingest_options import IngestOptions
from asusual.graphs.runtime import AgentRuntime
from asusual.memory.filesystem import user_folder


class MemoryPool:
    def __init__(self, runtime: AgentRuntime) -> None:
        self._runtime, self._home = runtime, runtime.settings.home.absolute()
        self._imported: set[str] = set()
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def lease(self, history: HistoryFile | None, *, private_copy: bool) -> AsyncIterator[str]:
        """Yields the name of a user whose memory holds the history.

        With `private_copy`, the memory is a copy that is deleted afterwards. Otherwise it is shared, and must only be
        read.
        """
        shared_user = hashlib.sha256(history.content if history else b"").hexdigest()[:16]
        user = uuid.uuid4().hex if private_copy else shared_user
        async with self._locks[shared_user]:
            if history and history.content and shared_user not in self._imported:
                await self._import(history, shared_user)
                self._imported.add(shared_user)
            if private_copy and shared_user in self._imported:
                await asyncio.to_thread(self._copy, shared_user, user)
        try:
            yield user
        finally:
            if private_copy:
                await asyncio.to_thread(self._remove, user)

    async def _import(self, history: HistoryFile, user: str) -> None:
        path = await asyncio.to_thread(_write_history_file, self._home / "files" / user, history)
        config = IngestOptions(path=str(path)).to_config()
        await build_ingest_graph(self._runtime).ainvoke({"user": user}, config)

    def _copy(self, source: str, user: str) -> None:
        self._runtime.stores.user(source).close()  # flushes its files before they are copied
        shutil.copytree(user_folder(self._home, source), user_folder(self._home, user))

    def _remove(self, user: str) -> None:
        self._runtime.stores.user(user).close()
        shutil.rmtree(user_folder(self._home, user), ignore_errors=True)


def _write_history_file(folder: Path, history: HistoryFile) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / history.name).write_bytes(history.content)
    return folder / history.name
