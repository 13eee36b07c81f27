"""Takeout's My Activity and YouTube history as HTML, turned into the rows that its JSON would have had."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from itertools import islice
from typing import NamedTuple

from lxml import etree

from asusual.core.errors import HistoryFileError
from asusual.core.text.strings import collapse_whitespace
from asusual.memory.importers.formats import takeout_activity
from asusual.memory.importers.io.text import REASON_TOO_LONG, open_text, update_progress
from asusual.memory.importers.limits import MAX_ROW_BYTES
from asusual.memory.importers.source import DetectedFile, ImportContext, InputFile, SkippedRow, UnusableRow
from asusual.memory.importers.tabular.fields import Row, Rows
from asusual.memory.importers.tabular.rows import SAMPLE_ROWS, build_detected_file
from asusual.memory.importers.tabular.timestamps import TimestampParser

_CHUNK = 64 * 1024
# Some 150 KB of styles stand before the first entry. A page with none by here is one of Takeout's other pages.
_MAX_HEAD_CHARS = 32 * _CHUNK
_MAX_TAG_CHARS = 300
_BEFORE_ENTRY = re.compile(r"(?=<div\s[^<>]{0,200}outer-cell)")
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_CLOCK = re.compile(r"\d[:.]\d\d[:.]\d\d")
_MAX_TIME_CHARS = 60
_EXPORT_AGAIN = 'Export again, choosing JSON under "Multiple formats".'


class _HtmlLine(NamedTuple):
    text: str
    link: str | None
    link_text: str
    is_heading: bool


def detect_takeout_html(file: InputFile, reading: ImportContext) -> DetectedFile | None:
    if not (rows := list(islice(_rows(file), SAMPLE_ROWS))):
        return None
    sample = [row[1] for row in rows if not isinstance(row, SkippedRow)]
    if not (layout := takeout_activity.detect_format(sample)):
        raise HistoryFileError(f"{file.name}: its entries are not understood. {_EXPORT_AGAIN}")
    _check_times(file, sample, TimestampParser(reading.zone, "dmy"))
    # A time that names no zone is in UTC, as in the JSON. Only an abbreviation needs the user's zone.
    names_zones = any(
        _has_parsable_time(row) and TimestampParser(UTC, "dmy").leftovers(row["time"]).has_zone for row in sample
    )
    return build_detected_file(file, replace(layout, in_utc=not names_zones), sample, lambda: _rows(file), reading)


def _has_parsable_time(row: Row) -> bool:
    try:
        TimestampParser(UTC, "dmy").leftovers(row["time"])
    except ValueError:
        return False
    return True


def _check_times(file: InputFile, sample: list[Row], times: TimestampParser) -> None:
    """The times are in the account's language. A word that is not known could move each by hours."""
    faults = [(row["time"], fault) for row in sample if (fault := _time_error(row["time"], times))]
    if 2 * len(faults) <= len(sample):
        read = [(row["time"], times.leftovers(row["time"])) for row in sample if not _time_error(row["time"], times)]
        doubtful = [time for time, it in read if it.words and not it.has_am_pm]
        if not doubtful or _uses_24_hour_clock(file, times):
            return
        faults = [(doubtful[0], "it may be morning or evening")]
    time, fault = faults[0]
    raise HistoryFileError(
        f'{file.name}: the time "{time[:_MAX_TIME_CHARS]}" is not understood ({fault}). {_EXPORT_AGAIN}'
    )


def _time_error(time: str, times: TimestampParser) -> str | None:
    try:
        times.parse(time)
        unread = times.leftovers(time)
    except UnusableRow as unusable:
        return unusable.reason
    except ValueError:
        return "the time cannot be read"
    if unread.hour is None:
        return "it has no time of day"
    return "its time zone is not known" if unread.words and not unread.has_zone else None


def _uses_24_hour_clock(file: InputFile, times: TimestampParser) -> bool:
    written = (row[1]["time"] for row in _rows(file) if not isinstance(row, SkippedRow))
    return any(not _time_error(time, times) and times.leftovers(time).hour not in range(1, 13) for time in written)


def _rows(file: InputFile) -> Rows:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    for number, entry in enumerate(_entries(file), 1):
        if entry is None:
            yield SkippedRow(f"entry {number}", REASON_TOO_LONG)
            continue
        is_whole = entry.count("</div") >= max(1, entry.count("<div"))
        page = etree.fromstring(entry.encode(), parser) if is_whole else None
        divs = () if page is None else page.iter("div")
        cells = [_lines(div) for div in divs if "content-cell" in div.get("class", "")]
        if cells and cells[0]:
            yield f"entry {number}", _row(cells[0], cells[-1] if len(cells) > 1 else [])
        else:
            yield SkippedRow(f"entry {number}", "the entry is empty, or cut short")


def _row(body: list[_HtmlLine], caption: list[_HtmlLine]) -> Row:
    first, *rest = body
    dated = [
        line.text for line in rest if not line.link and len(line.text) <= _MAX_TIME_CHARS and _YEAR.search(line.text)
    ]
    return {
        "title": first.text,
        "titleUrl": first.link,
        takeout_activity.LINK_TEXT_FIELD: first.link_text,
        "subtitles": [{"name": line.link_text, "url": line.link} for line in rest if line.link],
        "details": [{"name": line.text} for line in _details(caption)],
        "time": next(filter(_CLOCK.search, reversed(dated)), dated[-1] if dated else ""),
    }


def _details(caption: list[_HtmlLine]) -> list[_HtmlLine]:
    """The headings are translated. Products come first, and the places and the reason for saving have links."""
    sections: list[list[_HtmlLine]] = []
    for line in caption:
        if line.is_heading:
            sections.append([])
        elif sections:
            sections[-1].append(line)
    return [line for section in sections[1:] if not any(line.link for line in section) for line in section]


def _lines(cell: etree._Element) -> list[_HtmlLine]:
    """A cell's text, cut at each `<br>`."""
    lines, text, link, link_text, is_heading = [], cell.text or "", None, "", False
    for child in [*cell, None]:
        if child is None or child.tag == "br":
            if words := text.split():
                lines.append(_HtmlLine(" ".join(words), link, collapse_whitespace(link_text), is_heading))
            text, link, link_text, is_heading = "", None, "", False
        else:
            inner = etree.tostring(child, method="text", encoding="unicode", with_tail=False)
            text += inner
            is_heading = is_heading or child.tag == "b"
            if child.tag == "a" and not link:
                link, link_text = child.get("href"), inner
        text += "" if child is None else child.tail or ""
    return lines


def _entries(file: InputFile) -> Iterator[str | None]:
    """Each entry's markup, or None for one over the limit. A history may be too large to parse as one page."""
    entry: list[str] | None = None
    size, rest = 0, ""
    with open_text(file) as text:
        while chunk := rest + (fresh := text.read(_CHUNK)):
            update_progress(file, text)
            # The last tag may be unfinished, so it waits for the next chunk.
            cut = chunk.rfind("<", -_MAX_TAG_CHARS) if fresh else -1
            chunk, rest = (chunk[:cut], chunk[cut:]) if cut >= 0 else (chunk, "")
            for begins_entry, piece in enumerate(_BEFORE_ENTRY.split(chunk)):
                if begins_entry:
                    if entry is not None:
                        yield "".join(entry) if size <= MAX_ROW_BYTES else None
                    entry, size = [], 0
                size += len(piece)
                if entry is not None and size <= MAX_ROW_BYTES:
                    entry.append(piece)
            if entry is None and size > _MAX_HEAD_CHARS:
                return
    if entry is not None:
        yield "".join(entry) if size <= MAX_ROW_BYTES else None
