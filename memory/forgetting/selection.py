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
# An underscore separates words in an address, so it is not a letter here.
_LETTER = r"[^\W_]"
_END_OF_HOST = r"(?![a-z0-9-]|\.[a-z0-9])"
# These fields hold our own terms, such as "textbox" or "shown". Forgetting "box" or "show" is not about them.
_INTERNAL_FIELDS = ("id", "kind", "role", "source", "scope", "verdict", "risk", "op", "goal", "why", "last_seen")


@dataclass(frozen=True)
class ForgetSelection:
    """Whatever meets every condition given. With none, everything."""

    site: str | None = None
    matching: str | None = None
    before: datetime | None = None
    after: datetime | None = None
    ids: frozenset[str] | None = None
    """Of events, episodes, imports or documents. Anything else is then selected only for being made from them."""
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
        return any(each is not None for each in (self.site, self.matching, self.before, self.after, self.ids))

    @cached_property
    def host(self) -> str:
        return parse_host(self.site) if self.site else ""

    @cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        """All must be found in a text, once it is `unquote_and_casefold`."""
        found = []
        if self.site:
            others = "" if self.subdomains else "."
            # A host without a dot, such as "wiki", is also a word.
            lead = rf"(?<![a-z0-9{others}-])(?:www\.)?" if "." in self.host else r'(?://|"site": ")'
            kept = "".join(rf"(?<!{re.escape(site)})" for site in self.keep_sites if site.endswith(f".{self.host}"))
            found.append(f"{lead}{re.escape(self.host)}{kept}{_END_OF_HOST}")
        if self.matching:
            # A URL writes the spaces of a phrase in its own ways.
            phrase = r"[\s+_-]+".join(map(re.escape, unquote_and_casefold(self.matching).split()))
            found.append(f"(?<!{_LETTER}){phrase}(?!{_LETTER})" if self.whole_words else phrase)
        return [re.compile(pattern) for pattern in found]

    def matches_text(self, text: str) -> bool:
        return self.ids is None and self._is_in(text)

    def matches_record(self, data: object) -> bool:
        """Whether a site or a text is given, and the values of a stored record hold it."""
        return bool(self.patterns) and self.matches_text("\n".join(record_texts(data)))

    def matches_time(self, time: datetime) -> bool:
        return self.ids is None and (not self.before or time < self.before) and (not self.after or time >= self.after)

    def matches_event(self, event: Event) -> bool:
        """An event on another site that names this one, such as a search for it, is selected too."""
        if event.site in self.keep_sites or (self.ids is not None and event.id not in self.ids):
            return False
        return not self.patterns or self._is_in(self._marked(_searchable_text(event), event.url or event.site or ""))

    def matches_download(self, name: str, source: DownloadSource | None) -> bool:
        """A download of unknown source has only its name to go by."""
        if source is None:
            return bool(self.patterns) and self.matches_text(name)
        is_kept = any(site_of(site) in self.keep_sites for site in source.sites)
        return not is_kept and self.matches_time(source.time) and self.matches_text(self._marked(name, *source.sites))

    def matches_document(self, document: Document, text: Callable[[], str]) -> bool:
        """Its time is when it was added. It is of no site: forgetting one spares the papers that link to it."""
        is_listed = self.ids is None or document.id in self.ids
        is_in_time = replace(self, ids=None).matches_time(document.added)
        return not self.site and is_listed and is_in_time and (not self.matching or self._is_in(text()))

    def matched_words(self, event: Event) -> set[str]:
        """The whole words in which `matching` is found: "art" and "articles" for "art"."""
        if not self.matching:
            return set()
        text, words = unquote_and_casefold(_searchable_text(event)), set()
        for found in self.patterns[-1].finditer(text):
            start, end = found.span()
            while start and text[start - 1].isalnum():
                start -= 1
            while end < len(text) and text[end].isalnum():
                end += 1
            words.add(re.sub(r"[\s+_-]+", " ", text[start:end]))
        return words

    def _is_in(self, text: str) -> bool:
        text = unquote_and_casefold(text) if self.patterns else ""
        return self.host in text and all(pattern.search(text) for pattern in self.patterns)

    def _marked(self, text: str, *addresses: str) -> str:
        """The text with the host added, if one of the addresses is on it."""
        here = (address for address in addresses if self.site and is_on_sites(address, [self.host]))
        is_here = any(self.subdomains or not _is_subdomain(address, self.host) for address in here)
        return f"{text}\n//{self.host}/" if is_here else text


def parse_host(site: str) -> str:
    host = site_of(site.strip().removeprefix("*.")) or ""
    if not re.fullmatch(r"[\w.:\[\]-]+", host):
        raise InputError(f"“{site}” is not a site. Give its address, such as shop.example or localhost:8000.")
    return host


def suggest_sites(typed: str, sites: list[str]) -> list[str]:
    """The first of the sites that hold what was typed, or else those that are spelled much like it."""
    typed = typed.strip().casefold()
    holding = [site for site in sites if typed and typed in site]
    return holding[:MAX_SITE_SUGGESTIONS] or get_close_matches(typed, sites, MAX_SITE_SUGGESTIONS, cutoff=0.85)


def unquote_and_casefold(text: str) -> str:
    # Twice, for an address inside an address.
    return unicodedata.normalize("NFC", unquote(unquote(text))).casefold()


def record_texts(data: object) -> Iterator[str]:
    """The values in a stored record that came from the user or a site."""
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


def _is_subdomain(address: str, host: str) -> bool:
    return f".{host}" in (site_of(address) or "")


def _searchable_text(event: Event) -> str:
    target = (event.target.name, event.target.group) if event.target else ()
    said = (event.url, event.site, event.title, event.text, event.value, event.previous, *target)
    return "\n".join(filter(None, [*said, *event.attributes.values()]))
