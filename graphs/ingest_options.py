"""The options of an import. They are apart from the ingest graph so that naming them does not import LangGraph."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from asusual.core.events import Event, ModelCost
from asusual.memory.importers.watcher import HistoryWatcher

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig

INGEST_OPTIONS_KEY = "asusual_ingest"


@dataclass
class IngestOptions:
    """Options that only a caller in the same process can give, because a checkpoint could not hold them."""

    path: str | None = None
    """The history file. It is not in the graph's input, where a server's client could name the server's files."""
    events: Iterable[Event | dict[str, Any]] | None = None
    documents: Sequence[str] | None = None
    """The paths of documents to import in place of a history. The model then reads only documents."""
    watched: HistoryWatcher | None = None
    """Filters out the rows of `path` that an earlier import has read."""
    on_read_progress: Callable[[float, int], None] | None = None
    """Called with the fraction of the file read and the number of rows so far."""
    on_learn_progress: Callable[[str, float], None] | None = None
    """Called with the name of the stage and the fraction of it that is done."""
    on_estimate: Callable[[ModelCost], object] | None = None
    """Called with the estimated cost before the model is used. If it returns False, the model is not called."""
    resumes_model: bool = False
    """Makes the model calls that earlier imports left over, even if this one adds nothing."""
    import_id: str | None = None
    """The id under which the import of a file is logged. By default one is generated."""

    def to_config(self) -> "RunnableConfig":
        """Returns the config that passes these options to the ingest graph."""
        return {"configurable": {INGEST_OPTIONS_KEY: self}}
