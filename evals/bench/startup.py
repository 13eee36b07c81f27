"""The start-up benchmark: the CPU time of real commands on a synthetic memory, as multiples of `asusual --help`.

CPU time and a multiple both depend less on the machine and its load than seconds on the clock do.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from asusual.core.errors import AsusualError
from asusual.core.settings import load_settings
from asusual.evals.bench.memory.synthetic_history import generate_search_queries, write_history

HELP, EXPORT_START, EXPORT_WHOLE, RUN_START = (
    "--help",
    "export, first line",
    "export, every event",
    "run, first request",
)
GOALS = {"profile": 4, "runs": 4, EXPORT_START: 4, "recall": 9, "resolve": 18}
"""The most that each may take, as a multiple of `--help`."""

RESOLVED_REQUEST = "find me a kettle, the usual way"
FIRST_REQUEST_TIMEOUT_S = 180
POLL_S = 0.2
# 3 is a command's exit code when it has a question for the user.
_GOOD_EXIT_CODES = (0, 3)
_ASUSUAL = (sys.executable, "-c", "from asusual.cli import main; main()")


@dataclass
class StartupTime:
    """The medians for one command. CPU time is user plus system time, and does not include Chromium's."""

    command: str
    cpu_seconds: float
    clock_seconds: float
    multiple: float
    goal: int | None


@dataclass
class _Sample:
    cpu: float
    clock: float


def benchmark_startup(events: int, rounds: int, keep: Path | None = None) -> list[StartupTime]:
    """Times each command `rounds` times. With `keep`, the memory is built in that folder once and used again."""
    if sys.platform == "win32":
        raise AsusualError("Windows does not report the CPU time of child processes. Run this on Linux or macOS.")
    with tempfile.TemporaryDirectory() as scratch:
        home = (keep or Path(scratch)).expanduser().absolute() / f"{events}-events"
        if not home.exists():
            _build_memory(home, events, Path(scratch))
        commands = _Commands(home, Path(scratch))
        # The commands take turns, so that a change in the machine's load affects them alike.
        # The first round may also write bytecode and fill the disk cache; the median leaves that out.
        counted = [commands.time_each() for _ in range(rounds)]
    cpu = {name: median(samples[name].cpu for samples in counted) for name in counted[0]}
    return [
        StartupTime(
            command=name,
            cpu_seconds=round(seconds, 2),
            clock_seconds=round(median(samples[name].clock for samples in counted), 2),
            multiple=round(seconds / cpu[HELP], 1),
            goal=GOALS.get(name),
        )
        for name, seconds in cpu.items()
    ]


def _build_memory(home: Path, events: int, scratch: Path) -> None:
    """Builds it under another name first, so that an import that was cut off is never taken for a whole one."""
    draft, history = home.with_suffix(".partial"), scratch / "history.jsonl"
    write_history(history, events)
    _Commands(draft, scratch).time_to_exit("import", str(history))
    draft.rename(home)


class _Commands:
    """Runs `asusual` on one home, with no model and none of the user's own data or servers."""

    def __init__(self, home: Path, scratch: Path) -> None:
        self._scratch = scratch  # the working folder, where there is no `.env`
        self._errors = scratch / "stderr.txt"
        settings = load_settings()
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if name == "ASUSUAL_CHROMIUM_ARGS" or not name.upper().startswith(("ASUSUAL_", "PYTHONDONTWRITEBYTECODE"))
        } | {
            "ASUSUAL_HOME": str(home),
            "ASUSUAL_EMBEDDER": settings.embedder,
            "ASUSUAL_CHROMIUM": str(settings.chromium or ""),
        }

    def time_each(self) -> dict[str, _Sample]:
        return {
            HELP: self.time_to_exit("--help"),
            "profile": self.time_to_exit("profile"),
            "runs": self.time_to_exit("runs"),
            **self._time_export(),
            "recall": self.time_to_exit("recall", generate_search_queries(1)[0]),
            "resolve": self.time_to_exit("resolve", RESOLVED_REQUEST),
            RUN_START: self._time_to_first_request(),
        }

    def time_to_exit(self, *arguments: str) -> _Sample:
        with self._started(arguments) as (process, measure):
            self._finish(process)
            return measure()

    def _time_export(self) -> dict[str, _Sample]:
        """Its work grows with the memory, so its start is timed apart, up to the first line that it writes."""
        with self._started(["export"]) as (process, measure):
            assert process.stdout
            process.stdout.readline()
            start = measure()
            self._finish(process)
            return {EXPORT_START: start, EXPORT_WHOLE: measure()}

    def _time_to_first_request(self) -> _Sample:
        """Times a run until its browser connects to the site, and then stops it."""
        with socket.create_server(("127.0.0.1", 0)) as site:
            site.settimeout(POLL_S)
            url = f"http://127.0.0.1:{site.getsockname()[1]}/"
            with self._started(["run", "search for kettles", "--start-url", url]) as (process, measure):
                while process.poll() is None and measure().clock < FIRST_REQUEST_TIMEOUT_S:
                    try:
                        site.accept()[0].close()
                    except TimeoutError:
                        continue
                    return measure()
        raise AsusualError(f"The benchmark's run made no request to its site. {self._error_output()}")

    @contextmanager
    def _started(self, arguments: Sequence[str]) -> Iterator[tuple["subprocess.Popen[bytes]", Callable[[], _Sample]]]:
        """Yields the process, and a function that gives the time that it has taken so far."""
        cpu_before, began = _cpu_of_ended_children(), time.perf_counter()

        def measure() -> _Sample:
            clock = time.perf_counter() - began
            if process.poll() is not None:
                return _Sample(_cpu_of_ended_children() - cpu_before, clock)
            used = psutil.Process(process.pid).cpu_times()
            return _Sample(used.user + used.system, clock)

        with (
            self._errors.open("wb") as errors,
            subprocess.Popen(
                [*_ASUSUAL, *arguments],
                cwd=self._scratch,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
            ) as process,
        ):
            try:
                yield process, measure
            finally:
                process.terminate()  # the command closes its browser, as on Ctrl-C

    def _finish(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout
        while process.stdout.read(2**20):
            pass
        if process.wait() not in _GOOD_EXIT_CODES:
            raise AsusualError(f"A command of the benchmark failed. {self._error_output()}")

    def _error_output(self) -> str:
        return self._errors.read_text(encoding="utf-8", errors="replace").strip()


def _cpu_of_ended_children() -> float:
    times = os.times()
    return times.children_user + times.children_system
