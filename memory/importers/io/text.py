"""Reads a file as text, detecting its encoding."""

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

_HEAD_BYTES = 64 * 1024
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
# Western text has isolated non-ASCII bytes for its accents. Other scripts fill whole words with them.
_MIN_NON_LATIN_RUN_BYTES = 4


def _decode_as_cp1252(error: UnicodeError) -> tuple[str, int]:
    """A codec error handler that reads invalid UTF-8 as Windows-1252. Such bytes may first occur after the head."""
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    return stray.decode("cp1252", "replace") if error.encoding == "utf-8" else "\ufffd", error.end


codecs.register_error(_CP1252_FALLBACK, _decode_as_cp1252)


def _detect_encoding(head: bytes) -> str:
    for mark, encoding in _BOM_ENCODINGS.items():
        if head.startswith(mark):
            return encoding
    # In UTF-16, every ASCII character has one zero byte.
    if head.count(0) > len(head) / 4:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    if _looks_like_legacy_non_latin(head):
        return _guess_non_latin_encoding(head) or "utf-8"
    return "utf-8"


def _looks_like_legacy_non_latin(head: bytes) -> bool:
    """Returns whether the non-ASCII bytes form whole words and are often invalid as UTF-8."""
    run_lengths = [len(run) for run in re.findall(rb"[\x80-\xff]+", head)]
    non_ascii = sum(run_lengths)
    in_words = sum(length for length in run_lengths if length >= _MIN_NON_LATIN_RUN_BYTES)
    return in_words > non_ascii / 3 and head.decode(errors="replace").count("\ufffd") > non_ascii / 4


def _guess_non_latin_encoding(head: bytes) -> str | None:
    from charset_normalizer import from_bytes

    whole_lines = head[: head.rfind(b"\n") + 1] or head
    non_ascii_cells = b"\n".join(re.findall(rb"[\x80-\xff][^,;\t\r\n\"]*", whole_lines))
    for guess in from_bytes(non_ascii_cells, cp_isolation=_NON_LATIN_ENCODINGS):
        # Chinese also decodes as Korean, but to far more Chinese characters than Korean text has.
        if guess.encoding != "euc_kr" or len(re.findall("[\u4e00-\u9fff]", str(guess))) < len(str(guess)) / 10:
            return guess.encoding
    return None


@contextmanager
def wrap_read_errors(file: InputFile) -> Iterator[None]:
    """Turns a failure to read the file into an error that names it."""
    try:
        yield
    except PermissionError:
        hint = "Check its permissions, and close any program that has it open."
        if "Safari" in file.name:
            hint = "macOS guards Safari's history: give your terminal Full Disk Access in System Settings."
        raise HistoryFileError(f"{file.name}: we are not allowed to read it. {hint}") from None
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError):
        raise HistoryFileError(f"{file.name}: the archive is damaged. Download it again.") from None
    except OSError as error:
        raise HistoryFileError(f"{file.name}: it cannot be read ({error.strerror or error}).") from None


def read_head(file: InputFile) -> bytes:
    with wrap_read_errors(file), file.open() as raw:
        return raw.read(_HEAD_BYTES)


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
    """Yields each line's number and its text without the line ending, or None for a line over the size limit."""
    with open_text(file) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_BYTES), ""), 1):
            if len(line) == MAX_ROW_BYTES and not line.endswith("\n"):
                while (rest := text.readline(MEGABYTE)) and not rest.endswith("\n"):
                    pass
                yield number, None
                continue
            if number % _LINES_PER_PROGRESS == 0:
                update_progress(file, text)
            # Concatenated files have a byte-order mark in the middle, and DOS files end with Ctrl-Z.
            yield number, line.strip("\n\ufeff\x1a\0")
