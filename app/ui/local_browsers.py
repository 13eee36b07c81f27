"""Finds the browsers on this computer that have a history to import."""

from pathlib import Path
from typing import NamedTuple

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.browser_profiles import BROWSERS, NoHistoryFound, find_browser_profiles


class LocalBrowser(NamedTuple):
    """One profile of a browser, or the reason why its profiles cannot be listed."""

    label: str
    history: Path | None = None
    problem: str | None = None


def find_local_browsers() -> list[LocalBrowser]:
    browsers = []
    for browser in BROWSERS:
        name = browser.capitalize()
        try:
            profiles = find_browser_profiles(browser)
        except NoHistoryFound:
            continue
        except HistoryFileError as error:
            browsers.append(LocalBrowser(name, problem=str(error)))
        else:
            for profile in profiles:
                label = f"{name} ({profile.name})" if len(profiles) > 1 else name
                browsers.append(LocalBrowser(label, profile.history))
    return browsers
