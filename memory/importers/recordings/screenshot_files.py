"""Finds and reads a history's screenshot files. A history is untrusted, so the paths that it may name are limited."""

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
# A step's screenshot is saved after the model has answered, at most this long after the step started.
_MAX_STEP_TIME = timedelta(minutes=10)
_CLOCK_SLACK = timedelta(seconds=2)


def read_screenshot(file: InputFile) -> str | None:
    """Returns the image as `to_small_jpeg` encodes it, or None. Symbolic links are refused: they may lead anywhere."""
    with suppress(HistoryFileError), wrap_read_errors(file):
        if file.size <= MAX_IMAGE_BYTES and not (file.path and file.path.is_symlink()):
            with file.open() as stream:
                return to_small_jpeg(stream.read(MAX_IMAGE_BYTES))
    return None


def find_browser_use_screenshot(
    path: str, history: InputFile, started: datetime | None, context: ImportContext
) -> InputFile | None:
    """Returns the screenshot file that a step names, provided that it is in one of the allowed places.

    These are the history's own folder, a copy of the run's folder beside the history, and browser-use's temporary
    folder for the run.
    """
    path = path.replace("\\", "/")
    if file := _find_beside_history(history, path, context):
        return file
    run_path = "/".join(PurePosixPath(path).parts[-3:])
    if not _RUN_SCREENSHOT_PATH.fullmatch(run_path):
        return None
    if file := _find_beside_history(history, run_path, context):
        return file
    return _find_in_temp_folder(run_path, started) if started and history.path else None


def _find_in_temp_folder(run_path: str, started: datetime) -> InputFile | None:
    """Returns the file only if no symbolic link leads to it and it was written during the step."""
    temp_folder = Path(tempfile.gettempdir())
    file = _resolve_inside(temp_folder, run_path)
    if not file or file.path != temp_folder.resolve() / run_path:
        return None
    return file if started - _CLOCK_SLACK <= file.modified <= started + _MAX_STEP_TIME else None


def _find_beside_history(history: InputFile, name: str, context: ImportContext) -> InputFile | None:
    if history.path:
        return _resolve_inside(history.path.parent, name)
    # In a zip, names are only compared, so ".." leads nowhere.
    return context.files.get(f"{history.name.rpartition('/')[0]}/{name.removeprefix('./')}")


def _resolve_inside(folder: Path, name: str) -> InputFile | None:
    """Returns the named file, unless its path or a symbolic link leads outside the folder."""
    with suppress(HistoryFileError, OSError, ValueError, RuntimeError):  # RuntimeError is a loop of links
        # Checked as text first: on Windows, merely resolving a network path connects to its host.
        joined = Path(os.path.abspath(folder / name))  # noqa: PTH100
        is_under = joined.is_relative_to(os.path.abspath(folder)) or joined.is_relative_to(folder.resolve())  # noqa: PTH100
        if is_under and (real := joined.resolve()).is_relative_to(folder.resolve()):
            return file_from_path(real)
    return None
