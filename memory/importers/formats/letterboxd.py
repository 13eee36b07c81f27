"""Reads Letterboxd's export: tables of the films watched, rated, liked, reviewed and on the watchlist."""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.source import InputFile, Row, RowFormat, UnusableRow
from asusual.memory.importers.tabular.fields import (
    build_attributes,
    column_names,
    getter_by_name,
    has_columns,
    parse_rating,
    parse_web_url,
)


def detect_format(sample: list[Row], file: InputFile) -> RowFormat | None:
    names = column_names(sample)
    if not has_columns(names, "Date", "Name", "Year", "Letterboxd URI"):
        return None
    cell = getter_by_name(names)
    # Watched films, the watchlist and likes have the same columns, so only the file's path tells them apart.
    *folders, base_name = re.split(r"[/\\]", file.name.lower())
    folder = folders[-1] if folders else ""
    liked = True if folder == "likes" else None
    # The ratings table repeats the diary's ratings, so diary rows count as viewings and not as reviews.
    is_diary = has_columns(names, "Watched Date") and not has_columns(names, "Review")

    def to_event(row: Row, time: datetime) -> Event:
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
                kind="film", name=name, year=year, shelf="to-watch" if "watchlist" in base_name else None
            ),
        )

    return RowFormat("letterboxd", lambda row: cell(row, "Watched Date") or cell(row, "Date"), to_event)
