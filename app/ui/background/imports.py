"""Imports histories and documents in the background, one at a time, whether or not a tab is open."""

import asyncio
import os
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from asusual.core.errors import AsusualError, InputError
from asusual.core.events import ImportReport, ModelCost
from asusual.core.utils.logs import get_logger
from asusual.memory.documents.files import is_document_path
from asusual.memory.importers.source import DateOrder
from asusual.memory.ingestion.import_log import new_import_id
from asusual.presentation.memory import format_import_stage
from asusual.user_memory import Memory

MAX_FILE_NAME_CHARS = 50  # A character takes up to four bytes, and file systems allow 255 bytes in a name.
_WAITING_ACTIVITY = "Waiting for its turn"
_UNEXPECTED_ERROR_MESSAGE = "The import broke down. The terminal that runs asusual ui has the details."

log = get_logger(__name__)


@dataclass
class QueuedImport:
    """One file in the queue, and its progress or outcome."""

    name: str
    id: str = field(default_factory=new_import_id)
    folder: TemporaryDirectory[str] = field(default_factory=lambda: TemporaryDirectory(prefix="asusual-upload-"))
    activity: str | None = _WAITING_ACTIVITY
    """What the import is doing, for display. None once it has ended or is waiting for the user."""
    progress: float = 0.0
    date_order_question: str | None = None
    """Why the user must say whether day or month comes first. The upload is kept until they answer."""
    report: ImportReport | None = None
    error: str | None = None
    is_stopped: bool = False
    pending_model_cost: ModelCost | None = None
    """The estimated cost of the work that is left for the model. It is done only if the user asks for it."""
    source: Path | None = None
    """A local file to read in place. None for an upload."""

    @property
    def path(self) -> Path:
        """The file to read. An upload keeps as much of its name as is safe, because messages mention it."""
        if self.source:
            return self.source
        safe_name = re.sub(r"[^\w .()-]", "_", self.name)[-MAX_FILE_NAME_CHARS:].strip(". ")
        return Path(self.folder.name) / (safe_name or "file")

    def on_reading(self, fraction: float, rows: int) -> None:
        self.activity, self.progress = f"Reading: {rows:,} rows", fraction

    def on_learning(self, stage: str, fraction: float) -> None:
        self.activity, self.progress = format_import_stage(stage), fraction

    def strip_temp_folder(self, text: str) -> str:
        return text.replace(self.folder.name + os.sep, "")


def _decline_model_cost(_: ModelCost) -> bool:
    """An `estimate` callback that refuses, so that the report has the cost but the model is not called."""
    return False


class ImportQueue:
    """One user's imports. An entry stays listed after it has ended, until the user dismisses it."""

    def __init__(self, memory: Memory) -> None:
        self.entries: list[QueuedImport] = []
        """Newest first. Other threads render the list, so it is replaced and never changed in place."""
        self._memory = memory
        self._lock = asyncio.Lock()
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def add_upload(self, name: str, saved: float | None, chunks: AsyncIterator[bytes]) -> None:
        """Writes an upload to a temporary file and queues it.

        `saved` is the original file's modification time, which dates the events of a format that has no timestamps.
        """
        entry = QueuedImport(name)
        try:
            with entry.path.open("wb") as file:
                async for chunk in chunks:
                    await asyncio.to_thread(file.write, chunk)
            if saved:
                os.utime(entry.path, (saved, saved))
        except BaseException as error:
            entry.folder.cleanup()
            if isinstance(error, OSError):
                raise InputError(f"{name} cannot be stored for reading: {error.strerror}.") from error
            raise
        self._start(entry)

    def add_local_file(self, name: str, source: Path) -> None:
        self._start(QueuedImport(name, source=source))

    def _start(self, entry: QueuedImport) -> None:
        self.entries = [entry, *self.entries]
        self._tasks[entry.id] = asyncio.create_task(self._run_import(entry, None))

    def set_date_order(self, import_id: str, order: DateOrder) -> None:
        """Restarts an import that is waiting to be told whether day or month comes first."""
        entry = next((entry for entry in self.entries if entry.id == import_id and entry.date_order_question), None)
        if entry is None:
            raise InputError("That import is no longer waiting for an answer. Drop the file again.")
        entry.activity, entry.date_order_question = _WAITING_ACTIVITY, None
        self._tasks[entry.id] = asyncio.create_task(self._run_import(entry, order))

    def send_to_model(self, import_id: str) -> None:
        """Starts the model work whose cost the user has accepted."""
        entry = next((entry for entry in self.entries if entry.id == import_id and entry.pending_model_cost), None)
        if entry is None or entry.report is None:
            raise InputError("That import has nothing left for the model. Drop the file again.")
        entry.activity = "The model is reading"
        entry.progress = 0.0
        entry.pending_model_cost = None
        self._tasks[entry.id] = asyncio.create_task(self._run_model(entry, entry.report))

    async def stop(self, import_id: str) -> None:
        """Cancels an import. What it has read stays in memory, and its entry stays listed to say so."""
        if task := self._tasks.pop(import_id, None):
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
        for entry in self.entries:
            if entry.id == import_id and entry.activity:
                entry.activity, entry.is_stopped = None, True
                entry.folder.cleanup()

    def drop_ended(self) -> None:
        """Removes the entries of ended imports.

        It is called after forgetting, when their counts are stale and their messages could reveal what was forgotten.
        """
        self.entries = [entry for entry in self.entries if entry.activity or entry.date_order_question]

    async def dismiss(self, import_id: str) -> None:
        await self.stop(import_id)
        for entry in self.entries:
            if entry.id == import_id:
                entry.folder.cleanup()
        self.entries = [entry for entry in self.entries if entry.id != import_id]

    async def close(self) -> None:
        for entry in self.entries:
            await self.dismiss(entry.id)

    async def _run_model(self, entry: QueuedImport, report: ImportReport) -> None:
        try:
            async with self._lock:
                model_report = await self._memory.adescribe()
                entry.pending_model_cost = (await self._memory.adescribe(_decline_model_cost)).model_cost
            report.model_calls += model_report.model_calls
            report.model_tokens += model_report.model_tokens
            report.notices = list(dict.fromkeys(report.notices + model_report.notices))
        except AsusualError as error:
            report.notices.append(str(error))
        except Exception:
            log.exception("an import broke down")
            report.notices.append(_UNEXPECTED_ERROR_MESSAGE)
        finally:
            entry.activity = None

    async def _import_file(self, entry: QueuedImport, order: DateOrder | None) -> ImportReport:
        if await asyncio.to_thread(is_document_path, entry.path):
            entry.activity = "Reading"
            report = await self._memory.aadd_documents(
                entry.path, learning=entry.on_learning, estimate=_decline_model_cost
            )
            # The list of documents offers the model's work once for all files, so each report need not.
            return report.model_copy(update={"model_cost": None, "notices": []})
        return await self._memory.aimport_file(
            entry.path,
            date_order=order,
            progress=entry.on_reading,
            learning=entry.on_learning,
            estimate=_decline_model_cost,
            import_id=entry.id,
        )

    async def _run_import(self, entry: QueuedImport, order: DateOrder | None) -> None:
        try:
            async with self._lock:
                entry.activity = "Opening"
                report = await self._import_file(entry, order)
            report.examples = list(map(entry.strip_temp_folder, report.examples))
            report.notices = list(map(entry.strip_temp_folder, report.notices))
            entry.report, entry.pending_model_cost = report, report.model_cost
        except AsusualError as error:
            message = entry.strip_temp_folder(str(error))
            # `infer_date_order` ends its message with advice for the command line. The UI shows buttons instead.
            if order is None and "--date-order" in message:
                entry.date_order_question = message.partition(" Say which")[0]
            else:
                entry.error = message
        except Exception:
            log.exception("an import broke down")
            entry.error = _UNEXPECTED_ERROR_MESSAGE
        if not entry.date_order_question:
            entry.folder.cleanup()
        entry.activity = None
