"""Writes research reports as Markdown and HTML files, which are kept as long as their runs."""

import hashlib
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from asusual.memory.filesystem import storage_error

REPORTS_FOLDER = "reports"


def save_report(folder: Path, run_id: str, texts: Mapping[str, str]) -> list[str]:
    """Writes a run's report into the user's folder and returns the paths. `texts` maps file suffixes to contents."""
    paths = {folder / REPORTS_FOLDER / f"{_file_stem(run_id)}{suffix}": text for suffix, text in texts.items()}
    try:
        (folder / REPORTS_FOLDER).mkdir(mode=0o700, exist_ok=True)
        for path, text in paths.items():
            path.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise storage_error(folder / REPORTS_FOLDER, error) from error
    return list(map(str, paths))


def clear_reports(folder: Path, spared: Collection[str] = ()) -> None:
    """Deletes the reports of every run except those in `spared`."""
    stems = set(map(_file_stem, spared))
    for path in list((folder / REPORTS_FOLDER).glob("*")):
        if path.stem not in stems and path.is_file():
            path.unlink(missing_ok=True)


def _file_stem(run_id: str) -> str:
    """Returns the run's id if it is safe as a file name, or else its hash. A host application may choose any id."""
    return run_id if re.fullmatch(r"[a-z0-9-]{1,64}", run_id) else hashlib.sha256(run_id.encode()).hexdigest()[:32]
