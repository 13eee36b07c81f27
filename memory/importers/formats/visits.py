"""Any rows with a time and a URL: Takeout's Chrome history, Safari's export, and the exports of extensions."""

import re
from collections.abc import Callable
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.formats.browser_databases import SUBFRAME_TRANSITIONS
from asusual.memory.importers.source import UnusableRow
from asusual.memory.importers.tabular.fields import (
    REASON_FRAME,
    REASON_REDIRECT,
    Row,
    RowFormat,
    cell_text,
    column_names,
    find_columns,
    normalise_column_name,
    parse_web_url,
)
from asusual.memory.importers.tabular.timestamps import has_time_of_day, is_time_of_day, is_timestamp

# Fields that give a format away. Export Chrome History writes M/D/YYYY whatever the computer's region.
_EXTENSION_COLUMNS = {"order", "id", "date", "time", "visitcount", "typedcount", "transition"}
_KNOWN_COLUMN_SETS = (_EXTENSION_COLUMNS, {"navigatedtourl"})
_SMALL_NUMBER = re.compile(r"\d{1,9}([.,]\d+)?")
_TRENDS_TIME = re.compile(r"U\d{12,}")


def detect_format(sample: list[Row], *, by_content: bool = False) -> RowFormat | None:
    """`by_content` also takes columns whose names say nothing, as in a table without a header."""
    names = column_names(sample)
    if find_columns(names, "order_id"):  # a shop's name beside a date is no visit
        return None
    plain = set(map(normalise_column_name, names))
    url = _first_matching_column(find_columns(names, "url"), sample, _is_url) or _first_matching_column(
        find_columns(names, "url"), sample, _is_host
    )
    if by_content:
        url = url or _first_matching_column(
            [name for name in names if not find_columns([name], "other_url")], sample, _is_url
        )
    if not url or not (timing := find_time_columns(find_columns(names, "time"), names if by_content else [], sample)):
        return None
    transition = next(iter(find_columns(names, "transition")), "")
    trends = any(_TRENDS_TIME.match(str(row.get(timing[0]))) for row in sample)
    if by_content and not transition:
        transition = _first_matching_column(names, sample, _is_transition) or (
            names[2] if trends and len(names) > 3 else ""
        )
    title = next(iter(find_columns(names, "title")), "")
    if by_content and not title:
        rest = [
            name
            for name in names
            if name not in (url, transition, *timing) and _first_matching_column([name], sample, bool)
        ]
        title = rest[-1] if trends and rest else _sole_text_column(rest, sample)
    # JSON leaves out empty fields, so the first rows may lack some that later ones have.
    title, transition = title or "title", transition or "page_transition"

    def event(row: Row, time: datetime) -> Event:
        if transition in row and _is_frame(row[transition]):
            raise UnusableRow(REASON_FRAME, routine=True)
        if row.get("destination_url"):
            raise UnusableRow(REASON_REDIRECT, routine=True)
        details = row["metadata"] if isinstance(row.get("metadata"), dict) else {}
        shown = cell_text(row.get(title)) or cell_text(details.get("title"))
        return Event(time=time, action="visit", url=parse_web_url(row.get(url)), title=shown)

    unpadded = not any(re.search(r"(?<![\d:])0\d[/-]", str(row.get(timing[0]))) for row in sample)
    return RowFormat(
        "browser-export" if "timeusec" in plain else "history-table",
        time_getter(timing),
        event,
        default_date_order="mdy" if plain >= _EXTENSION_COLUMNS and unpadded else None,
        guessed=not (trends or "timeusec" in plain or any(plain >= known for known in _KNOWN_COLUMN_SETS)),
        in_utc=columns_are_utc(timing),
    )


def find_time_columns(likely: list[str], others: list[str], sample: list[Row]) -> list[str]:
    """The column with the time, or the two with the date and the time of day."""
    date = _first_matching_column(likely, sample, is_timestamp)
    # Under a name that says nothing, a small number is more likely an id than a day of a spreadsheet.
    date = date or _first_matching_column(
        others, sample, lambda text: not _SMALL_NUMBER.fullmatch(text) and is_timestamp(text)
    )
    if not date:
        return []
    if _first_matching_column([date], sample, has_time_of_day):
        return [date]
    if clock := _first_matching_column([*likely, *others], sample, is_time_of_day):
        return [date, clock]
    return [_first_matching_column(likely, sample, has_time_of_day) or date]


def time_getter(columns: list[str]) -> Callable[[Row], object]:
    if len(columns) == 1:
        return lambda row: row.get(columns[0])

    def joined(row: Row) -> object:
        date = cell_text(row.get(columns[0]))
        # A spreadsheet may add midnight to a date.
        return date and f"{re.sub(r'[ T]0?0:00(:00)?$', '', date)} {cell_text(row.get(columns[1])) or ''}"

    return joined


def columns_are_utc(columns: list[str]) -> bool:
    return any(re.search(r"(?i)(utc|gmt)\W*$", column) for column in columns)


def _first_matching_column(names: list[str], sample: list[Row], fits: Callable[[str], bool]) -> str | None:
    """The first column in which most filled cells fit. Half will do, since a short file may have one bad row."""
    for name in names:
        cells = [text for row in sample if (text := cell_text(row.get(name)))]
        if cells and 2 * sum(map(fits, cells)) >= len(cells):
            return name
    return None


def _is_url(text: str) -> bool:
    return bool(re.match(r"(?i)[a-z][a-z-]+://", text))


def _is_host(text: str) -> bool:
    try:
        parse_web_url(text)
    except UnusableRow as unusable:
        return unusable.routine
    return True


def _is_transition(text: str) -> bool:
    return bool(re.fullmatch(r"(?i)link|typed|reload|generated|keyword\w*|form_submit|(auto|manual)_\w+", text))


def _is_frame(transition: object) -> bool:
    text = str(transition).strip().removesuffix(".0")
    return int(text) & 0xFF in SUBFRAME_TRANSITIONS if re.fullmatch(r"-?\d{1,19}", text) else "frame" in text.lower()


def _sole_text_column(names: list[str], sample: list[Row]) -> str:
    """With two such columns, either could hold something private."""

    def is_prose(text: str) -> bool:
        return any(map(str.isalpha, text)) and not (_is_host(text) or is_timestamp(text) or is_time_of_day(text))

    prose = [name for name in names if _first_matching_column([name], sample, is_prose)]
    return prose[0] if len(prose) == 1 and not find_columns(prose, "private") else ""
