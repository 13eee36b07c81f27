"""Cuts a document's text into passages."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from asusual.core.text.strings import collapse_whitespace
from asusual.memory.documents.records import DocumentSection
from asusual.tools.embedder import MAX_EMBEDDED_CHARS

# The best place to cut comes first: a paragraph's end, a sentence's, a line's, a word's.
_BREAKS = [re.compile(each) for each in (r"\n\n", r"(?<=[.!?])\s(?![a-z(\d])|(?<=[。！？])", r"\n", r" ")]
_LIGATURE = re.compile("[\ufb00-\ufb06]")
# A terminal's colour codes, control characters, soft hyphens and halves of surrogate pairs.
_UNPRINTABLE = re.compile("\x1b\\[[0-9;]*m|\u00ad\\s*|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")


@dataclass
class ExtractedDocument:
    """What a format's reader gives. A blank line separates the paragraphs of a section."""

    title: str | None
    sections: list[DocumentSection]


def strip_unprintable(text: str) -> str:
    return _UNPRINTABLE.sub("", text).replace("\u00a0", " ")


def clean_document_text(text: str) -> str:
    """Without ligatures, control characters and runs of spaces."""
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), strip_unprintable(text))
    lines = (collapse_whitespace(line) for line in unicodedata.normalize("NFC", text).splitlines())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def split_into_passages(sections: Iterable[DocumentSection]) -> list[DocumentSection]:
    """Each is short enough for the embedder to read whole, and stays within one page or heading."""
    return [
        DocumentSection(text=text, where=clean_document_text(each.where))
        for each in sections
        for text in _split_text(clean_document_text(each.text))
    ]


def _split_text(text: str) -> Iterator[str]:
    start = 0
    while (left := len(text) - start) > MAX_EMBEDDED_CHARS:
        # Aiming at equal lengths avoids a last piece of a few words.
        target = start + left // math.ceil(left / MAX_EMBEDDED_CHARS)
        earliest, latest = (
            start + MAX_EMBEDDED_CHARS // 3,
            start + min(MAX_EMBEDDED_CHARS, left - MAX_EMBEDDED_CHARS // 5),
        )
        cuts = ([found.end() for found in each.finditer(text, earliest, latest)] for each in _BREAKS)
        cut = min((abs(at - target), at) for at in next(filter(None, cuts), [target]))[1]
        yield text[start:cut].strip()
        start = cut
    if rest := text[start:].strip():
        yield rest
