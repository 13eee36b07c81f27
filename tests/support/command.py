"""The `asusual` command, in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

ASUSUAL = Path(sys.executable).with_name("asusual")


def asusual(*arguments, **variables):
    return subprocess.run(
        [ASUSUAL, *map(str, arguments)],
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
