"""Reads the HTML form of Takeout's My Activity and YouTube history, by converting it to the rows of the JSON form."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from lxml import etree

from asusual.core.errors import HistoryFileError
from asusual.core.text.strings import collapse_whitespace
from asusual.memory.importers.formats import takeout_activity
from asusual.memory.importers.io.text import REASON_TOO_LONG, open_text, update_progress
from asusual.memory.importers.limits import MAX_ROW_BYTES
from asusual.memory.importers.source import DetectedFile, ImportContext, InputFile, Row, Rows, SkippedRow, UnusableRow
from asusual.memory.importers.tabular.rows import SAMPLE_ROWS, build_detected_file, parsed_rows
from asusual.memory.importers.tabular.timestamps import PROBE_PARSER, TimestampParser

_CHUNK = 64 * 1024
# About 150 KB of styles precede the first entry. A page with no entry by this point is not a history.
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


def detect_takeout_html(file: InputFile, context: ImportContext) -> DetectedFile | None:
    if not (rows := list(islice(_rows(file), SAMPLE_ROWS))):
        return None
    sample = [row for _, row in parsed_rows(rows)]
    if not (row_format := takeout_activity.detect_format(sample, file)):
        raise HistoryFileError(f"{file.name}: its entries are not understood. {_EXPORT_AGAIN}")
    _check_times(file, sample, TimestampParser(context.zone, "dmy"))
    # A time that names no zone is in UTC, as in the JSON. Only an abbreviation needs the user's zone.
    names_zones = any(_names_zone(row["time"]) for row in sample)
    return build_detected_file(file, replace(row_format, in_utc=not names_zones), sample, lambda: _rows(file), context)


def _names_zone(time: str) -> bool:
    try:
        return PROBE_PARSER.leftovers(time).has_zone
    except ValueError:
        return False


def _check_times(file: InputFile, sample: list[Row], parser: TimestampParser) -> None:
    """Refuses the file if most times are unreadable, or if an unknown word in them could mean a.m. or p.m.

    The times are in the account's language, and ignoring such a word would shift them by hours.
    """
    times = [row["time"] for row in sample]
    errors = [(time, error) for time in times if (error := _time_error(time, parser))]
    if 2 * len(errors) > len(times):
        raise _time_not_understood(file, *errors[0])
    for time in times:
        if _time_error(time, parser):
            continue
        leftovers = parser.leftovers(time)
        if leftovers.words and not leftovers.has_am_pm:
            if _uses_24_hour_clock(file, parser):
                return
            raise _time_not_understood(file, time, "it may be morning or evening")


def _time_not_understood(file: InputFile, time: str, cause: str) -> HistoryFileError:
    return HistoryFileError(
        f'{file.name}: the time "{time[:_MAX_TIME_CHARS]}" is not understood ({cause}). {_EXPORT_AGAIN}'
    )


def _time_error(time: str, parser: TimestampParser) -> str | None:
    """Returns why the time cannot be trusted, or None if it can."""
    try:
        parser.parse(time)
        leftovers = parser.leftovers(time)
    except UnusableRow as unusable:
        return unusable.reason
    except ValueError:
        return "the time cannot be read"
    if leftovers.hour is None:
        return "it has no time of day"
    return "its time zone is not known" if leftovers.words and not leftovers.has_zone else None


def _uses_24_hour_clock(file: InputFile, parser: TimestampParser) -> bool:
    times = (row["time"] for _, row in parsed_rows(_rows(file)))
    return any(not _time_error(time, parser) and parser.leftovers(time).hour not in range(1, 13) for time in times)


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
    """Builds a JSON-style row from an entry's main cell and its caption."""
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
    """Returns the lines under the caption's "Details" heading.

    The headings are translated, so the section is found by elimination: the first one lists products, and those for
    locations and for why the entry was saved contain links.
    """
    sections: list[list[_HtmlLine]] = []
    for line in caption:
        if line.is_heading:
            sections.append([])
        elif sections:
            sections[-1].append(line)
    return [line for section in sections[1:] if not any(line.link for line in section) for line in section]


def _lines(cell: etree._Element) -> list[_HtmlLine]:
    """Splits a cell's content at each `<br>`."""
    lines, text, link, link_text, is_heading = [], cell.text or "", None, "", False
    for child in [*cell, None]:
        if child is None or child.tag == "br":
            if text.strip():
                lines.append(_HtmlLine(collapse_whitespace(text), link, collapse_whitespace(link_text), is_heading))
            text, link, link_text, is_heading = "", None, "", False
        else:
            inner = etree.tostring(child, method="text", encoding="unicode", with_tail=False)
            text += inner
            is_heading = is_heading or child.tag == "b"
            if child.tag == "a" and not link:
                link, link_text = child.get("href"), inner
        if child is not None:
            text += child.tail or ""
    return lines


def _entries(file: InputFile) -> Iterator[str | None]:
    """Yields each entry's markup, or None for one over the size limit. The whole page may be too large to parse."""
    entry: list[str] | None = None
    size, rest = 0, ""
    with open_text(file) as text:
        while chunk := rest + (new_text := text.read(_CHUNK)):
            update_progress(file, text)
            # The last tag may be unfinished, so it waits for the next chunk.
            cut = chunk.rfind("<", -_MAX_TAG_CHARS) if new_text else -1
            chunk, rest = (chunk[:cut], chunk[cut:]) if cut >= 0 else (chunk, "")
            for index, piece in enumerate(_BEFORE_ENTRY.split(chunk)):
                if index > 0:  # every piece but the first begins an entry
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
