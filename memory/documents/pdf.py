"""The title and running text of a PDF, page by page."""

import math
import re
import statistics
from collections import Counter, defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from asusual.core.text.quotes import find_quote
from asusual.core.text.strings import collapse_whitespace
from asusual.memory.documents.passages import ExtractedDocument, clean_document_text
from asusual.memory.documents.records import DocumentSection
from asusual.tools.pdf import NO_TEXT_REASON, UnreadablePdf, open_pdf

if TYPE_CHECKING:
    from pypdf import PdfReader

MAX_PDF_PAGES = 1000
# A scanner may stamp its name or a number on pages that are otherwise pictures.
MIN_LETTERS_PER_PAGE = 80
# Headers and footers stand among a page's first and last lines, and recur on at least this many pages.
MARGIN_LINES, MIN_HEADER_REPEATS = 2, 3
# A line this much shorter than the page's usual line ends a paragraph, or is a heading.
SHORT_LINE_RATIO = 0.8
TITLE_LENGTHS = range(8, 250)

_LETTERS = r"[^\W\d_]+"
_HYPHENATED_LINE_BREAK = re.compile(rf"(?<![^\W\d_])({_LETTERS})[-‐]\n({_LETTERS})")


def extract_pdf(data: bytes) -> ExtractedDocument:
    """Raises `UnreadablePdf`."""
    with open_pdf(data) as reader:
        if len(reader.pages) > MAX_PDF_PAGES:
            raise UnreadablePdf(f"it is over the limit of {MAX_PDF_PAGES:,} pages")
        texts = [clean_document_text(page.extract_text().replace("\u00ad\n", "-\n")) for page in reader.pages]
        letters = sum(map(str.isalpha, "".join(texts)))
        if not letters or (letters < MIN_LETTERS_PER_PAGE * len(texts) and all(page.images for page in reader.pages)):
            raise UnreadablePdf(NO_TEXT_REASON)
        title = _find_title(reader, texts[0])
    pages = _strip_headers_and_footers([text.splitlines() for text in texts])
    vocabulary = _vocabulary("\n".join(texts))
    paragraphs = (_join_paragraphs(lines, vocabulary) for lines in pages)
    return ExtractedDocument(
        title, [DocumentSection(text=text, where=f"page {n}") for n, text in enumerate(paragraphs, 1) if text]
    )


def _find_title(reader: "PdfReader", first_page: str) -> str | None:
    """The metadata often holds a template's name, so it counts only if the first page has it too."""
    with suppress(Exception):  # damaged metadata is no reason to refuse the text
        stated = str(reader.metadata.title or "") if reader.metadata else ""
        if len(stated) in TITLE_LENGTHS and find_quote(stated, first_page):
            return stated
    by_size: defaultdict[int, str] = defaultdict(str)

    def visit(text: str, user: list[float], matrix: list[float], _: Any, size: float) -> None:
        # Upright text only: arXiv stamps a large line up the margin.
        if abs(matrix[1]) + abs(user[1]) < abs(matrix[0] * user[0]):
            by_size[round(size * math.hypot(*matrix[2:4]) * math.hypot(*user[2:4]))] += f" {text}"

    reader.pages[0].extract_text(visitor_text=visit)
    largest_first = (collapse_whitespace(clean_document_text(by_size[size])) for size in sorted(by_size, reverse=True))
    largest = next((text for text in largest_first if len(text) >= TITLE_LENGTHS.start), "")
    return largest if len(largest) in TITLE_LENGTHS else None


def _strip_headers_and_footers(pages: list[list[str]]) -> list[list[str]]:
    """Drops running headers, footers and page numbers."""

    def margins(lines: list[str]) -> dict[int, str]:
        if len(lines) <= 2 * MARGIN_LINES:
            return {}
        edges = (at for at in range(len(lines)) if min(at, len(lines) - 1 - at) < MARGIN_LINES)
        return {at: re.sub(r"\d+", "#", lines[at]) for at in edges}

    counts = Counter(line for lines in pages for line in set(margins(lines).values()))
    least = max(MIN_HEADER_REPEATS, len(pages) // 3)
    dropped = [{at for at, line in margins(lines).items() if counts[line] >= least} for lines in pages]
    return [
        [line for at, line in enumerate(lines) if at not in drop] for lines, drop in zip(pages, dropped, strict=True)
    ]


def _vocabulary(text: str) -> set[str]:
    """The words and hyphenated pairs that the document has within a line."""
    text = _HYPHENATED_LINE_BREAK.sub(" ", text).casefold()
    return {*re.findall(_LETTERS, text), *re.findall(rf"\b(?=({_LETTERS}-{_LETTERS}))", text)}


def _join_paragraphs(lines: list[str], vocabulary: set[str]) -> str:
    def rejoined(broken: re.Match[str]) -> str:
        """The document's own spelling elsewhere tells "re-ports" from "self-supervised"."""
        left, right = broken[1].casefold(), broken[2].casefold()
        is_no_syllable = len(left) == 1 or broken[2][0].isupper()
        is_compound = is_no_syllable or f"{left}-{right}" in vocabulary or {left, right} <= vocabulary
        return f"{broken[1]}{'-' if is_compound and left + right not in vocabulary else ''}{broken[2]}"

    if not lines:
        return ""
    short, parts = SHORT_LINE_RATIO * statistics.median_high(map(len, lines)), []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        goes_on = len(line) >= short or following[:1].islower() or line.endswith("-")
        parts.append(f"{line}\n" if goes_on else f"{line}\n\n")
    return re.sub(r"(?<!\n)\n(?!\n)", " ", _HYPHENATED_LINE_BREAK.sub(rejoined, "".join(parts))).strip()
