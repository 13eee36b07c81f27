"""Copies rows and checkpoints from one user database to another, whatever their engines."""

from itertools import groupby
from typing import Any

from langchain_core.runnables import RunnableConfig

from asusual.memory.database.checkpoints import RunCheckpoints
from asusual.memory.database.engine import DatabaseEngine

_PAGE_SIZE = 2000
_COLUMNS_BY_TABLE = {
    "events": "seq, id, slot, time, grain, site, episode, data",
    "episodes": "seq, id, start, finish, titled, summary, vector, words, data",
}


def copy_history(source: DatabaseEngine, target: DatabaseEngine) -> None:
    """Copies the events and everything learned from them. The target's tables must be empty."""
    for table, columns in _COLUMNS_BY_TABLE.items():
        last = 0
        while page := source.query(
            f"SELECT {columns} FROM {table} WHERE seq > ? ORDER BY seq LIMIT ?", (last, _PAGE_SIZE)
        ):
            _insert(target, table, columns, page)
            last = page[-1][0]
    columns = "site, stale, events, notes, habits, skills"
    _insert(target, "sites", columns, source.query(f"SELECT {columns} FROM sites"))


def copy_records(source: DatabaseEngine, target: DatabaseEngine) -> None:
    """Copies the records with their timestamps. A record that the target already has is left unchanged."""
    columns = "kind, id, status, updated, data"
    _insert(target, "records", columns, source.query(f"SELECT {columns} FROM records"))


def copy_checkpoints(source: RunCheckpoints, target: RunCheckpoints) -> None:
    try:
        with source.saver() as reader, target.saver() as writer:
            for saved in list(reader.list({"configurable": {"thread_id": source.thread}})):
                parent_id = saved.parent_config and saved.parent_config["configurable"]["checkpoint_id"]
                configurable = {**saved.config["configurable"], "thread_id": target.thread, "checkpoint_id": parent_id}
                parent: RunnableConfig = {"configurable": configurable}
                config = writer.put(parent, saved.checkpoint, saved.metadata, saved.checkpoint["channel_versions"])
                for task, writes in groupby(saved.pending_writes or [], key=lambda write: write[0]):
                    writer.put_writes(config, [(channel, value) for _, channel, value in writes], task)
    finally:
        source.close()
        target.close()


def _insert(target: DatabaseEngine, table: str, columns: str, rows: list[Any]) -> None:
    marks = ", ".join("?" * len(columns.split(",")))
    target.execute_many(f"INSERT INTO {table} ({columns}) VALUES ({marks}) ON CONFLICT DO NOTHING", rows)
