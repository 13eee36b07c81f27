"""Dropped files on their way into memory. Like runs, they go on while the page is away."""

import asyncio
import os
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from asusual.core.errors import AsusualError, InputError
from asusual.core.events import ImportReport, ModelCost
from asusual.core.utils.logs import get_logger
from asusual.memory.documents.files import is_document_path
from asusual.memory.ingestion.import_log import new_import_id
from asusual.presentation.memory import format_import_stage
from asusual.user_memory import Memory

DateOrder = Literal["dmy", "mdy"]
MAX_FILE_NAME_CHARS = 50  # characters, of up to four bytes, where a file system takes 255

log = get_logger(__name__)


@dataclass
class QueuedImport:
    name: str
    id: str = field(default_factory=new_import_id)
    folder: TemporaryDirectory[str] = field(default_factory=lambda: TemporaryDirectory(prefix="asusual-upload-"))
    activity: str | None = "Waiting for its turn"
    progress: float = 0.0
    date_order_question: str | None = None
    """Why the order of day and month has to be asked. The file is kept until it is answered."""
    report: ImportReport | None = None
    error: str | None = None
    is_stopped: bool = False
    pending_model_cost: ModelCost | None = None
    """What the model could do now. On the page it is called only when the user says so."""
    source: Path | None = None
    """A file on this computer that is read where it is, in place of an upload."""

    @property
    def path(self) -> Path:
        """Under its own name as far as that is safe, since messages name it."""
        if self.source:
            return self.source
        return Path(self.folder.name) / (
            re.sub(r"[^\w .()-]", "_", self.name)[-MAX_FILE_NAME_CHARS:].strip(". ") or "file"
        )

    def on_reading(self, share: float, rows: int) -> None:
        self.activity, self.progress = f"Reading: {rows:,} rows", share

    def on_learning(self, stage: str, share: float) -> None:
        self.activity, self.progress = format_import_stage(stage), share

    def without_folder(self, text: str) -> str:
        return text.replace(self.folder.name + os.sep, "")


def _decline_model_cost(_: ModelCost) -> bool:
    return False


class ImportQueue:
    def __init__(self, memory: Memory) -> None:
        self.all: list[QueuedImport] = []
        """Newest first."""
        self._memory = memory
        self._turn = asyncio.Lock()
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def add_upload(self, name: str, saved: float | None, chunks: AsyncIterator[bytes]) -> None:
        """`saved` is the file's own time, which dates the steps of a format that holds none."""
        job = QueuedImport(name)
        try:
            with job.path.open("wb") as file:
                async for chunk in chunks:
                    await asyncio.to_thread(file.write, chunk)
            if saved:
                os.utime(job.path, (saved, saved))
        except BaseException as error:
            job.folder.cleanup()
            if isinstance(error, OSError):
                raise InputError(f"{name} cannot be stored for reading: {error.strerror}.") from error
            raise
        self._start(job)

    def add_local_file(self, name: str, source: Path) -> None:
        self._start(QueuedImport(name, source=source))

    def _start(self, job: QueuedImport) -> None:
        self.all = [job, *self.all]
        self._tasks[job.id] = asyncio.create_task(self._read(job, None))

    def set_date_order(self, import_id: str, order: DateOrder) -> None:
        job = next((job for job in self.all if job.id == import_id and job.date_order_question), None)
        if job is None:
            raise InputError("That import is no longer waiting for an answer. Drop the file again.")
        job.activity, job.date_order_question = QueuedImport.activity, None
        self._tasks[job.id] = asyncio.create_task(self._read(job, order))

    def send_to_model(self, import_id: str) -> None:
        job = next((job for job in self.all if job.id == import_id and job.pending_model_cost), None)
        if job is None or job.report is None:
            raise InputError("That import has nothing left for the model. Drop the file again.")
        job.activity, job.progress, job.pending_model_cost = "The model is reading", 0.0, None
        self._tasks[job.id] = asyncio.create_task(self._describe(job, job.report))

    async def stop(self, import_id: str) -> None:
        """What was read by then stays in memory, and the job stays on show to say so."""
        if task := self._tasks.pop(import_id, None):
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
        for job in self.all:
            if job.id == import_id and job.activity:
                job.activity, job.is_stopped = None, True
                job.folder.cleanup()

    def drop_ended(self) -> None:
        """After a forgetting, their counts are no longer true, and their names and messages may tell what went."""
        self.all = [job for job in self.all if job.activity or job.date_order_question]

    async def dismiss(self, import_id: str) -> None:
        await self.stop(import_id)
        for job in self.all:
            if job.id == import_id:
                job.folder.cleanup()
        self.all = [job for job in self.all if job.id != import_id]

    async def close(self) -> None:
        for job in self.all:
            await self.dismiss(job.id)

    async def _describe(self, job: QueuedImport, report: ImportReport) -> None:
        try:
            async with self._turn:
                spent = await self._memory.adescribe()
                job.pending_model_cost = (await self._memory.adescribe(_decline_model_cost)).model_cost
            report.model_calls += spent.model_calls
            report.model_tokens += spent.model_tokens
            report.notices = list(dict.fromkeys(report.notices + spent.notices))
        except AsusualError as error:
            report.notices.append(str(error))
        finally:
            job.activity = None

    async def _import(self, job: QueuedImport, order: DateOrder | None) -> ImportReport:
        if await asyncio.to_thread(is_document_path, job.path):
            job.activity = "Reading"
            report = await self._memory.aadd_documents(job.path, learning=job.on_learning, estimate=_decline_model_cost)
            # The list of documents says what a model could do, once for all the files that were dropped.
            return report.model_copy(update={"model_cost": None, "notices": []})
        return await self._memory.aimport_file(
            job.path,
            date_order=order,
            progress=job.on_reading,
            learning=job.on_learning,
            estimate=_decline_model_cost,
            import_id=job.id,
        )

    async def _read(self, job: QueuedImport, order: DateOrder | None) -> None:
        try:
            async with self._turn:
                job.activity = "Opening"
                report = await self._import(job, order)
            report.examples = list(map(job.without_folder, report.examples))
            report.notices = list(map(job.without_folder, report.notices))
            job.report, job.pending_model_cost = report, report.model_cost
        except AsusualError as error:
            message = job.without_folder(str(error))
            if order is None and "--date-order" in message:
                job.date_order_question = message.partition(" Say which")[0]
            else:
                job.error = message
        except Exception:
            log.exception("an import broke down")
            job.error = "The import broke down. The terminal that runs asusual ui has the details."
        if not job.date_order_question:
            job.folder.cleanup()
        job.activity = None
