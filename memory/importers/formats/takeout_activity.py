"""Google Takeout's My Activity and YouTube history. Its wording is translated, so most is taken from the URLs."""

import re
from collections import defaultdict
from datetime import datetime
from urllib.parse import unquote, unquote_plus

from asusual.core.events import Event
from asusual.memory.importers.source import UnusableRow
from asusual.memory.importers.tabular.fields import (
    REASON_NOT_WEB,
    Row,
    RowFormat,
    build_attributes,
    cell_text,
    column_names,
    normalise_column_name,
    parse_web_url,
)

LINK_TEXT_FIELD = "linkText"
"""Only the HTML marks where in a title the thing's own name stands."""

_GOOGLE_REDIRECT = re.compile(
    r"https?://(?:www\.)?google\.[a-z.]+/url\?(?:[^#]*?&)?(?:q|url)=(https?(?::|%3[Aa])[^&]+)"
)
_SEARCH = re.compile(r"https?://[\w.]*(?:google|youtube)\.[a-z.]+/[^?]*\?(?:[^#]*?&)?(?:q|query|search_query)=([^&#]+)")
_VIDEO = re.compile(r"https?://(?:\w+\.)?youtube\.com/(?:watch\?|shorts/)")
_CHANNEL = re.compile(r"youtube\.com/(?:channel/|user/|c/|@)")
_VERB = re.compile(r"(?:Watched|(Liked)|(Disliked))\s")
# YouTube makes a channel of this name for each artist's recordings.
_ARTIST_SUFFIX = " - Topic"
# Words that stand around the titles of so many channels' videos are Takeout's, not the videos' own.
_MIN_CHANNELS_FOR_AFFIX = 3
_MAX_AFFIX_WORDS = 4

TitleAffixes = tuple[str, str]
"""The text before a name, and the text after it."""


def detect_format(sample: list[Row]) -> RowFormat | None:
    key = {normalise_column_name(name): name for name in column_names(sample)}
    if "time" not in key or not ("titleurl" in key or (key.keys() >= {"header", "title"} and "url" not in key)):
        return None
    link, title = key.get("titleurl", "titleUrl"), key.get("title", "title")
    around = _infer_title_affixes([(cell_text(row.get(title)) or "", _channel(row)) for row in sample])

    # Nothing else of a row is read: `locationInfos` can say where the person lives.
    def event(row: Row, time: datetime) -> Event:
        if not row.get(link):
            raise UnusableRow(REASON_NOT_WEB, routine=True)
        url, shown = parse_web_url(row[link]), cell_text(row.get(title))
        if wrapped := _GOOGLE_REDIRECT.match(url):
            url = parse_web_url(unquote(wrapped[1]))
        if _VIDEO.match(url):
            return _video_event(row, time, url, shown or "", around)
        search = _SEARCH.match(url)
        text = cell_text(unquote_plus(search[1])) if search else None
        return Event(time=time, action="visit", url=url, title=shown, text=text, advert="Google Ads" in _details(row))

    return RowFormat("my-activity", lambda row: row.get(key["time"]), event, in_utc=True)


def _video_event(row: Row, time: datetime, url: str, title: str, around: TitleAffixes | None) -> Event:
    channel, details, verb = _channel(row), _details(row), _VERB.match(title)
    name = cell_text(row.get(LINK_TEXT_FIELD)) or (title[verb.end() :] if verb else _strip_affixes(title, around))
    artist = channel.removesuffix(_ARTIST_SUFFIX) if channel and channel.endswith(_ARTIST_SUFFIX) else None
    liked = bool(verb[1]) if verb and verb.lastindex else None
    return Event(
        time=time,
        action="visit" if liked is None else "review",
        url=url,
        title=title or None,
        liked=liked,
        # "From Google Ads" is translated, but keeps the firm's name.
        advert="Google Ads" in details or ("Google" in details and not channel),
        attributes=build_attributes(
            kind="song" if artist or "//music." in url else "video",
            # A video that was taken down has its address for a title.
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
        (cell_text(it.get("name")) for it in _dicts_in(row, "subtitles") if _CHANNEL.search(str(it.get("url")))), None
    )


def _details(row: Row) -> str:
    return " ".join(str(item.get("name")) for item in _dicts_in(row, "details"))


def _infer_title_affixes(titles: list[tuple[str, str | None]]) -> TitleAffixes | None:
    """What the file's language puts before or after every video's name, as in "Has visto …" or "… angesehen"."""
    channels: defaultdict[TitleAffixes, set[str]] = defaultdict(set)
    for title, channel in titles:
        words = re.findall(r"\S+\s*", title)
        for count in range(1, min(len(words), _MAX_AFFIX_WORDS + 1)) if channel else ():
            channels["".join(words[:count]), ""].add(channel or "")
            channels["", "".join(words[-count:])].add(channel or "")
    every = len({channel for _, channel in titles if channel})
    common = [around for around, its in channels.items() if len(its) >= max(_MIN_CHANNELS_FOR_AFFIX, 0.9 * every)]
    befores, afters = zip(("", ""), *common, strict=True)
    return (max(befores, key=len), max(afters, key=len)) if common else None


def _strip_affixes(title: str, around: TitleAffixes | None) -> str | None:
    if not (around and title.startswith(around[0]) and title.endswith(around[1])):
        return None
    return title.removeprefix(around[0]).removesuffix(around[1]).strip()
