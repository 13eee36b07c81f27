"""Builds `InputFile`s from a path, a string, a folder or a zip."""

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
_ENCRYPTED_FLAG = 0x1
# Microsoft Office, OpenDocument and Apple iWork files are zips that contain one of these.
_SPREADSHEET_MEMBERS = {"[Content_Types].xml", "content.xml", "Index/Document.iwa"}


def file_from_path(path: Path) -> InputFile:
    def open_file(suffix: str = "") -> IO[bytes]:
        return Path(f"{path}{suffix}").open("rb")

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

    def open_content(suffix: str = "") -> IO[bytes]:
        if suffix:
            raise FileNotFoundError(suffix)
        return BytesIO(content)

    return InputFile("The text", len(content), datetime.now(UTC).replace(microsecond=0), open_content)


def files_in_folder(folder: Path) -> Iterator[InputFile]:
    """Yields every file under the folder, sorted by path. Symbolic links to folders are not followed."""
    paths: list[Path] = []
    for parent, _, names in os.walk(folder):
        paths += (Path(parent, name) for name in names)
        _check_count(str(folder), len(paths))
    for path in sorted(paths):
        with suppress(HistoryFileError):  # a broken link or a socket
            yield file_from_path(path)


def files_in_zip(file: InputFile, cleanup: ExitStack) -> Iterator[InputFile]:
    """Yields the zip's non-empty members. They are streamed, never unpacked, so no member's name is used as a path."""
    with wrap_read_errors(file):
        archive = cleanup.enter_context(ZipFile(cleanup.enter_context(file.open())))
    members = [member for member in archive.infolist() if member.file_size]
    _check_count(file.name, len(members))
    if _SPREADSHEET_MEMBERS & set(archive.namelist()):
        raise UnknownFormatError(
            f"{file.name}: it is a spreadsheet or a document. Save it as CSV, or a document as PDF."
        )
    if _is_zip_bomb(file, members):
        raise HistoryFileError(
            f"{file.name}: it expands over {MAX_COMPRESSION_RATIO} times, which no history does. "
            "If you trust it, unpack it and import the folder."
        )
    if not all(map(_is_supported, members)):
        raise HistoryFileError(
            f"{file.name}: it is encrypted or packed in an unusual way. Unpack it and import the folder."
        )
    for member in sorted(members, key=lambda member: member.filename):
        yield _file_from_member(file, archive, member)


def _is_zip_bomb(file: InputFile, members: list[ZipInfo]) -> bool:
    """Returns whether any member, or the archive as a whole, expands too much."""
    # The declared sizes can be trusted, because `zipfile` stops reading a member at its declared size.
    sizes = [(member.file_size, member.compress_size) for member in members]
    sizes.append((sum(member.file_size for member in members), file.size))
    return any(size > MIN_ZIP_BOMB_BYTES and size > MAX_COMPRESSION_RATIO * packed for size, packed in sizes)


def _is_supported(member: ZipInfo) -> bool:
    return not member.flag_bits & _ENCRYPTED_FLAG and member.compress_type in (ZIP_STORED, ZIP_DEFLATED)


def _file_from_member(file: InputFile, archive: ZipFile, member: ZipInfo) -> InputFile:
    def open_member(suffix: str = "") -> IO[bytes]:
        try:
            return archive.open(member.filename + suffix if suffix else member)
        except KeyError:
            raise FileNotFoundError(suffix) from None

    modified = file.modified
    with suppress(ValueError):
        modified = datetime(*member.date_time).astimezone(UTC)
    return InputFile(f"{file.name}/{member.filename}", member.file_size, modified, open_member)


def _check_count(name: str, count: int) -> None:
    if count > MAX_FILES:
        raise HistoryFileError(f"{name}: it holds over {MAX_FILES:,} files. Import only the folder with the history.")
