"""Files that a browser leaves on disk, and that forgetting has to find. Blocking."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from asusual.core.web.sites import site_of

MOVED_PROFILE_PREFIX = "asusual-profile-"
"""How a lasting profile's name starts if it is kept outside the user's folder, behind a link."""
PARTIAL_DOWNLOAD_SUFFIX = ".crdownload"
"""Chromium's ending for a download that is not whole."""
DOWNLOAD_SOURCES_FILE = "download-sources.jsonl"
"""In a user's folder. It stays with the files, which outlast their runs and are on one worker's disk only."""


class DownloadSource(BaseModel):
    file: str
    sites: list[str]
    time: datetime


def record_download_source(log: Path, file: str, urls: list[str]) -> None:
    sites = {site for url in urls if url.startswith("http") and (site := site_of(url))}
    source = DownloadSource(file=file, sites=sorted(sites), time=datetime.now(UTC))
    with log.open("a", encoding="utf-8") as lines:
        lines.write(f"{source.model_dump_json()}\n")


def read_download_sources(log: Path) -> dict[str, DownloadSource]:
    """By file name. A name that was used again has its latest source."""
    sources = {}
    for line in log.read_bytes().splitlines() if log.exists() else []:
        with suppress(ValidationError):  # a line that a crash cut short
            source = DownloadSource.model_validate_json(line)
            sources[source.file] = source
    return sources
