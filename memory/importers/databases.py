"""The history databases of browsers."""

import sqlite3
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from asusual.core.errors import HistoryFileError
from asusual.core.events import Event
from asusual.memory.importers.fields import FRAME, REDIRECT, text_in, web_url
from asusual.memory.importers.snapshot import open_copy
from asusual.memory.importers.source import File, Item, Part, Reading, Skipped, UnknownFormat, Unusable
from asusual.memory.importers.times import from_count

SIGNATURE = b"SQLite format 3\0"
Columns = dict[str, set[str]]

# Chromium's page transitions: a type in the low byte, and flags.
SUBFRAMES = (3, 4)
_CHAIN_START, _CHAIN_END, _REDIRECTED = 0x10000000, 0x20000000, 0xC0000000
# A page that redirects after this long was read first: scripts often move on only when the person has chosen.
_SEEN_MICROSECONDS = 5_000_000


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
        SELECT v.id, v.visit_time, u.url, u.title, {term}, CASE
            WHEN v.transition & 255 IN {SUBFRAMES} THEN '{FRAME}'
            WHEN v.transition & {_CHAIN_START | _REDIRECTED} AND NOT v.transition & {_CHAIN_END}
                AND ifnull({duration}, 0) < {_SEEN_MICROSECONDS} THEN '{REDIRECT}' END
        FROM visits v LEFT JOIN urls u ON u.id = v.url ORDER BY v.id"""


_SCHEMAS = (
    Schema(
        "chromium", {"visits": {"url", "visit_time", "from_visit", "transition"}, "urls": {"url", "title"}}, _chromium
    ),
)


def database_part(file: File, reading: Reading) -> Part:
    try:
        database = open_copy(file, reading.cleanup)
        columns = _columns(database)
        for schema in _SCHEMAS:
            if all(columns.get(table, set()) >= needed for table, needed in schema.tables.items()):
                last = database.execute(f"SELECT max(rowid) FROM {next(iter(schema.tables))}").fetchone()[0]
                visits = database.execute(schema.query(columns))
                return Part(file, schema.format, _items(file, schema, visits, last or 1))
    except sqlite3.Error as error:
        raise HistoryFileError(
            f"{file.name}: the database is damaged ({error}). Close the browser and copy the file again."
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
    except sqlite3.DatabaseError:
        yield Skipped(f"after visit {number}", "the database is damaged here, and the rest was not read")
