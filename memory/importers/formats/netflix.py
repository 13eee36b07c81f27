"""Reads Netflix's short and full viewing histories, and its ratings. Devices and countries are not imported."""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.source import InputFile, Row, RowFormat, UnusableRow
from asusual.memory.importers.tabular.fields import (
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
# Thumbs down, thumbs up and two thumbs up.
_LIKED_BY_THUMBS = {1.0: False, 2.0: True, 3.0: True}
# " (Episode 3)", in any language.
_EPISODE_NUMBER = re.compile(r" \(\w+ \d+\)$")


def detect_format(sample: list[Row], file: InputFile) -> RowFormat | None:
    names = column_names(sample)
    cell = getter_by_name(names)

    def get_profile(row: Row) -> str | None:
        return normalise_name(cell(row, "Profile Name") or "")

    def to_viewing(row: Row, time: datetime) -> Event:
        # Trailers and previews start by themselves.
        is_advert = bool(cell(row, "Supplemental Video Type"))
        if not is_advert and _UNDER_A_MINUTE.fullmatch(cell(row, "Duration") or ""):
            raise UnusableRow("played for under a minute", routine=True)
        title = _require_title(cell(row, "Title"))
        return Event(
            time=time, action="visit", site=SITE, title=title, attributes=_parse_title(title), advert=is_advert
        )

    def to_review(row: Row, time: datetime) -> Event:
        title = _require_title(cell(row, "Title Name"))
        liked = _LIKED_BY_THUMBS.get(parse_rating(cell(row, "Thumbs Value")) or 0)
        stars = parse_rating(cell(row, "Star Value"))
        if liked is None and not stars:
            raise UnusableRow("a rating that was taken back", routine=True)
        return Event(
            time=time, action="review", site=SITE, title=title, attributes={"name": title}, liked=liked, rating=stars
        )

    if has_columns(names, "Profile Name", "Start Time", "Title"):
        return RowFormat(
            "netflix", lambda row: cell(row, "Start Time"), to_viewing, in_utc=True, get_profile=get_profile
        )
    if has_columns(names, "Title Name", "Thumbs Value", "Event Utc Ts"):
        return RowFormat(
            "netflix", lambda row: cell(row, "Event Utc Ts"), to_review, in_utc=True, get_profile=get_profile
        )
    # The short history has only these two columns. Many other lists have them too, so more evidence is needed.
    if has_columns(names, "Title", "Date") and not (find_columns(names, "url") or find_columns(names, "order_id")):
        has_no_other_columns = sum(not name.startswith("#") for name in names) == 2
        has_episodes = any("series" in _parse_title(cell(row, "Title") or "") for row in sample)
        if (has_no_other_columns and has_episodes) or "netflix" in file.name.lower():
            return RowFormat("netflix", lambda row: cell(row, "Date"), to_viewing)
    return None


def _require_title(title: str | None) -> str:
    # A title that has left the catalogue is written as its separators alone.
    if not title or not title.strip(": "):
        raise UnusableRow("a title that Netflix no longer names", routine=True)
    return title


def _parse_title(title: str) -> dict[str, str]:
    """Returns the attributes that a title implies.

    An episode is written `Series: Season 2: Name` in every language. A title with no colon is a film, and one with a
    single colon could be either.
    """
    parts = _EPISODE_NUMBER.sub("", normalise_name(title)).replace("：", ": ").split(": ")
    if len(parts) < 3:
        return build_attributes(kind="film" if len(parts) == 1 else None, name=title)
    season = next((index for index in range(1, len(parts) - 1) if re.search(r"\d", parts[index])), 1)
    return build_attributes(kind="series", series=": ".join(parts[:season]), name=": ".join(parts[season + 1 :]))
