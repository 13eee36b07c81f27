"""Finds and reads the screenshot files of a history. A history is untrusted, so it cannot name just any file."""

import os
import re
import tempfile
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.files import on_disk
from asusual.memory.importers.source import File, Reading
from asusual.memory.importers.text import readable
from asusual.tools.images import MAX_IMAGE_BYTES, small_jpeg

# Where browser-use saves a step's screenshot, under the system's temporary folder.
_OF_A_RUN = re.compile(r"browser_use_agent_[\w-]+/screenshots/step_\d+\.png")
# It is saved once the step's model has answered.
_LONGEST_STEP = timedelta(minutes=10)
_CLOCK_SLACK = timedelta(seconds=2)


def read_screenshot(file: File) -> str | None:
    """As `small_jpeg` gives it. A symbolic link is not followed, since it may lead anywhere."""
    with suppress(HistoryFileError), readable(file):
        if file.size <= MAX_IMAGE_BYTES and not (file.path and file.path.is_symlink()):
            with file.open() as stream:
                return small_jpeg(stream.read(MAX_IMAGE_BYTES))
    return None


def browser_use_screenshot(path: str, history: File, started: datetime | None, reading: Reading) -> File | None:
    """The file that a step names, if it is in the history's own folder or is browser-use's picture of that step.

    A run's folder that was copied beside the history is found too.
    """
    given = path.replace("\\", "/")
    of_a_run = "/".join(PurePosixPath(given).parts[-3:])
    is_of_a_run = bool(_OF_A_RUN.fullmatch(of_a_run))
    for name in (given, of_a_run) if is_of_a_run else (given,):
        if found := _under_folder_of(history, name, reading):
            return found
    if is_of_a_run and started and history.path and (found := _inside(Path(tempfile.gettempdir()), of_a_run)):
        is_unlinked = found.path == Path(tempfile.gettempdir()).resolve() / of_a_run
        if is_unlinked and started - _CLOCK_SLACK <= found.modified <= started + _LONGEST_STEP:
            return found
    return None


def _under_folder_of(history: File, name: str, reading: Reading) -> File | None:
    if history.path:
        return _inside(history.path.parent, name)
    # In a zip, names are only compared, so ".." leads nowhere.
    return reading.files.get(f"{history.name.rpartition('/')[0]}/{name.removeprefix('./')}")


def _inside(folder: Path, name: str) -> File | None:
    with suppress(HistoryFileError, OSError, ValueError, RuntimeError):  # RuntimeError is a loop of links
        # Checked as text first: on Windows, merely resolving a network path connects to its host.
        joined = Path(os.path.abspath(folder / name))  # noqa: PTH100
        is_under = joined.is_relative_to(os.path.abspath(folder)) or joined.is_relative_to(folder.resolve())  # noqa: PTH100
        if is_under and (real := joined.resolve()).is_relative_to(folder.resolve()):
            return on_disk(real)
    return None
