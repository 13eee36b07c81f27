"""The text of a PDF. Blocking."""

import html
import re
from pathlib import Path

from asusual.core.page import Line, Page
from asusual.tools.pdf import NO_TEXT, UnreadablePdf, open_pdf

LARGEST_PDF = 30 * 2**20  # bytes
MOST_PAGES = 200
MOST_CHARACTERS = 300_000
UNREADABLE = "This PDF cannot be read"

_PAGE = "Page {} of {}"
# A PDF breaks its lines where the paper ends, mostly inside a sentence.
_WRAPPED = re.compile(r"(?<=.{50}[^.!?:\n])\n(?=[a-z])")


def pdf_as_html(data: bytes | None, name: str) -> str:
    """A plain page that a tab can show in its place. `data` is None for a file that is too large."""
    blocks = [(f"h{line.heading}" if line.heading else "p", html.escape(_text(line))) for line in _lines(data, name)]
    body = "".join(f"<{tag}>{text}</{tag}>" for tag, text in blocks)
    return f"<!doctype html><meta charset=utf-8><link rel=icon href=data:,><title>{html.escape(name)}</title>{body}"


def downloaded_pdf(path: Path) -> list[Line]:
    """Empty for any other kind of file."""
    try:
        with path.open("rb") as file:
            if file.read(5) != b"%PDF-":
                return []
        return _lines(path.read_bytes() if path.stat().st_size <= LARGEST_PDF else None, f"{path.name}, downloaded")
    except OSError:
        return []


def add_download(page: Page, lines: list[Line]) -> None:
    """Puts a downloaded PDF before the page that it came from."""
    page.outline = [*lines, Line(parts=["The page that it came from"], heading=1), *page.outline]
    page.text = "\n".join([*map(_text, lines), page.text])


def _text(line: Line) -> str:
    return "".join(map(str, line.parts))


def _lines(data: bytes | None, name: str) -> list[Line]:
    lines = [Line(parts=[f"PDF: {name}"], heading=1)]
    pages, total, fault = _pages(data) if data is not None else ([], 0, "it is too large")
    for number, text in enumerate(pages, 1):
        if total > 1:
            lines.append(Line(parts=[_PAGE.format(number, total)], heading=2))
        passages = _WRAPPED.sub(" ", text).encode(errors="replace").decode().splitlines()
        lines += [Line(parts=[each]) for each in passages if each.strip()] or [Line(parts=["(no text on this page)"])]
    if fault:
        lines.append(Line(parts=[f"{UNREADABLE}: {fault}."]))
    elif len(pages) < total:
        lines.append(Line(parts=[f"Only the first {len(pages)} of its {total} pages were read."]))
    return lines


def _pages(data: bytes) -> tuple[list[str], int, str | None]:
    """The text of the first pages, how many there are in all, and why none can be read."""
    pages: list[str] = []
    try:
        with open_pdf(data) as reader:
            for page in reader.pages[:MOST_PAGES]:
                pages.append(page.extract_text())
                if sum(map(len, pages)) > MOST_CHARACTERS:
                    break
    except UnreadablePdf as error:
        return [], 0, str(error)
    if not any(map(str.strip, pages)):
        return [], 0, NO_TEXT
    return pages, len(reader.pages), None
