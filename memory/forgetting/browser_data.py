"""What runs leave in a user's folder beside the ledger: downloads, reports and the lasting browser profile."""

import re
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import psutil

from asusual.core.errors import StorageError
from asusual.core.web.browser_files import (
    DOWNLOAD_SOURCES_FILE,
    MOVED_PROFILE_PREFIX,
    PARTIAL_DOWNLOAD_SUFFIX,
    DownloadSource,
    read_download_sources,
)
from asusual.memory.database.sqlite import vacuum_sqlite
from asusual.memory.runs.report_files import REPORTS_FOLDER


def drop_cookies(path: Path, host: str) -> None:
    """Those of the host and its subdomains, and those that others set while embedded in its pages."""
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.execute(
                "DELETE FROM cookies WHERE '.' || host_key LIKE '%.' || ?1 OR top_frame_site_key LIKE '%//' || ?1",
                (host,),
            )
            vacuum_sqlite(connection, path)
    except sqlite3.Error:
        # The layout is Chromium's to change. Signing in again is better than keeping what should be gone.
        path.unlink()


DOWNLOADS_FOLDER, BROWSER_PROFILE_FOLDER = "downloads", "profile"
# What keeps the user signed in: "Local State" has the key to the cookies. The rest of a profile is history and
# caches, partly compressed, which cannot be searched or picked apart.
_LOGIN_FILE_PATTERNS = ("Local State", "*/Cookies", "*/Network/Cookies", "*/Local Storage/**/*", "*/IndexedDB/**/*")


def clear_run_files(folder: Path) -> None:
    _refuse_if_open(folder / BROWSER_PROFILE_FOLDER)
    if (moved := (folder / BROWSER_PROFILE_FOLDER).resolve()).name.startswith(MOVED_PROFILE_PREFIX):
        shutil.rmtree(moved, ignore_errors=not moved.exists())
        (folder / BROWSER_PROFILE_FOLDER).unlink()
    for name in (DOWNLOADS_FOLDER, BROWSER_PROFILE_FOLDER, REPORTS_FOLDER):
        if (folder / name).exists():
            shutil.rmtree(folder / name)
    (folder / DOWNLOAD_SOURCES_FILE).unlink(missing_ok=True)


def clear_downloads(folder: Path, is_doomed: Callable[[str, DownloadSource | None], bool]) -> None:
    """Goes by each file's name and source. Nothing says where a part-file came from, so all of those go."""
    sources = read_download_sources(log := folder / DOWNLOAD_SOURCES_FILE)
    for file in list((folder / DOWNLOADS_FOLDER).rglob("*")):
        if file.is_file() and (file.suffix == PARTIAL_DOWNLOAD_SUFFIX or is_doomed(file.name, sources.get(file.name))):
            file.unlink()
    if log.exists():
        left = [source for source in sources.values() if (folder / DOWNLOADS_FOLDER / source.file).exists()]
        log.write_text("".join(f"{source.model_dump_json()}\n" for source in left), encoding="utf-8")


def clear_browser_profile(folder: Path, site: str | None, text: str | None) -> None:
    """Keeps only the logins, and of those none that holds the site or the text."""
    profile = folder / BROWSER_PROFILE_FOLDER
    _refuse_if_open(profile)
    logins = {file for pattern in _LOGIN_FILE_PATTERNS for file in profile.glob(pattern) if file.is_file()}
    for file in list(profile.rglob("*")):
        if file not in logins and (file.is_symlink() or not file.is_dir()):
            file.unlink()
    host = site and re.sub(r":\d+$", "", site)
    signs = [sign.lower().encode(coding) for sign in (host, text) if sign for coding in ("utf-8", "utf-16-le")]
    for file in sorted(logins):
        if host and file.name == "Cookies":
            drop_cookies(file, host)
        held = bytes(file.relative_to(profile)) + file.read_bytes().lower() if file.exists() else b""
        if any(sign in held for sign in signs):
            _remove_file_or_leveldb(file)
    for inner in sorted(profile.rglob("*"), reverse=True):
        if inner.is_dir() and not any(inner.iterdir()):
            inner.rmdir()


def _remove_file_or_leveldb(file: Path) -> None:
    """A LevelDB is a folder, and useless with a file missing."""
    if "leveldb" in file.parent.name:
        shutil.rmtree(file.parent)
    else:
        file.unlink()


def _refuse_if_open(profile: Path) -> None:
    """A running Chromium would write it all back. On Windows its open files refuse to go, which serves as well."""
    with suppress(OSError, ValueError):
        if psutil.pid_exists(int((profile / "SingletonLock").readlink().name.rpartition("-")[2])):
            raise StorageError(f"The browser profile {profile} is open, so nothing was forgotten. Close that browser.")
