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
from asusual.core.events import ImportReport
from asusual.core.logs import get_logger
from asusual.core.things import ModelCost
from asusual.memory.documents.files import holds_documents
from asusual.memory.import_log import new_import_id
from asusual.memory_wording import stage_words
from asusual.user_memory import Memory

DateOrder = Literal["dmy", "mdy"]
LONGEST_NAME = 50  # characters, of up to four bytes, where a file system takes 255

log = get_logger(__name__)


@dataclass
class Import:
    name: str
    id: str = field(default_factory=new_import_id)
    folder: TemporaryDirectory[str] = field(default_factory=lambda: TemporaryDirectory(prefix="asusual-upload-"))
    doing: str | None = "Waiting for its turn"
    share: float = 0.0
    question: str | None = None
    """Why the order of day and month has to be asked. The file is kept until it is answered."""
    report: ImportReport | None = None
    error: str | None = None
    is_stopped: bool = False
    offer: ModelCost | None = None
    """What the model could do now. On the page it is called only when the user says so."""
    source: Path | None = None
    """A file on this computer that is read where it is, in place of an upload."""

    @property
    def path(self) -> Path:
        """Under its own name as far as that is safe, since messages name it."""
        if self.source:
            return self.source
        return Path(self.folder.name) / (re.sub(r"[^\w .()-]", "_", self.name)[-LONGEST_NAME:].strip(". ") or "file")

    def reading(self, share: float, rows: int) -> None:
        self.doing, self.share = f"Reading: {rows:,} rows", share

    def learning(self, stage: str, share: float) -> None:
        self.doing, self.share = stage_words(stage), share

    def without_folder(self, text: str) -> str:
        return text.replace(self.folder.name + os.sep, "")


def _wait(_: ModelCost) -> bool:
    return False


class Imports:
    def __init__(self, memory: Memory) -> None:
        self.all: list[Import] = []
        """Newest first."""
        self._memory = memory
        self._turn = asyncio.Lock()
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def receive(self, name: str, saved: float | None, chunks: AsyncIterator[bytes]) -> None:
        """`saved` is the file's own time, which dates the steps of a format that holds none."""
        job = Import(name)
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

    def read_in_place(self, name: str, source: Path) -> None:
        self._start(Import(name, source=source))

    def _start(self, job: Import) -> None:
        self.all = [job, *self.all]
        self._tasks[job.id] = asyncio.create_task(self._read(job, None))

    def answer(self, import_id: str, order: DateOrder) -> None:
        job = next((job for job in self.all if job.id == import_id and job.question), None)
        if job is None:
            raise InputError("That import is no longer waiting for an answer. Drop the file again.")
        job.doing, job.question = Import.doing, None
        self._tasks[job.id] = asyncio.create_task(self._read(job, order))

    def spend(self, import_id: str) -> None:
        job = next((job for job in self.all if job.id == import_id and job.offer), None)
        if job is None or job.report is None:
            raise InputError("That import has nothing left for the model. Drop the file again.")
        job.doing, job.share, job.offer = "The model is reading", 0.0, None
        self._tasks[job.id] = asyncio.create_task(self._describe(job, job.report))

    async def stop(self, import_id: str) -> None:
        """What was read by then stays in memory, and the job stays on show to say so."""
        if task := self._tasks.pop(import_id, None):
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
        for job in self.all:
            if job.id == import_id and job.doing:
                job.doing, job.is_stopped = None, True
                job.folder.cleanup()

    def drop_ended(self) -> None:
        """After a forgetting, their counts are no longer true, and their names and messages may tell what went."""
        self.all = [job for job in self.all if job.doing or job.question]

    async def dismiss(self, import_id: str) -> None:
        await self.stop(import_id)
        for job in self.all:
            if job.id == import_id:
                job.folder.cleanup()
        self.all = [job for job in self.all if job.id != import_id]

    async def close(self) -> None:
        for job in self.all:
            await self.dismiss(job.id)

    async def _describe(self, job: Import, report: ImportReport) -> None:
        try:
            async with self._turn:
                spent = await self._memory.adescribe()
                job.offer = (await self._memory.adescribe(_wait)).model_cost
            report.model_calls += spent.model_calls
            report.model_tokens += spent.model_tokens
            report.notices = list(dict.fromkeys(report.notices + spent.notices))
        except AsusualError as error:
            report.notices.append(str(error))
        finally:
            job.doing = None

    async def _import(self, job: Import, order: DateOrder | None) -> ImportReport:
        if await asyncio.to_thread(holds_documents, job.path):
            job.doing = "Reading"
            report = await self._memory.aadd_documents(job.path, learning=job.learning, estimate=_wait)
            # The list of documents says what a model could do, once for all the files that were dropped.
            return report.model_copy(update={"model_cost": None, "notices": []})
        return await self._memory.aimport_file(
            job.path, date_order=order, progress=job.reading, learning=job.learning, estimate=_wait, import_id=job.id
        )

    async def _read(self, job: Import, order: DateOrder | None) -> None:
        try:
            async with self._turn:
                job.doing = "Opening"
                report = await self._import(job, order)
            report.examples = list(map(job.without_folder, report.examples))
            report.notices = list(map(job.without_folder, report.notices))
            job.report, job.offer = report, report.model_cost
        except AsusualError as error:
            message = job.without_folder(str(error))
            if order is None and "--date-order" in message:
                job.question = message.partition(" Say which")[0]
            else:
                job.error = message
        except Exception:
            log.exception("an import broke down")
            job.error = "The import broke down. The terminal that runs asusual ui has the details."
        if not job.question:
            job.folder.cleanup()
        job.doing = None
