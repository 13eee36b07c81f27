"""Google Takeout's My Activity and YouTube history. Its wording is translated, so most is taken from the URLs."""

import re
from collections import defaultdict
from datetime import datetime
from urllib.parse import unquote, unquote_plus

from asusual.core.events import Event
from asusual.memory.importers.fields import NOT_WEB, Layout, Row, attributes, names_in, plain_name, text_in, web_url
from asusual.memory.importers.source import Unusable

NAME = "linkText"
"""Only the HTML marks where in a title the thing's own name stands."""

_WRAPPED = re.compile(r"https?://(?:www\.)?google\.[a-z.]+/url\?(?:[^#]*?&)?(?:q|url)=(https?(?::|%3[Aa])[^&]+)")
_SEARCH = re.compile(r"https?://[\w.]*(?:google|youtube)\.[a-z.]+/[^?]*\?(?:[^#]*?&)?(?:q|query|search_query)=([^&#]+)")
_VIDEO = re.compile(r"https?://(?:\w+\.)?youtube\.com/(?:watch\?|shorts/)")
_CHANNEL = re.compile(r"youtube\.com/(?:channel/|user/|c/|@)")
_VERB = re.compile(r"(?:Watched|(Liked)|(Disliked))\s")
# YouTube makes a channel of this name for each artist's recordings.
_ARTIST = " - Topic"
# Words that stand around the titles of so many channels' videos are Takeout's, not the videos' own.
_CHANNELS_ALIKE = 3
_MOST_WORDS_AROUND = 4

Around = tuple[str, str]
"""The text before a name, and the text after it."""


def layout(sample: list[Row]) -> Layout | None:
    key = {plain_name(name): name for name in names_in(sample)}
    if "time" not in key or not ("titleurl" in key or (key.keys() >= {"header", "title"} and "url" not in key)):
        return None
    link, title = key.get("titleurl", "titleUrl"), key.get("title", "title")
    around = _words_for_watching([(text_in(row.get(title)) or "", _channel(row)) for row in sample])

    # Nothing else of a row is read: `locationInfos` can say where the person lives.
    def event(row: Row, time: datetime) -> Event:
        if not row.get(link):
            raise Unusable(NOT_WEB, routine=True)
        url, shown = web_url(row[link]), text_in(row.get(title))
        if wrapped := _WRAPPED.match(url):
            url = web_url(unquote(wrapped[1]))
        if _VIDEO.match(url):
            return _video(row, time, url, shown or "", around)
        search = _SEARCH.match(url)
        text = text_in(unquote_plus(search[1])) if search else None
        return Event(time=time, action="visit", url=url, title=shown, text=text, advert="Google Ads" in _details(row))

    return Layout("my-activity", lambda row: row.get(key["time"]), event, in_utc=True)


def _video(row: Row, time: datetime, url: str, title: str, around: Around | None) -> Event:
    channel, details, verb = _channel(row), _details(row), _VERB.match(title)
    name = text_in(row.get(NAME)) or (title[verb.end() :] if verb else _between(title, around))
    artist = channel.removesuffix(_ARTIST) if channel and channel.endswith(_ARTIST) else None
    liked = bool(verb[1]) if verb and verb.lastindex else None
    return Event(
        time=time,
        action="visit" if liked is None else "review",
        url=url,
        title=title or None,
        liked=liked,
        # "From Google Ads" is translated, but keeps the firm's name.
        advert="Google Ads" in details or ("Google" in details and not channel),
        attributes=attributes(
            kind="song" if artist or "//music." in url else "video",
            # A video that was taken down has its address for a title.
            name=None if name and _VIDEO.match(name) else name,
            channel=None if artist else channel,
            artist=artist,
        ),
    )


def _listed(row: Row, field: str) -> list[Row]:
    items = row.get(field)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _channel(row: Row) -> str | None:
    return next(
        (text_in(it.get("name")) for it in _listed(row, "subtitles") if _CHANNEL.search(str(it.get("url")))), None
    )


def _details(row: Row) -> str:
    return " ".join(str(item.get("name")) for item in _listed(row, "details"))


def _words_for_watching(titles: list[tuple[str, str | None]]) -> Around | None:
    """What the file's language puts before or after every video's name, as in "Has visto …" or "… angesehen"."""
    channels: defaultdict[Around, set[str]] = defaultdict(set)
    for title, channel in titles:
        words = re.findall(r"\S+\s*", title)
        for count in range(1, min(len(words), _MOST_WORDS_AROUND + 1)) if channel else ():
            channels["".join(words[:count]), ""].add(channel or "")
            channels["", "".join(words[-count:])].add(channel or "")
    every = len({channel for _, channel in titles if channel})
    common = [around for around, its in channels.items() if len(its) >= max(_CHANNELS_ALIKE, 0.9 * every)]
    befores, afters = zip(("", ""), *common, strict=True)
    return (max(befores, key=len), max(afters, key=len)) if common else None


def _between(title: str, around: Around | None) -> str | None:
    if not (around and title.startswith(around[0]) and title.endswith(around[1])):
        return None
    return title.removeprefix(around[0]).removesuffix(around[1]).strip()
