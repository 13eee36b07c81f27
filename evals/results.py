"""Reads and writes an eval's folder.

`results.jsonl` is append-only, so an interrupted eval can resume. It has a header for each start, and a line for each
finished trial or graded run. Each line is an object with one key, its kind: `heading`, `trial` or `rated`.
"""

import json
import os
import platform
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import psutil
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from asusual.core.errors import InputError, StorageError
from asusual.evals.trial import RatedRun, Trial, TrialDepth

FORMAT_VERSION = 1
RESULTS_FILE, SUMMARY_FILE, REPORT_FILE = "results.jsonl", "summary.json", "report.html"
_RECORDED_PACKAGES = ("asusual", "langgraph", "langchain-core", "browser-use", "chromadb", "fastembed")


class ResultsHeader(BaseModel):
    """What was evaluated, with which settings, and where."""

    format: int = FORMAT_VERSION
    suite: str
    node: str | None = None
    reach: TrialDepth
    repeat: bool = False
    settings: dict[str, Any]
    """Models, roles and limits. API keys and URLs are never recorded."""
    conditions: list[str]
    tasks: list[str] = Field(default_factory=list)
    notices: list[str] = Field(default_factory=list)
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    versions: dict[str, str] = Field(default_factory=dict)
    commit: str | None = None
    machine: str = ""

    def differences(self, other: "ResultsHeader") -> list[str]:
        """Returns the names of the options and settings that differ. Trials can be pooled only if there are none."""
        options = {"suite", "node", "reach", "repeat"}
        left = self.model_dump(include=options) | self.settings
        right = other.model_dump(include=options) | other.settings
        return [name for name in left | right if left.get(name) != right.get(name)]


ResultsRecord = ResultsHeader | Trial | RatedRun
_RECORD_TYPES: dict[str, type[ResultsRecord]] = {"heading": ResultsHeader, "trial": Trial, "rated": RatedRun}


def collect_provenance() -> dict[str, Any]:
    """Returns the header fields that describe the code and the machine."""
    memory_gb = psutil.virtual_memory().total / 2**30
    return {
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _RECORDED_PACKAGES},
        "commit": _git_commit(),
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory_gb:.0f} GB",
    }


def _git_commit() -> str | None:
    checkout = Path(__file__).resolve().parents[1]
    with suppress(OSError, subprocess.SubprocessError):
        if (checkout / ".git").exists():
            command = ["git", "--no-optional-locks", "-C", str(checkout), "describe", "--always", "--dirty"]
            return subprocess.run(command, capture_output=True, text=True, check=True, timeout=20).stdout.strip()
    return None


@dataclass
class ResultsLog:
    """The contents of `results.jsonl`. A later record replaces an earlier one with the same key."""

    folder: Path
    header: ResultsHeader
    trials: dict[tuple[str, str], Trial] = field(default_factory=dict)
    """By task id and condition."""
    ratings: dict[str, RatedRun] = field(default_factory=dict)
    """By run id."""
    _write_lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, line: ResultsRecord) -> None:
        """Appends a record to the file. Blocking and thread-safe."""
        kind = next(kind for kind, record_type in _RECORD_TYPES.items() if isinstance(line, record_type))
        text = json.dumps({kind: line.model_dump(mode="json", exclude_none=True)})
        with self._write_lock, translate_write_errors(self.folder), (self.folder / RESULTS_FILE).open("a+b") as file:
            separator = b"\n" if _ends_in_partial_line(file) else b""
            file.write(separator + text.encode() + b"\n")
            self._apply(line)

    def _apply(self, record: ResultsRecord) -> None:
        if isinstance(record, ResultsHeader):
            self.header = record
        elif isinstance(record, Trial):
            self.trials[record.key] = record
        else:
            self.ratings[record.run_id] = record


def _ends_in_partial_line(file: BinaryIO) -> bool:
    """Whether the last line is unfinished, as after a killed process or a full disk."""
    if file.seek(0, os.SEEK_END) == 0:
        return False
    file.seek(-1, os.SEEK_END)
    return file.read(1) != b"\n"


def read_results(path: Path) -> ResultsLog:
    """Reads an eval's results, given its folder or its `results.jsonl`."""
    file = path / RESULTS_FILE if path.is_dir() else path
    records = list(_read_records(file))
    if not records or not isinstance(records[0], ResultsHeader):
        raise InputError(f"{file} is not an eval's results. Give a folder that “asusual eval” wrote.")
    results = ResultsLog(file.parent, records[0])
    for record in records:
        results._apply(record)
    return results


def _read_records(file: Path) -> Iterator[ResultsRecord]:
    try:
        with file.open("rb") as lines:
            for line in lines:
                # A partial line is skipped, so its trial is run again.
                with suppress(ValueError, KeyError, TypeError, AttributeError):
                    ((kind, data),) = json.loads(line).items()
                    if kind == "heading" and data["format"] > FORMAT_VERSION:
                        raise InputError(f"{file} was written by a newer asusual. Upgrade to read it.")
                    yield _RECORD_TYPES[kind].model_validate(data)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Give a folder that “asusual eval” wrote.") from None


@contextmanager
def translate_write_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"{folder} cannot be written: {error.strerror}. Mend that, or choose another --out."
        ) from None


def lock_results_folder(folder: Path) -> FileLock:
    """Creates the folder if needed and returns its acquired lock. It is private because traces quote the history."""
    lock = FileLock(folder / ".lock", timeout=0, thread_local=False)
    with translate_write_errors(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"Another eval is writing to {folder}. Wait for it, or choose another --out.") from None
    return lock


def open_results(folder: Path, header: ResultsHeader) -> ResultsLog:
    """Returns the folder's results to append to. Raises `InputError` if they belong to a different eval.

    The summary is removed, since its presence marks an eval as finished.
    """
    file = folder / RESULTS_FILE
    results = read_results(folder) if file.exists() and file.stat().st_size else ResultsLog(folder, header)
    if differences := results.header.differences(header):
        raise InputError(f"{folder} holds an eval with another {', '.join(differences)}. Choose another --out.")
    with translate_write_errors(folder):
        (folder / SUMMARY_FILE).unlink(missing_ok=True)
    return results


def default_results_folder(parent: Path, header: ResultsHeader) -> Path:
    """Returns the folder of an unfinished, unlocked run of the same eval, or else the next unused `SUITE-N`."""
    name = "-".join(filter(None, [Path(header.suite).stem, header.node]))
    number = 1
    while (folder := parent / f"{name}-{number}").exists():
        with suppress(InputError):
            if not (folder / SUMMARY_FILE).exists() and not read_results(folder).header.differences(header):
                lock_results_folder(folder).release()
                break
        number += 1
    return folder
