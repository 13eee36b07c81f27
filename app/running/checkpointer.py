"""The checkpointer for one run. It wraps LangGraph's SQLite or PostgreSQL saver, to match the user's database."""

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
    """Opens a checkpointer for one run. Use the run's id as the thread id."""
    saver = _RunCheckpointer(store, run_id)
    try:
        yield saver
    finally:
        await asyncio.to_thread(saver.close)


class _RunCheckpointer(BaseCheckpointSaver[str]):
    """Saves checkpoints only while this worker holds the claim on the run.

    Each call runs in a thread, so that cancelling the run cannot interrupt a write.
    """

    def __init__(self, store: UserStore, run_id: str) -> None:
        super().__init__()
        self._checkpoints = store.database.checkpoints.for_run(run_id)
        self._log = RunLog(store)
        self._run_id = run_id
        self._lock = threading.Lock()
        self._is_closed = False

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        checkpoint_tuple = await self._call(lambda saver, stored_config: saver.get_tuple(stored_config), config)
        if checkpoint_tuple is None:
            return None
        return checkpoint_tuple._replace(
            config=_with_thread_id(checkpoint_tuple.config, self._run_id),
            parent_config=checkpoint_tuple.parent_config
            and _with_thread_id(checkpoint_tuple.parent_config, self._run_id),
        )

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        saved = await self._call(
            lambda saver, stored_config: saver.put(stored_config, checkpoint, metadata, new_versions), config
        )
        return _with_thread_id(saved, self._run_id)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await self._call(
            lambda saver, stored_config: saver.put_writes(stored_config, writes, task_id, task_path), config
        )

    def get_next_version(self, current: str | None, channel: None) -> str:
        """Returns a channel's next version, in the format that both of LangGraph's savers use."""
        return f"{int((current or '0').partition('.')[0]) + 1:032}.{random.random():016}"

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._checkpoints.close()

    async def _call(
        self, operation: Callable[[BaseCheckpointSaver[str], RunnableConfig], T], config: RunnableConfig
    ) -> T:
        """Calls `operation` with the underlying saver, and a config that has the thread id used in the database."""

        def work() -> T:
            with self._lock:
                if self._is_closed:
                    raise asyncio.CancelledError
                with self._log.claimed_transaction(self._run_id), self._checkpoints.saver() as saver:
                    return operation(saver, _with_thread_id(config, self._checkpoints.thread))

        return await asyncio.to_thread(work)


def _with_thread_id(config: RunnableConfig, thread_id: str) -> RunnableConfig:
    return {**config, "configurable": {**config["configurable"], "thread_id": thread_id}}
