"""Where runs that have not ended are kept: a SQLite file each, so that runs never wait for each other."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiosqlite
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from asusual.core.errors import StorageError
from asusual.memory.store import UserStore


def _file(store: UserStore, run_id: str) -> Path:
    return store.folder / "checkpoints" / f"{run_id}.sqlite"


@asynccontextmanager
async def checkpoints(store: UserStore, run_id: str) -> AsyncIterator[BaseCheckpointSaver[Any]]:
    path = _file(store, run_id)
    try:
        await asyncio.to_thread(path.parent.mkdir, mode=0o700, exist_ok=True)
    except OSError as error:
        raise StorageError(f"{path.parent} cannot be made: {error.strerror}.") from error
    try:
        async with aiosqlite.connect(path) as connection:
            try:
                yield AsyncSqliteSaver(connection)
            finally:
                # A write that was cancelled halfway would hold its lock until it is garbage-collected.
                await connection.rollback()
    except sqlite3.Error as error:
        raise StorageError(f"The run's checkpoints in {path} cannot be read or written: {error}.") from error


async def drop_checkpoints(store: UserStore, run_id: str) -> None:
    for suffix in ("", "-wal", "-shm"):
        await asyncio.to_thread(Path(f"{_file(store, run_id)}{suffix}").unlink, missing_ok=True)
