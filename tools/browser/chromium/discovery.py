"""Finds an installed Chromium, Chrome, Edge or Brave. Blocking."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from asusual.core.errors import BrowserError
from asusual.core.settings import Settings

_COMMANDS = (
    "chromium",
    "google-chrome-stable",
    "google-chrome",
    # After Chrome, since on Ubuntu this may be a stub that only says how to install the snap.
    "chromium-browser",
    "chrome",
    "microsoft-edge",
    "msedge",
    "brave-browser",
)
_LINUX_PATHS = ("/usr/bin/chromium", "/opt/google/chrome/chrome", "/snap/bin/chromium", "/opt/microsoft/msedge/msedge")
_MAC_APPS = ("Chromium", "Google Chrome", "Microsoft Edge", "Brave Browser")
_WINDOWS_PATHS = (
    "Chromium/Application/chrome.exe",
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
    "BraveSoftware/Brave-Browser/Application/brave.exe",
)
_PLAYWRIGHT_CACHES = (".cache/ms-playwright", "Library/Caches/ms-playwright", "AppData/Local/ms-playwright")
_PLAYWRIGHT_BUILDS = ("chrome-linux*/chrome", "chrome-mac*/*.app/Contents/MacOS/*", "chrome-win*/chrome.exe")
_INSTALL_COMMANDS = {
    "apt-get": "sudo apt-get install -y chromium",
    "dnf": "sudo dnf install -y chromium",
    "pacman": "sudo pacman -S chromium",
    "zypper": "sudo zypper install chromium",
    "apk": "sudo apk add chromium",
}


def find_chromium(settings: Settings) -> Path:
    if settings.chromium:
        executable = _resolve_executable(settings.chromium)
        if executable is None:
            raise BrowserError(
                f"ASUSUAL_CHROMIUM names {settings.chromium}, which is not a program that can be run. "
                "Point it at Chrome or Chromium, or unset it."
            )
        return executable
    for path in _candidate_paths():
        if _is_executable(path):
            return path
    raise BrowserError(
        f'Chromium was not found. Install it with "{_install_command()}", or set ASUSUAL_CHROMIUM to its path.'
    )


def _install_command() -> str:
    if sys.platform == "darwin":
        return "brew install --cask google-chrome"
    if sys.platform == "win32":
        return "winget install Google.Chrome"
    return next(
        (command for tool, command in _INSTALL_COMMANDS.items() if shutil.which(tool)), _INSTALL_COMMANDS["apt-get"]
    )


def _resolve_executable(path: Path) -> Path | None:
    """Returns the executable for a setting that is a path, a command on PATH or a macOS app."""
    choices = (path, path / "Contents" / "MacOS" / path.stem, Path(shutil.which(path) or path))
    return next((choice.absolute() for choice in choices if _is_executable(choice)), None)


def _is_executable(path: Path) -> bool:
    return os.access(path, os.X_OK) and path.is_file()


def _candidate_paths() -> Iterator[Path]:
    yield from (Path(executable) for command in _COMMANDS if (executable := shutil.which(command)))
    if sys.platform == "darwin":
        for folder in (Path("/Applications"), Path.home() / "Applications"):
            yield from (folder / f"{app}.app" / "Contents" / "MacOS" / app for app in _MAC_APPS)
    elif sys.platform == "win32":
        folders = filter(None, map(os.environ.get, ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")))
        yield from (Path(folder, program) for folder in folders for program in _WINDOWS_PATHS)
    else:
        yield from map(Path, _LINUX_PATHS)
    for cache in _PLAYWRIGHT_CACHES:
        for build in _PLAYWRIGHT_BUILDS:
            yield from sorted((Path.home() / cache).glob(f"chromium-*/{build}"), reverse=True)
