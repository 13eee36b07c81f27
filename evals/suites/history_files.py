"""Builds the history files that tasks import before they run."""

from collections.abc import Iterable
from pathlib import Path

from asusual.core.events import Event
from asusual.evals.tasks import BASE_URL_PLACEHOLDER, HistoryFile, app_url


def history_from_events(events: Iterable[Event]) -> HistoryFile:
    lines = (event.model_dump_json(exclude_defaults=True) for event in events)
    return HistoryFile("history.jsonl", "\n".join(lines).encode())


def read_history_for_app(path: Path, app: str | None) -> HistoryFile:
    """Reads a history file, and replaces its placeholder for the base URL with the bundled app's URL."""
    file = HistoryFile.read(path)
    if not app:
        return file
    return HistoryFile(file.name, file.content.replace(BASE_URL_PLACEHOLDER.encode(), app_url(app).encode()))
