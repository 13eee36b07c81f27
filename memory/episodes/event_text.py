"""What an event was about, in words."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from string import punctuation
from urllib.parse import unquote_plus

from asusual.core.events import Event
from asusual.core.text.labels import split_title
from asusual.core.text.matching import singular_words, singularise, split_words
from asusual.core.vocabulary import word_list
from asusual.memory.urls.parsing import search_text_in_url

_FILLER_WORDS = frozenset(word_list("recall.stop_words"))
_STOP_WORDS = _FILLER_WORDS | frozenset(word_list("recall.request_stop_words"))
# Runs of letters only: ids, hashes and coordinates mean nothing to a person.
_URL_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{2,24}(?![^\W_])")
_MAX_URL_CHARS_READ = 600
_MAX_QUERY_TERMS = 24
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no space between words; Korean joins its particles to them.
_UNSPACED_SCRIPT = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]+)"
)
_cached_search_text = lru_cache(maxsize=20_000)(search_text_in_url)


def search_query_of(event: Event) -> str | None:
    if event.action == "search" and (event.text or event.value):
        return event.text or event.value
    return _cached_search_text(event.url, event.title) if event.url and event.action in ("visit", "search") else None


def content_words(text: str) -> list[str]:
    """The text's words without filler, each once."""
    return [word for word in dict.fromkeys(split_words(text)) if word not in _STOP_WORDS]


def query_terms(text: str) -> list[str]:
    """What to look for among `index_terms`."""
    return list(dict.fromkeys(_split_unspaced(map(singularise, content_words(text)), singles=False)))[:_MAX_QUERY_TERMS]


def index_terms(text: str) -> Sequence[str]:
    """The words by which a text is found. A script without spaces gives each character and each pair of them."""
    return singular_words(text) if text.isascii() else list(_split_unspaced(singular_words(text), singles=True))


def terms_found_in(wanted: Iterable[str], events: Iterable[Event]) -> set[str]:
    """Those of the wanted terms that the events hold."""
    said: dict[str | None, bool] = {}
    for event in events:
        own = (event.title, event.text, event.value, event.site, event.target.name if event.target else None)
        said |= dict.fromkeys([*own, *event.attributes.values()], False) | {event.url: True}
    missing, held = set(wanted), set[str]()
    for text, is_url in said.items():
        if text and _may_contain(text.lower(), missing):
            held |= missing.intersection(index_terms(" ".join(url_words(text)) if is_url else text))
            missing -= held
    return held


def _may_contain(text: str, terms: set[str]) -> bool:
    """Far quicker than splitting the text into words. Only its last letter may differ between a term and its word."""
    return any(term[:-1] in text for term in terms) if text.isascii() and "%" not in text else bool(terms)


def _split_unspaced(words: Iterable[str], *, singles: bool) -> Iterator[str]:
    for word in words:
        # Dropping accents took the Korean syllables apart.
        for at, run in enumerate(_UNSPACED_SCRIPT.split(unicodedata.normalize("NFC", word))):
            if at % 2:
                yield from (run[start : start + 2] for start in range(len(run) - 1))
                yield from run if singles or len(run) == 1 else ()
            elif run:
                yield run if run == word else singularise(run)


def leading_keywords(text: str, most: int) -> str:
    """The first words that say something new, as they were written."""
    written = {word.casefold(): word for piece in text.split() if (word := piece.strip(punctuation))}
    return " ".join([word for folded, word in written.items() if folded not in _FILLER_WORDS][:most]) or text


def topic_terms(text: str) -> set[str]:
    return set(map(singularise, content_words(text)))


def url_words(url: str) -> list[str]:
    """The words after the host."""
    return _URL_WORD.findall(unquote_plus(url[:_MAX_URL_CHARS_READ].partition("//")[2].partition("/")[2]))


def titles_without_site(events: Sequence[Event]) -> dict[str, str]:
    """Each title without the site's name, which is known by ending several titles or by echoing the host."""
    sites = {event.title: event.site or "" for event in events if event.title}
    pieces = {title: split_title(title, marks="|-–—·•»:/") for title in sites}
    endings = [parts[-1] for parts in pieces.values()]
    names = {}
    for title, parts in pieces.items():
        host, ending = sites[title].replace(".", "").replace("-", ""), "".join(split_words(parts[-1]))
        is_site = endings.count(parts[-1]) > 1 or ending in host or host.removesuffix("com") in ending
        names[title] = " - ".join(parts[:-1] if is_site and len(parts) > 1 else parts)
    return names


def event_text(event: Event) -> str:
    """The event as a search over single events sees it."""
    target = event.target
    said = [event.text, *((target.group, target.name) if target else ()), event.value]
    shown = event.title or (event.url and " ".join(url_words(event.url)))
    return join_unique([*said, search_query_of(event), shown]) or event.site or event.action


def join_unique(texts: Iterable[str | None], separator: str = "; ") -> str:
    return separator.join(dict.fromkeys(text for text in texts if text))
