"""Opens a history and detects the type of each file from its content, whatever its extension.

CSV and JSON files are passed on to the formats listed in `registry.py`.
"""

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
# Text may hold a stray control character. In images and other binary files, about one byte in twelve is one.
_MAX_CONTROL_SHARE = 0.02


def open_history(
    path: str | os.PathLike[str],
    *,
    zone: tzinfo,
    date_order: DateOrder | None = None,
    profile: str | None = None,
    screenshots: bool = False,
) -> HistorySource:
    """Opens the history in a file, a folder or a zip.

    `zone` applies to times without a zone, and `date_order` to ambiguous dates such as 03/04/2025. `profile` selects
    one person's rows in a file that a household shares.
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
    """Like `open_history`, but takes the content of a text file."""
    if not isinstance(text, str):
        raise InputError(f"A file's content must come as text, not as {type(text).__name__}.")
    file = file_from_text(text)
    context = ImportContext(zone, date_order, profile, screenshots)
    return _open(file.name, lambda context: HistorySource([_detect_file(file, context)], context), context)


def is_history(file: InputFile) -> bool:
    """Returns whether the file is a history. A damaged one counts too, so that importing it reports the damage."""
    context = ImportContext(UTC)
    try:
        with context.cleanup:
            return bool(_detect_file(file, context))
    except HistoryFileError as error:
        return not isinstance(error, UnknownFormatError)


def is_binary(head: str) -> bool:
    return len(_CONTROL_CHARACTER.findall(head)) > max(1, _MAX_CONTROL_SHARE * len(head))


def _open(name: str, open_source: Callable[[ImportContext], HistorySource], context: ImportContext) -> HistorySource:
    """Validates the options around a call to `open_source`, and closes any open files if it fails."""
    if (date_order := context.date_order) not in (None, "dmy", "mdy"):
        raise InputError(f"The date order {date_order!r} is not known. Use dmy (day first) or mdy (month first).")
    try:
        source = open_source(context)
        if context.profile and not context.has_profiles:
            raise HistoryFileError(
                f"{name}: it has no rows of several people, so the profile {context.profile!r} cannot be picked. "
                "Leave --profile out or, for a browser's profile, use --browser NAME in place of the path."
            )
        return source
    except BaseException:
        context.cleanup.close()
        raise


def _open_path(path: Path, context: ImportContext) -> HistorySource:
    if os.path.isdir(path):  # noqa: PTH112 (Path's own raises where access is denied)
        return _open_collection(str(path), _expand_zips(files_in_folder(path), context), context)
    file = file_from_path(path)
    if BROWSERGYM_STEP_FILE.fullmatch(file.name):
        raise UnknownFormatError(f"{file.name}: it is one step of a BrowserGym trace. Give the folder that holds it.")
    if read_head(file).startswith(ZIP_SIGNATURES):
        return _open_collection(file.name, files_in_zip(file, context.cleanup), context)
    return HistorySource([_detect_file(file, context)], context)


def _expand_zips(files: Iterable[InputFile], context: ImportContext) -> Iterator[InputFile | HistoryFileError]:
    """Replaces each zip with its members, since a large Takeout comes as several zips. Errors are yielded."""
    for file in files:
        try:
            if read_head(file).startswith(ZIP_SIGNATURES):
                yield from files_in_zip(file, context.cleanup)
            else:
                yield file
        except HistoryFileError as error:
            yield error


def _open_collection(name: str, files: Iterable[InputFile | HistoryFileError], context: ImportContext) -> HistorySource:
    """Opens every history in a folder or a zip. An unreadable file is reported and does not stop the others."""
    detected_files, errors = _detect_files(list(files), context)
    if not detected_files:
        raise errors[0] if errors else UnknownFormatError(f"{name}: there is no history in it. {_FORMATS_HINT}")
    left_out = [_error_as_skipped(error) for error in errors]
    if known := [detected for detected in detected_files if not detected.guessed]:
        # Takeout also holds playlists, saved places and access logs, which have times and URLs too.
        reason = "a table that may be no history: to import it, give its own path"
        guessed = [detected for detected in detected_files if detected.guessed and detected.format != "empty"]
        left_out += [SkippedRow(detected.file.name, reason) for detected in guessed]
        return HistorySource(known, context, left_out)
    # Do not fall back on the guessed files of a shared account: its logs cover the whole household too.
    for error in errors:
        if isinstance(error, AmbiguousProfileError):
            raise error
    return HistorySource(detected_files, context, left_out)


def _detect_files(
    entries: list[InputFile | HistoryFileError], context: ImportContext
) -> tuple[list[DetectedFile], list[HistoryFileError]]:
    """Returns the histories among the entries, and the errors of the files that could not be read."""
    errors = [entry for entry in entries if isinstance(entry, HistoryFileError)]
    files = [entry for entry in entries if isinstance(entry, InputFile)]
    context.files = {file.name: file for file in files}
    detected_files, other_files = split_browsergym_traces(files, context)
    for file in other_files:
        try:
            detected_files.append(_detect_file(file, context, among_others=True))
        except UnknownFormatError:
            continue
        except HistoryFileError as error:
            errors.append(error)
    return detected_files, errors


def _error_as_skipped(error: HistoryFileError) -> SkippedRow:
    file_name, _, reason = str(error).partition(": ")
    return SkippedRow(file_name, reason)


def _detect_file(file: InputFile, context: ImportContext, *, among_others: bool = False) -> DetectedFile:
    """Detects the file's type and format, or raises. `among_others` means that it is part of a folder or a zip."""
    head_bytes = read_head(file)
    for signatures, advice in _UNSUPPORTED_SIGNATURES.items():
        if head_bytes.startswith(signatures):
            raise UnknownFormatError(f"{file.name}: {advice}")
    is_database = head_bytes.startswith(SQLITE_SIGNATURE)
    head = "" if is_database else decode_head(head_bytes)
    unknown = UnknownFormatError(f"{file.name}: it is not a history in a format that asusual knows. {_FORMATS_HINT}")
    if not is_database and not head:
        raise UnknownFormatError(f"{file.name}: the file is empty. Export the history again.")
    if is_binary(head):
        raise unknown
    if file.size > MAX_FILE_BYTES:
        raise HistoryFileError(f"{file.name}: it is over the limit of {MAX_FILE_BYTES >> 30} GB. Split it into parts.")
    if is_database:
        # Detection copies the database. A browser's folder also holds cookies and passwords, which must not be copied.
        if among_others and not may_have_visits_table(file):
            raise unknown
        return detect_browser_database(file, context)
    if not head.startswith("<"):
        return _detect_text_file(file, head, context)
    # Every Takeout page begins with Material Design Lite's styles.
    if "mdl-" in head:
        from asusual.memory.importers.formats.takeout_html import detect_takeout_html  # loads lxml

        if detected := detect_takeout_html(file, context):
            return detected
    raise unknown


def _detect_text_file(file: InputFile, head: str, context: ImportContext) -> DetectedFile:
    if detected := detect_json(file, head, context):
        return detected
    if _JSON_START.match(head):
        cause = "its JSON is damaged, or holds no list of visits, orders or steps"
    elif detected := detect_csv(file, head, context):
        return detected
    elif "\n" not in head.strip():
        cause = "it has only one line, so at most a header"
    else:
        cause = "no rows were found with a time and a URL, or with an order's date and product"
    raise UnknownFormatError(f"{file.name}: it is not a history that asusual can read: {cause}. {_FORMATS_HINT}")
