"""Opens PDFs with pypdf, and names the cause when one cannot be read. Blocking."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pypdf import PdfReader

NO_TEXT_REASON = "it holds no text, and may be a scan"
ENCRYPTED_REASON = "it is encrypted and needs a password"
DAMAGED_REASON = "it is damaged, or in a form that is not supported"


class UnreadablePdf(Exception):
    """Its message is the cause, as a clause."""


@contextmanager
def open_pdf(data: bytes) -> Iterator["PdfReader"]:
    """pypdf parses lazily, so any failure inside the block is also raised as `UnreadablePdf`."""
    from pypdf import PdfReader

    # It warns of every small fault in a file, on the user's terminal.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise UnreadablePdf(ENCRYPTED_REASON)
        yield reader
    except UnreadablePdf:
        raise
    except Exception as error:  # a damaged file makes it raise all kinds
        raise UnreadablePdf(DAMAGED_REASON) from error
