"""Finds the sites that a request asks for or rules out, whether by URL or by name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from asusual.core.web.sites import site_of
from asusual.nodes.parsing.scanner import TextScanner, compile_pattern

MAX_SITE_NAME_WORDS = 3
_PATH = r"(?:/(?:[^\s,]|,(?=[\d-]))*)?"
_HOST = r"(?:[\w-]+\.)+@domains(?:\.[a-z]{2}\b)?|www(?:\.[\w-]+){2,}"
_URL = rf"(?<![\w@.-])(?:https?://[^\s,/]*[\w\]]|localhost|\d+(?:\.\d+){{3}}|(?P<host>{_HOST}))(?::\d+)?{_PATH}"
_NAME_WORDS = r"(?P<words>[\w.-]+(?: [\w.-]+){0,2})"
# The words before a site's name: "on Acme", "search Acme for". Without them it may be a brand or an ordinary word.
_SITE_CUE = (
    r"\b(?:(?:on|at|via|using)|(?:search|browse|open|check|try|go to)(?=(?: the)? (?-i:[A-Z])| [\w.]+ (?:for|and)\b))"
    rf"(?: the(?= (?-i:[A-Z])))? (?={_NAME_WORDS})"
)
_SITE_PREPOSITION = r"(?:on|at|via|using)"
# The words before a site that is ruled out: "not on", "anywhere but", "don't use".
_AVOID_CUE = (
    r"\b(?:(?:but|and) )?(?:"
    r"(?P<elsewhere>(?:(?:on|at|from) )?(?:\w+where|@determiners @request.slots.site)(?: else)? (?:but|@excluding)"
    r"|(?:don'?t|do not|never)(?: want to)? (?:@search_verbs|@open_verbs|use|shop|go)(?: it| them)?"
    r"|instead of|rather than)|@excluding"
    rf")(?: (?:(?P<place>{_SITE_PREPOSITION})|from))? (?:the )?"
)
# "Not on one, on the other" turns to another site, so after a comma the list goes on only without a preposition.
_LIST_SEPARATOR = rf"(?:,? n?or(?: {_SITE_PREPOSITION}| from)?|,| and) "


class SiteMention(NamedTuple):
    sites: tuple[str, ...]
    """Every known site with this name, or the one site of a URL."""
    start: int
    end: int
    is_unambiguous: bool = True
    """False where the name may also be a brand, as in "not from Acme"."""


def find_urls(text: str) -> Iterator[SiteMention]:
    for match in compile_pattern(_URL).finditer(text):
        url = _strip_trailing_punctuation(match[0])
        # A host may be capitalised, but an upper-case ending such as that of "ADO.NET" marks a product name.
        ending = url.rpartition(".")[2]
        is_product_name = url == match["host"] and ending.isupper() and ending != "COM" and not text.isupper()
        if not is_product_name and (site := site_of(url)):
            yield SiteMention((site,), match.start(), match.start() + len(url))


def _strip_trailing_punctuation(url: str) -> str:
    """Strips the sentence's punctuation from a URL. A closing bracket stays if the URL also has the opening one."""
    while True:
        url = url.rstrip(".,;:!?\"'”’>")
        if not any(url.endswith(end) and url.count(end) > url.count(start) for start, end in ("()", "[]")):
            return url
        url = url[:-1]


def find_named_sites(text: str, sites: Iterable[str]) -> dict[str, str]:
    """Maps each name in the text to the one of `sites` that it asks for. If sites share a name, the first wins."""
    text, by_name = TextScanner(text).text, _index_by_name(sites)
    other_mentions = [*_avoided_mentions(text, by_name), *find_urls(text)]
    named = {}
    for match in compile_pattern(_SITE_CUE).finditer(text):
        name = _site_name_at(text, match.end(), by_name)
        if name and not any(mention.start <= name.start < mention.end for mention in other_mentions):
            named[text[name.start : name.end]] = name.sites[0]
    return named


def sites_with_names(names: Iterable[str], sites: Iterable[str]) -> list[str]:
    by_name = _index_by_name(sites)
    return [site for name in names for site in by_name.get(_normalise_name(name), [])]


def find_avoided_mentions(text: str, sites: Iterable[str]) -> list[SiteMention]:
    """Returns the mentions of sites that are ruled out. Each span includes its cue, such as "not on".

    Any URL is recognised, but a name only if it belongs to one of `sites`.
    """
    return list(_avoided_mentions(text, _index_by_name(sites)))


def find_avoided_sites(text: str, sites: Iterable[str] = ()) -> tuple[str, ...]:
    mentions = find_avoided_mentions(TextScanner(text).text, sites)
    return tuple(dict.fromkeys(site for mention in mentions for site in mention.sites))


def _avoided_mentions(text: str, by_name: dict[str, list[str]]) -> Iterator[SiteMention]:
    urls = {url.start: url for url in find_urls(text)}
    for cue in compile_pattern(_AVOID_CUE).finditer(text):
        start, position = cue.span()
        while mention := urls.get(position) or _site_name_at(text, position, by_name):
            yield SiteMention(
                mention.sites, start, mention.end, position in urls or bool(cue["elsewhere"] or cue["place"])
            )
            if not (separator := compile_pattern(_LIST_SEPARATOR).match(text, mention.end)):
                break
            start, position = separator.span()


def _site_name_at(text: str, start: int, by_name: dict[str, list[str]]) -> SiteMention | None:
    """Returns the longest known site name that begins at `start`."""
    match = compile_pattern(_NAME_WORDS).match(text, start)
    words = match[0].split() if match else []
    for length in range(min(MAX_SITE_NAME_WORDS, len(words)), 0, -1):
        name = " ".join(words[:length]).rstrip(".")
        if sites := by_name.get(_normalise_name(name)):
            return SiteMention(tuple(sites), start, start + len(name))
    return None


def _normalise_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _index_by_name(sites: Iterable[str]) -> dict[str, list[str]]:
    by_name = defaultdict(list)
    for site in sites:
        for name in _names_of_site(site):
            by_name[name].append(site)
    return by_name


def _names_of_site(site: str) -> set[str]:
    """Returns the normalised names of a site: "shop.acme.co.uk" -> {"acme", "shopacme"}."""
    *labels, ending = site.partition(":")[0].replace("-", "").split(".")
    if not labels or ending.isdigit():
        return set()
    # The whole host also counts as a name, unless `find_urls` knows its ending. That keeps the product "ADO.NET" from
    # naming a visited site.
    full_names = [] if compile_pattern("@domains").fullmatch(ending) else ["".join([*labels, ending])]
    if len(labels) > 1 and labels[-1] in ("co", "com", "org", "gov", "ac"):
        labels.pop()
    return {labels[-1], "".join(labels), *full_names}
