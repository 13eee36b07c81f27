"""A file's text, whichever encoding it was saved in."""

import codecs
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO
from zipfile import BadZipFile

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.limits import MAX_ROW_BYTES, MEGABYTE
from asusual.memory.importers.source import InputFile

HEAD_BYTES = 64 * 1024
REASON_TOO_LONG = f"the row is over the limit of {MAX_ROW_BYTES // MEGABYTE} MB"
_LINES_PER_PROGRESS = 512
# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_BOM_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_CP1252_FALLBACK = "asusual-western"
_NON_LATIN_ENCODINGS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "euc_kr", "gb18030", "cp950"]
# Western text has an accent here and there. Other scripts fill whole words with high bytes.
_MIN_NON_LATIN_RUN_BYTES = 4


def _decode_as_cp1252(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 are read as Windows' Western code page, also when they first come late in a file."""
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    return stray.decode("cp1252", "replace") if error.encoding == "utf-8" else "\ufffd", error.end


codecs.register_error(_CP1252_FALLBACK, _decode_as_cp1252)


def _detect_encoding(head: bytes) -> str:
    for mark, encoding in _BOM_ENCODINGS.items():
        if head.startswith(mark):
            return encoding
    if head.count(0) > len(head) / 4:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    high = sum(map(len, runs := re.findall(rb"[\x80-\xff]+", head)))
    in_words = sum(len(run) for run in runs if len(run) >= _MIN_NON_LATIN_RUN_BYTES)
    if in_words > high / 3 and head.decode(errors="replace").count("\ufffd") > high / 4:
        from charset_normalizer import from_bytes

        wordy = b"\n".join(re.findall(rb"[\x80-\xff][^,;\t\r\n\"]*", head[: head.rfind(b"\n") + 1] or head))
        for guess in from_bytes(wordy, cp_isolation=_NON_LATIN_ENCODINGS):
            # Chinese also decodes as Korean, but to far more Chinese characters than Korean text has.
            if guess.encoding != "euc_kr" or len(re.findall("[\u4e00-\u9fff]", str(guess))) < len(str(guess)) / 10:
                return guess.encoding
    return "utf-8"


@contextmanager
def wrap_read_errors(file: InputFile) -> Iterator[None]:
    """Turns a failure to read the file into an error that names it."""
    try:
        yield
    except PermissionError:
        way_out = "Check its permissions, and close any program that has it open."
        if "Safari" in file.name:
            way_out = "macOS guards Safari's history: give your terminal Full Disk Access in System Settings."
        raise HistoryFileError(f"{file.name}: we are not allowed to read it. {way_out}") from None
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError):
        raise HistoryFileError(f"{file.name}: the archive is damaged. Download it again.") from None
    except OSError as error:
        raise HistoryFileError(f"{file.name}: it cannot be read ({error.strerror or error}).") from None


def read_head(file: InputFile) -> bytes:
    with wrap_read_errors(file), file.open() as raw:
        return raw.read(HEAD_BYTES)


def decode_head(head: bytes) -> str:
    return head.decode(_detect_encoding(head), _CP1252_FALLBACK).lstrip("\ufeff \t\r\n")


@contextmanager
def open_text(file: InputFile) -> Iterator[TextIO]:
    encoding = _detect_encoding(read_head(file))
    with wrap_read_errors(file), io.TextIOWrapper(file.open(), encoding, _CP1252_FALLBACK) as text:
        yield text


def update_progress(file: InputFile, text: TextIO) -> None:
    file.progress = text.buffer.tell() / file.size


def read_lines(file: InputFile) -> Iterator[tuple[int, str | None]]:
    """Each line with its number, without its line ending. A line over the limit is None."""
    with open_text(file) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_BYTES), ""), 1):
            if len(line) == MAX_ROW_BYTES and not line.endswith("\n"):
                while (rest := text.readline(MEGABYTE)) and not rest.endswith("\n"):
                    pass
                yield number, None
                continue
            if number % _LINES_PER_PROGRESS == 0:
                update_progress(file, text)
            # Files that were joined carry a byte-order mark in the middle, and DOS ends one with Ctrl-Z.
            yield number, line.strip("\n\ufeff\x1a\0")
