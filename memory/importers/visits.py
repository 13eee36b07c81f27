"""Any rows with a time and a URL: Takeout's Chrome history, Safari's export, and the exports of extensions."""

import re
from collections.abc import Callable
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.databases import SUBFRAMES
from asusual.memory.importers.fields import FRAME, REDIRECT, Layout, Row, named, names_in, plain_name, text_in, web_url
from asusual.memory.importers.source import Unusable
from asusual.memory.importers.times import has_clock, is_clock, is_time

# Fields that give a format away. Export Chrome History writes M/D/YYYY whatever the computer's region.
_EXTENSION = {"order", "id", "date", "time", "visitcount", "typedcount", "transition"}
_KNOWN = (_EXTENSION, {"navigatedtourl"})
_SMALL_NUMBER = re.compile(r"\d{1,9}([.,]\d+)?")
_TRENDS_TIME = re.compile(r"U\d{12,}")


def layout(sample: list[Row], *, by_content: bool = False) -> Layout | None:
    """`by_content` also takes columns whose names say nothing, as in a table without a header."""
    names = names_in(sample)
    if named(names, "order_id"):  # a shop's name beside a date is no visit
        return None
    plain = set(map(plain_name, names))
    url = _best(named(names, "url"), sample, _is_url) or _best(named(names, "url"), sample, _is_host)
    if by_content:
        url = url or _best([name for name in names if not named([name], "other_url")], sample, _is_url)
    if not url or not (timing := time_columns(named(names, "time"), names if by_content else [], sample)):
        return None
    transition = next(iter(named(names, "transition")), "")
    trends = any(_TRENDS_TIME.match(str(row.get(timing[0]))) for row in sample)
    if by_content and not transition:
        transition = _best(names, sample, _is_transition) or (names[2] if trends and len(names) > 3 else "")
    title = next(iter(named(names, "title")), "")
    if by_content and not title:
        rest = [name for name in names if name not in (url, transition, *timing) and _best([name], sample, bool)]
        title = rest[-1] if trends and rest else _only_prose(rest, sample)
    # JSON leaves out empty fields, so the first rows may lack some that later ones have.
    title, transition = title or "title", transition or "page_transition"

    def event(row: Row, time: datetime) -> Event:
        if transition in row and _is_frame(row[transition]):
            raise Unusable(FRAME, routine=True)
        if row.get("destination_url"):
            raise Unusable(REDIRECT, routine=True)
        details = row["metadata"] if isinstance(row.get("metadata"), dict) else {}
        shown = text_in(row.get(title)) or text_in(details.get("title"))
        return Event(time=time, action="visit", url=web_url(row.get(url)), title=shown)

    unpadded = not any(re.search(r"(?<![\d:])0\d[/-]", str(row.get(timing[0]))) for row in sample)
    return Layout(
        "browser-export" if "timeusec" in plain else "history-table",
        time_getter(timing),
        event,
        usual_order="mdy" if plain >= _EXTENSION and unpadded else None,
        guessed=not (trends or "timeusec" in plain or any(plain >= known for known in _KNOWN)),
        in_utc=names_utc(timing),
    )


def time_columns(likely: list[str], others: list[str], sample: list[Row]) -> list[str]:
    """The column with the time, or the two with the date and the time of day."""
    date = _best(likely, sample, is_time)
    # Under a name that says nothing, a small number is more likely an id than a day of a spreadsheet.
    date = date or _best(others, sample, lambda text: not _SMALL_NUMBER.fullmatch(text) and is_time(text))
    if not date:
        return []
    if _best([date], sample, has_clock):
        return [date]
    if clock := _best([*likely, *others], sample, is_clock):
        return [date, clock]
    return [_best(likely, sample, has_clock) or date]


def time_getter(columns: list[str]) -> Callable[[Row], object]:
    if len(columns) == 1:
        return lambda row: row.get(columns[0])

    def joined(row: Row) -> object:
        date = text_in(row.get(columns[0]))
        # A spreadsheet may add midnight to a date.
        return date and f"{re.sub(r'[ T]0?0:00(:00)?$', '', date)} {text_in(row.get(columns[1])) or ''}"

    return joined


def names_utc(columns: list[str]) -> bool:
    return any(re.search(r"(?i)(utc|gmt)\W*$", column) for column in columns)


def _best(names: list[str], sample: list[Row], fits: Callable[[str], bool]) -> str | None:
    """The first column in which most filled cells fit. Half will do, since a short file may have one bad row."""
    for name in names:
        cells = [text for row in sample if (text := text_in(row.get(name)))]
        if cells and 2 * sum(map(fits, cells)) >= len(cells):
            return name
    return None


def _is_url(text: str) -> bool:
    return bool(re.match(r"(?i)[a-z][a-z-]+://", text))


def _is_host(text: str) -> bool:
    try:
        web_url(text)
    except Unusable as unusable:
        return unusable.routine
    return True


def _is_transition(text: str) -> bool:
    return bool(re.fullmatch(r"(?i)link|typed|reload|generated|keyword\w*|form_submit|(auto|manual)_\w+", text))


def _is_frame(transition: object) -> bool:
    text = str(transition).strip().removesuffix(".0")
    return int(text) & 0xFF in SUBFRAMES if re.fullmatch(r"-?\d{1,19}", text) else "frame" in text.lower()


def _only_prose(names: list[str], sample: list[Row]) -> str:
    """With two such columns, either could hold something private."""

    def is_prose(text: str) -> bool:
        return any(map(str.isalpha, text)) and not (_is_host(text) or is_time(text) or is_clock(text))

    prose = [name for name in names if _best([name], sample, is_prose)]
    return prose[0] if len(prose) == 1 and not named(prose, "private") else ""
