"""Extracts text and search terms from events and queries."""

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
# Matches whole runs of letters, since ids and hashes mean nothing: "red" and "kettle" in "red-kettle/b07x9".
_URL_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{2,24}(?![^\W_])")
_MAX_URL_CHARS_READ = 600
_MAX_QUERY_TERMS = 24
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no space between words; Korean joins its particles to them.
_UNSPACED_SCRIPT = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]+)"
)
_cached_search_text = lru_cache(maxsize=20_000)(search_text_in_url)


def search_query_of(event: Event) -> str | None:
    """Returns what the user searched for, if the event is a search or a visit to a page of search results."""
    if event.action == "search" and (event.text or event.value):
        return event.text or event.value
    return _cached_search_text(event.url, event.title) if event.url and event.action in ("visit", "search") else None


def content_words(text: str) -> list[str]:
    """Returns the text's distinct words, without stop words."""
    return [word for word in dict.fromkeys(split_words(text)) if word not in _STOP_WORDS]


def query_terms(text: str) -> list[str]:
    """Returns the terms of a query, in the form in which `index_terms` indexes them."""
    return list(dict.fromkeys(_split_unspaced(map(singularise, content_words(text)), single_chars=False)))[
        :_MAX_QUERY_TERMS
    ]


def index_terms(text: str) -> Sequence[str]:
    """Returns the terms under which a text is indexed.

    These are its words in the singular. A script without spaces gives each character and each pair of characters.
    """
    return singular_words(text) if text.isascii() else list(_split_unspaced(singular_words(text), single_chars=True))


def terms_found_in(wanted: Iterable[str], events: Iterable[Event]) -> set[str]:
    """Returns those of the `wanted` query terms that occur in the events."""
    is_url_by_text: dict[str | None, bool] = {}
    for event in events:
        fields = (event.title, event.text, event.value, event.site, event.target.name if event.target else None)
        is_url_by_text |= dict.fromkeys([*fields, *event.attributes.values()], False)
        is_url_by_text[event.url] = True
    missing = set(wanted)
    found: set[str] = set()
    for text, is_url in is_url_by_text.items():
        if text and _may_contain(text.lower(), missing):
            found |= missing.intersection(index_terms(" ".join(url_words(text)) if is_url else text))
            missing -= found
    return found


def _may_contain(text: str, terms: set[str]) -> bool:
    """Returns False if the text cannot contain any of the terms. Much faster than splitting it into words.

    It relies on a term differing from its word in the last letter at most ("berry" and "berries").
    """
    return any(term[:-1] in text for term in terms) if text.isascii() and "%" not in text else bool(terms)


def _split_unspaced(words: Iterable[str], *, single_chars: bool) -> Iterator[str]:
    """Yields the words, with any run of an unspaced script replaced by its overlapping pairs of characters."""
    for word in words:
        # Removing accents decomposed the Korean syllables, so they are composed again.
        for position, run in enumerate(_UNSPACED_SCRIPT.split(unicodedata.normalize("NFC", word))):
            is_unspaced = position % 2 == 1  # `split` puts the captured runs at the odd positions
            if is_unspaced:
                yield from (run[start : start + 2] for start in range(len(run) - 1))
                if single_chars or len(run) == 1:
                    yield from run
            elif run:
                yield run if run == word else singularise(run)


def leading_keywords(text: str, limit: int) -> str:
    """Returns the text's first distinct words that are not filler, in their original case."""
    written = {word.casefold(): word for piece in text.split() if (word := piece.strip(punctuation))}
    return " ".join([word for folded, word in written.items() if folded not in _FILLER_WORDS][:limit]) or text


def topic_terms(text: str) -> set[str]:
    return set(map(singularise, content_words(text)))


def url_words(url: str) -> list[str]:
    """Returns the words in a URL's path, query and fragment."""
    return _URL_WORD.findall(unquote_plus(url[:_MAX_URL_CHARS_READ].partition("//")[2].partition("/")[2]))


def titles_without_site(events: Sequence[Event]) -> dict[str, str]:
    """Maps each title to the title without the site's name: "Red kettle | Shop" to "Red kettle".

    The last part of a title is taken for the site's name if it ends several titles or resembles the host.
    """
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
    """Returns the text that represents an event in searches."""
    target = event.target
    fields = [event.text, *((target.group, target.name) if target else ()), event.value]
    page = event.title or (event.url and " ".join(url_words(event.url)))
    return join_unique([*fields, search_query_of(event), page]) or event.site or event.action


def join_unique(texts: Iterable[str | None], separator: str = "; ") -> str:
    return separator.join(dict.fromkeys(text for text in texts if text))
