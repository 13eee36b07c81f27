"""Finds choices in the path of a URL: `/order:oldest/`, `/sort/price/`, `/beds-2/`, `/popular/`."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from asusual.core.text.matching import split_words
from asusual.core.vocabulary import word_set
from asusual.core.vocabulary.meanings import parse_sort_order
from asusual.memory.urls.packed_values import PackedField, split_search_operators, unpack_value
from asusual.memory.urls.param_names import SORT_KEY, is_search_param, join_words, parse_param_name
from asusual.memory.urls.parts import PATH_PARAM, UrlPart, as_filter, build_search_part, build_url_part
from asusual.memory.urls.readable_values import extract_place_name
from asusual.memory.urls.splitting import PATH_PLACES, UrlCell
from asusual.memory.urls.value_shapes import looks_like_search_text, looks_like_sort_order

# A longer segment is the slug of an article or an item, whatever words are in it.
MAX_SEGMENT_WORDS = 5
# `beds-2`, `max-price-900`, `sort-by-date`.
_NAME_FIRST = re.compile(r"((?:m(?:in|ax)[-_]?)?[A-Za-z]+(?:[-_]by)?)[-_](.+)")
# `2-beds`, `price-sort`.
_NAME_LAST = re.compile(r"(\d[\d.+-]*?p?|[a-z;]+)[-_]([A-Za-z]+)")
# `san-jose-ca`, capturing the region's code.
_TOWN = re.compile(r"[A-Za-z]{3,}(?:-[A-Za-z]+){0,2}[-_,]([A-Za-z]{2,3})")
_SIGN = re.compile(r"[:=<> ]")
_FILE_EXTENSION = re.compile(r"\.(?:html?|php|aspx?|jsp|cgi|do)$")


def parse_path_parts(cells: Sequence[UrlCell], known: dict[str, str], searched: bool) -> Iterator[UrlPart]:
    """Yields the parts in the path and in a `#/route`.

    `known` maps segments that the user was seen choosing to their keys. `searched` says that the search text has
    already been found elsewhere in the URL.
    """
    segments = [(index, cell.value) for index, cell in enumerate(cells) if cell.place in PATH_PLACES and cell.value]
    if len(route := [index for index, cell in enumerate(cells) if cell.place == "route"]) == 1:
        # A lone `#top` is an anchor, unless it holds fields.
        segments = [(index, text) for index, text in segments if index != route[0] or unpack_value(text)[0]]
    before = ["", ""]  # the two preceding segments, blank where they were choices
    # Only the last segment can be a bare sort order: `/latest/` further up is a version of the documentation.
    end = max((index for index, text in segments if not text.isdigit() and not text.startswith("page")), default=0)
    for index, text in segments:
        # In `/search/top?q=…` the last word is a tab of the results, not a sort order.
        is_tab = searched and before[-1] in word_set("url.search.paths")
        parts = (
            _parse_key_value_segment(text, index)
            or _parse_segment_in_context(before, text, index)
            or _parse_lone_segment(text, index, index == end and not is_tab)
        )
        if text in known:
            parts = [as_filter(build_url_part(PackedField(known[text], text, text), PATH_PARAM, text, index))]
        if not parts and not searched and before[-1] in word_set("url.search.paths") and _could_be_search_text(text):
            parts = _search_parts(PATH_PARAM, re.sub(r"[+_-]", " ", _FILE_EXTENSION.sub("", text)), text, index)
        searched = searched or any(part.use == "search" for part in parts)
        yield from parts
        before = [before[-1], "" if parts else text.lower()]


def _could_be_search_text(text: str) -> bool:
    reserved = word_set("url.search.paths") | word_set("url.technical.names") | {"index", "all"}
    plumbing = join_words(_FILE_EXTENSION.sub("", text)) in reserved
    return not plumbing and "=" not in text and (looks_like_search_text(text) or looks_like_sort_order(text))


def _search_parts(param: str, text: str, raw: str, index: int) -> list[UrlPart]:
    fields, rest = split_search_operators(text)
    operators = [
        build_url_part(field, param, field.written, index, joiner=" ") for field in fields if field.written in raw
    ]
    return [build_search_part(rest, param, raw, index), *operators]


def _parse_key_value_segment(text: str, index: int) -> list[UrlPart]:
    fields, joiner = unpack_value(text) if _SIGN.search(text) else ([], None)
    # Wikis put a capitalised namespace before the name of a page.
    if not fields or (text[0].isupper() and "=" not in text):
        return []
    if len(fields) == 1 and is_search_param(fields[0].name):
        return [build_search_part(fields[0].value.replace("+", " "), fields[0].name, fields[0].value, index)]
    return [build_url_part(field, field.name, field.value, index, joiner=joiner) for field in fields]


def _parse_segment_in_context(before: list[str], text: str, index: int) -> list[UrlPart]:
    """Parses a segment that is named by those before it, as in `/sort/price` or `/page/2`."""
    for end, lead in (("from", before[-1]), ("to", before[-2])):
        if lead in word_set("url.location.paths") and not text.startswith("@") and "from" not in (text, before[-1]):
            return [UrlPart("location", end, "eq", extract_place_name(text), PATH_PARAM, text, index, text)]
    name = before[-1].replace("-", "").replace("_", "")
    is_sort = name in word_set("url.sort.words") and not text.isdigit()
    is_filter = (
        name in word_set("url.filter.words") and len(split_words(text)) <= 2 and not (text.isdigit() and len(text) > 4)
    )
    if name == "by" and parse_sort_order(text).field:
        return [build_url_part(PackedField(SORT_KEY, text, text), PATH_PARAM, text, index)]
    if is_sort or is_filter or (name == "page" and text.isdigit()):
        return [build_url_part(PackedField(before[-1], text, text), PATH_PARAM, text, index)]
    return []


@lru_cache(maxsize=8192)
def _parse_lone_segment(text: str, index: int, is_last: bool) -> Sequence[UrlPart]:
    field = None
    if text.count("-") < MAX_SEGMENT_WORDS:
        field = _parse_known_value(text, is_last) or _parse_hyphenated_pair(text)
    field = field or _parse_facet_slug(text)
    return [build_url_part(field, PATH_PARAM, text, index)] if field else []


def _parse_known_value(text: str, is_last: bool) -> PackedField | None:
    """Parses a segment that is recognisable by itself as a sort order, a status, a mode or a town."""
    whole = text.lower().replace("-", "").replace("_", "")
    if (is_last and whole in word_set("url.sort.values")) or (
        whole.endswith(("asc", "desc")) and looks_like_sort_order(text)
    ):
        return PackedField(SORT_KEY, text, text)
    if whole in word_set("url.filter.values"):
        return PackedField("status", text, text)
    if whole in word_set("url.mode.paths"):
        return PackedField("mode", text, text)
    town = _TOWN.fullmatch(text)
    return PackedField("place", text, text) if town and town[1].lower() in word_set("url.location.regions") else None


def _parse_hyphenated_pair(text: str) -> PackedField | None:
    if match := _NAME_FIRST.fullmatch(text):
        name, value = parse_param_name(match[1]), match[2]
        measured = name.has_word_in("url.filter.words") and len(split_words(value)) <= 2
        if name.has_word_in("url.sort.words") or (name.has_word_in("url.paging.pages") and value.isdigit()) or measured:
            return PackedField(match[1], value, text)
        if name.op != "eq" and value.isdigit():
            return PackedField(f"price {match[1]}", value, text)
        if match[1] in ("in", "near") and value[0].isupper():
            return PackedField("place", value, text)
    match = _NAME_LAST.fullmatch(text)
    if match and (match[2] == SORT_KEY or (text[0].isdigit() and match[2].lower() in word_set("url.filter.words"))):
        return PackedField(match[2], match[1], text)
    return None


def _parse_facet_slug(text: str) -> PackedField | None:
    """Parses a slug made mostly of numbers and filter words, such as `3-bedrooms-under-900`."""
    if not text[0].isdigit() or "-" not in text:
        return None
    known = (
        word_set("url.filter.words")
        | word_set("url.filter.gte")
        | word_set("url.filter.lte")
        | word_set("url.filter.values")
    )
    words = [word for word in split_words(text) if word.isalpha()]
    return PackedField("filter", text, text) if sum(word in known for word in words) > max(1, len(words) / 2) else None
