"""An eval's folder. `results.jsonl` is a heading, then a line for each trial as it ends."""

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
from typing import Any

import psutil
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from asusual.core.errors import InputError, StorageError
from asusual.evals.trial import RatedRun, Trial, TrialDepth

FORMAT_VERSION = 1
RESULTS_FILE, SUMMARY_FILE, REPORT_FILE = "results.jsonl", "summary.json", "report.html"
_RECORDED_PACKAGES = ("asusual", "langgraph", "langchain-core", "browser-use", "chromadb", "fastembed")


class ResultsHeader(BaseModel):
    format: int = FORMAT_VERSION
    suite: str
    node: str | None = None
    reach: TrialDepth
    repeat: bool = False
    settings: dict[str, Any]
    """With the roles, and without keys or addresses."""
    conditions: list[str]
    tasks: list[str] = Field(default_factory=list)
    notices: list[str] = Field(default_factory=list)
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    versions: dict[str, str] = Field(default_factory=dict)
    commit: str | None = None
    machine: str = ""

    def differences(self, other: "ResultsHeader") -> list[str]:
        """What makes the trials of the two unfit to be counted together."""
        kind = {"suite", "node", "reach", "repeat"}
        own, theirs = (each.model_dump(include=kind) | each.settings for each in (self, other))
        return [name for name in own | theirs if own.get(name) != theirs.get(name)]


def collect_provenance() -> dict[str, Any]:
    memory = psutil.virtual_memory().total / 2**30
    return {
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _RECORDED_PACKAGES},
        "commit": _git_commit(),
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GB",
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
    folder: Path
    header: ResultsHeader
    trials: dict[tuple[str, str], Trial] = field(default_factory=dict)
    ratings: dict[str, RatedRun] = field(default_factory=dict)
    _writing: threading.Lock = field(default_factory=threading.Lock)

    def add(self, line: ResultsHeader | Trial | RatedRun) -> None:
        name = "heading" if isinstance(line, ResultsHeader) else "trial" if isinstance(line, Trial) else "rated"
        text = json.dumps({name: line.model_dump(mode="json", exclude_none=True)})
        with self._writing, translate_write_errors(self.folder), (self.folder / RESULTS_FILE).open("a+b") as file:
            # A kill or a full disk may have left half a line.
            torn = file.seek(0, os.SEEK_END) and file.seek(-1, os.SEEK_END) >= 0 and file.read(1) != b"\n"
            file.write(b"\n" * bool(torn) + text.encode() + b"\n")
            self._take(line)

    def _take(self, line: ResultsHeader | Trial | RatedRun) -> None:
        if isinstance(line, ResultsHeader):
            self.header = line
        elif isinstance(line, Trial):
            self.trials[line.key] = line
        else:
            self.ratings[line.run_id] = line


def read_results(path: Path) -> ResultsLog:
    """Of two lines on one trial the later counts."""
    file = path / RESULTS_FILE if path.is_dir() else path
    lines = list(_read_records(file))
    if not lines or not isinstance(lines[0], ResultsHeader):
        raise InputError(f"{file} is not an eval's results. Give a folder that “asusual eval” wrote.")
    results = ResultsLog(file.parent, lines[0])
    for line in lines:
        results._take(line)
    return results


def _read_records(file: Path) -> Iterator[ResultsHeader | Trial | RatedRun]:
    kinds: dict[str, type[ResultsHeader | Trial | RatedRun]] = {
        "heading": ResultsHeader,
        "trial": Trial,
        "rated": RatedRun,
    }
    try:
        with file.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, KeyError, TypeError, AttributeError):  # a torn line: its trial is run again
                    ((name, data),) = json.loads(line).items()
                    if name == "heading" and data["format"] > FORMAT_VERSION:
                        raise InputError(f"{file} was written by a newer asusual. Upgrade to read it.")
                    yield kinds[name].model_validate(data)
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
    """Traces hold pieces of history, so the folder is private."""
    lock = FileLock(folder / ".lock", timeout=0, thread_local=False)
    with translate_write_errors(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"Another eval is writing to {folder}. Wait for it, or choose another --out.") from None
    return lock


def open_results(folder: Path, heading: ResultsHeader) -> ResultsLog:
    """Goes on with what the folder holds, if that is the same eval."""
    file = folder / RESULTS_FILE
    results = read_results(folder) if file.exists() and file.stat().st_size else ResultsLog(folder, heading)
    if differences := results.header.differences(heading):
        raise InputError(f"{folder} holds an eval with another {', '.join(differences)}. Choose another --out.")
    with translate_write_errors(folder):
        (folder / SUMMARY_FILE).unlink(missing_ok=True)
    return results


def default_results_folder(parent: Path, heading: ResultsHeader) -> Path:
    """The same eval's, if it was cut off and nobody is at work on it; else a new one."""
    name = "-".join(filter(None, [Path(heading.suite).stem, heading.node]))
    number = 1
    while (folder := parent / f"{name}-{number}").exists():
        with suppress(InputError):
            if not (folder / SUMMARY_FILE).exists() and not read_results(folder).header.differences(heading):
                lock_results_folder(folder).release()
                break
        number += 1
    return folder
