"""Removes what importing browser-use leaves on disk."""

from contextlib import suppress
from pathlib import Path

from asusual.core.utils.telemetry import without_telemetry

with without_telemetry():
    from browser_use.browser.session import DEFAULT_BROWSER_PROFILE


def remove_default_downloads_folder() -> None:
    """The import makes an empty temporary folder for the downloads of a default profile, which nothing here uses."""
    with suppress(OSError):
        Path(str(DEFAULT_BROWSER_PROFILE.downloads_path)).rmdir()
