"""What runs leave in a user's folder beside the ledger: downloads, reports and the lasting browser profile."""

import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from asusual.core.browser_files import DOWNLOAD_SOURCES, MOVED_PROFILE, PART_SUFFIX, DownloadSource, read_sources
from asusual.core.errors import StorageError
from asusual.memory.ledger.cookies import drop_cookies
from asusual.memory.report_files import REPORTS

DOWNLOADS, PROFILE = "downloads", "profile"
# What keeps the user signed in: "Local State" has the key to the cookies. The rest of a profile is history and
# caches, partly compressed, which cannot be searched or picked apart.
_LOGINS = ("Local State", "*/Cookies", "*/Network/Cookies", "*/Local Storage/**/*", "*/IndexedDB/**/*")


def clear_all(folder: Path) -> None:
    _refuse_if_open(folder / PROFILE)
    if (moved := (folder / PROFILE).resolve()).name.startswith(MOVED_PROFILE):
        shutil.rmtree(moved, ignore_errors=not moved.exists())
        (folder / PROFILE).unlink()
    for name in (DOWNLOADS, PROFILE, REPORTS):
        if (folder / name).exists():
            shutil.rmtree(folder / name)
    (folder / DOWNLOAD_SOURCES).unlink(missing_ok=True)


def clear_downloads(folder: Path, is_doomed: Callable[[str, DownloadSource | None], bool]) -> None:
    """Goes by each file's name and source. Nothing says where a part-file came from, so all of those go."""
    sources = read_sources(log := folder / DOWNLOAD_SOURCES)
    for file in list((folder / DOWNLOADS).rglob("*")):
        if file.is_file() and (file.suffix == PART_SUFFIX or is_doomed(file.name, sources.get(file.name))):
            file.unlink()
    if log.exists():
        left = [source for source in sources.values() if (folder / DOWNLOADS / source.file).exists()]
        log.write_text("".join(f"{source.model_dump_json()}\n" for source in left), encoding="utf-8")


def clear_profile(folder: Path, site: str | None, text: str | None) -> None:
    """Keeps only the logins, and of those none that holds the site or the text."""
    profile = folder / PROFILE
    _refuse_if_open(profile)
    logins = {file for pattern in _LOGINS for file in profile.glob(pattern) if file.is_file()}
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
            _remove_store(file)
    for inner in sorted(profile.rglob("*"), reverse=True):
        if inner.is_dir() and not any(inner.iterdir()):
            inner.rmdir()


def _remove_store(file: Path) -> None:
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
