"""Reads Goodreads' library export, which has one book per row. Private notes are not imported."""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.source import InputFile, Row, RowFormat, UnusableRow
from asusual.memory.importers.tabular.fields import (
    build_attributes,
    column_names,
    getter_by_name,
    has_columns,
    normalise_name,
    parse_rating,
)

SITE = "goodreads.com"


def detect_format(sample: list[Row], file: InputFile) -> RowFormat | None:
    names = column_names(sample)
    if not has_columns(names, "Title", "Author", "My Rating", "Date Added"):
        return None
    cell = getter_by_name(names)

    def to_event(row: Row, time: datetime) -> Event:
        if not (name := cell(row, "Title")):
            raise UnusableRow("it names no book")
        author = normalise_name(cell(row, "Author") or "")
        rating, review = parse_rating(cell(row, "My Rating")), cell(row, "My Review")
        book_id = re.fullmatch(r"(\d+)(?:\.0)?", cell(row, "Book Id") or "")
        return Event(
            time=time,
            action="review" if rating or review else "visit",
            site=SITE,
            url=f"https://www.{SITE}/book/show/{book_id[1]}" if book_id else None,
            title=f"{name} by {author}" if author else name,
            text=review and f"{name}: {review.replace('<br/>', ' ')}",
            rating=rating,
            attributes=build_attributes(
                kind="book", name=name, author=author, format=cell(row, "Binding"), shelf=cell(row, "Exclusive Shelf")
            ),
        )

    # "Date Read" is often empty, even for a book that was read.
    return RowFormat("goodreads", lambda row: cell(row, "Date Read") or cell(row, "Date Added"), to_event)
