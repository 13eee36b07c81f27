"""Runs Chromium for as long as its own stdin is open, then ends it and removes its folder.

It is a process of its own, so it still does that after its owner was killed outright. Standard library only.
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
EXIT_TIMEOUT_S = 3  # for killed processes to go and, on Windows, to let go of their files
_PR_SET_CHILD_SUBREAPER = 36


def supervise(folder: str, grace: float, command: list[str]) -> None:
    owner, over = os.getppid(), threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: over.set())
    try:
        browser = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        print(error, file=sys.stderr)
    else:
        _adopt_orphans()
        for wait in (lambda: os.read(0, 1), browser.wait):
            threading.Thread(target=_set_after, args=(wait, over), daemon=True).start()
        # A fork of the owner would hold stdin open after the owner's death.
        while not over.wait(POLL_INTERVAL_S) and os.getppid() == owner:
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
    """In a container with no init, nobody else would reap Chromium's helpers."""
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _terminate(browser: subprocess.Popen[bytes], grace: float) -> None:
    if sys.platform == "win32":
        for force in ([], ["/F"]) if grace else (["/F"],):
            if browser.poll() is None:
                subprocess.run(["taskkill", "/T", *force, "/PID", str(browser.pid)], capture_output=True)
                with suppress(subprocess.TimeoutExpired):
                    browser.wait(grace or EXIT_TIMEOUT_S)
    else:
        if grace:
            # Unlike SIGTERM, this is an ordinary exit, which writes cookies and history out.
            browser.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                browser.wait(grace)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(browser.pid, signal.SIGKILL)
        deadline = time.monotonic() + EXIT_TIMEOUT_S
        with suppress(ChildProcessError):
            while time.monotonic() < deadline:
                if not os.waitpid(-1, os.WNOHANG)[0]:
                    time.sleep(0.005)


if __name__ == "__main__":
    supervise(sys.argv[1], float(sys.argv[2]), sys.argv[3:])
