"""Adds files and folders to a user's documents."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from asusual.core.errors import DocumentError
from asusual.core.events import ImportReport
from asusual.memory.documents.files import find_documents, read_document
from asusual.memory.documents.store import DocumentStore
from asusual.memory.importers.source import InputFile

DOCUMENTS_FORMAT = "documents"
"""The `ImportReport.format` of an import of documents."""


def import_documents(
    documents: DocumentStore, paths: Sequence[str | os.PathLike[str]], report: ImportReport
) -> Iterator[float]:
    """Imports the documents at these paths, yielding the fraction done after each file.

    An unreadable file is reported and does not stop the others. Raises `DocumentError` if none can be read.
    """
    if not paths:
        raise DocumentError("There is nothing to add. Give the path of a document, or of a folder of them.")
    with ExitStack() as cleanup:
        files: list[InputFile] = []
        for path in paths:
            with _report_unreadable(report):
                files += find_documents(path, cleanup)
        for done, file in enumerate(files, 1):
            with _report_unreadable(report):
                document, text = read_document(file)
                if documents.add(document, text):
                    report.added += 1
                else:
                    report.duplicates += 1
                documents.vectors(text.to_passages(document))  # stores them, so that the first search is fast
            yield done / len(files)
    if not (report.added or report.duplicates):
        raise DocumentError("\n".join(report.examples))
    report.documents, report.skipped = report.added, len(report.examples)
    report.reasons = {"a file that cannot be read": report.skipped} if report.skipped else {}


@contextmanager
def _report_unreadable(report: ImportReport) -> Iterator[None]:
    try:
        yield
    except DocumentError as error:
        report.examples.append(str(error))
