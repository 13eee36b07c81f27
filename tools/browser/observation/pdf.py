"""Presents the text of a PDF as a page. Blocking."""

import html
import re
from pathlib import Path

from asusual.core.page import Page, PageLine
from asusual.core.text.strings import replace_surrogates
from asusual.tools.pdf import NO_TEXT_REASON, UnreadablePdf, open_pdf

MAX_PDF_BYTES = 30 * 2**20
MAX_PDF_PAGES = 200
MAX_PDF_CHARS = 300_000
UNREADABLE_PDF_MESSAGE = "This PDF cannot be read"

_PAGE_HEADING = "Page {} of {}"
# A line break inside a sentence: after a long line with no closing punctuation, and before a lower-case letter.
_SOFT_LINE_BREAK = re.compile(r"(?<=.{50}[^.!?:\n])\n(?=[a-z])")


def pdf_as_html(data: bytes | None, name: str) -> str:
    """Returns a plain HTML page with the PDF's text. `data` is None for a file that is too large to read."""
    blocks = [
        (f"h{line.heading}" if line.heading else "p", html.escape(_line_text(line)))
        for line in _build_outline(data, name)
    ]
    body = "".join(f"<{tag}>{text}</{tag}>" for tag, text in blocks)
    return f"<!doctype html><meta charset=utf-8><link rel=icon href=data:,><title>{html.escape(name)}</title>{body}"


def read_downloaded_pdf(path: Path) -> list[PageLine]:
    """Returns the outline of a PDF, or an empty list for any other kind of file."""
    try:
        with path.open("rb") as file:
            if file.read(5) != b"%PDF-":
                return []
        data = path.read_bytes() if path.stat().st_size <= MAX_PDF_BYTES else None
        return _build_outline(data, f"{path.name}, downloaded")
    except OSError:
        return []


def prepend_download(page: Page, lines: list[PageLine]) -> None:
    """Inserts a downloaded PDF's lines before the content of the page that it came from."""
    page.outline = [*lines, PageLine(parts=["The page that it came from"], heading=1), *page.outline]
    page.text = "\n".join([*map(_line_text, lines), page.text])


def _line_text(line: PageLine) -> str:
    return "".join(map(str, line.parts))


def _build_outline(data: bytes | None, name: str) -> list[PageLine]:
    lines = [PageLine(parts=[f"PDF: {name}"], heading=1)]
    pages, total, error = _extract_pages(data) if data is not None else ([], 0, "it is too large")
    for number, text in enumerate(pages, 1):
        if total > 1:
            lines.append(PageLine(parts=[_PAGE_HEADING.format(number, total)], heading=2))
        passages = replace_surrogates(_SOFT_LINE_BREAK.sub(" ", text)).splitlines()
        passages = [passage for passage in passages if passage.strip()] or ["(no text on this page)"]
        lines += [PageLine(parts=[passage]) for passage in passages]
    if error:
        lines.append(PageLine(parts=[f"{UNREADABLE_PDF_MESSAGE}: {error}."]))
    elif len(pages) < total:
        lines.append(PageLine(parts=[f"Only the first {len(pages)} of its {total} pages were read."]))
    return lines


def _extract_pages(data: bytes) -> tuple[list[str], int, str | None]:
    """Returns the texts of the first pages, the total number of pages, and the reason if none can be read."""
    pages: list[str] = []
    try:
        with open_pdf(data) as reader:
            for page in reader.pages[:MAX_PDF_PAGES]:
                pages.append(page.extract_text())
                if sum(map(len, pages)) > MAX_PDF_CHARS:
                    break
    except UnreadablePdf as error:
        return [], 0, str(error)
    if not any(map(str.strip, pages)):
        return [], 0, NO_TEXT_REASON
    return pages, len(reader.pages), None
