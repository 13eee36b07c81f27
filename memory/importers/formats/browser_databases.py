"""The history databases of browsers."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import NamedTuple

from asusual.core.errors import HistoryFileError
from asusual.core.events import Event
from asusual.memory.importers.io.sqlite_snapshot import (
    SQLITE_READ_ERRORS,
    SQLITE_SIDECAR_SUFFIXES,
    open_sqlite_snapshot,
)
from asusual.memory.importers.io.text import wrap_read_errors
from asusual.memory.importers.limits import MEGABYTE
from asusual.memory.importers.source import (
    DetectedFile,
    EventOrSkipped,
    ImportContext,
    InputFile,
    SkippedRow,
    UnknownFormatError,
    UnusableRow,
)
from asusual.memory.importers.tabular.fields import REASON_FRAME, REASON_REDIRECT, cell_text, parse_web_url
from asusual.memory.importers.tabular.timestamps import parse_epoch_time

SQLITE_SIGNATURE = b"SQLite format 3\0"
ColumnsByTable = dict[str, set[str]]

# Chromium's page transitions: a type in the low byte, and flags.
SUBFRAME_TRANSITIONS = (3, 4)
_CHAIN_START, _CHAIN_END, _REDIRECTED = 0x10000000, 0x20000000, 0xC0000000
# A page that redirects after this long was read first: scripts often move on only when the person has chosen.
_MIN_VIEW_MICROSECONDS = 5_000_000
_FIREFOX_FRAMES = (4, 8)
_FIREFOX_REDIRECTS = (5, 6)  # these mark where a redirect led, so it is the visit before that goes
_APPLE_EPOCH = 978_307_200


class BrowserSchema(NamedTuple):
    format: str
    tables: ColumnsByTable
    """What the database must have. The first table holds the visits."""
    query: Callable[[ColumnsByTable], str]
    """Selects each visit's id, time, URL, title, search text, and why it does not count (or NULL)."""
    time: Callable[[float], datetime] = parse_epoch_time


def _chromium_query(columns: ColumnsByTable) -> str:
    duration = "v.visit_duration" if "visit_duration" in columns["visits"] else "0"
    term = "NULL"
    if columns.get("keyword_search_terms", set()) >= {"url_id", "term"}:
        # A search that was redirected is filed under the URL that it began with.
        term = f"""(SELECT term FROM keyword_search_terms WHERE url_id IN (v.url, (
            SELECT url FROM visits WHERE id = v.from_visit AND NOT transition & {_CHAIN_END})))"""
    return f"""
        SELECT v.rowid, v.visit_time, u.url, u.title, {term}, CASE
            WHEN v.transition & 255 IN {SUBFRAME_TRANSITIONS} THEN '{REASON_FRAME}'
            WHEN v.transition & {_CHAIN_START | _REDIRECTED} AND NOT v.transition & {_CHAIN_END}
                AND ifnull({duration}, 0) < {_MIN_VIEW_MICROSECONDS} THEN '{REASON_REDIRECT}' END
        FROM visits v LEFT JOIN urls u ON u.id = v.url ORDER BY v.rowid"""


def _firefox_query(_: ColumnsByTable) -> str:
    return f"""
        SELECT v.rowid, v.visit_date, p.url, p.title, NULL, CASE
            WHEN v.visit_type IN {_FIREFOX_FRAMES} THEN '{REASON_FRAME}'
            WHEN v.id IN (SELECT from_visit FROM moz_historyvisits WHERE visit_type IN {_FIREFOX_REDIRECTS})
                THEN '{REASON_REDIRECT}' END
        FROM moz_historyvisits v LEFT JOIN moz_places p ON p.id = v.place_id ORDER BY v.rowid"""


def _old_mobile_firefox_query(join: str) -> Callable[[ColumnsByTable], str]:
    return lambda _: f"SELECT v.rowid, v.date, h.url, h.title, NULL, NULL FROM visits v LEFT JOIN history h ON {join}"


def _safari_query(columns: ColumnsByTable) -> str:
    has = columns["history_visits"]
    return f"""
        SELECT v.rowid, v.visit_time, i.url, {"v.title" if "title" in has else "NULL"}, NULL,
            CASE WHEN {"v.redirect_destination" if "redirect_destination" in has else "NULL"} THEN '{REASON_REDIRECT}' END
        FROM history_visits v LEFT JOIN history_items i ON i.id = v.history_item ORDER BY v.rowid"""


_PAGE_COLUMNS = {"url", "title"}
_SCHEMAS = (
    BrowserSchema(
        "chromium",
        {"visits": {"url", "visit_time", "from_visit", "transition"}, "urls": _PAGE_COLUMNS},
        _chromium_query,
    ),
    BrowserSchema(
        "firefox", {"moz_historyvisits": {"place_id", "visit_date"}, "moz_places": _PAGE_COLUMNS}, _firefox_query
    ),
    BrowserSchema(
        "firefox",
        {"visits": {"history_guid"}, "history": _PAGE_COLUMNS},
        _old_mobile_firefox_query("h.guid = v.history_guid"),
    ),
    BrowserSchema(
        "firefox", {"visits": {"siteID"}, "history": _PAGE_COLUMNS}, _old_mobile_firefox_query("h.id = v.siteID")
    ),
    BrowserSchema(
        "safari",
        {"history_visits": {"history_item", "visit_time"}, "history_items": {"url"}},
        _safari_query,
        lambda seconds: parse_epoch_time(seconds + _APPLE_EPOCH),
    ),
)


def may_have_visits_table(file: InputFile) -> bool:
    """Whether the name of a table of visits stands anywhere in the database or its log."""
    for ending in ("", *SQLITE_SIDECAR_SUFFIXES):
        with wrap_read_errors(file), suppress(FileNotFoundError), file.open(ending) as raw:
            # Whole pages at a time, so that no name is cut in two.
            if any(b"visits" in pages for pages in iter(partial(raw.read, MEGABYTE), b"")):
                return True
    return False


def detect_browser_database(file: InputFile, reading: ImportContext) -> DetectedFile:
    try:
        database = open_sqlite_snapshot(file, reading.cleanup)
        columns = _columns(database)
        for schema in _SCHEMAS:
            if all(columns.get(table, set()) >= needed for table, needed in schema.tables.items()):
                last = database.execute(f"SELECT max(rowid) FROM {next(iter(schema.tables))}").fetchone()[0]
                visits = database.execute(schema.query(columns))
                return DetectedFile(file, schema.format, _read_visits(file, schema, visits, last or 1))
    except SQLITE_READ_ERRORS:
        raise HistoryFileError(
            f"{file.name}: the database is damaged. Close the browser and copy the file again."
        ) from None
    database.close()
    raise UnknownFormatError(
        f"{file.name}: it is a database, but not a browser's history. "
        "Those are named History (Chrome, Edge), places.sqlite (Firefox) or History.db (Safari)."
    )


def _columns(database: sqlite3.Connection) -> ColumnsByTable:
    """Of plain tables only: old Chrome's virtual tables need modules that SQLite no longer has."""
    tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0").fetchall()
    return {
        table: {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,))}
        for (table,) in tables
    }


def _read_visits(file: InputFile, schema: BrowserSchema, visits: sqlite3.Cursor, last: int) -> Iterator[EventOrSkipped]:
    number = 0
    try:
        for number, count, url, title, term, passed_over in visits:
            file.progress = number / last
            try:
                if passed_over:
                    raise UnusableRow(passed_over, routine=True)
                if not isinstance(count, int | float):
                    raise UnusableRow("it has no time")
                time = schema.time(count)
                yield Event(
                    time=time, action="visit", url=parse_web_url(url), title=cell_text(title), text=cell_text(term)
                )
            except UnusableRow as unusable:
                yield unusable.to_skipped(f"visit {number}")
    except SQLITE_READ_ERRORS:
        yield SkippedRow(f"after visit {number}", "the database is damaged here, and the rest was not read")
