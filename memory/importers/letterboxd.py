"""Letterboxd's export: tables of the films watched, rated, liked, reviewed and still to see."""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.fields import Layout, Row, attributes, cells, has_columns, names_in, stars, web_url
from asusual.memory.importers.source import Unusable


def layout(sample: list[Row], file_name: str) -> Layout | None:
    """The watched films, the watchlist and the likes have the same columns: only the file's name tells them apart."""
    names = names_in(sample)
    if not has_columns(names, "Date", "Name", "Year", "Letterboxd URI"):
        return None
    cell = cells(names)
    *_, folder, base = ["", *re.split(r"[/\\]", file_name.lower())]
    liked = folder == "likes" or None
    # The diary's ratings are in the table of ratings too, so its rows stand for the viewings.
    is_diary = has_columns(names, "Watched Date") and not has_columns(names, "Review")

    def event(row: Row, time: datetime) -> Event:
        if folder in ("deleted", "orphaned"):
            raise Unusable("an entry that was deleted", routine=True)
        if not (name := cell(row, "Name")):
            raise Unusable("it names no film")
        year = (cell(row, "Year") or "").removesuffix(".0")
        rating, review = stars(cell(row, "Rating")), cell(row, "Review")
        return Event(
            time=time,
            action="review" if (rating or review or liked) and not is_diary else "visit",
            site="letterboxd.com",
            url=web_url(cell(row, "Letterboxd URI")),
            title=f"{name} ({year})" if year else name,
            text=review and f"{name}: {review}",
            rating=rating,
            liked=liked,
            attributes=attributes(kind="film", name=name, year=year, shelf="to-watch" if "watchlist" in base else None),
        )

    return Layout("letterboxd", lambda row: cell(row, "Watched Date") or cell(row, "Date"), event)
