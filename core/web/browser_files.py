"""Names the files that a browser leaves on disk, so that forgetting can find them. The functions block."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from asusual.core.web.sites import site_of

# Both are in the user's folder.
BROWSER_PROFILE_FOLDER = "profile"
DOWNLOADS_FOLDER = "downloads"
MOVED_PROFILE_PREFIX = "asusual-profile-"
"""The name prefix of a persistent profile that is stored outside the user's folder and linked from it."""
PARTIAL_DOWNLOAD_SUFFIX = ".crdownload"
"""Chromium's suffix for an unfinished download."""
DOWNLOAD_SOURCES_FILE = "download-sources.jsonl"
"""The log of where downloads came from, in a user's folder.

It is a file and not a database record, because downloads outlast their runs and exist only on one worker's disk.
"""


class DownloadSource(BaseModel):
    """The sites that a downloaded file came from."""

    file: str
    sites: list[str]
    time: datetime


def record_download_source(log: Path, file: str, urls: list[str]) -> None:
    sites = {site for url in urls if url.startswith("http") and (site := site_of(url))}
    source = DownloadSource(file=file, sites=sorted(sites), time=datetime.now(UTC))
    with log.open("a", encoding="utf-8") as lines:
        lines.write(f"{source.model_dump_json()}\n")


def read_download_sources(log: Path) -> dict[str, DownloadSource]:
    """Returns the sources by file name. A name that was used more than once maps to its latest source."""
    if not log.exists():
        return {}
    sources = {}
    for line in log.read_bytes().splitlines():
        with suppress(ValidationError):  # a line that a crash cut short
            source = DownloadSource.model_validate_json(line)
            sources[source.file] = source
    return sources
