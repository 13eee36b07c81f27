"""Reads the SQLite history databases of Chromium, Firefox and Safari."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import NamedTuple

from asusual.core.errors import HistoryFileError
from asusual.core.events import Event
from asusual.memory.importers.io.sqlite_snapshot import SQLITE_READ_ERRORS, open_sqlite_snapshot
from asusual.memory.importers.io.text import wrap_read_errors
from asusual.memory.importers.limits import MEGABYTE
from asusual.memory.importers.source import (
    SQLITE_SIDECAR_SUFFIXES,
    DetectedFile,
    EventOrSkipped,
    ImportContext,
    InputFile,
    SkippedRow,
    UnknownFormatError,
    UnusableRow,
)
from asusual.memory.importers.tabular.fields import (
    REASON_FRAME,
    REASON_REDIRECT,
    SUBFRAME_TRANSITIONS,
    cell_text,
    parse_web_url,
)
from asusual.memory.importers.tabular.timestamps import parse_epoch_time

SQLITE_SIGNATURE = b"SQLite format 3\0"
ColumnsByTable = dict[str, set[str]]

# A Chromium page transition has a type in its low byte, and these flags for its place in a chain of redirects.
_CHAIN_START, _CHAIN_END, _REDIRECTED = 0x10000000, 0x20000000, 0xC0000000
# A page that redirects only after this long counts as visited: scripts often redirect once the user has chosen.
_MIN_VIEW_MICROSECONDS = 5_000_000
_FIREFOX_FRAMES = (4, 8)
_FIREFOX_REDIRECTS = (5, 6)  # these mark a redirect's target, so the visit before it is the one to skip
_APPLE_EPOCH = 978_307_200  # 2001-01-01 in Unix time


class BrowserSchema(NamedTuple):
    format: str
    tables: ColumnsByTable
    """The tables and columns that identify the browser. The first table holds the visits."""
    query: Callable[[ColumnsByTable], str]
    """Builds SQL that selects each visit's id, time, URL, title, search text, and reason to skip it (or NULL)."""
    parse_time: Callable[[float], datetime] = parse_epoch_time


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
    visit_columns = columns["history_visits"]
    title = "v.title" if "title" in visit_columns else "NULL"
    redirect = "v.redirect_destination" if "redirect_destination" in visit_columns else "NULL"
    return f"""
        SELECT v.rowid, v.visit_time, i.url, {title}, NULL,
            CASE WHEN {redirect} THEN '{REASON_REDIRECT}' END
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
    """Returns whether the word "visits" occurs in the database or its sidecar files. Nothing is copied to check."""
    for suffix in ("", *SQLITE_SIDECAR_SUFFIXES):
        with wrap_read_errors(file), suppress(FileNotFoundError), file.open(suffix) as raw:
            # A megabyte is a whole number of database pages, so no table name is cut in two.
            if any(b"visits" in pages for pages in iter(partial(raw.read, MEGABYTE), b"")):
                return True
    return False


def detect_browser_database(file: InputFile, context: ImportContext) -> DetectedFile:
    try:
        database = open_sqlite_snapshot(file, context.cleanup)
        columns = _columns(database)
        for schema in _SCHEMAS:
            if all(columns.get(table, set()) >= needed for table, needed in schema.tables.items()):
                last_id = database.execute(f"SELECT max(rowid) FROM {next(iter(schema.tables))}").fetchone()[0]
                visits = database.execute(schema.query(columns))
                return DetectedFile(file, schema.format, _read_visits(file, schema, visits, last_id or 1))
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
    """Returns the columns of each table. Virtual tables are left out: old Chrome's need modules that SQLite lacks."""
    tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0").fetchall()
    return {
        table: {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,))}
        for (table,) in tables
    }


def _read_visits(
    file: InputFile, schema: BrowserSchema, visits: sqlite3.Cursor, last_id: int
) -> Iterator[EventOrSkipped]:
    number = 0
    try:
        for number, epoch_time, url, title, term, skip_reason in visits:
            file.progress = number / last_id
            try:
                if skip_reason:
                    raise UnusableRow(skip_reason, routine=True)
                if not isinstance(epoch_time, int | float):
                    raise UnusableRow("it has no time")
                time = schema.parse_time(epoch_time)
                yield Event(
                    time=time, action="visit", url=parse_web_url(url), title=cell_text(title), text=cell_text(term)
                )
            except UnusableRow as unusable:
                yield unusable.to_skipped(f"visit {number}")
    except SQLITE_READ_ERRORS:
        yield SkippedRow(f"after visit {number}", "the database is damaged here, and the rest was not read")
