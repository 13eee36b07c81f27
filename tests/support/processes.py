"""The command line in a process of its own, and the browsers that a process has started."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import psutil

from support.paths import TESTS
from support.scripted_roles import ROLES

EXIT_WAIT_S = 90
# A shell's background job ignores Ctrl-C, and its children inherit that.
HEAR_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"


def start_cli(*arguments, **variables):
    """With the scripted roles, in a process group of its own, as a terminal would start it."""
    roles = {f"ASUSUAL_{role.upper()}": name for role, name in ROLES.items()}
    path = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-c", f"{HEAR_CTRL_C}; from asusual.cli import main; main()", *arguments],
        env=os.environ | roles | {"PYTHONPATH": path, "ASUSUAL_ALLOWED_SITES": "127.0.0.1"} | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def cli_json(*arguments):
    process = start_cli(*arguments, "--json")
    out, err = process.communicate(timeout=EXIT_WAIT_S)
    assert out, err
    return process.returncode, json.loads(out)


def browsers_of(pid=None):
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            if any("--user-data-dir" in word for word in child.cmdline()[:40]) and "python" not in child.name():
                found.append(child)
    return found


def survivors(processes, seconds=15):
    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE
        return False

    for _ in range(seconds * 10):
        if not (processes := list(filter(running, processes))):
            break
        psutil.wait_procs(processes, timeout=0.1)
    return processes
