"""Runs Chromium until this script's stdin is written to or closed, then ends it and removes its temporary folder.

It is a separate process so that the clean-up happens even if its parent is killed. It uses only the standard library.

Usage: supervisor.py FOLDER GRACE_SECONDS COMMAND...
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

POLL_INTERVAL_S = 0.5
# The time for killed processes to exit and, on Windows, to release their files.
EXIT_TIMEOUT_S = 3
_PR_SET_CHILD_SUBREAPER = 36


def supervise(folder: str, grace: float, command: list[str]) -> None:
    parent_pid, should_stop = os.getppid(), threading.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: should_stop.set())
    try:
        browser = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        print(error, file=sys.stderr)
    else:
        _adopt_orphans()
        for wait in (lambda: os.read(0, 1), browser.wait):
            threading.Thread(target=_set_after, args=(wait, should_stop), daemon=True).start()
        # Watch the parent's pid too, because a fork of the parent would keep stdin open after the parent died.
        while not should_stop.wait(POLL_INTERVAL_S) and os.getppid() == parent_pid:
            pass
        _terminate(browser, grace)
    deadline = time.monotonic() + EXIT_TIMEOUT_S
    while os.access(folder, os.F_OK) and time.monotonic() < deadline:
        shutil.rmtree(folder, ignore_errors=True)
        time.sleep(0.01)


def _set_after(wait: Callable[[], object], event: threading.Event) -> None:
    wait()
    event.set()


def _adopt_orphans() -> None:
    """Makes this process reap Chromium's helpers. In a container with no init process, nothing else would."""
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _terminate(browser: subprocess.Popen[bytes], grace: float) -> None:
    if sys.platform == "win32":
        attempts = [[], ["/F"]] if grace else [["/F"]]
        for force in attempts:
            if browser.poll() is None:
                subprocess.run(["taskkill", "/T", *force, "/PID", str(browser.pid)], capture_output=True)
                with suppress(subprocess.TimeoutExpired):
                    browser.wait(grace or EXIT_TIMEOUT_S)
    else:
        if grace:
            # Unlike SIGTERM, SIGINT causes a normal exit, which writes cookies and history to disk.
            browser.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                browser.wait(grace)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(browser.pid, signal.SIGKILL)
        deadline = time.monotonic() + EXIT_TIMEOUT_S
        with suppress(ChildProcessError):
            while time.monotonic() < deadline:
                reaped_pid, _ = os.waitpid(-1, os.WNOHANG)
                if not reaped_pid:
                    time.sleep(0.005)


if __name__ == "__main__":
    supervise(sys.argv[1], float(sys.argv[2]), sys.argv[3:])
