"""Finds the history databases of the browsers installed on this computer."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from asusual.core.errors import HistoryFileError, InputError


class BrowserPaths(NamedTuple):
    """The file name of a browser's history, and glob patterns for its data folders on each system.

    In the patterns, `~` is the home folder and `$CONFIG` is `XDG_CONFIG_HOME`.
    """

    database: str
    linux: tuple[str, ...] = ()
    mac: tuple[str, ...] = ()
    """Relative to ~/Library."""
    windows: tuple[str, ...] = ()


def _chromium_paths(linux: str, flatpak: str, mac: str, windows: str, *snaps: str) -> BrowserPaths:
    """Returns the paths of a Chromium-based browser. The `*` also matches the folders of beta and nightly builds."""
    return BrowserPaths(
        "History",
        (f"$CONFIG/{linux}*", f"~/.var/app/{flatpak}*/config/{linux}*", *snaps),
        (f"Application Support/{mac}*",),
        (f"$LOCALAPPDATA/{windows}*/User Data",),
    )


def _firefox_paths(linux: tuple[str, ...], flatpak: str, mac: str, windows: str, *snaps: str) -> BrowserPaths:
    in_flatpak = (f"~/.var/app/{flatpak}/{path.removeprefix('~/').replace('$CONFIG', 'config')}" for path in linux)
    return BrowserPaths(
        "places.sqlite",
        (*linux, *in_flatpak, *snaps),
        (f"Application Support/{mac}/Profiles",),
        (f"$APPDATA/{windows}/Profiles", f"$LOCALAPPDATA/Packages/*/LocalCache/Roaming/{windows}/Profiles"),
    )


_BRAVE = "BraveSoftware/Brave-Browser"
BROWSERS = {
    "chrome": _chromium_paths("google-chrome", "com.google.Chrome", "Google/Chrome", "Google/Chrome"),
    "chromium": _chromium_paths("chromium", "*Chromium", "Chromium", "Chromium", "~/snap/chromium/common/chromium"),
    "edge": _chromium_paths("microsoft-edge", "com.microsoft.Edge", "Microsoft Edge", "Microsoft/Edge"),
    "brave": _chromium_paths(_BRAVE, "com.brave.Browser", _BRAVE, _BRAVE, f"~/snap/brave/current/.config/{_BRAVE}"),
    "vivaldi": _chromium_paths(
        "vivaldi", "com.vivaldi.Vivaldi", "Vivaldi", "Vivaldi", "~/snap/vivaldi/current/.config/vivaldi"
    ),
    "opera": _chromium_paths(
        "opera", "com.opera.Opera", "com.operasoftware.Opera", "", "~/snap/opera/current/.config/opera"
    )._replace(windows=("$APPDATA/Opera Software/*",)),
    "arc": BrowserPaths(
        "History",
        mac=("Application Support/Arc/User Data",),
        windows=("$LOCALAPPDATA/Packages/TheBrowserCompany.Arc*/LocalCache/Local/Arc/User Data",),
    ),
    "firefox": _firefox_paths(
        ("~/.mozilla/firefox", "$CONFIG/mozilla/firefox"),
        "org.mozilla.firefox",
        "Firefox",
        "Mozilla/Firefox",
        "~/snap/firefox/common/.mozilla/firefox",
    ),
    "librewolf": _firefox_paths(
        ("~/.librewolf", "$CONFIG/librewolf/librewolf"), "io.gitlab.librewolf-community", "librewolf", "librewolf"
    ),
    "zen": _firefox_paths(("~/.zen", "$CONFIG/zen"), "app.zen_browser.zen", "zen", "zen"),
    "safari": BrowserPaths("History.db", mac=("Safari", "Containers/com.apple.Safari/Data/Library/Safari/Profiles")),
}
_BUILT_IN_PROFILES = {"System Profile", "Guest Profile"}


class NoHistoryFound(HistoryFileError):
    """The browser is not installed, or has never been used."""


class BrowserProfile(NamedTuple):
    history: Path
    name: str
    """The name that the browser shows, or the folder's name if that is unknown."""


def find_browser_profiles(browser: str, only: str | None = None) -> list[BrowserProfile]:
    """Returns the browser's profiles that have a history. `only` selects one by its name or its folder's name."""
    key = browser.strip().lower().removeprefix("google").removeprefix("microsoft").strip(" -_")
    if not (paths := BROWSERS.get(key)):
        raise InputError(
            f"The browser {browser!r} is not known. Use one of {', '.join(BROWSERS)}, or give the file's path."
        )
    profiles = [BrowserProfile(path, _profile_name(path.parent)) for path in sorted(set(_find_databases(paths)))]
    chosen = [
        profile
        for profile in profiles
        if not only or only.casefold() in (profile.name.casefold(), profile.history.parent.name.casefold())
    ]
    # Fail if a folder is unreadable, or the user would take the readable profiles for their whole history.
    if not (only and chosen) and (unreadable := next(_unreadable_folders(paths), None)):
        hint = "Check its permissions."
        if _system() == "darwin":
            hint = "Give your terminal Full Disk Access in System Settings, under Privacy & Security."
        raise HistoryFileError(f"{unreadable}: we are not allowed to look in this folder of {key}. {hint}")
    if not profiles:
        raise NoHistoryFound(
            f"No history of {key} was found on this computer. Give the path of its {paths.database} file."
        )
    if not chosen:
        raise InputError(f"{key} has no profile {only!r}. It has: {', '.join(profile.name for profile in profiles)}.")
    return chosen


def _find_databases(paths: BrowserPaths) -> Iterator[Path]:
    for root, pattern in _search_roots(paths):
        for depth in ("", "*/"):
            with suppress(OSError):
                for path in root.glob(f"{pattern}/{depth}{paths.database}"):
                    if path.is_file() and path.stat().st_size and path.parent.name not in _BUILT_IN_PROFILES:
                        yield path.resolve()


def _unreadable_folders(paths: BrowserPaths) -> Iterator[Path]:
    """Yields the data folders that we may not list. `glob` silently treats them as empty."""
    for root, pattern in _search_roots(paths):
        with suppress(OSError):
            folders = list(root.glob(pattern)) or [(root / pattern).parent]
            yield from filter(_is_unreadable, folders)


def _is_unreadable(folder: Path) -> bool:
    try:
        next(folder.iterdir(), None)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _search_roots(paths: BrowserPaths) -> Iterator[tuple[Path, str]]:
    """Yields each data folder for this system as a base folder and a glob pattern under it."""
    home = Path.home()
    variables = {
        "~": home,
        "$CONFIG": Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"),
        "$APPDATA": Path(os.environ.get("APPDATA") or home / "AppData/Roaming"),
        "$LOCALAPPDATA": Path(os.environ.get("LOCALAPPDATA") or home / "AppData/Local"),
    }
    if _system() == "darwin":
        yield from ((home / "Library", pattern) for pattern in paths.mac)
        return
    for pattern in paths.windows if _system() == "win32" else paths.linux:
        variable, _, rest = pattern.partition("/")
        yield variables[variable], rest


def _system() -> str:
    return sys.platform


def _profile_name(folder: Path) -> str:
    """Returns the profile's name from Chromium's `Local State` file, or else the folder's name."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        state = json.loads((folder.parent / "Local State").read_bytes())
        return str(state["profile"]["info_cache"][folder.name]["name"])
    return folder.name
