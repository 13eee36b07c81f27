"""Netflix's viewing history, short or full, and its ratings. Devices and countries are not read."""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.fields import Layout, Row, attributes, cells, has_columns, named, names_in, stars, tidy
from asusual.memory.importers.source import Unusable

SITE = "netflix.com"
_UNDER_A_MINUTE = re.compile(r"0?0:00:\d\d")
_THUMBS = {1.0: False, 2.0: True, 3.0: True}
_EPISODE_NUMBER = re.compile(r" \(\w+ \d+\)$")


def layout(sample: list[Row], file_name: str) -> Layout | None:
    names = names_in(sample)
    cell = cells(names)

    def profile(row: Row) -> str | None:
        return tidy(cell(row, "Profile Name") or "")

    def viewing(row: Row, time: datetime) -> Event:
        # Trailers and previews start by themselves.
        is_advert = bool(cell(row, "Supplemental Video Type"))
        if not is_advert and _UNDER_A_MINUTE.fullmatch(cell(row, "Duration") or ""):
            raise Unusable("played for under a minute", routine=True)
        title = _named(cell(row, "Title"))
        return Event(time=time, action="visit", site=SITE, title=title, attributes=_parts(title), advert=is_advert)

    def rating(row: Row, time: datetime) -> Event:
        title = _named(cell(row, "Title Name"))
        liked, given = _THUMBS.get(stars(cell(row, "Thumbs Value")) or 0), stars(cell(row, "Star Value"))
        if liked is None and not given:
            raise Unusable("a rating that was taken back", routine=True)
        return Event(
            time=time, action="review", site=SITE, title=title, attributes={"name": title}, liked=liked, rating=given
        )

    if has_columns(names, "Profile Name", "Start Time", "Title"):
        return Layout("netflix", lambda row: cell(row, "Start Time"), viewing, in_utc=True, profile=profile)
    if has_columns(names, "Title Name", "Thumbs Value", "Event Utc Ts"):
        return Layout("netflix", lambda row: cell(row, "Event Utc Ts"), rating, in_utc=True, profile=profile)
    # Any list may have these two columns, so it takes another sign.
    if has_columns(names, "Title", "Date") and not (named(names, "url") or named(names, "order_id")):
        has_no_other = sum(not name.startswith("#") for name in names) == 2
        has_episodes = any("series" in _parts(cell(row, "Title") or "") for row in sample)
        if (has_no_other and has_episodes) or "netflix" in file_name.lower():
            return Layout("netflix", lambda row: cell(row, "Date"), viewing)
    return None


def _named(title: str | None) -> str:
    # A title that has left the catalogue is written as its separators alone.
    if not title or not title.strip(": "):
        raise Unusable("a title that Netflix no longer names", routine=True)
    return title


def _parts(title: str) -> dict[str, str]:
    """An episode is written `Series: Season 2: Name` in every language. One colon may be a film's or a series'."""
    parts = _EPISODE_NUMBER.sub("", tidy(title)).replace("：", ": ").split(": ")
    if len(parts) < 3:
        return attributes(kind="film" if len(parts) == 1 else None, name=title)
    season = next((at for at in range(1, len(parts) - 1) if re.search(r"\d", parts[at])), 1)
    return attributes(kind="series", series=": ".join(parts[:season]), name=": ".join(parts[season + 1 :]))
