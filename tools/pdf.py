"""Opens PDFs with pypdf, and reports why one cannot be read. Blocking."""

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
    """The message is a clause that gives the reason, such as `ENCRYPTED_REASON`."""


@contextmanager
def open_pdf(data: bytes) -> Iterator["PdfReader"]:
    """Yields a reader. pypdf parses lazily, so any error inside the block is also raised as `UnreadablePdf`."""
    from pypdf import PdfReader

    # pypdf would print a warning on the user's terminal for every small defect in a file.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise UnreadablePdf(ENCRYPTED_REASON)
        yield reader
    except UnreadablePdf:
        raise
    # pypdf raises many different exception types for a damaged file.
    except Exception as error:
        raise UnreadablePdf(DAMAGED_REASON) from error
