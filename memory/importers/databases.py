"""The history databases of browsers."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import NamedTuple

from asusual.core.errors import HistoryFileError
from asusual.core.events import Event
from asusual.memory.importers.fields import FRAME, REDIRECT, text_in, web_url
from asusual.memory.importers.limits import MEGABYTE
from asusual.memory.importers.snapshot import COMPANIONS, DAMAGE, open_copy
from asusual.memory.importers.source import File, Item, Part, Reading, Skipped, UnknownFormat, Unusable
from asusual.memory.importers.text import readable
from asusual.memory.importers.times import from_count

SIGNATURE = b"SQLite format 3\0"
Columns = dict[str, set[str]]

# Chromium's page transitions: a type in the low byte, and flags.
SUBFRAMES = (3, 4)
_CHAIN_START, _CHAIN_END, _REDIRECTED = 0x10000000, 0x20000000, 0xC0000000
# A page that redirects after this long was read first: scripts often move on only when the person has chosen.
_SEEN_MICROSECONDS = 5_000_000
_FIREFOX_FRAMES = (4, 8)
_FIREFOX_REDIRECTS = (5, 6)  # these mark where a redirect led, so it is the visit before that goes
_APPLE_EPOCH = 978_307_200


class Schema(NamedTuple):
    format: str
    tables: Columns
    """What the database must have. The first table holds the visits."""
    query: Callable[[Columns], str]
    """Selects each visit's id, time, URL, title, search text, and why it does not count (or NULL)."""
    time: Callable[[float], datetime] = from_count


def _chromium(columns: Columns) -> str:
    duration = "v.visit_duration" if "visit_duration" in columns["visits"] else "0"
    term = "NULL"
    if columns.get("keyword_search_terms", set()) >= {"url_id", "term"}:
        # A search that was redirected is filed under the URL that it began with.
        term = f"""(SELECT term FROM keyword_search_terms WHERE url_id IN (v.url, (
            SELECT url FROM visits WHERE id = v.from_visit AND NOT transition & {_CHAIN_END})))"""
    return f"""
        SELECT v.rowid, v.visit_time, u.url, u.title, {term}, CASE
            WHEN v.transition & 255 IN {SUBFRAMES} THEN '{FRAME}'
            WHEN v.transition & {_CHAIN_START | _REDIRECTED} AND NOT v.transition & {_CHAIN_END}
                AND ifnull({duration}, 0) < {_SEEN_MICROSECONDS} THEN '{REDIRECT}' END
        FROM visits v LEFT JOIN urls u ON u.id = v.url ORDER BY v.rowid"""


def _firefox(_: Columns) -> str:
    return f"""
        SELECT v.rowid, v.visit_date, p.url, p.title, NULL, CASE
            WHEN v.visit_type IN {_FIREFOX_FRAMES} THEN '{FRAME}'
            WHEN v.id IN (SELECT from_visit FROM moz_historyvisits WHERE visit_type IN {_FIREFOX_REDIRECTS})
                THEN '{REDIRECT}' END
        FROM moz_historyvisits v LEFT JOIN moz_places p ON p.id = v.place_id ORDER BY v.rowid"""


def _old_mobile_firefox(join: str) -> Callable[[Columns], str]:
    return lambda _: f"SELECT v.rowid, v.date, h.url, h.title, NULL, NULL FROM visits v LEFT JOIN history h ON {join}"


def _safari(columns: Columns) -> str:
    has = columns["history_visits"]
    return f"""
        SELECT v.rowid, v.visit_time, i.url, {"v.title" if "title" in has else "NULL"}, NULL,
            CASE WHEN {"v.redirect_destination" if "redirect_destination" in has else "NULL"} THEN '{REDIRECT}' END
        FROM history_visits v LEFT JOIN history_items i ON i.id = v.history_item ORDER BY v.rowid"""


_PAGES = {"url", "title"}
_SCHEMAS = (
    Schema("chromium", {"visits": {"url", "visit_time", "from_visit", "transition"}, "urls": _PAGES}, _chromium),
    Schema("firefox", {"moz_historyvisits": {"place_id", "visit_date"}, "moz_places": _PAGES}, _firefox),
    Schema("firefox", {"visits": {"history_guid"}, "history": _PAGES}, _old_mobile_firefox("h.guid = v.history_guid")),
    Schema("firefox", {"visits": {"siteID"}, "history": _PAGES}, _old_mobile_firefox("h.id = v.siteID")),
    Schema(
        "safari",
        {"history_visits": {"history_item", "visit_time"}, "history_items": {"url"}},
        _safari,
        lambda seconds: from_count(seconds + _APPLE_EPOCH),
    ),
)


def may_hold_visits(file: File) -> bool:
    """Whether the name of a table of visits stands anywhere in the database or its log."""
    for ending in ("", *COMPANIONS):
        with readable(file), suppress(FileNotFoundError), file.open(ending) as raw:
            # Whole pages at a time, so that no name is cut in two.
            if any(b"visits" in pages for pages in iter(partial(raw.read, MEGABYTE), b"")):
                return True
    return False


def database_part(file: File, reading: Reading) -> Part:
    try:
        database = open_copy(file, reading.cleanup)
        columns = _columns(database)
        for schema in _SCHEMAS:
            if all(columns.get(table, set()) >= needed for table, needed in schema.tables.items()):
                last = database.execute(f"SELECT max(rowid) FROM {next(iter(schema.tables))}").fetchone()[0]
                visits = database.execute(schema.query(columns))
                return Part(file, schema.format, _items(file, schema, visits, last or 1))
    except DAMAGE:
        raise HistoryFileError(
            f"{file.name}: the database is damaged. Close the browser and copy the file again."
        ) from None
    database.close()
    raise UnknownFormat(
        f"{file.name}: it is a database, but not a browser's history. "
        "Those are named History (Chrome, Edge), places.sqlite (Firefox) or History.db (Safari)."
    )


def _columns(database: sqlite3.Connection) -> Columns:
    """Of plain tables only: old Chrome's virtual tables need modules that SQLite no longer has."""
    tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0").fetchall()
    return {
        table: {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,))}
        for (table,) in tables
    }


def _items(file: File, schema: Schema, visits: sqlite3.Cursor, last: int) -> Iterator[Item]:
    number = 0
    try:
        for number, count, url, title, term, passed_over in visits:
            file.done = number / last
            try:
                if passed_over:
                    raise Unusable(passed_over, routine=True)
                if not isinstance(count, int | float):
                    raise Unusable("it has no time")
                time = schema.time(count)
                yield Event(time=time, action="visit", url=web_url(url), title=text_in(title), text=text_in(term))
            except Unusable as unusable:
                yield unusable.at(f"visit {number}")
    except DAMAGE:
        yield Skipped(f"after visit {number}", "the database is damaged here, and the rest was not read")
