"""History files as browsers write them, and reading any history back."""

import sqlite3
from datetime import UTC, datetime
from pathlib import Path

from asusual.core.events import Event
from asusual.memory.importers.detect import open_history

NOON = datetime(2025, 3, 14, 12, tzinfo=UTC)
UNIX_MICROS = int(NOON.timestamp()) * 10**6
CHROME_MICROS = UNIX_MICROS + 11_644_473_600 * 10**6
LINK = 0x30000000


def read(content, *, zone=UTC, **options):
    """The events and the skipped rows of a path, or of text or bytes saved under a name that tells nothing."""
    path = content
    if not isinstance(content, Path):
        path = Path("history.dat")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    with open_history(path, zone=zone, **options) as source:
        items = list(source)
        assert source.progress == 1
    return [it for it in items if isinstance(it, Event)], [it for it in items if not isinstance(it, Event)]


def urls(content, **options):
    return [event.url for event in read(content, **options)[0]]


def chrome(path, visits=(), journal="DELETE"):
    """Returns the open database, as a running browser holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path)
    database.executescript(f"""
        PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = {journal};
        CREATE TABLE urls (id INTEGER PRIMARY KEY, url, title);
        CREATE TABLE visits (id INTEGER PRIMARY KEY, url, visit_time, from_visit, transition, visit_duration);
        CREATE TABLE keyword_search_terms (url_id, term);""")
    for visit in visits:
        add_visit(database, *((visit,) if isinstance(visit, str) else visit))
    database.commit()
    return database


def add_visit(database, url, transition=LINK, seconds_seen=0):
    """Each visit is a minute after the one before, and comes from it."""
    number = database.execute("INSERT INTO urls (url, title) VALUES (?, 'A page')", (url,)).lastrowid
    row = (number, number, CHROME_MICROS + (number - 1) * 60 * 10**6, number - 1, transition, seconds_seen * 10**6)
    database.execute("INSERT INTO visits VALUES (?, ?, ?, ?, ?, ?)", row)


def database_of(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path)
    database.executescript(script)
    database.close()
    return path
