"""Netflix's viewing history, short or full, and its ratings. Devices and countries are not read."""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.source import UnusableRow
from asusual.memory.importers.tabular.fields import (
    Row,
    RowFormat,
    build_attributes,
    column_names,
    find_columns,
    getter_by_name,
    has_columns,
    normalise_name,
    parse_rating,
)

SITE = "netflix.com"
_UNDER_A_MINUTE = re.compile(r"0?0:00:\d\d")
_THUMBS = {1.0: False, 2.0: True, 3.0: True}
_EPISODE_NUMBER = re.compile(r" \(\w+ \d+\)$")


def detect_format(sample: list[Row], file_name: str) -> RowFormat | None:
    names = column_names(sample)
    cell = getter_by_name(names)

    def profile(row: Row) -> str | None:
        return normalise_name(cell(row, "Profile Name") or "")

    def viewing(row: Row, time: datetime) -> Event:
        # Trailers and previews start by themselves.
        is_advert = bool(cell(row, "Supplemental Video Type"))
        if not is_advert and _UNDER_A_MINUTE.fullmatch(cell(row, "Duration") or ""):
            raise UnusableRow("played for under a minute", routine=True)
        title = _require_title(cell(row, "Title"))
        return Event(
            time=time, action="visit", site=SITE, title=title, attributes=_parse_title(title), advert=is_advert
        )

    def rating(row: Row, time: datetime) -> Event:
        title = _require_title(cell(row, "Title Name"))
        liked, given = _THUMBS.get(parse_rating(cell(row, "Thumbs Value")) or 0), parse_rating(cell(row, "Star Value"))
        if liked is None and not given:
            raise UnusableRow("a rating that was taken back", routine=True)
        return Event(
            time=time, action="review", site=SITE, title=title, attributes={"name": title}, liked=liked, rating=given
        )

    if has_columns(names, "Profile Name", "Start Time", "Title"):
        return RowFormat("netflix", lambda row: cell(row, "Start Time"), viewing, in_utc=True, get_profile=profile)
    if has_columns(names, "Title Name", "Thumbs Value", "Event Utc Ts"):
        return RowFormat("netflix", lambda row: cell(row, "Event Utc Ts"), rating, in_utc=True, get_profile=profile)
    # Any list may have these two columns, so it takes another sign.
    if has_columns(names, "Title", "Date") and not (find_columns(names, "url") or find_columns(names, "order_id")):
        has_no_other = sum(not name.startswith("#") for name in names) == 2
        has_episodes = any("series" in _parse_title(cell(row, "Title") or "") for row in sample)
        if (has_no_other and has_episodes) or "netflix" in file_name.lower():
            return RowFormat("netflix", lambda row: cell(row, "Date"), viewing)
    return None


def _require_title(title: str | None) -> str:
    # A title that has left the catalogue is written as its separators alone.
    if not title or not title.strip(": "):
        raise UnusableRow("a title that Netflix no longer names", routine=True)
    return title


def _parse_title(title: str) -> dict[str, str]:
    """An episode is written `Series: Season 2: Name` in every language. One colon may be a film's or a series'."""
    parts = _EPISODE_NUMBER.sub("", normalise_name(title)).replace("：", ": ").split(": ")
    if len(parts) < 3:
        return build_attributes(kind="film" if len(parts) == 1 else None, name=title)
    season = next((at for at in range(1, len(parts) - 1) if re.search(r"\d", parts[at])), 1)
    return build_attributes(kind="series", series=": ".join(parts[:season]), name=": ".join(parts[season + 1 :]))
