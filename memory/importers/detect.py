"""Opens a history, telling its format by its content and never by its name."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, tzinfo
from functools import partial
from pathlib import Path

from asusual.core.errors import HistoryFileError, InputError
from asusual.memory.importers.activity_html import html_part
from asusual.memory.importers.browsergym import STEP_FILE, take_traces
from asusual.memory.importers.databases import SIGNATURE, database_part, may_hold_visits
from asusual.memory.importers.files import ZIP_SIGNATURES, in_folder, in_memory, in_zip, on_disk
from asusual.memory.importers.json_files import json_part
from asusual.memory.importers.limits import MAX_FILE_BYTES
from asusual.memory.importers.source import (
    DateOrder,
    File,
    Part,
    Reading,
    SeveralProfiles,
    Skipped,
    Source,
    UnknownFormat,
)
from asusual.memory.importers.tables import table_part
from asusual.memory.importers.text import head_of, opening_text

_WAY_OUT = "To list the formats: asusual import --help"
_OTHER_CONTAINERS = {
    (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!", b"BZh9", b"\xfd7zXZ"): "it is an archive, but no zip. Unpack it first.",
    (b"\xd0\xcf\x11\xe0",): "it is a spreadsheet or a document. Save it as CSV, or a document as PDF.",
}
_JSON = re.compile(r'\{|\[\s*[{\["]')
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
# Text may hold a stray control character. In pictures and the like, one byte in twelve is one.
_MAX_CONTROL_SHARE = 0.02


def open_history(
    path: str | os.PathLike[str],
    *,
    zone: tzinfo,
    date_order: DateOrder | None = None,
    profile: str | None = None,
    screenshots: bool = False,
) -> Source:
    """Opens a file, a folder or a zip.

    `zone` is for times that name none, `date_order` for dates like 03/04/2025, `profile` for a household's file.
    """
    if not os.fspath(path):
        raise HistoryFileError("The history's path is empty. Give a file, a folder or a zip.")
    expanded = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for "~name")
    return _open(str(expanded), partial(_source, expanded), Reading(zone, date_order, profile, screenshots))


def open_content(
    text: str,
    *,
    zone: tzinfo,
    date_order: DateOrder | None = None,
    profile: str | None = None,
    screenshots: bool = False,
) -> Source:
    """The same for a text file that came as its content."""
    if not isinstance(text, str):
        raise InputError(f"A file's content must come as text, not as {type(text).__name__}.")
    file = in_memory(text)
    reading = Reading(zone, date_order, profile, screenshots)
    return _open(file.name, lambda reading: Source([_part(file, reading)], reading), reading)


def is_history(file: File) -> bool:
    """Also true of a history that has a fault, so that importing it reports the fault."""
    reading = Reading(UTC)
    try:
        with reading.cleanup:
            return bool(_part(file, reading))
    except HistoryFileError as error:
        return not isinstance(error, UnknownFormat)


def is_binary(opening: str) -> bool:
    return len(_CONTROL.findall(opening)) > max(1, _MAX_CONTROL_SHARE * len(opening))


def _open(name: str, source: Callable[[Reading], Source], reading: Reading) -> Source:
    if (date_order := reading.date_order) not in (None, "dmy", "mdy"):
        raise InputError(f"The date order {date_order!r} is not known. Use dmy (day first) or mdy (month first).")
    try:
        opened = source(reading)
        if reading.profile and not reading.has_profiles:
            raise HistoryFileError(
                f"{name}: it has no rows of several people, so the profile {reading.profile!r} cannot be picked. "
                "Leave --profile out or, for a browser's profile, use --browser NAME in place of the path."
            )
        return opened
    except BaseException:
        reading.cleanup.close()
        raise


def _source(path: Path, reading: Reading) -> Source:
    if os.path.isdir(path):  # noqa: PTH112 (Path's own raises where access is denied)
        return _collection(str(path), _with_zips_opened(in_folder(path), reading), reading)
    file = on_disk(path)
    if STEP_FILE.fullmatch(file.name):
        raise UnknownFormat(f"{file.name}: it is one step of a BrowserGym trace. Give the folder that holds it.")
    if head_of(file).startswith(ZIP_SIGNATURES):
        return _collection(file.name, in_zip(file, reading.cleanup), reading)
    return Source([_part(file, reading)], reading)


def _with_zips_opened(files: Iterable[File], reading: Reading) -> Iterator[File | HistoryFileError]:
    """A large Takeout comes as several zips."""
    for file in files:
        try:
            if head_of(file).startswith(ZIP_SIGNATURES):
                yield from in_zip(file, reading.cleanup)
            else:
                yield file
        except HistoryFileError as error:
            yield error


def _collection(name: str, files: Iterable[File | HistoryFileError], reading: Reading) -> Source:
    """Every history among the files. One that cannot be read is reported, and does not hold up the others."""
    found = list(files)
    errors = [error for error in found if isinstance(error, HistoryFileError)]
    reading.files = {file.name: file for file in found if isinstance(file, File)}
    parts, others = take_traces([file for file in found if isinstance(file, File)], reading)
    for file in others:
        try:
            parts.append(_part(file, reading, among_others=True))
        except UnknownFormat:
            continue
        except HistoryFileError as error:
            errors.append(error)
    if not parts:
        raise errors[0] if errors else UnknownFormat(f"{name}: there is no history in it. {_WAY_OUT}")
    left_out = [Skipped(*str(error).partition(": ")[::2]) for error in errors]
    known = [part for part in parts if not part.guessed]
    # The account's logs, which pass for tables of visits, are the whole household's too.
    if not known and (unsettled := [error for error in errors if isinstance(error, SeveralProfiles)]):
        raise unsettled[0]
    if known:
        # Takeout also holds playlists, saved places and access logs, which have times and URLs too.
        reason = "a table that may be no history: to import it, give its own path"
        left_out += [Skipped(part.file.name, reason) for part in parts if part.guessed and part.format != "empty"]
    return Source(known or parts, reading, left_out)


def _part(file: File, reading: Reading, *, among_others: bool = False) -> Part:
    head = head_of(file)
    for signatures, advice in _OTHER_CONTAINERS.items():
        if head.startswith(signatures):
            raise UnknownFormat(f"{file.name}: {advice}")
    is_database = head.startswith(SIGNATURE)
    opening = "" if is_database else opening_text(head)
    unknown = UnknownFormat(f"{file.name}: it is not a history in a format that asusual knows. {_WAY_OUT}")
    if not is_database and not opening:
        raise UnknownFormat(f"{file.name}: the file is empty. Export the history again.")
    if is_binary(opening):
        raise unknown
    if file.size > MAX_FILE_BYTES:
        raise HistoryFileError(f"{file.name}: it is over the limit of {MAX_FILE_BYTES >> 30} GB. Split it into parts.")
    if is_database:
        # A profile's folder also has databases of cookies and passwords, which are not to be copied anywhere.
        if among_others and not may_hold_visits(file):
            raise unknown
        return database_part(file, reading)
    if not opening.startswith("<"):
        return _text_part(file, opening, reading)
    # Every page of a Takeout begins with the styles of Material Design Lite.
    if "mdl-" in opening and (part := html_part(file, reading)):
        return part
    raise unknown


def _text_part(file: File, opening: str, reading: Reading) -> Part:
    if part := json_part(file, opening, reading):
        return part
    if _JSON.match(opening):
        cause = "its JSON is damaged, or holds no list of visits, orders or steps"
    elif part := table_part(file, opening, reading):
        return part
    elif "\n" not in opening.strip():
        cause = "it has only one line, so at most a header"
    else:
        cause = "no rows were found with a time and a URL, or with an order's date and product"
    raise UnknownFormat(f"{file.name}: it is not a history that asusual can read: {cause}. {_WAY_OUT}")
