"""Spotify's streaming history, from the account data or the extended one. Addresses and devices are not read."""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.memory.importers.fields import Layout, Row, attributes, cells, has_columns, names_in
from asusual.memory.importers.source import Unusable

SITE = "open.spotify.com"
# Spotify's own rule for what counts as a play.
LEAST_MILLISECONDS = 30_000
_URI = re.compile(r"spotify:(\w+):(\w+)")
# For each kind, the fields of its name, and of each attribute: the extended history's, then the account data's.
_KINDS = {
    "song": {
        "name": ("master_metadata_track_name", "trackName"),
        "artist": ("master_metadata_album_artist_name", "artistName"),
        "album": ("master_metadata_album_album_name",),
    },
    "podcast": {"name": ("episode_name",), "series": ("episode_show_name", "podcastName")},
    "audiobook": {"name": ("audiobook_title", "audiobookName"), "author": ("authorName",)},
}


def layout(sample: list[Row]) -> Layout | None:
    names = names_in(sample)
    if not (has_columns(names, "ts", "ms_played") or has_columns(names, "endTime", "msPlayed")):
        return None
    cell = cells(names)

    def first(row: Row, *fields: str) -> str | None:
        return next(filter(None, (cell(row, field) for field in fields)), None)

    def event(row: Row, time: datetime) -> Event:
        if (cell(row, "incognito_mode") or "").lower() == "true":
            raise Unusable("played in a private session", routine=True)
        played = re.fullmatch(r"(\d{1,9})(?:\.0)?", cell(row, "ms_played") or "")
        if played and int(played[1]) < LEAST_MILLISECONDS:
            raise Unusable("played for under 30 seconds", routine=True)
        kind = next((kind for kind, fields in _KINDS.items() if first(row, *fields["name"])), None)
        if not kind or first(row, "artistName") == "Unknown Artist":
            raise Unusable("a track that Spotify does not name", routine=True)
        said = attributes(kind=kind, **{key: first(row, *fields) for key, fields in _KINDS[kind].items()})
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

    return Layout("spotify", lambda row: first(row, "ts", "endTime"), event, in_utc=True)
