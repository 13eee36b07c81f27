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
from asusual.evals.trial import Rated, Reach, Trial

FORMAT = 1
RESULTS, SUMMARY, REPORT = "results.jsonl", "summary.json", "report.html"
_PACKAGES = ("asusual", "langgraph", "langchain-core", "browser-use", "chromadb", "fastembed")


class Heading(BaseModel):
    format: int = FORMAT
    suite: str
    node: str | None = None
    reach: Reach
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

    def differences(self, other: "Heading") -> list[str]:
        """What makes the trials of the two unfit to be counted together."""
        kind = {"suite", "node", "reach", "repeat"}
        own, theirs = (each.model_dump(include=kind) | each.settings for each in (self, other))
        return [name for name in own | theirs if own.get(name) != theirs.get(name)]


def provenance() -> dict[str, Any]:
    memory = psutil.virtual_memory().total / 2**30
    return {
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
        "commit": _commit(),
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GB",
    }


def _commit() -> str | None:
    checkout = Path(__file__).resolve().parents[1]
    with suppress(OSError, subprocess.SubprocessError):
        if (checkout / ".git").exists():
            command = ["git", "--no-optional-locks", "-C", str(checkout), "describe", "--always", "--dirty"]
            return subprocess.run(command, capture_output=True, text=True, check=True, timeout=20).stdout.strip()
    return None


@dataclass
class Results:
    folder: Path
    heading: Heading
    trials: dict[tuple[str, str], Trial] = field(default_factory=dict)
    ratings: dict[str, Rated] = field(default_factory=dict)
    _writing: threading.Lock = field(default_factory=threading.Lock)

    def add(self, line: Heading | Trial | Rated) -> None:
        name = "heading" if isinstance(line, Heading) else "trial" if isinstance(line, Trial) else "rated"
        text = json.dumps({name: line.model_dump(mode="json", exclude_none=True)})
        with self._writing, writing(self.folder), (self.folder / RESULTS).open("a+b") as file:
            # A kill or a full disk may have left half a line.
            torn = file.seek(0, os.SEEK_END) and file.seek(-1, os.SEEK_END) >= 0 and file.read(1) != b"\n"
            file.write(b"\n" * bool(torn) + text.encode() + b"\n")
            self._take(line)

    def _take(self, line: Heading | Trial | Rated) -> None:
        if isinstance(line, Heading):
            self.heading = line
        elif isinstance(line, Trial):
            self.trials[line.key] = line
        else:
            self.ratings[line.run_id] = line


def read_results(path: Path) -> Results:
    """Of two lines on one trial the later counts."""
    file = path / RESULTS if path.is_dir() else path
    lines = list(_lines(file))
    if not lines or not isinstance(lines[0], Heading):
        raise InputError(f"{file} is not an eval's results. Give a folder that “asusual eval” wrote.")
    results = Results(file.parent, lines[0])
    for line in lines:
        results._take(line)
    return results


def _lines(file: Path) -> Iterator[Heading | Trial | Rated]:
    kinds: dict[str, type[Heading | Trial | Rated]] = {"heading": Heading, "trial": Trial, "rated": Rated}
    try:
        with file.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, KeyError, TypeError, AttributeError):  # a torn line: its trial is run again
                    ((name, data),) = json.loads(line).items()
                    if name == "heading" and data["format"] > FORMAT:
                        raise InputError(f"{file} was written by a newer asusual. Upgrade to read it.")
                    yield kinds[name].model_validate(data)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Give a folder that “asusual eval” wrote.") from None


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"{folder} cannot be written: {error.strerror}. Mend that, or choose another --out."
        ) from None


def claim(folder: Path) -> FileLock:
    """Traces hold pieces of history, so the folder is private."""
    lock = FileLock(folder / ".lock", timeout=0, thread_local=False)
    with writing(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"Another eval is writing to {folder}. Wait for it, or choose another --out.") from None
    return lock


def open_results(folder: Path, heading: Heading) -> Results:
    """Goes on with what the folder holds, if that is the same eval."""
    file = folder / RESULTS
    results = read_results(folder) if file.exists() and file.stat().st_size else Results(folder, heading)
    if differences := results.heading.differences(heading):
        raise InputError(f"{folder} holds an eval with another {', '.join(differences)}. Choose another --out.")
    with writing(folder):
        (folder / SUMMARY).unlink(missing_ok=True)
    return results


def default_folder(parent: Path, heading: Heading) -> Path:
    """The same eval's, if it was cut off and nobody is at work on it; else a new one."""
    name = "-".join(filter(None, [Path(heading.suite).stem, heading.node]))
    number = 1
    while (folder := parent / f"{name}-{number}").exists():
        with suppress(InputError):
            if not (folder / SUMMARY).exists() and not read_results(folder).heading.differences(heading):
                claim(folder).release()
                break
        number += 1
    return folder
