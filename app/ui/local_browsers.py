"""The browsers on this computer that have a history to import."""

from pathlib import Path
from typing import NamedTuple

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.profiles import BROWSERS, NoHistoryFound, find_profiles


class FoundBrowser(NamedTuple):
    """One profile of a browser, or the reason why its profiles cannot be listed."""

    label: str
    history: Path | None = None
    problem: str | None = None


def found_browsers() -> list[FoundBrowser]:
    found = []
    for browser in BROWSERS:
        name = browser.capitalize()
        try:
            profiles = find_profiles(browser)
        except NoHistoryFound:
            continue
        except HistoryFileError as error:
            found.append(FoundBrowser(name, problem=str(error)))
        else:
            found += [
                FoundBrowser(f"{name} ({each.name})" if profiles[1:] else name, each.history) for each in profiles
            ]
    return found
