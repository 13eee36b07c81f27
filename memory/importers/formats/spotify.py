"""Reads Spotify's streaming history, basic or extended. IP addresses and devices are not imported."""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.source import InputFile, Row, RowFormat, UnusableRow
from asusual.memory.importers.tabular.fields import (
    build_attributes,
    column_names,
    getter_by_name,
    has_columns,
)

SITE = "open.spotify.com"
# Spotify's own rule for what counts as a play.
MIN_PLAY_MILLISECONDS = 30_000
_URI = re.compile(r"spotify:(\w+):(\w+)")
# The columns of each attribute, for each kind of item. The extended history's name comes before the basic one's.
_FIELDS_BY_KIND = {
    "song": {
        "name": ("master_metadata_track_name", "trackName"),
        "artist": ("master_metadata_album_artist_name", "artistName"),
        "album": ("master_metadata_album_album_name",),
    },
    "podcast": {"name": ("episode_name",), "series": ("episode_show_name", "podcastName")},
    "audiobook": {"name": ("audiobook_title", "audiobookName"), "author": ("authorName",)},
}


def detect_format(sample: list[Row], file: InputFile) -> RowFormat | None:
    names = column_names(sample)
    if not (has_columns(names, "ts", "ms_played") or has_columns(names, "endTime", "msPlayed")):
        return None
    cell = getter_by_name(names)

    def first_cell(row: Row, *fields: str) -> str | None:
        return next(filter(None, (cell(row, field) for field in fields)), None)

    def to_event(row: Row, time: datetime) -> Event:
        if (cell(row, "incognito_mode") or "").lower() == "true":
            raise UnusableRow("played in a private session", routine=True)
        played = re.fullmatch(r"(\d{1,9})(?:\.0)?", cell(row, "ms_played") or "")
        if played and int(played[1]) < MIN_PLAY_MILLISECONDS:
            raise UnusableRow("played for under 30 seconds", routine=True)
        kind = next((kind for kind, fields in _FIELDS_BY_KIND.items() if first_cell(row, *fields["name"])), None)
        if not kind or first_cell(row, "artistName") == "Unknown Artist":
            raise UnusableRow("a track that Spotify does not name", routine=True)
        attributes = build_attributes(
            kind=kind, **{key: first_cell(row, *fields) for key, fields in _FIELDS_BY_KIND[kind].items()}
        )
        creator = attributes.get("artist") or attributes.get("series") or attributes.get("author")
        uri = _URI.fullmatch(first_cell(row, "spotify_track_uri", "spotify_episode_uri", "audiobook_uri") or "")
        return Event(
            time=time,
            action="visit",
            site=SITE,
            url=f"https://{SITE}/{uri[1]}/{uri[2]}" if uri else None,
            title=f"{attributes['name']} by {creator}" if creator else attributes["name"],
            attributes=attributes,
        )

    return RowFormat("spotify", lambda row: first_cell(row, "ts", "endTime"), to_event, in_utc=True)
