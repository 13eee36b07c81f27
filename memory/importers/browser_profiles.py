"""Where browsers keep their history."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from asusual.core.errors import HistoryFileError, InputError


class BrowserPaths(NamedTuple):
    """A browser's data folders. In them, `~` is the home folder and `$CONFIG` Linux's folder for settings."""

    database: str
    linux: tuple[str, ...] = ()
    mac: tuple[str, ...] = ()
    """Under ~/Library."""
    windows: tuple[str, ...] = ()


def _chromium_paths(linux: str, flatpak: str, mac: str, windows: str, *snaps: str) -> BrowserPaths:
    """Beta and nightly builds add an ending to the folder's name."""
    return BrowserPaths(
        "History",
        (f"$CONFIG/{linux}*", f"~/.var/app/{flatpak}*/config/{linux}*", *snaps),
        (f"Application Support/{mac}*",),
        (f"$LOCALAPPDATA/{windows}*/User Data",),
    )


def _firefox_paths(linux: tuple[str, ...], flatpak: str, mac: str, windows: str, *snaps: str) -> BrowserPaths:
    boxed = (f"~/.var/app/{flatpak}/{it.removeprefix('~/').replace('$CONFIG', 'config')}" for it in linux)
    return BrowserPaths(
        "places.sqlite",
        (*linux, *boxed, *snaps),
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
    """As the browser shows it, where that is known. Else its folder's."""


def find_browser_profiles(browser: str, only: str | None = None) -> list[BrowserProfile]:
    """The browser's profiles that have a history. `only` picks one by its name or its folder's."""
    key = browser.strip().lower().removeprefix("google").removeprefix("microsoft").strip(" -_")
    if not (places := BROWSERS.get(key)):
        raise InputError(
            f"The browser {browser!r} is not known. Use one of {', '.join(BROWSERS)}, or give the file's path."
        )
    found = [BrowserProfile(path, _profile_name(path.parent)) for path in sorted(set(_find_databases(places)))]
    chosen = [
        it for it in found if not only or only.casefold() in (it.name.casefold(), it.history.parent.name.casefold())
    ]
    # Importing the other profiles alone would pass for the whole history.
    if not (only and chosen) and (closed := next(_unreadable_folders(places), None)):
        way_out = "Check its permissions."
        if _system() == "darwin":
            way_out = "Give your terminal Full Disk Access in System Settings, under Privacy & Security."
        raise HistoryFileError(f"{closed}: we are not allowed to look in this folder of {key}. {way_out}")
    if not found:
        raise NoHistoryFound(
            f"No history of {key} was found on this computer. Give the path of its {places.database} file."
        )
    if not chosen:
        raise InputError(f"{key} has no profile {only!r}. It has: {', '.join(profile.name for profile in found)}.")
    return chosen


def _find_databases(places: BrowserPaths) -> Iterator[Path]:
    for root, pattern in _search_roots(places):
        for depth in ("", "*/"):
            with suppress(OSError):
                for path in root.glob(f"{pattern}/{depth}{places.database}"):
                    if path.is_file() and path.stat().st_size and path.parent.name not in _BUILT_IN_PROFILES:
                        yield path.resolve()


def _unreadable_folders(places: BrowserPaths) -> Iterator[Path]:
    """A search passes over a folder that cannot be listed, as if it were empty."""
    for root, pattern in _search_roots(places):
        with suppress(OSError):
            folders = list(root.glob(pattern)) or [(root / pattern).parent]
            yield from filter(_is_unreadable, folders)


def _is_unreadable(folder: Path) -> bool:
    try:
        next(folder.iterdir(), None)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _search_roots(places: BrowserPaths) -> Iterator[tuple[Path, str]]:
    home = Path.home()
    variables = {
        "~": home,
        "$CONFIG": Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"),
        "$APPDATA": Path(os.environ.get("APPDATA") or home / "AppData/Roaming"),
        "$LOCALAPPDATA": Path(os.environ.get("LOCALAPPDATA") or home / "AppData/Local"),
    }
    if _system() == "darwin":
        yield from ((home / "Library", pattern) for pattern in places.mac)
        return
    for pattern in places.windows if _system() == "win32" else places.linux:
        variable, _, rest = pattern.partition("/")
        yield variables[variable], rest


def _system() -> str:
    return sys.platform


def _profile_name(folder: Path) -> str:
    with suppress(OSError, ValueError, KeyError, TypeError):
        state = json.loads((folder.parent / "Local State").read_bytes())
        return str(state["profile"]["info_cache"][folder.name]["name"])
    return folder.name
