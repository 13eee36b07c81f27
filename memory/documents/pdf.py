"""Extracts a PDF's title and the running text of each page."""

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
# Pages of images with fewer letters than this are a scan, on which the scanner may have stamped its name.
MIN_LETTERS_PER_PAGE = 80
# Headers and footers are among a page's first and last lines, and recur on at least this many pages.
MARGIN_LINES, MIN_HEADER_REPEATS = 2, 3
# A line this much shorter than the page's usual line ends a paragraph, or is a heading.
SHORT_LINE_RATIO = 0.8
TITLE_LENGTHS = range(8, 250)

_LETTERS = r"[^\W\d_]+"
_HYPHENATED_LINE_BREAK = re.compile(rf"(?<![^\W\d_])({_LETTERS})[-‐]\n({_LETTERS})")


def extract_pdf(data: bytes) -> ExtractedDocument:
    """Raises `UnreadablePdf` if the file is damaged, encrypted, too long or has no text."""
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
    page_texts = (_join_paragraphs(lines, vocabulary) for lines in pages)
    return ExtractedDocument(
        title, [DocumentSection(text=text, where=f"page {number}") for number, text in enumerate(page_texts, 1) if text]
    )


def _find_title(reader: "PdfReader", first_page: str) -> str | None:
    """Returns the title in the metadata if the first page has it too, or else that page's largest text."""
    with suppress(Exception):  # damaged metadata is no reason to refuse the text
        declared = str(reader.metadata.title or "") if reader.metadata else ""
        # The metadata often holds the name of a template instead.
        if len(declared) in TITLE_LENGTHS and find_quote(declared, first_page):
            return declared
    text_by_size: defaultdict[int, str] = defaultdict(str)

    def visit(text: str, page_matrix: list[float], text_matrix: list[float], _: Any, font_size: float) -> None:
        # Upright text only: arXiv stamps a large line up the margin.
        if abs(text_matrix[1]) + abs(page_matrix[1]) < abs(text_matrix[0] * page_matrix[0]):
            size = font_size * math.hypot(*text_matrix[2:4]) * math.hypot(*page_matrix[2:4])
            text_by_size[round(size)] += f" {text}"

    reader.pages[0].extract_text(visitor_text=visit)
    for size in sorted(text_by_size, reverse=True):
        text = collapse_whitespace(clean_document_text(text_by_size[size]))
        if len(text) >= TITLE_LENGTHS.start:
            return text if len(text) in TITLE_LENGTHS else None
    return None


def _strip_headers_and_footers(pages: list[list[str]]) -> list[list[str]]:
    """Drops running headers, footers and page numbers."""
    margins = [_margin_lines(lines) for lines in pages]
    page_counts = Counter(line for margin in margins for line in set(margin.values()))
    min_repeats = max(MIN_HEADER_REPEATS, len(pages) // 3)
    stripped = []
    for lines, margin in zip(pages, margins, strict=True):
        repeated = {index for index, line in margin.items() if page_counts[line] >= min_repeats}
        stripped.append([line for index, line in enumerate(lines) if index not in repeated])
    return stripped


def _margin_lines(lines: list[str]) -> dict[int, str]:
    """Returns a page's first and last lines by index, with numbers masked so that "Page 1" equals "Page 2"."""
    if len(lines) <= 2 * MARGIN_LINES:
        return {}
    indices = [*range(MARGIN_LINES), *range(len(lines) - MARGIN_LINES, len(lines))]
    return {index: re.sub(r"\d+", "#", lines[index]) for index in indices}


def _vocabulary(text: str) -> set[str]:
    """Returns the document's words and hyphenated pairs, leaving out those broken across lines."""
    text = _HYPHENATED_LINE_BREAK.sub(" ", text).casefold()
    return {*re.findall(_LETTERS, text), *re.findall(rf"\b(?=({_LETTERS}-{_LETTERS}))", text)}


def _join_paragraphs(lines: list[str], vocabulary: set[str]) -> str:
    """Joins a page's lines into paragraphs, separated by blank lines."""
    if not lines:
        return ""
    min_full_length = SHORT_LINE_RATIO * statistics.median_high(map(len, lines))
    parts = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        continues = len(line) >= min_full_length or following[:1].islower() or line.endswith("-")
        parts.append(f"{line}\n" if continues else f"{line}\n\n")
    text = _HYPHENATED_LINE_BREAK.sub(lambda match: _rejoin_word(match[1], match[2], vocabulary), "".join(parts))
    return re.sub(r"(?<!\n)\n(?!\n)", " ", text).strip()


def _rejoin_word(before: str, after: str, vocabulary: set[str]) -> str:
    """Joins a word broken across lines, using the document's own spelling: "reports", but "self-supervised"."""
    left, right = before.casefold(), after.casefold()
    if left + right in vocabulary:
        return before + after
    cannot_be_syllables = len(left) == 1 or after[0].isupper()
    is_compound = cannot_be_syllables or f"{left}-{right}" in vocabulary or {left, right} <= vocabulary
    return f"{before}-{after}" if is_compound else before + after
