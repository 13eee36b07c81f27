"""Opens a history, telling its format by its content and never by its name."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, tzinfo
from functools import partial
from pathlib import Path

from asusual.core.errors import HistoryFileError, InputError
from asusual.memory.importers.formats.browser_databases import (
    SQLITE_SIGNATURE,
    detect_browser_database,
    may_have_visits_table,
)
from asusual.memory.importers.formats.takeout_html import detect_takeout_html
from asusual.memory.importers.io.files import (
    ZIP_SIGNATURES,
    file_from_path,
    file_from_text,
    files_in_folder,
    files_in_zip,
)
from asusual.memory.importers.io.text import decode_head, read_head
from asusual.memory.importers.limits import MAX_FILE_BYTES
from asusual.memory.importers.recordings.browsergym import BROWSERGYM_STEP_FILE, split_browsergym_traces
from asusual.memory.importers.source import (
    AmbiguousProfileError,
    DateOrder,
    DetectedFile,
    HistorySource,
    ImportContext,
    InputFile,
    SkippedRow,
    UnknownFormatError,
)
from asusual.memory.importers.tabular.csv_files import detect_csv
from asusual.memory.importers.tabular.json_files import detect_json

_FORMATS_HINT = "To list the formats: asusual import --help"
_UNSUPPORTED_SIGNATURES = {
    (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!", b"BZh9", b"\xfd7zXZ"): "it is an archive, but no zip. Unpack it first.",
    (b"\xd0\xcf\x11\xe0",): "it is a spreadsheet or a document. Save it as CSV, or a document as PDF.",
}
_JSON_START = re.compile(r'\{|\[\s*[{\["]')
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")
# Text may hold a stray control character. In pictures and the like, one byte in twelve is one.
_MAX_CONTROL_SHARE = 0.02


def open_history(
    path: str | os.PathLike[str],
    *,
    zone: tzinfo,
    date_order: DateOrder | None = None,
    profile: str | None = None,
    screenshots: bool = False,
) -> HistorySource:
    """Opens a file, a folder or a zip.

    `zone` is for times that name none, `date_order` for dates like 03/04/2025, `profile` for a household's file.
    """
    if not os.fspath(path):
        raise HistoryFileError("The history's path is empty. Give a file, a folder or a zip.")
    expanded = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for "~name")
    return _open(str(expanded), partial(_open_path, expanded), ImportContext(zone, date_order, profile, screenshots))


def open_history_text(
    text: str,
    *,
    zone: tzinfo,
    date_order: DateOrder | None = None,
    profile: str | None = None,
    screenshots: bool = False,
) -> HistorySource:
    """The same for a text file that came as its content."""
    if not isinstance(text, str):
        raise InputError(f"A file's content must come as text, not as {type(text).__name__}.")
    file = file_from_text(text)
    reading = ImportContext(zone, date_order, profile, screenshots)
    return _open(file.name, lambda reading: HistorySource([_detect_file(file, reading)], reading), reading)


def is_history(file: InputFile) -> bool:
    """Also true of a history that has a fault, so that importing it reports the fault."""
    reading = ImportContext(UTC)
    try:
        with reading.cleanup:
            return bool(_detect_file(file, reading))
    except HistoryFileError as error:
        return not isinstance(error, UnknownFormatError)


def is_binary(opening: str) -> bool:
    return len(_CONTROL_CHARACTER.findall(opening)) > max(1, _MAX_CONTROL_SHARE * len(opening))


def _open(name: str, source: Callable[[ImportContext], HistorySource], reading: ImportContext) -> HistorySource:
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


def _open_path(path: Path, reading: ImportContext) -> HistorySource:
    if os.path.isdir(path):  # noqa: PTH112 (Path's own raises where access is denied)
        return _open_collection(str(path), _expand_zips(files_in_folder(path), reading), reading)
    file = file_from_path(path)
    if BROWSERGYM_STEP_FILE.fullmatch(file.name):
        raise UnknownFormatError(f"{file.name}: it is one step of a BrowserGym trace. Give the folder that holds it.")
    if read_head(file).startswith(ZIP_SIGNATURES):
        return _open_collection(file.name, files_in_zip(file, reading.cleanup), reading)
    return HistorySource([_detect_file(file, reading)], reading)


def _expand_zips(files: Iterable[InputFile], reading: ImportContext) -> Iterator[InputFile | HistoryFileError]:
    """A large Takeout comes as several zips."""
    for file in files:
        try:
            if read_head(file).startswith(ZIP_SIGNATURES):
                yield from files_in_zip(file, reading.cleanup)
            else:
                yield file
        except HistoryFileError as error:
            yield error


def _open_collection(name: str, files: Iterable[InputFile | HistoryFileError], reading: ImportContext) -> HistorySource:
    """Every history among the files. One that cannot be read is reported, and does not hold up the others."""
    found = list(files)
    errors = [error for error in found if isinstance(error, HistoryFileError)]
    reading.files = {file.name: file for file in found if isinstance(file, InputFile)}
    parts, others = split_browsergym_traces([file for file in found if isinstance(file, InputFile)], reading)
    for file in others:
        try:
            parts.append(_detect_file(file, reading, among_others=True))
        except UnknownFormatError:
            continue
        except HistoryFileError as error:
            errors.append(error)
    if not parts:
        raise errors[0] if errors else UnknownFormatError(f"{name}: there is no history in it. {_FORMATS_HINT}")
    left_out = [SkippedRow(*str(error).partition(": ")[::2]) for error in errors]
    known = [part for part in parts if not part.guessed]
    # The account's logs, which pass for tables of visits, are the whole household's too.
    if not known and (unsettled := [error for error in errors if isinstance(error, AmbiguousProfileError)]):
        raise unsettled[0]
    if known:
        # Takeout also holds playlists, saved places and access logs, which have times and URLs too.
        reason = "a table that may be no history: to import it, give its own path"
        left_out += [SkippedRow(part.file.name, reason) for part in parts if part.guessed and part.format != "empty"]
    return HistorySource(known or parts, reading, left_out)


def _detect_file(file: InputFile, reading: ImportContext, *, among_others: bool = False) -> DetectedFile:
    head = read_head(file)
    for signatures, advice in _UNSUPPORTED_SIGNATURES.items():
        if head.startswith(signatures):
            raise UnknownFormatError(f"{file.name}: {advice}")
    is_database = head.startswith(SQLITE_SIGNATURE)
    opening = "" if is_database else decode_head(head)
    unknown = UnknownFormatError(f"{file.name}: it is not a history in a format that asusual knows. {_FORMATS_HINT}")
    if not is_database and not opening:
        raise UnknownFormatError(f"{file.name}: the file is empty. Export the history again.")
    if is_binary(opening):
        raise unknown
    if file.size > MAX_FILE_BYTES:
        raise HistoryFileError(f"{file.name}: it is over the limit of {MAX_FILE_BYTES >> 30} GB. Split it into parts.")
    if is_database:
        # A profile's folder also has databases of cookies and passwords, which are not to be copied anywhere.
        if among_others and not may_have_visits_table(file):
            raise unknown
        return detect_browser_database(file, reading)
    if not opening.startswith("<"):
        return _detect_text_file(file, opening, reading)
    # Every page of a Takeout begins with the styles of Material Design Lite.
    if "mdl-" in opening and (part := detect_takeout_html(file, reading)):
        return part
    raise unknown


def _detect_text_file(file: InputFile, opening: str, reading: ImportContext) -> DetectedFile:
    if part := detect_json(file, opening, reading):
        return part
    if _JSON_START.match(opening):
        cause = "its JSON is damaged, or holds no list of visits, orders or steps"
    elif part := detect_csv(file, opening, reading):
        return part
    elif "\n" not in opening.strip():
        cause = "it has only one line, so at most a header"
    else:
        cause = "no rows were found with a time and a URL, or with an order's date and product"
    raise UnknownFormatError(f"{file.name}: it is not a history that asusual can read: {cause}. {_FORMATS_HINT}")
