"""Keeps a lasting profile's session cookies, which Chromium drops on exit and many logins rest on. Blocking."""

import json
import os
from pathlib import Path

from asusual.core.logs import get_logger
from asusual.tools.browser.wire import Json

FILE = "asusual-session-cookies.json"
VERSION = 1

log = get_logger(__name__)


def keep_cookies(profile: Path, cookies: list[Json]) -> None:
    fleeting = [cookie for cookie in cookies if cookie.get("expires", -1) <= 0]
    draft = profile / f"{FILE}.new"
    try:
        with open(draft, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            json.dump({"version": VERSION, "cookies": fleeting}, file)
        draft.replace(profile / FILE)
    except OSError as error:
        log.warning("the profile's session cookies were not kept", cause=error.strerror)


def kept_cookies(profile: Path) -> list[Json]:
    """Empty if the file is damaged: that costs a login, not a run."""
    try:
        kept = json.loads((profile / FILE).read_text(encoding="utf-8"))
        return list(kept["cookies"]) if kept["version"] == VERSION else []
    except (OSError, ValueError, KeyError, TypeError):
        return []
