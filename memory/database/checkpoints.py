"""The checkpoints of one user's runs: the graph reads and writes them, forgetting and retention drop them."""

import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from asusual.memory.filesystem import make_private_folder, storage_error

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.checkpoint.sqlite import SqliteSaver


class RunCheckpoints(Protocol):
    """For one thread at a time."""

    thread: str
    """The thread id that the saver keeps them under."""

    def saver(self) -> AbstractContextManager["BaseCheckpointSaver[str]"]: ...

    def close(self) -> None: ...


class CheckpointStore(Protocol):
    def for_run(self, run_id: str) -> RunCheckpoints: ...

    def raw_text(self, run_id: str) -> str:
        """All that is kept of a run that has not ended. LangGraph packs strings as they are, so it can be searched."""

    def drop(self, run_id: str) -> None: ...

    def clear(self, spared: Collection[str] = ()) -> None:
        """Drops those of every run but these."""


class _SqliteRunCheckpoints:
    def __init__(self, path: Path) -> None:
        self.thread = path.stem
        self._path = path
        self._saver: SqliteSaver | None = None

    @contextmanager
    def saver(self) -> Iterator["BaseCheckpointSaver[str]"]:
        from langgraph.checkpoint.sqlite import SqliteSaver

        try:
            if self._saver is None:
                make_private_folder(self._path.parent)
                connection = sqlite3.connect(self._path, check_same_thread=False)
                # A commit then outlasts the process, and reaches the disk by the next pause. After a power cut the
                # run goes on from an earlier node, and the journal in the ledger keeps a change from being repeated.
                connection.execute("PRAGMA synchronous = NORMAL")
                self._saver = SqliteSaver(connection)
            yield self._saver
        except (sqlite3.Error, OSError) as error:
            raise storage_error(self._path, error) from error

    def close(self) -> None:
        if self._saver:
            self._saver.conn.close()
            self._saver = None


class SqliteCheckpointStore:
    """A SQLite file a run, so that deleting it leaves nothing behind."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def for_run(self, run_id: str) -> RunCheckpoints:
        return _SqliteRunCheckpoints(self._folder / f"{run_id}.sqlite")

    def raw_text(self, run_id: str) -> str:
        return "\n".join(self._each(lambda run: run == run_id, lambda file: file.read_bytes().decode(errors="replace")))

    def drop(self, run_id: str) -> None:
        self._each(lambda run: run == run_id, Path.unlink)

    def clear(self, spared: Collection[str] = ()) -> None:
        self._each(lambda run: run not in spared, Path.unlink)

    def _each(self, is_picked: Callable[[str], bool], use: Callable[[Path], str | None]) -> list[str]:
        said = []
        for file in sorted(self._folder.glob("*")):
            try:
                if is_picked(file.name.rpartition(".sqlite")[0]):
                    said.append(use(file) or "")
            except FileNotFoundError:  # its run ended meanwhile
                continue
            except OSError as error:
                raise storage_error(file, error) from error
        return said
