"""The methods of `Memory` that run the ingest graph, which is imported on first use."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from asusual.core.errors import HistoryFileError, InputError
from asusual.core.events import Event, ImportReport, ModelCost
from asusual.core.utils.imports import preload
from asusual.graphs.ingest_options import IngestOptions
from asusual.graphs.runtime import AgentRuntime
from asusual.memory.importers.source import DateOrder
from asusual.memory.importers.watcher import HistoryWatcher

FilePath = str | os.PathLike[str]


class MemoryImports:
    """Adds history and documents to one user's memory. This is the base class of `Memory`."""

    def __init__(self, runtime: AgentRuntime, user: str) -> None:
        self._runtime = runtime
        self.user = user

    def import_file(
        self,
        path: FilePath,
        *,
        date_order: DateOrder | None = None,
        profile: str | None = None,
        progress: Callable[[float, int], None] | None = None,
        learning: Callable[[str, float], None] | None = None,
        estimate: Callable[[ModelCost], object] | None = None,
        import_id: str | None = None,
    ) -> ImportReport:
        """Imports a history file, folder or zip in any supported format, and learns from the events that are new.

        `date_order` says whether 03/04/2025 has the day or the month first. `profile` selects one person's rows from a
        household's file, such as Netflix's. `import_id` sets the id under which `imports` lists this import, for a
        caller that may interrupt it and so get no report.

        `progress` is called with the fraction read and the number of rows so far. Then `learning` is called with each
        stage's name and the fraction done. `estimate` is called with the expected cost before the model is used; if it
        returns False, the model is not called.
        """
        work = self.aimport_file(
            path,
            date_order=date_order,
            profile=profile,
            progress=progress,
            learning=learning,
            estimate=estimate,
            import_id=import_id,
        )
        return self._runtime.loop.call(work)

    async def aimport_file(
        self,
        path: FilePath,
        *,
        date_order: DateOrder | None = None,
        profile: str | None = None,
        progress: Callable[[float, int], None] | None = None,
        learning: Callable[[str, float], None] | None = None,
        estimate: Callable[[ModelCost], object] | None = None,
        import_id: str | None = None,
    ) -> ImportReport:
        """Async version of `import_file`."""
        options = IngestOptions(
            path=os.fspath(path),
            on_read_progress=progress,
            on_learn_progress=learning,
            on_estimate=estimate,
            import_id=import_id,
        )
        return await self._ingest(options, date_order=date_order, profile=profile)

    def watch(
        self,
        *paths: FilePath,
        every: float = 60,
        stop: threading.Event | None = None,
        date_order: DateOrder | None = None,
        profile: str | None = None,
        estimate: Callable[[ModelCost], object] | None = None,
    ) -> Iterator[tuple[str, ImportReport]]:
        """Imports the paths, then checks them for new rows at intervals of `every` seconds until `stop` is set.

        Yields each path that was read, with its report, and works only while it is iterated over. A path that cannot be
        read, such as a zip that is still downloading, yields a report with the cause as a notice, and is still watched.
        The other arguments are as for `import_file`.
        """
        if not paths or not 0 < every <= threading.TIMEOUT_MAX:
            raise InputError("Give at least one path to watch, and a number of seconds above 0.")
        watchers = [HistoryWatcher(os.fspath(path)) for path in paths]
        stop = stop or threading.Event()
        while not stop.is_set():
            for watcher in filter(HistoryWatcher.has_changed, watchers):
                options = IngestOptions(path=watcher.path, watched=watcher, on_estimate=estimate)
                work = self._ingest(options, date_order=date_order, profile=profile)
                try:
                    report = self._runtime.loop.call(work)
                except HistoryFileError as error:
                    report = ImportReport(format="", notices=[str(error)])
                yield watcher.path, report
            stop.wait(every)

    def add(self, events: Iterable[Event | dict[str, Any]]) -> ImportReport:
        """Imports events given as `Event` objects or dicts, and learns from those that are new."""
        return self._runtime.loop.call(self.aadd(events))

    async def aadd(self, events: Iterable[Event | dict[str, Any]]) -> ImportReport:
        """Async version of `add`."""
        return await self._ingest(IngestOptions(events=events))

    def add_documents(
        self,
        paths: FilePath | Iterable[FilePath],
        *,
        learning: Callable[[str, float], None] | None = None,
        estimate: Callable[[ModelCost], object] | None = None,
    ) -> ImportReport:
        """Imports PDF, Markdown, text and HTML files, or folders and zips of them.

        If a model is connected, it updates the research profile. Each unreadable file is listed in the report's
        `examples` with the cause. Raises `DocumentError` if none can be read. `learning` and `estimate` are as for
        `import_file`.
        """
        return self._runtime.loop.call(self.aadd_documents(paths, learning=learning, estimate=estimate))

    async def aadd_documents(
        self,
        paths: FilePath | Iterable[FilePath],
        *,
        learning: Callable[[str, float], None] | None = None,
        estimate: Callable[[ModelCost], object] | None = None,
    ) -> ImportReport:
        """Async version of `add_documents`."""
        try:
            documents = [os.fsdecode(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        except TypeError as error:
            raise InputError(f"Give the paths of files or folders: {error}.") from None
        return await self._ingest(IngestOptions(documents=documents, on_learn_progress=learning, on_estimate=estimate))

    def make_research_profile(self, estimate: Callable[[ModelCost], object] | None = None) -> ImportReport:
        """Updates the research profile from the documents that the model has not read yet.

        `estimate` is as for `import_file`.
        """
        return self._runtime.loop.call(
            self._ingest(IngestOptions(documents=[], on_estimate=estimate, resumes_model=True))
        )

    def describe(self, estimate: Callable[[ModelCost], object] | None = None) -> ImportReport:
        """Runs the model's work that earlier imports left undone, for example because no model was connected.

        The spending cap of an import applies. `estimate` is as for `import_file`.
        """
        return self._runtime.loop.call(self.adescribe(estimate))

    async def adescribe(self, estimate: Callable[[ModelCost], object] | None = None) -> ImportReport:
        """Async version of `describe`."""
        return await self._ingest(IngestOptions(events=[], on_estimate=estimate, resumes_model=True))

    async def _ingest(self, options: IngestOptions, **inputs: Any) -> ImportReport:
        await preload("asusual.graphs.ingest")
        from asusual.graphs.ingest import build_ingest_graph

        graph = await asyncio.to_thread(build_ingest_graph, self._runtime)
        state = await graph.ainvoke({"user": self.user, **inputs}, options.to_config())
        return ImportReport.model_validate(state["report"])
