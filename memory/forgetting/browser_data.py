"""Deletes the files that runs leave in a user's folder: downloads, reports and the persistent browser profile."""

import re
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import psutil

from asusual.core.errors import StorageError
from asusual.core.web.browser_files import (
    BROWSER_PROFILE_FOLDER,
    DOWNLOAD_SOURCES_FILE,
    DOWNLOADS_FOLDER,
    MOVED_PROFILE_PREFIX,
    PARTIAL_DOWNLOAD_SUFFIX,
    DownloadSource,
    read_download_sources,
)
from asusual.memory.database.sqlite import vacuum_sqlite
from asusual.memory.forgetting.selection import ForgetSelection, without_port
from asusual.memory.runs.report_files import REPORTS_FOLDER

# The files that keep the user signed in ("Local State" holds the cookies' key). The rest of a profile is history and
# caches, partly compressed, which cannot be searched or edited selectively.
_LOGIN_FILE_PATTERNS = ("Local State", "*/Cookies", "*/Network/Cookies", "*/Local Storage/**/*", "*/IndexedDB/**/*")


def clear_run_files(folder: Path) -> None:
    """Deletes all downloads and reports, and the whole browser profile."""
    _refuse_if_open(folder / BROWSER_PROFILE_FOLDER)
    if (moved := (folder / BROWSER_PROFILE_FOLDER).resolve()).name.startswith(MOVED_PROFILE_PREFIX):
        shutil.rmtree(moved, ignore_errors=not moved.exists())
        (folder / BROWSER_PROFILE_FOLDER).unlink()
    for name in (DOWNLOADS_FOLDER, BROWSER_PROFILE_FOLDER, REPORTS_FOLDER):
        if (folder / name).exists():
            shutil.rmtree(folder / name)
    (folder / DOWNLOAD_SOURCES_FILE).unlink(missing_ok=True)


def clear_downloads(folder: Path, should_delete: Callable[[str, DownloadSource | None], bool]) -> None:
    """Deletes the downloads that `should_delete` selects by name and source.

    Partial downloads are always deleted, because their source is not recorded.
    """
    sources = read_download_sources(log := folder / DOWNLOAD_SOURCES_FILE)
    for file in list((folder / DOWNLOADS_FOLDER).rglob("*")):
        if file.is_file() and (
            file.suffix == PARTIAL_DOWNLOAD_SUFFIX or should_delete(file.name, sources.get(file.name))
        ):
            file.unlink()
    if log.exists():
        remaining = [source for source in sources.values() if (folder / DOWNLOADS_FOLDER / source.file).exists()]
        log.write_text("".join(f"{source.model_dump_json()}\n" for source in remaining), encoding="utf-8")


def clear_browser_profile(folder: Path, selection: ForgetSelection) -> None:
    """Deletes everything in the profile except the login files, and those too if they mention the site or the text."""
    profile = folder / BROWSER_PROFILE_FOLDER
    _refuse_if_open(profile)
    logins = {file for pattern in _LOGIN_FILE_PATTERNS for file in profile.glob(pattern) if file.is_file()}
    for file in list(profile.rglob("*")):
        if file not in logins and (file.is_symlink() or not file.is_dir()):
            file.unlink()
    for file in sorted(logins):
        if selection.matching:
            is_selected = _contains(_name_and_content(file, profile), selection.matching)
        else:
            is_selected = bool(selection.site) and _remove_site(file, profile, selection)
        if is_selected:
            _remove_file_or_leveldb(file)
    for path in sorted(profile.rglob("*"), reverse=True):
        if path.is_dir() and not any(path.iterdir()):
            path.rmdir()


def _remove_site(file: Path, profile: Path, selection: ForgetSelection) -> bool:
    """Deletes the selected site's cookies from a login file, and returns whether the file still mentions the site.

    Mentions of the subdomains that the selection keeps do not count.
    """
    host = without_port(selection.host)
    kept_cookie_hosts = _drop_cookies(file, host, selection.keeps_subdomain) if file.name == "Cookies" else []
    data = _name_and_content(file, profile)
    # SQLite puts nothing between values, so in a cookie file the pattern below cannot tell where a host starts.
    for kept_host in sorted(kept_cookie_hosts, key=len, reverse=True):
        data = data.replace(kept_host.encode(), b"")
    if host.encode() in data:
        subdomain = re.compile(rb"(?<![a-z0-9.-])[a-z0-9.-]+\." + re.escape(host.encode()))
        data = subdomain.sub(lambda match: b"" if selection.keeps_subdomain(match[0].decode()) else match[0], data)
    return _contains(data, host)


def _drop_cookies(path: Path, host: str, is_kept: Callable[[str], bool]) -> list[str]:
    """Deletes the cookies of a host, of its subdomains, and of third parties embedded in its pages.

    Returns the subdomains whose cookies were left because `is_kept` is true of them.
    """
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.create_function("is_kept", 1, is_kept)
            connection.execute(
                """DELETE FROM cookies WHERE ('.' || host_key LIKE '%.' || ?1 AND NOT is_kept(host_key))
                OR top_frame_site_key LIKE '%//' || ?1""",
                (host,),
            )
            vacuum_sqlite(connection, path)
            return [
                key for (key,) in connection.execute("SELECT DISTINCT host_key FROM cookies WHERE is_kept(host_key)")
            ]
    except sqlite3.Error:
        # Chromium may change its schema. Making the user sign in again is better than keeping what should be gone.
        path.unlink()
        return []


def _name_and_content(file: Path, profile: Path) -> bytes:
    """Returns the file's relative path and lower-cased content, or nothing if it has been deleted already."""
    return bytes(file.relative_to(profile)) + file.read_bytes().lower() if file.exists() else b""


def _contains(data: bytes, text: str) -> bool:
    return any(text.lower().encode(encoding) in data for encoding in ("utf-8", "utf-16-le"))


def _remove_file_or_leveldb(file: Path) -> None:
    """Deletes the file, or its whole folder if that is a LevelDB, which is unusable with a file missing."""
    if "leveldb" in file.parent.name:
        shutil.rmtree(file.parent)
    else:
        file.unlink()


def _refuse_if_open(profile: Path) -> None:
    """Raises `StorageError` if Chromium has the profile open, since it would write the deleted data back.

    Windows has no such lock file, but there the open files cannot be deleted, which has the same effect.
    """
    with suppress(OSError, ValueError):
        if psutil.pid_exists(int((profile / "SingletonLock").readlink().name.rpartition("-")[2])):
            raise StorageError(f"The browser profile {profile} is open, so nothing was forgotten. Close that browser.")
