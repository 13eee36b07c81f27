"""Finds the documents at a path, distinguishes them from history exports, and reads them."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path, PurePosixPath

from asusual.core.documents import Document, DocumentFormat
from asusual.core.errors import DocumentError, HistoryFileError
from asusual.core.text.strings import collapse_whitespace
from asusual.memory.documents.passages import (
    ExtractedDocument,
    clean_document_text,
    split_into_passages,
    strip_unprintable,
)
from asusual.memory.documents.pdf import extract_pdf
from asusual.memory.documents.records import DocumentText
from asusual.memory.importers.detect import is_binary, is_history, open_history
from asusual.memory.importers.io.files import file_from_path, files_in_zip
from asusual.memory.importers.io.text import decode_head, open_text, read_head, wrap_read_errors
from asusual.memory.importers.limits import MEGABYTE
from asusual.memory.importers.source import InputFile, UnknownFormatError
from asusual.tools.pdf import ENCRYPTED_REASON, NO_TEXT_REASON, UnreadablePdf

MAX_DOCUMENT_BYTES = 50 * MEGABYTE
# A book of some 700 pages. Embedding it takes about a minute.
MAX_DOCUMENT_CHARS = 2_000_000
# A folder with more than this is probably a whole disk or a code tree, and not someone's papers.
MAX_FILES = 500
MAX_DOCUMENT_TITLE_CHARS = 200
# In prose, at least this share of the letters and digits are letters outside URLs. Rows of times and URLs have less.
MIN_LETTER_SHARE = 0.6

DOCUMENT_FORMAT_BY_SUFFIX: dict[str, DocumentFormat] = {
    ".pdf": "pdf",
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".txt", ".text", ".rst"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
}

_PDF_ADVICE = {
    NO_TEXT_REASON: " Run text recognition (OCR) on it first.",
    ENCRYPTED_REASON: " Save a copy without the password.",
}


def is_document_path(path: str | os.PathLike[str]) -> bool:
    """Returns whether to import the path as documents and not as a history. A folder with any history is a history."""
    path = _expand_user(path)
    try:
        with ExitStack() as cleanup:
            if _is_folder_or_zip(path):
                return any(_document_files(path, cleanup)) and not _contains_history(path)
        file = file_from_path(path)
        document_format = _detect_format(file)
        if document_format in ("pdf", "markdown") or path.suffix.lower() == ".rst":
            return True
        return (
            path.suffix.lower() in DOCUMENT_FORMAT_BY_SUFFIX
            and not is_history(file)
            and _is_prose(file, document_format)
        )
    except HistoryFileError:
        return False


def contains_papers(folder: Path) -> bool:
    """Returns whether the folder has PDF or Markdown files. Text and HTML do not count, as exports include them."""
    return any(
        DOCUMENT_FORMAT_BY_SUFFIX[path.suffix.lower()] in ("pdf", "markdown")
        for path in _walk_documents(_expand_user(folder))
    )


def find_documents(path: str | os.PathLike[str], cleanup: ExitStack) -> list[InputFile]:
    """Returns the file itself, or the documents in a folder or a zip. A zip stays open until `cleanup` closes."""
    if not os.fspath(path):
        raise DocumentError("A document's path is empty. Give a file or a folder.")
    path = _expand_user(path)
    with _as_document_error():
        if _is_folder_or_zip(path):
            files = list(islice(_document_files(path, cleanup), MAX_FILES + 1))
        else:
            files = [file_from_path(path)]
    if not files:
        raise DocumentError(f"{path}: there is no PDF, Markdown, text or HTML file in it.")
    if len(files) > MAX_FILES:
        raise DocumentError(f"{path}: it is over the limit of {MAX_FILES} documents. Give a smaller folder.")
    return sorted(files, key=lambda file: file.name)


def read_document(file: InputFile) -> tuple[Document, DocumentText]:
    """Extracts a file's title and passages. Raises `DocumentError`, with a message that starts with the path."""
    path = file.name
    with _as_document_error():
        document_format = _detect_format(file)
        if file.size > MAX_DOCUMENT_BYTES:
            raise DocumentError(
                f"{path}: it is over the limit of {MAX_DOCUMENT_BYTES // MEGABYTE} MB. Split it into parts."
            )
        if document_format != "pdf" and is_binary(decode_head(read_head(file))):
            raise DocumentError(f"{path}: it is not PDF, Markdown, text or HTML. Save it as one of those.")
        if document_format in ("text", "html") and is_history(file):
            raise DocumentError(f"{path}: it is a history, not a document. Import it by itself.")
        extracted = _extract(file, document_format)
    if sum(len(section.text) for section in extracted.sections) > MAX_DOCUMENT_CHARS:
        raise DocumentError(f"{path}: it is over the limit of {MAX_DOCUMENT_CHARS:,} characters. Split it into parts.")
    if not (passages := split_into_passages(extracted.sections)):
        raise DocumentError(f"{path}: it holds no text.")
    text, name = DocumentText(passages=passages), clean_document_text(Path(path).name)
    title = collapse_whitespace(clean_document_text(extracted.title or ""))[:MAX_DOCUMENT_TITLE_CHARS]
    document = Document(
        id=text.id,
        title=title or Path(name).stem,
        name=name,
        format=document_format,
        added=datetime.now(UTC),
        passages=len(passages),
    )
    return document, text


@contextmanager
def _as_document_error() -> Iterator[None]:
    """Converts the errors of the file readers, which are shared with the history importers."""
    try:
        yield
    except HistoryFileError as error:
        raise DocumentError(str(error)) from None


def _extract(file: InputFile, document_format: DocumentFormat) -> ExtractedDocument:
    if document_format == "pdf":
        try:
            with wrap_read_errors(file), file.open() as raw:
                return extract_pdf(raw.read())
        except UnreadablePdf as error:
            raise DocumentError(f"{file.name}: {error}.{_PDF_ADVICE.get(str(error), '')}") from None
    # Imported on use, because it loads lxml and markdown-it.
    from asusual.memory.documents.markup import extract_html, extract_markdown, extract_text

    extractors = {"markdown": extract_markdown, "text": extract_text, "html": extract_html}
    with open_text(file) as text:
        return extractors[document_format](strip_unprintable(text.read()))


def _detect_format(file: InputFile) -> DocumentFormat:
    """Detects PDF and HTML by their content, and otherwise goes by the file's suffix."""
    head = read_head(file)
    if head.lstrip().startswith(b"%PDF-"):
        return "pdf"
    by_suffix = DOCUMENT_FORMAT_BY_SUFFIX.get(Path(file.name).suffix.lower(), "text")
    is_page = decode_head(head).lower().startswith(("<!doctype html", "<html"))
    return "html" if is_page and by_suffix == "text" else by_suffix


def _contains_history(path: Path) -> bool:
    try:
        with open_history(path, zone=UTC):
            return True
    except HistoryFileError as error:
        return not isinstance(error, UnknownFormatError)


def _is_prose(file: InputFile, document_format: DocumentFormat) -> bool:
    """Returns False for what is more likely an export in an unknown format, such as bookmarks or JSON."""
    head = decode_head(read_head(file))
    if document_format == "html":
        return not head.upper().startswith("<!DOCTYPE NETSCAPE-BOOKMARK") and "mdl-" not in head
    letters = sum(map(str.isalpha, re.sub(r"\w+://\S+", "", head)))
    is_wordy = letters >= MIN_LETTER_SHARE * sum(map(str.isalnum, head))
    return bool(letters) and is_wordy and not is_binary(head) and not head.startswith(("{", "[{"))


def _is_folder_or_zip(path: Path) -> bool:
    return os.path.isdir(path) or path.suffix.lower() == ".zip"  # noqa: PTH112 (Path's own raises if access is denied)


def _document_files(path: Path, cleanup: ExitStack) -> Iterator[InputFile]:
    """Yields the files in a folder or a zip, at any depth, that have a document's suffix and are not hidden."""
    if os.path.isdir(path):  # noqa: PTH112
        for member in _walk_documents(path):
            with suppress(HistoryFileError):  # a broken link or a socket
                yield file_from_path(member)
        return
    for file in files_in_zip(file_from_path(path), cleanup):
        member_path = PurePosixPath(file.name.removeprefix(f"{path}/"))
        if member_path.suffix.lower() in DOCUMENT_FORMAT_BY_SUFFIX and not any(
            part.startswith(".") for part in member_path.parts
        ):
            yield file


def _walk_documents(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        # A browser saves a page's frames and scripts in NAME_files.
        assets = {f"{Path(name).stem}_files" for name in names}
        folders[:] = [name for name in folders if not name.startswith(".") and name not in assets]
        yield from (
            Path(parent, name)
            for name in names
            if name[0] != "." and Path(name).suffix.lower() in DOCUMENT_FORMAT_BY_SUFFIX
        )


def _expand_user(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for "~name")
