"""Google Takeout's My Activity. Its wording is translated, so everything is taken from the URL."""

import re
from datetime import datetime
from urllib.parse import unquote, unquote_plus

from asusual.core.events import Event
from asusual.memory.importers.fields import NOT_WEB, Layout, Row, names_in, plain_name, text_in, web_url
from asusual.memory.importers.source import Unusable

_WRAPPED = re.compile(r"https?://(?:www\.)?google\.[a-z.]+/url\?(?:[^#]*?&)?(?:q|url)=(https?(?::|%3[Aa])[^&]+)")
_SEARCH = re.compile(r"https?://[\w.]*(?:google|youtube)\.[a-z.]+/[^?]*\?(?:[^#]*?&)?(?:q|query|search_query)=([^&#]+)")


def layout(sample: list[Row]) -> Layout | None:
    key = {plain_name(name): name for name in names_in(sample)}
    if "time" not in key or not ("titleurl" in key or (key.keys() >= {"header", "title"} and "url" not in key)):
        return None
    link, title = key.get("titleurl", "titleUrl"), key.get("title", "title")

    # Nothing else of a row is read: `locationInfos` can say where the person lives.
    def event(row: Row, time: datetime) -> Event:
        if not row.get(link):
            raise Unusable(NOT_WEB, routine=True)
        url = web_url(row[link])
        if wrapped := _WRAPPED.match(url):
            url = web_url(unquote(wrapped[1]))
        search = _SEARCH.match(url)
        text = text_in(unquote_plus(search[1])) if search else None
        return Event(time=time, action="visit", url=url, title=text_in(row.get(title)), text=text)

    return Layout("my-activity", lambda row: row.get(key["time"]), event, in_utc=True)
