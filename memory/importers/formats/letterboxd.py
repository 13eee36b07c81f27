"""Letterboxd's export: tables of the films watched, rated, liked, reviewed and still to see."""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.source import UnusableRow
from asusual.memory.importers.tabular.fields import (
    Row,
    RowFormat,
    build_attributes,
    column_names,
    getter_by_name,
    has_columns,
    parse_rating,
    parse_web_url,
)


def detect_format(sample: list[Row], file_name: str) -> RowFormat | None:
    """The watched films, the watchlist and the likes have the same columns: only the file's name tells them apart."""
    names = column_names(sample)
    if not has_columns(names, "Date", "Name", "Year", "Letterboxd URI"):
        return None
    cell = getter_by_name(names)
    *_, folder, base = ["", *re.split(r"[/\\]", file_name.lower())]
    liked = folder == "likes" or None
    # The diary's ratings are in the table of ratings too, so its rows stand for the viewings.
    is_diary = has_columns(names, "Watched Date") and not has_columns(names, "Review")

    def event(row: Row, time: datetime) -> Event:
        if folder in ("deleted", "orphaned"):
            raise UnusableRow("an entry that was deleted", routine=True)
        if not (name := cell(row, "Name")):
            raise UnusableRow("it names no film")
        year = (cell(row, "Year") or "").removesuffix(".0")
        rating, review = parse_rating(cell(row, "Rating")), cell(row, "Review")
        return Event(
            time=time,
            action="review" if (rating or review or liked) and not is_diary else "visit",
            site="letterboxd.com",
            url=parse_web_url(cell(row, "Letterboxd URI")),
            title=f"{name} ({year})" if year else name,
            text=review and f"{name}: {review}",
            rating=rating,
            liked=liked,
            attributes=build_attributes(
                kind="film", name=name, year=year, shelf="to-watch" if "watchlist" in base else None
            ),
        )

    return RowFormat("letterboxd", lambda row: cell(row, "Watched Date") or cell(row, "Date"), event)
