"""The checkpointer for one run: LangGraph's for SQLite or for PostgreSQL, whichever holds the user's ledger."""

import asyncio
import random
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)

from asusual.memory.runs.run_log import RunLog
from asusual.memory.store import UserStore

T = TypeVar("T")


@asynccontextmanager
async def open_checkpointer(store: UserStore, run_id: str) -> AsyncIterator[BaseCheckpointSaver[Any]]:
    """Its thread id is the run's id."""
    saver = _RunCheckpointer(store, run_id)
    try:
        yield saver
    finally:
        await asyncio.to_thread(saver.close)


class _RunCheckpointer(BaseCheckpointSaver[str]):
    """Saves only while the run is this worker's, and in a thread, where cancelling cannot cut a write in half."""

    def __init__(self, store: UserStore, run_id: str) -> None:
        super().__init__()
        self._kept = store.database.checkpoints.for_run(run_id)
        self._log, self._run_id = RunLog(store), run_id
        self._turn = threading.Lock()
        self._is_closed = False

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        found = await self._call(lambda saver, at: saver.get_tuple(at), config)
        return found and found._replace(
            config=_with_thread_id(found.config, self._run_id),
            parent_config=found.parent_config and _with_thread_id(found.parent_config, self._run_id),
        )

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        saved = await self._call(lambda saver, at: saver.put(at, checkpoint, metadata, new_versions), config)
        return _with_thread_id(saved, self._run_id)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await self._call(lambda saver, at: saver.put_writes(at, writes, task_id, task_path), config)

    def get_next_version(self, current: str | None, channel: None) -> str:
        """As both of LangGraph's savers number a channel's versions."""
        return f"{int((current or '0').partition('.')[0]) + 1:032}.{random.random():016}"

    def close(self) -> None:
        with self._turn:
            self._is_closed = True
            self._kept.close()

    async def _call(self, use: Callable[[BaseCheckpointSaver[str], RunnableConfig], T], config: RunnableConfig) -> T:
        def work() -> T:
            with self._turn:
                if self._is_closed:
                    raise asyncio.CancelledError
                with self._log.claimed_transaction(self._run_id), self._kept.saver() as saver:
                    return use(saver, _with_thread_id(config, self._kept.thread))

        return await asyncio.to_thread(work)


def _with_thread_id(config: RunnableConfig, thread_id: str) -> RunnableConfig:
    return {**config, "configurable": {**config["configurable"], "thread_id": thread_id}}
