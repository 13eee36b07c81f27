"""Removes credentials and tokens from URLs.

A *token page* is one whose URL is itself a credential, such as a password reset or an invitation. There, anything that
looks random is removed. Elsewhere it is kept unless its name marks it as secret, since it is usually an item's id.
"""

import re
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

from asusual.core.text.matching import split_words
from asusual.core.vocabulary import word_list
from asusual.memory.ingestion.secret_patterns import (
    API_KEY,
    API_KEY_HINT,
    CARD_HINT,
    CARD_NUMBER,
    MIN_SECRET_CHARS,
    looks_random,
    passes_luhn,
)

_REDACTED_IN_URL = "removed"
# A login URL holds the URL to return to, which may hold another. Beyond this depth, the whole parameter is removed.
_MAX_NESTED_URLS = 3
# The "user:password@" before a host.
_USER_INFO = re.compile(r"(?<=://)[^/?#\s]*@")
_PARAMETER = re.compile(r"([&;?])([^?&;=]+)=([^&;]*)")
# ";jsessionid=…" in a path.
_PATH_PARAMETER = re.compile(r"(;)([^;=/]+)=([^;/]*)")
_LONG_PATH_SEGMENT = re.compile(r"(?<=/)[^/]{12,}")
# A readable path segment, such as "/SummerParty2024".
_WORDS_AND_NUMBERS = re.compile(r"/(?:[A-Za-z][a-z]{2,}+|\d++|[-_])+")


class _ParameterSecrecy(NamedTuple):
    always: bool
    if_random: bool


def redact_url(url: str, removed: list[str], depth: int = 0) -> str:
    """Returns the URL without its secrets, and appends them to `removed` so that they can be sought in other fields.

    Everything else stays byte for byte, because habits are learned from it.
    """
    if "@" in url:
        url = _USER_INFO.sub("", url)
    base, mark, fragment = url.partition("#")
    base, is_token_page = _redact_path_and_query(base, False, removed, depth)
    if fragment:
        # A fragment is either a route ("#/reset?token=…") or a bare list of parameters ("#access_token=…").
        is_bare = "=" in fragment.partition("?")[0].partition("/")[0]
        fragment, _ = _redact_path_and_query(f"?{fragment}" if is_bare else fragment, is_token_page, removed, depth)
        if is_bare:
            fragment = fragment.removeprefix("?")
        if not fragment:
            mark = ""
    url = base + mark + fragment
    return API_KEY.sub(_REDACTED_IN_URL, url) if API_KEY_HINT.search(url) else url


def _redact_path_and_query(url: str, is_token_page: bool, removed: list[str], depth: int) -> tuple[str, bool]:
    """Returns the URL without its secrets, and whether it is a token page."""
    path, mark, query = url.partition("?")
    token_page = token_page_pattern().search(path)
    is_token_page = is_token_page or bool(token_page)

    def clean_parameter(match: re.Match[str]) -> str:
        separator, name, raw = match.groups()
        if (value := _redact_parameter_value(name, raw, is_token_page, removed, depth)) is not None:
            return f"{separator}{name}={value}"
        removed.extend((raw, unquote(raw)))
        return ""

    def clean_segment(match: re.Match[str]) -> str:
        if not looks_random(match[0]):
            return match[0]
        removed.append(match[0])
        return _REDACTED_IN_URL

    def clean_token_segment(match: re.Match[str]) -> str:
        if _WORDS_AND_NUMBERS.fullmatch(match["segment"]):
            return match[0]
        return match["before"] + re.sub(r"[^/]+", clean_segment, match["segment"])

    if ";" in path:
        path = _PATH_PARAMETER.sub(clean_parameter, path)
        token_page = token_page_pattern().search(path)
    if token_page:
        path = path[: token_page.end()] + _LONG_PATH_SEGMENT.sub(clean_segment, path[token_page.end() :])
    path = _token_segment_pattern().sub(clean_token_segment, path)
    if "=" in query:
        query = _PARAMETER.sub(clean_parameter, f"&{query}")[1:]
        mark = mark if query else ""
    return path + mark + query, is_token_page


def _redact_parameter_value(name: str, raw: str, is_token_page: bool, removed: list[str], depth: int) -> str | None:
    """Returns the value to store, still URL-encoded, or None if the whole parameter must be removed."""
    secrecy = _classify_parameter(name)
    if secrecy.always or (secrecy.if_random and is_token_page and raw.isdecimal()):
        return None
    if len(raw) < MIN_SECRET_CHARS:
        return raw
    is_encoded = "%" in raw
    value = unquote(raw) if is_encoded else raw
    # The value may itself be a URL or a query string. An "=" in its last two characters is only base64 padding.
    if "/" in value or "=" in value[:-2] or "%3D" in value:
        if depth >= _MAX_NESTED_URLS:
            return None
        starts_like_url = "/" in value[:8]
        is_bare_query = not (starts_like_url or "?" in value)
        nested = f"?{value}" if is_bare_query else value
        if (clean := redact_url(nested, removed, depth + 1)) != nested:
            if is_bare_query:
                clean = clean.removeprefix("?")
            return quote(clean, safe="") if is_encoded else clean
        if starts_like_url and value.startswith(("/", "http")):
            return raw
    if (secrecy.if_random or is_token_page) and looks_random(value):
        return None
    if _is_card_parameter(name, value) or (API_KEY_HINT.search(value) and API_KEY.search(value)):
        return None
    return raw


def _is_card_parameter(name: str, value: str) -> bool:
    value = value.replace("+", " ")
    if not CARD_HINT.search(value) or name.lower().endswith("id"):
        return False
    if not (card := CARD_NUMBER.search(value)):
        return False
    # Digits after a comma or a colon belong to a list of ids or to coordinates.
    starts_word = card.start() == 0 or value[card.start() - 1] == " "
    return starts_word and passes_luhn(card[0])


@lru_cache(maxsize=8192)
def _classify_parameter(name: str) -> _ParameterSecrecy:
    words = split_words(unquote(name))
    joined = "".join(words)
    is_listed = joined in _terms_without_separators("secrets.parameters")
    has_secret_ending = joined.endswith(_terms_without_separators("secrets.parameter_endings"))
    may_be_token = joined in _terms_without_separators("secrets.random_parameters")
    return _ParameterSecrecy(
        always=is_listed or has_secret_ending,
        if_random=may_be_token or bool(_secret_name_pattern().search(" ".join(words))),
    )


@cache
def _secret_name_pattern() -> re.Pattern[str]:
    """Matches a secret parameter's name with a prefix or suffix added: `ksession`, `sesskey`, `x_sid`."""
    stems = _terms_without_separators("secrets.parameters")
    suffixes = "|".join(_terms_without_separators("secrets.random_parameters"))
    # A short stem may have only a one-letter prefix, because it also ends ordinary names: "sid" in `newsid`.
    short = "|".join(stem for stem in stems if len(stem) <= 3)
    long = "|".join(stem for stem in stems if len(stem) > 3)
    return re.compile(rf"(?:\b\w?(?:{short})|{long}) ?(?:id|{suffixes})?$")


@cache
def _terms_without_separators(name: str) -> tuple[str, ...]:
    return tuple("".join(split_words(term)) for term in word_list(name))


@cache
def token_page_pattern() -> re.Pattern[str]:
    """Matches a path segment that marks a token page, such as `/reset-password`.

    The whole segment must consist of listed words, so neither `/authors` nor `/how-to-reset-a-router` matches.
    """
    page, qualifier = ("|".join(word_list(name)) for name in ("secrets.pages", "secrets.page_qualifiers"))
    return re.compile(
        rf"(?i)/(?<!//)(?:(?:{qualifier})[-_]?)?(?:{page})(?:[-_]?(?:{page}|{qualifier})){{0,3}}s?(?:\.\w+)?(?=[/;]|$)"
    )


@cache
def _token_segment_pattern() -> re.Pattern[str]:
    """Matches the segment after a host or segment with a token page's word: `join.example/…`, `/my_invite/…`."""
    word = rf"(?:{'|'.join(word_list('secrets.pages'))})"
    segment = rf"(?:[a-z]{{1,12}}[-_])?{word}(?:s|[-_]?[a-z]{{4,12}})?"
    return re.compile(rf"(?i)(?P<before>//{word}\.[^/]*|(?<!/)/{segment})(?P<segment>/[^/]{{8,}})")
