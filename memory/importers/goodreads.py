"""Goodreads' library export: a book a row. Private notes are not read."""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.fields import Layout, Row, attributes, cells, has_columns, names_in, stars, tidy
from asusual.memory.importers.source import Unusable

SITE = "goodreads.com"


def layout(sample: list[Row]) -> Layout | None:
    names = names_in(sample)
    if not has_columns(names, "Title", "Author", "My Rating", "Date Added"):
        return None
    cell = cells(names)

    def event(row: Row, time: datetime) -> Event:
        if not (name := cell(row, "Title")):
            raise Unusable("it names no book")
        author = tidy(cell(row, "Author") or "")
        rating, review = stars(cell(row, "My Rating")), cell(row, "My Review")
        number = re.fullmatch(r"(\d+)(?:\.0)?", cell(row, "Book Id") or "")
        return Event(
            time=time,
            action="review" if rating or review else "visit",
            site=SITE,
            url=f"https://www.{SITE}/book/show/{number[1]}" if number else None,
            title=f"{name} by {author}" if author else name,
            text=review and f"{name}: {review.replace('<br/>', ' ')}",
            rating=rating,
            attributes=attributes(
                kind="book", name=name, author=author, format=cell(row, "Binding"), shelf=cell(row, "Exclusive Shelf")
            ),
        )

    # Many a book that was read has no date for it.
    return Layout("goodreads", lambda row: cell(row, "Date Read") or cell(row, "Date Added"), event)
