"""Where a user's paused runs are kept."""

import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiosqlite
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from asusual.core.errors import StorageError
from asusual.memory.store import UserStore

BUSY_WAIT_S = 60  # other runs of the same user write to the same file


@asynccontextmanager
async def checkpoints(store: UserStore) -> AsyncIterator[BaseCheckpointSaver[Any]]:
    """Open only while a run is under way, so that forgetting can remove the file."""
    path = store.folder / "checkpoints.sqlite"
    try:
        async with aiosqlite.connect(path, timeout=BUSY_WAIT_S) as connection:
            await connection.execute("PRAGMA secure_delete = ON")
            saver = AsyncSqliteSaver(connection)
            await saver.setup()
            yield saver
    except sqlite3.Error as error:
        raise StorageError(f"The run's checkpoints in {path} cannot be read or written: {error}.") from error
