"""The conditions that select what is forgotten."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from difflib import get_close_matches
from functools import cached_property
from urllib.parse import unquote

from asusual.core.documents import Document
from asusual.core.errors import InputError
from asusual.core.events import Event
from asusual.core.web.browser_files import DownloadSource
from asusual.core.web.sites import is_on_sites, site_of

MAX_SITE_SUGGESTIONS = 6
# An underscore separates words in a URL, so it does not count as a letter.
_LETTER = r"[^\W_]"
# Keeps "shop.co" from matching in "shop.com" or "shop.co.uk".
_END_OF_HOST = r"(?![a-z0-9-]|\.[a-z0-9])"
# Where a host can start in a checkpoint: at a word boundary, after an escaped line break, or after the length that
# msgpack writes before a string. That length can look like a letter, and follows a byte that decodes as U+FFFD.
_START_OF_PACKED_HOST = r"(?:(?<![a-z0-9-])|(?<=\\[nrt])|(?<=\ufffd.)|(?<=\ufffd[\x00-\x1f].))"
# These fields hold asusual's own terms, such as "textbox" or "shown". Forgetting "box" or "show" must not match them.
_INTERNAL_FIELDS = ("id", "kind", "role", "source", "scope", "verdict", "risk", "op", "goal", "why", "last_seen")


@dataclass(frozen=True)
class ForgetSelection:
    """Selects the data that meets every given condition. With no conditions, it selects everything."""

    site: str | None = None
    matching: str | None = None
    before: datetime | None = None
    after: datetime | None = None
    ids: frozenset[str] | None = None
    """Ids of events, episodes, imports or documents. If given, other data is selected only if it derives from these."""
    subdomains: bool = True
    whole_words: bool = False
    keep_sites: frozenset[str] = frozenset()
    """Hosts that are left alone, though they meet the conditions."""
    with_searches: bool = False
    """Also selects the searches on other sites that led to `site`, or to the events of `ids`."""

    def __post_init__(self) -> None:
        if self.site is not None:
            parse_host(self.site)
        if self.matching is not None and not self.matching.strip():
            raise InputError("The text to forget is empty, and would match everything. Give some text.")
        if self.before and self.after and self.before <= self.after:
            raise InputError("No time is both before the one date and after the other. Swap them.")

    @property
    def is_everything(self) -> bool:
        return self == ForgetSelection()

    @property
    def has_conditions(self) -> bool:
        return any(condition is not None for condition in (self.site, self.matching, self.before, self.after, self.ids))

    @cached_property
    def host(self) -> str:
        return parse_host(self.site) if self.site else ""

    @cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        """The patterns that must all match in a text that has been through `unquote_and_casefold`."""
        patterns = []
        if self.site:
            dot = "" if self.subdomains else "."
            # A host without a dot, such as "wiki", is also an ordinary word, so it must be in a URL or a site field.
            prefix = rf"(?<![a-z0-9{dot}-])(?:www\.)?" if "." in self.host else r'(?://|"site": ")'
            not_kept = "".join(rf"(?<!{re.escape(site)})" for site in self.keep_sites if site.endswith(f".{self.host}"))
            patterns.append(f"{prefix}{re.escape(self.host)}{not_kept}{_END_OF_HOST}")
        if self.matching:
            # In a URL, the words of a phrase may be joined by "+", "_" or "-".
            phrase = r"[\s+_-]+".join(map(re.escape, unquote_and_casefold(self.matching).split()))
            patterns.append(f"(?<!{_LETTER}){phrase}(?!{_LETTER})" if self.whole_words else phrase)
        return [re.compile(pattern) for pattern in patterns]

    def matches_text(self, text: str) -> bool:
        return self.ids is None and self._patterns_match(text)

    def matches_record(self, data: object) -> bool:
        """Returns whether a stored record's values contain the site and text. False if neither is given."""
        return bool(self.patterns) and self.matches_text("\n".join(record_texts(data)))

    def matches_time(self, time: datetime) -> bool:
        return self.ids is None and (not self.before or time < self.before) and (not self.after or time >= self.after)

    def matches_event(self, event: Event) -> bool:
        """Returns whether the event meets the conditions other than time.

        An event on another site that mentions the selected site, such as a search for it, matches too.
        """
        if event.site in self.keep_sites or (self.ids is not None and event.id not in self.ids):
            return False
        return not self.patterns or self._patterns_match(
            self._with_host(_searchable_text(event), event.url or event.site or "")
        )

    def matches_download(self, name: str, source: DownloadSource | None) -> bool:
        """Returns whether a download is selected. One with an unknown source is matched by its name alone."""
        if source is None:
            return bool(self.patterns) and self.matches_text(name)
        is_kept = any(site_of(site) in self.keep_sites for site in source.sites)
        return (
            not is_kept and self.matches_time(source.time) and self.matches_text(self._with_host(name, *source.sites))
        )

    def matches_document(self, document: Document, text: Callable[[], str]) -> bool:
        """Returns whether a document is selected, going by the time when it was added.

        A document belongs to no site, so forgetting a site keeps the papers that link to it.
        """
        is_listed = self.ids is None or document.id in self.ids
        is_in_time = replace(self, ids=None).matches_time(document.added)
        return not self.site and is_listed and is_in_time and (not self.matching or self._patterns_match(text()))

    def keeps_subdomain(self, hostname: str) -> bool:
        """Returns whether a host name is a subdomain of `site` that is left alone. Like cookies, it ignores ports."""
        hostname = hostname.lstrip(".").removeprefix("www.")
        if not hostname.endswith(f".{without_port(self.host)}"):
            return False
        return not self.subdomains or hostname in map(without_port, self.keep_sites)

    def matched_words(self, event: Event) -> set[str]:
        """Returns the event's whole words that contain `matching`: "art" and "articles" for "art"."""
        if not self.matching:
            return set()
        text, words = unquote_and_casefold(_searchable_text(event)), set()
        for match in self.patterns[-1].finditer(text):
            start, end = match.span()
            while start and text[start - 1].isalnum():
                start -= 1
            while end < len(text) and text[end].isalnum():
                end += 1
            words.add(re.sub(r"[\s+_-]+", " ", text[start:end]))
        return words

    def _patterns_match(self, text: str) -> bool:
        text = unquote_and_casefold(text) if self.patterns else ""
        return self.host in text and all(pattern.search(text) for pattern in self.patterns)

    def _with_host(self, text: str, *urls: str) -> str:
        """Appends the selected host to the text if one of the URLs is on it, so that the site's pattern matches."""
        on_host = (url for url in urls if self.site and is_on_sites(url, [self.host]))
        is_selected = any(self.subdomains or not _is_subdomain(url, self.host) for url in on_host)
        return f"{text}\n//{self.host}/" if is_selected else text


def parse_host(site: str) -> str:
    host = site_of(site.strip().removeprefix("*.")) or ""
    if not re.fullmatch(r"[\w.:\[\]-]+", host):
        raise InputError(f"“{site}” is not a site. Give its address, such as shop.example or localhost:8000.")
    return host


def without_port(site: str) -> str:
    return re.sub(r":\d+$", "", site)


def checkpoints_mention(checkpoints: str, site: str) -> bool:
    """Returns whether a run's raw checkpoints name the site or a subdomain: "x.com" is not found in "netflix.com"."""
    return site in checkpoints and bool(re.search(_START_OF_PACKED_HOST + re.escape(site) + _END_OF_HOST, checkpoints))


def suggest_sites(typed: str, sites: list[str]) -> list[str]:
    """Returns the first few sites that contain the typed text, or else those with a similar spelling."""
    typed = typed.strip().casefold()
    containing = [site for site in sites if typed and typed in site]
    return containing[:MAX_SITE_SUGGESTIONS] or get_close_matches(typed, sites, MAX_SITE_SUGGESTIONS, cutoff=0.85)


def unquote_and_casefold(text: str) -> str:
    # Unquoted twice, for a URL nested in another URL.
    return unicodedata.normalize("NFC", unquote(unquote(text))).casefold()


def record_texts(data: object) -> Iterator[str]:
    """Yields the values in a stored record that came from the user or from a site."""
    if isinstance(data, dict):
        for key, value in data.items():
            if key == "values" and isinstance(value, dict):
                yield from (str(text) for pair in value.items() for text in pair)
            elif key == "site" and isinstance(value, str):
                yield f"//{value}/"
            elif key not in _INTERNAL_FIELDS:
                yield from record_texts(value)
    elif isinstance(data, list):
        for value in data:
            yield from record_texts(value)
    elif isinstance(data, str):
        yield data
    elif isinstance(data, float):
        yield f"{data:.10g}"


def _is_subdomain(url: str, host: str) -> bool:
    return f".{host}" in (site_of(url) or "")


def _searchable_text(event: Event) -> str:
    target = (event.target.name, event.target.group) if event.target else ()
    fields = (event.url, event.site, event.title, event.text, event.value, event.previous, *target)
    return "\n".join(filter(None, [*fields, *event.attributes.values()]))
