"""The options of an import. They are apart from the ingest graph so that naming them does not import LangGraph."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from asusual.core.events import Event, ModelCost
from asusual.memory.importers.watcher import HistoryWatcher

INGEST_OPTIONS_KEY = "asusual_ingest"


@dataclass
class IngestOptions:
    """What a caller in the same process may add, and a checkpoint could not hold."""

    path: str | None = None
    """Not part of the input, where a server's client could name the server's own files."""
    events: Iterable[Event | dict[str, Any]] | None = None
    documents: Sequence[str] | None = None
    """The paths of documents, in place of a history. The model then reads documents and nothing else."""
    watched: HistoryWatcher | None = None
    """Knows the rows of the path that were read before."""
    on_read_progress: Callable[[float, int], None] | None = None
    """Told the share of the file read, and the rows so far."""
    on_learn_progress: Callable[[str, float], None] | None = None
    """Told the stage, and the share of it done."""
    on_estimate: Callable[[ModelCost], object] | None = None
    """Told what the model would cost, before it is called. If it returns False, nothing is spent."""
    resumes_model: bool = False
    """The model does what earlier imports left, though no events are given."""
    import_id: str | None = None
    """What the import of a file is logged as. Without one, an id is made up."""
