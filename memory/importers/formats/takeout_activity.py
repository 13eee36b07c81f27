"""Reads Google Takeout's My Activity and YouTube history.

The text is in the account's language, so most information is taken from the URLs.
"""

import re
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from asusual.core.events import Event
from asusual.memory.importers.source import InputFile, Row, RowFormat, UnusableRow
from asusual.memory.importers.tabular.fields import (
    REASON_NOT_WEB,
    build_attributes,
    cell_text,
    column_names,
    normalise_column_name,
    parse_web_url,
)

LINK_TEXT_FIELD = "linkText"
"""A field that `takeout_html` adds: the linked part of the title, which is the video's name. The JSON lacks it."""

# Captures the target of "https://www.google.com/url?q=https://example.com/".
_GOOGLE_REDIRECT = re.compile(
    r"https?://(?:www\.)?google\.[a-z.]+/url\?(?:[^#]*?&)?(?:q|url)=(https?(?::|%3[Aa])[^&]+)"
)
# Captures the query of a Google or YouTube search.
_SEARCH = re.compile(r"https?://[\w.]*(?:google|youtube)\.[a-z.]+/[^?]*\?(?:[^#]*?&)?(?:q|query|search_query)=([^&#]+)")
_VIDEO = re.compile(r"https?://(?:\w+\.)?youtube\.com/(?:watch\?|shorts/)")
_CHANNEL = re.compile(r"youtube\.com/(?:channel/|user/|c/|@)")
_VERB = re.compile(r"(?:Watched|(Liked)|(Disliked))\s")
# YouTube makes a channel of this name for each artist's recordings.
_ARTIST_SUFFIX = " - Topic"
# Words that surround the titles of this many channels, and of nearly all in the sample, were added by Takeout.
_MIN_CHANNELS_FOR_AFFIX = 3
_MIN_CHANNEL_SHARE_FOR_AFFIX = 0.9
_MAX_AFFIX_WORDS = 4


class TitleAffixes(NamedTuple):
    """The text that Takeout puts around a video's name."""

    prefix: str
    suffix: str


def detect_format(sample: list[Row], file: InputFile) -> RowFormat | None:
    columns = {normalise_column_name(name): name for name in column_names(sample)}
    if "time" not in columns or not (
        "titleurl" in columns or (columns.keys() >= {"header", "title"} and "url" not in columns)
    ):
        return None
    url_column, title_column = columns.get("titleurl", "titleUrl"), columns.get("title", "title")
    affixes = _infer_title_affixes([(cell_text(row.get(title_column)) or "", _channel(row)) for row in sample])

    # Other fields are left out on purpose: `locationInfos` can reveal where the user lives.
    def to_event(row: Row, time: datetime) -> Event:
        if not row.get(url_column):
            raise UnusableRow(REASON_NOT_WEB, routine=True)
        url, title = parse_web_url(row[url_column]), cell_text(row.get(title_column))
        if redirect := _GOOGLE_REDIRECT.match(url):
            url = parse_web_url(unquote(redirect[1]))
        if _VIDEO.match(url):
            return _video_event(row, time, url, title or "", affixes)
        search = _SEARCH.match(url)
        text = cell_text(unquote_plus(search[1])) if search else None
        return Event(time=time, action="visit", url=url, title=title, text=text, advert="Google Ads" in _details(row))

    return RowFormat("my-activity", lambda row: row.get(columns["time"]), to_event, in_utc=True)


def _video_event(row: Row, time: datetime, url: str, title: str, affixes: TitleAffixes | None) -> Event:
    channel, details, verb = _channel(row), _details(row), _VERB.match(title)
    name = cell_text(row.get(LINK_TEXT_FIELD)) or (title[verb.end() :] if verb else _strip_affixes(title, affixes))
    artist = channel.removesuffix(_ARTIST_SUFFIX) if channel and channel.endswith(_ARTIST_SUFFIX) else None
    liked = bool(verb[1]) if verb and verb.lastindex else None
    return Event(
        time=time,
        action="visit" if liked is None else "review",
        url=url,
        title=title or None,
        liked=liked,
        # "From Google Ads" is translated, but always contains "Google".
        advert="Google Ads" in details or ("Google" in details and not channel),
        attributes=build_attributes(
            kind="song" if artist or "//music." in url else "video",
            # A video that was taken down has its URL as its title.
            name=None if name and _VIDEO.match(name) else name,
            channel=None if artist else channel,
            artist=artist,
        ),
    )


def _dicts_in(row: Row, field: str) -> list[Row]:
    items = row.get(field)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _channel(row: Row) -> str | None:
    return next(
        (
            cell_text(subtitle.get("name"))
            for subtitle in _dicts_in(row, "subtitles")
            if _CHANNEL.search(str(subtitle.get("url")))
        ),
        None,
    )


def _details(row: Row) -> str:
    return " ".join(str(item.get("name")) for item in _dicts_in(row, "details"))


def _infer_title_affixes(titles: list[tuple[str, str | None]]) -> TitleAffixes | None:
    """Infers the words around every video's name, as in "Has visto …" or "… angesehen", from (title, channel) pairs."""
    channels_by_affixes: defaultdict[TitleAffixes, set[str]] = defaultdict(set)
    for title, channel in titles:
        if not channel:
            continue
        words = re.findall(r"\S+\s*", title)
        for count in range(1, min(len(words), _MAX_AFFIX_WORDS + 1)):
            channels_by_affixes[TitleAffixes("".join(words[:count]), "")].add(channel)
            channels_by_affixes[TitleAffixes("", "".join(words[-count:]))].add(channel)
    channel_count = len({channel for _, channel in titles if channel})
    min_channels = max(_MIN_CHANNELS_FOR_AFFIX, _MIN_CHANNEL_SHARE_FOR_AFFIX * channel_count)
    common = [affixes for affixes, channels in channels_by_affixes.items() if len(channels) >= min_channels]
    if not common:
        return None
    prefixes, suffixes = zip(*common, strict=True)
    return TitleAffixes(max(prefixes, key=len), max(suffixes, key=len))


def _strip_affixes(title: str, affixes: TitleAffixes | None) -> str | None:
    if not (affixes and title.startswith(affixes.prefix) and title.endswith(affixes.suffix)):
        return None
    return title.removeprefix(affixes.prefix).removesuffix(affixes.suffix).strip()
