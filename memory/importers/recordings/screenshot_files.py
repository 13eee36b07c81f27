"""Finds and reads the screenshot files of a history. A history is untrusted, so it cannot name just any file."""

import os
import re
import tempfile
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.io.files import file_from_path
from asusual.memory.importers.io.text import wrap_read_errors
from asusual.memory.importers.source import ImportContext, InputFile
from asusual.tools.images import MAX_IMAGE_BYTES, to_small_jpeg

# Where browser-use saves a step's screenshot, under the system's temporary folder.
_RUN_SCREENSHOT_PATH = re.compile(r"browser_use_agent_[\w-]+/screenshots/step_\d+\.png")
# It is saved once the step's model has answered.
_MAX_STEP_TIME = timedelta(minutes=10)
_CLOCK_SLACK = timedelta(seconds=2)


def read_screenshot(file: InputFile) -> str | None:
    """As `to_small_jpeg` gives it. A symbolic link is not followed, since it may lead anywhere."""
    with suppress(HistoryFileError), wrap_read_errors(file):
        if file.size <= MAX_IMAGE_BYTES and not (file.path and file.path.is_symlink()):
            with file.open() as stream:
                return to_small_jpeg(stream.read(MAX_IMAGE_BYTES))
    return None


def find_browser_use_screenshot(
    path: str, history: InputFile, started: datetime | None, reading: ImportContext
) -> InputFile | None:
    """The file that a step names, if it is in the history's own folder or is browser-use's picture of that step.

    A run's folder that was copied beside the history is found too.
    """
    given = path.replace("\\", "/")
    of_a_run = "/".join(PurePosixPath(given).parts[-3:])
    is_of_a_run = bool(_RUN_SCREENSHOT_PATH.fullmatch(of_a_run))
    for name in (given, of_a_run) if is_of_a_run else (given,):
        if found := _find_beside_history(history, name, reading):
            return found
    if is_of_a_run and started and history.path and (found := _resolve_inside(Path(tempfile.gettempdir()), of_a_run)):
        is_unlinked = found.path == Path(tempfile.gettempdir()).resolve() / of_a_run
        if is_unlinked and started - _CLOCK_SLACK <= found.modified <= started + _MAX_STEP_TIME:
            return found
    return None


def _find_beside_history(history: InputFile, name: str, reading: ImportContext) -> InputFile | None:
    if history.path:
        return _resolve_inside(history.path.parent, name)
    # In a zip, names are only compared, so ".." leads nowhere.
    return reading.files.get(f"{history.name.rpartition('/')[0]}/{name.removeprefix('./')}")


def _resolve_inside(folder: Path, name: str) -> InputFile | None:
    with suppress(HistoryFileError, OSError, ValueError, RuntimeError):  # RuntimeError is a loop of links
        # Checked as text first: on Windows, merely resolving a network path connects to its host.
        joined = Path(os.path.abspath(folder / name))  # noqa: PTH100
        is_under = joined.is_relative_to(os.path.abspath(folder)) or joined.is_relative_to(folder.resolve())  # noqa: PTH100
        if is_under and (real := joined.resolve()).is_relative_to(folder.resolve()):
            return file_from_path(real)
    return None
