"""The files behind a path: itself, those in a folder, or those in a zip."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.io.text import wrap_read_errors
from asusual.memory.importers.limits import MAX_COMPRESSION_RATIO, MAX_FILES, MIN_ZIP_BOMB_BYTES
from asusual.memory.importers.source import InputFile, UnknownFormatError

ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_ENCRYPTED = 0x1
_SPREADSHEET_MEMBERS = {"[Content_Types].xml", "content.xml", "Index/Document.iwa"}


def file_from_path(path: Path) -> InputFile:
    def open_file(ending: str = "") -> IO[bytes]:
        return Path(f"{path}{ending}").open("rb")

    file = InputFile(str(path), 0, datetime.now(UTC), open_file, path)
    with wrap_read_errors(file):
        try:
            status = path.stat()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            raise HistoryFileError(f"{path}: there is no such file. Check the path.") from None
    if not stat.S_ISREG(status.st_mode):
        raise UnknownFormatError(f"{path}: it is not a regular file. Save the history to a file and give its path.")
    file.size, file.modified = status.st_size, datetime.fromtimestamp(int(status.st_mtime), UTC)
    return file


def file_from_text(text: str) -> InputFile:
    content = text.encode(errors="ignore")

    def open_content(ending: str = "") -> IO[bytes]:
        if ending:
            raise FileNotFoundError(ending)
        return BytesIO(content)

    return InputFile("The text", len(content), datetime.now(UTC).replace(microsecond=0), open_content)


def files_in_folder(folder: Path) -> Iterator[InputFile]:
    """Links to other folders are not followed."""
    paths: list[Path] = []
    for parent, _, names in os.walk(folder):
        paths += (Path(parent, name) for name in names)
        _check_count(str(folder), len(paths))
    for path in sorted(paths):
        with suppress(HistoryFileError):  # a broken link or a socket
            yield file_from_path(path)


def files_in_zip(file: InputFile, cleanup: ExitStack) -> Iterator[InputFile]:
    """Members are read as streams: nothing is unpacked to the disk, and their names are never used as paths."""
    with wrap_read_errors(file):
        archive = cleanup.enter_context(ZipFile(cleanup.enter_context(file.open())))
    members = [member for member in archive.infolist() if member.file_size]
    _check_count(file.name, len(members))
    if _SPREADSHEET_MEMBERS & set(archive.namelist()):
        raise UnknownFormatError(
            f"{file.name}: it is a spreadsheet or a document. Save it as CSV, or a document as PDF."
        )
    # `zipfile` stops at a member's stated size, so these figures cannot understate what is read.
    sizes = [(member.file_size, member.compress_size) for member in members]
    if any(
        size > MIN_ZIP_BOMB_BYTES and size > MAX_COMPRESSION_RATIO * packed
        for size, packed in [*sizes, (sum(size for size, _ in sizes), file.size)]
    ):
        raise HistoryFileError(
            f"{file.name}: it expands over {MAX_COMPRESSION_RATIO} times, which no history does. "
            "If you trust it, unpack it and import the folder."
        )
    if any(it.flag_bits & _ENCRYPTED or it.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for it in members):
        raise HistoryFileError(
            f"{file.name}: it is encrypted or packed in an unusual way. Unpack it and import the folder."
        )
    for member in sorted(members, key=lambda member: member.filename):
        yield _file_from_member(file, archive, member)


def _file_from_member(file: InputFile, archive: ZipFile, member: ZipInfo) -> InputFile:
    def open_member(ending: str = "") -> IO[bytes]:
        try:
            return archive.open(member.filename + ending if ending else member)
        except KeyError:
            raise FileNotFoundError(ending) from None

    modified = file.modified
    with suppress(ValueError):
        modified = datetime(*member.date_time).astimezone(UTC)
    return InputFile(f"{file.name}/{member.filename}", member.file_size, modified, open_member)


def _check_count(name: str, count: int) -> None:
    if count > MAX_FILES:
        raise HistoryFileError(f"{name}: it holds over {MAX_FILES:,} files. Import only the folder with the history.")
