"""Storage for the LangGraph checkpoints of one user's runs.

The graph reads and writes them. Forgetting and retention delete them.
"""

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
    """The checkpoints of one run. Not thread-safe."""

    thread: str
    """The LangGraph thread id under which they are saved."""

    def saver(self) -> AbstractContextManager["BaseCheckpointSaver[str]"]: ...

    def close(self) -> None: ...


class CheckpointStore(Protocol):
    def for_run(self, run_id: str) -> RunCheckpoints: ...

    def raw_text(self, run_id: str) -> str:
        """Returns an unfinished run's checkpoints as text. LangGraph stores strings verbatim, so it can be searched."""

    def drop(self, run_id: str) -> None: ...

    def clear(self, spared: Collection[str] = ()) -> None:
        """Deletes the checkpoints of every run except those in `spared`."""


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
                # A commit then survives a crash of the process, and reaches the disk by the next pause. After a power
                # cut the run resumes from an earlier node, and the action journal keeps a change from being repeated.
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
    """Keeps each run's checkpoints in a separate SQLite file, so that deleting a run leaves nothing behind."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def for_run(self, run_id: str) -> RunCheckpoints:
        return _SqliteRunCheckpoints(self._folder / f"{run_id}.sqlite")

    def raw_text(self, run_id: str) -> str:
        texts = self._map_files(lambda run: run == run_id, lambda file: file.read_bytes().decode(errors="replace"))
        return "\n".join(texts)

    def drop(self, run_id: str) -> None:
        self._map_files(lambda run: run == run_id, Path.unlink)

    def clear(self, spared: Collection[str] = ()) -> None:
        self._map_files(lambda run: run not in spared, Path.unlink)

    def _map_files(self, is_selected: Callable[[str], bool], operation: Callable[[Path], str | None]) -> list[str]:
        """Applies `operation` to every file of the selected runs, including write-ahead logs."""
        results = []
        for file in sorted(self._folder.glob("*")):
            try:
                if is_selected(file.name.rpartition(".sqlite")[0]):
                    results.append(operation(file) or "")
            except FileNotFoundError:  # its run ended meanwhile
                continue
            except OSError as error:
                raise storage_error(file, error) from error
        return results
