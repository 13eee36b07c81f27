"""Reads any rows with a time and a URL: Takeout's Chrome history, Safari's export, and browser extensions' exports."""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.source import InputFile, Row, RowFormat, UnusableRow
from asusual.memory.importers.tabular.columns import (
    columns_are_utc,
    find_time_columns,
    first_matching_column,
    time_getter,
)
from asusual.memory.importers.tabular.fields import (
    REASON_FRAME,
    REASON_REDIRECT,
    SUBFRAME_TRANSITIONS,
    cell_text,
    column_names,
    find_columns,
    normalise_column_name,
    parse_web_url,
)
from asusual.memory.importers.tabular.timestamps import is_time_of_day, is_timestamp

# The columns of the Export Chrome History extension, which writes M/D/YYYY whatever the computer's region.
_EXTENSION_COLUMNS = {"order", "id", "date", "time", "visitcount", "typedcount", "transition"}
# A table with one of these sets of columns is certainly a browser's history.
_KNOWN_COLUMN_SETS = (_EXTENSION_COLUMNS, {"navigatedtourl"}, {"timeusec"})
# The History Trends extension writes no header. Its times look like U1706711400000, its third column is the
# transition, and its last is the title.
_TRENDS_TIME = re.compile(r"U\d{12,}")
# The "03/" in "03/04/2025". Export Chrome History does not pad, so such a file was saved again by another program.
_ZERO_PADDED_DATE = re.compile(r"(?<![\d:])0\d[/-]")


def detect_format_by_content(sample: list[Row], file: InputFile) -> RowFormat | None:
    """Like `detect_format`, but also identifies columns by their values, as a table without a header requires."""
    return detect_format(sample, file, by_content=True)


def detect_format(sample: list[Row], file: InputFile, *, by_content: bool = False) -> RowFormat | None:
    names = column_names(sample)
    if find_columns(names, "order_id"):  # in a table of orders, a shop's host beside a date is not a visit
        return None
    if not (url_column := _find_url_column(names, sample, by_content)):
        return None
    if not (time_columns := find_time_columns(find_columns(names, "time"), names if by_content else [], sample)):
        return None
    sample_times = [str(row.get(time_columns[0])) for row in sample]
    is_trends = any(map(_TRENDS_TIME.match, sample_times))

    transition_column = next(iter(find_columns(names, "transition")), "")
    if by_content and not transition_column:
        transition_column = _guess_transition_column(names, sample, is_trends)
    title_column = next(iter(find_columns(names, "title")), "")
    if by_content and not title_column:
        unused = [name for name in names if name not in (url_column, transition_column, *time_columns)]
        title_column = _guess_title_column(unused, sample, is_trends)
    # JSON leaves out empty fields, so later rows may have some that the sample lacks.
    title_column = title_column or "title"
    transition_column = transition_column or "page_transition"

    def to_event(row: Row, time: datetime) -> Event:
        if transition_column in row and _is_frame(row[transition_column]):
            raise UnusableRow(REASON_FRAME, routine=True)
        if row.get("destination_url"):
            raise UnusableRow(REASON_REDIRECT, routine=True)
        metadata = row["metadata"] if isinstance(row.get("metadata"), dict) else {}
        title = cell_text(row.get(title_column)) or cell_text(metadata.get("title"))
        return Event(time=time, action="visit", url=parse_web_url(row.get(url_column)), title=title)

    column_keys = set(map(normalise_column_name, names))
    is_month_first = column_keys >= _EXTENSION_COLUMNS and not any(map(_ZERO_PADDED_DATE.search, sample_times))
    is_known = is_trends or any(column_keys >= known for known in _KNOWN_COLUMN_SETS)
    return RowFormat(
        "browser-export" if "timeusec" in column_keys else "history-table",
        time_getter(time_columns),
        to_event,
        default_date_order="mdy" if is_month_first else None,
        guessed=not is_known,
        in_utc=columns_are_utc(time_columns),
    )


def _find_url_column(names: list[str], sample: list[Row], by_content: bool) -> str | None:
    likely = find_columns(names, "url")
    column = first_matching_column(likely, sample, _is_url) or first_matching_column(likely, sample, _is_url_or_host)
    if column or not by_content:
        return column
    candidates = [name for name in names if not find_columns([name], "other_url")]
    return first_matching_column(candidates, sample, _is_url)


def _guess_transition_column(names: list[str], sample: list[Row], is_trends: bool) -> str:
    if column := first_matching_column(names, sample, _is_transition):
        return column
    return names[2] if is_trends and len(names) > 3 else ""


def _guess_title_column(names: list[str], sample: list[Row], is_trends: bool) -> str:
    """Returns the only column of free text, or "". If there are two, either could hold something private."""
    filled = [name for name in names if first_matching_column([name], sample, bool)]
    if is_trends and filled:
        return filled[-1]
    prose = [name for name in filled if first_matching_column([name], sample, _is_prose)]
    return prose[0] if len(prose) == 1 and not find_columns(prose, "private") else ""


def _is_url(text: str) -> bool:
    return bool(re.match(r"(?i)[a-z][a-z-]+://", text))


def _is_url_or_host(text: str) -> bool:
    try:
        parse_web_url(text)
    except UnusableRow as unusable:
        return unusable.routine  # a URL with another scheme, such as about:blank
    return True


def _is_prose(text: str) -> bool:
    return any(map(str.isalpha, text)) and not (_is_url_or_host(text) or is_timestamp(text) or is_time_of_day(text))


def _is_transition(text: str) -> bool:
    return bool(re.fullmatch(r"(?i)link|typed|reload|generated|keyword\w*|form_submit|(auto|manual)_\w+", text))


def _is_frame(transition: object) -> bool:
    """Returns whether a transition, written as Chromium's number or as a name such as `auto_subframe`, is a frame."""
    text = str(transition).strip().removesuffix(".0")
    if re.fullmatch(r"-?\d{1,19}", text):
        return (int(text) & 0xFF) in SUBFRAME_TRANSITIONS
    return "frame" in text.lower()
