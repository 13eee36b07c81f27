"""Cleans a document's text and splits it into passages."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from asusual.core.text.strings import collapse_whitespace
from asusual.memory.documents.records import DocumentSection
from asusual.tools.embedder import MAX_EMBEDDED_CHARS

# Where to split, best first: at the end of a paragraph, a sentence, a line or a word.
_BREAKS = [re.compile(pattern) for pattern in (r"\n\n", r"(?<=[.!?])\s(?![a-z(\d])|(?<=[。！？])", r"\n", r" ")]
_LIGATURE = re.compile("[\ufb00-\ufb06]")
# A terminal's colour codes, control characters, soft hyphens and halves of surrogate pairs.
_UNPRINTABLE = re.compile("\x1b\\[[0-9;]*m|\u00ad\\s*|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")


@dataclass
class ExtractedDocument:
    """The title and text extracted from a file. Within a section, blank lines separate the paragraphs."""

    title: str | None
    sections: list[DocumentSection]


def strip_unprintable(text: str) -> str:
    return _UNPRINTABLE.sub("", text).replace("\u00a0", " ")


def clean_document_text(text: str) -> str:
    """Expands ligatures, and removes control characters and repeated spaces or blank lines."""
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), strip_unprintable(text))
    lines = (collapse_whitespace(line) for line in unicodedata.normalize("NFC", text).splitlines())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def split_into_passages(sections: Iterable[DocumentSection]) -> list[DocumentSection]:
    """Splits each section into passages that are short enough for the embedder to read whole."""
    return [
        DocumentSection(text=text, where=clean_document_text(section.where))
        for section in sections
        for text in _split_text(clean_document_text(section.text))
    ]


def _split_text(text: str) -> Iterator[str]:
    start = 0
    while (remaining := len(text) - start) > MAX_EMBEDDED_CHARS:
        # Aim for equal lengths, and bound the split so that neither side is only a few words.
        target = start + remaining // math.ceil(remaining / MAX_EMBEDDED_CHARS)
        earliest = start + MAX_EMBEDDED_CHARS // 3
        latest = start + min(MAX_EMBEDDED_CHARS, remaining - MAX_EMBEDDED_CHARS // 5)
        end = _best_break(text, target, earliest, latest)
        yield text[start:end].strip()
        start = end
    if rest := text[start:].strip():
        yield rest


def _best_break(text: str, target: int, earliest: int, latest: int) -> int:
    """Returns the break nearest to `target` among those of the best kind in range, or `target` if there is none."""
    for pattern in _BREAKS:
        if positions := [match.end() for match in pattern.finditer(text, earliest, latest)]:
            return min(positions, key=lambda position: abs(position - target))
    return target
