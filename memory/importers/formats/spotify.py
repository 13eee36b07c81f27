"""Spotify's streaming history, from the account data or the extended one. Addresses and devices are not read."""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.source import UnusableRow
from asusual.memory.importers.tabular.fields import (
    Row,
    RowFormat,
    build_attributes,
    column_names,
    getter_by_name,
    has_columns,
)

SITE = "open.spotify.com"
# Spotify's own rule for what counts as a play.
MIN_PLAY_MILLISECONDS = 30_000
_URI = re.compile(r"spotify:(\w+):(\w+)")
# For each kind, the fields of its name, and of each attribute: the extended history's, then the account data's.
_FIELDS_BY_KIND = {
    "song": {
        "name": ("master_metadata_track_name", "trackName"),
        "artist": ("master_metadata_album_artist_name", "artistName"),
        "album": ("master_metadata_album_album_name",),
    },
    "podcast": {"name": ("episode_name",), "series": ("episode_show_name", "podcastName")},
    "audiobook": {"name": ("audiobook_title", "audiobookName"), "author": ("authorName",)},
}


def detect_format(sample: list[Row]) -> RowFormat | None:
    names = column_names(sample)
    if not (has_columns(names, "ts", "ms_played") or has_columns(names, "endTime", "msPlayed")):
        return None
    cell = getter_by_name(names)

    def first(row: Row, *fields: str) -> str | None:
        return next(filter(None, (cell(row, field) for field in fields)), None)

    def event(row: Row, time: datetime) -> Event:
        if (cell(row, "incognito_mode") or "").lower() == "true":
            raise UnusableRow("played in a private session", routine=True)
        played = re.fullmatch(r"(\d{1,9})(?:\.0)?", cell(row, "ms_played") or "")
        if played and int(played[1]) < MIN_PLAY_MILLISECONDS:
            raise UnusableRow("played for under 30 seconds", routine=True)
        kind = next((kind for kind, fields in _FIELDS_BY_KIND.items() if first(row, *fields["name"])), None)
        if not kind or first(row, "artistName") == "Unknown Artist":
            raise UnusableRow("a track that Spotify does not name", routine=True)
        said = build_attributes(
            kind=kind, **{key: first(row, *fields) for key, fields in _FIELDS_BY_KIND[kind].items()}
        )
        maker = said.get("artist") or said.get("series") or said.get("author")
        uri = _URI.fullmatch(first(row, "spotify_track_uri", "spotify_episode_uri", "audiobook_uri") or "")
        return Event(
            time=time,
            action="visit",
            site=SITE,
            url=f"https://{SITE}/{uri[1]}/{uri[2]}" if uri else None,
            title=f"{said['name']} by {maker}" if maker else said["name"],
            attributes=said,
        )

    return RowFormat("spotify", lambda row: first(row, "ts", "endTime"), event, in_utc=True)
