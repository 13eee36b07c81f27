"""The browsers on this computer that have a history to import."""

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
    found = []
    for browser in BROWSERS:
        name = browser.capitalize()
        try:
            profiles = find_browser_profiles(browser)
        except NoHistoryFound:
            continue
        except HistoryFileError as error:
            found.append(LocalBrowser(name, problem=str(error)))
        else:
            found += [
                LocalBrowser(f"{name} ({each.name})" if profiles[1:] else name, each.history) for each in profiles
            ]
    return found
