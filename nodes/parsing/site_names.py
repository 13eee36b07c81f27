"""The sites that a request names, by address or by their everyday name, and those that it rules out."""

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
# Without one of these, a name is as likely to be a brand or a plain word.
_SITE_CUE = (
    r"\b(?:(?:on|at|via|using)|(?:search|browse|open|check|try|go to)(?=(?: the)? (?-i:[A-Z])| [\w.]+ (?:for|and)\b))"
    rf"(?: the(?= (?-i:[A-Z])))? (?={_NAME_WORDS})"
)
_SITE_PREPOSITION = r"(?:on|at|via|using)"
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
    """A name stands for every site that bears it."""
    start: int
    end: int
    is_unambiguous: bool = True
    """False where the name may be a brand's too, as in "not from Acme"."""


def find_urls(text: str) -> Iterator[SiteMention]:
    for found in compile_pattern(_URL).finditer(text):
        address = _strip_trailing_punctuation(found[0])
        # People may write a host's name in capitals, but not its ending too: that is a product, such as "ADO.NET".
        ending = address.rpartition(".")[2]
        is_name = address == found["host"] and ending.isupper() and ending != "COM" and not text.isupper()
        if not is_name and (site := site_of(address)):
            yield SiteMention((site,), found.start(), found.start() + len(address))


def _strip_trailing_punctuation(address: str) -> str:
    """Without the sentence's punctuation. A closing bracket belongs to the address if its opening one does."""
    while True:
        address = address.rstrip(".,;:!?\"'”’>")
        if not any(address.endswith(end) and address.count(end) > address.count(start) for start, end in ("()", "[]")):
            return address
        address = address[:-1]


def find_named_sites(text: str, sites: Iterable[str]) -> dict[str, str]:
    """Those of the sites that the text asks for, each by the words that name it. Earlier sites win a shared name."""
    text, by_name = TextScanner(text).text, _index_by_name(sites)
    taken = [*_avoided_mentions(text, by_name), *find_urls(text)]
    named = {}
    for found in compile_pattern(_SITE_CUE).finditer(text):
        name = _site_name_at(text, found.end(), by_name)
        if name and not any(each.start <= name.start < each.end for each in taken):
            named[text[name.start : name.end]] = name.sites[0]
    return named


def sites_with_names(names: Iterable[str], sites: Iterable[str]) -> list[str]:
    by_name = _index_by_name(sites)
    return [site for name in names for site in by_name.get(_normalise_name(name), [])]


def find_avoided_mentions(text: str, sites: Iterable[str]) -> list[SiteMention]:
    """Each with the words that rule it out. Addresses need not be among `sites`; names must be."""
    return list(_avoided_mentions(text, _index_by_name(sites)))


def find_avoided_sites(text: str, sites: Iterable[str] = ()) -> tuple[str, ...]:
    return tuple(
        dict.fromkeys(site for each in find_avoided_mentions(TextScanner(text).text, sites) for site in each.sites)
    )


def _avoided_mentions(text: str, by_name: dict[str, list[str]]) -> Iterator[SiteMention]:
    addresses = {each.start: each for each in find_urls(text)}
    for lead in compile_pattern(_AVOID_CUE).finditer(text):
        start, at = lead.span()
        while found := addresses.get(at) or _site_name_at(text, at, by_name):
            yield SiteMention(
                found.sites, start, found.end, at in addresses or bool(lead["elsewhere"] or lead["place"])
            )
            if not (more := compile_pattern(_LIST_SEPARATOR).match(text, found.end)):
                break
            start, at = more.span()


def _site_name_at(text: str, start: int, by_name: dict[str, list[str]]) -> SiteMention | None:
    found = compile_pattern(_NAME_WORDS).match(text, start)
    words = found[0].split() if found else []
    for length in range(min(MAX_SITE_NAME_WORDS, len(words)), 0, -1):
        spelled = " ".join(words[:length]).rstrip(".")
        if sites := by_name.get(_normalise_name(spelled)):
            return SiteMention(tuple(sites), start, start + len(spelled))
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
    *labels, ending = site.partition(":")[0].replace("-", "").split(".")
    if not labels or ending.isdigit():
        return set()
    # Its whole address is a name too, whatever it ends in. "ADO.NET" is not, though a site of that name was visited.
    whole = [] if compile_pattern("@domains").fullmatch(ending) else ["".join([*labels, ending])]
    if len(labels) > 1 and labels[-1] in ("co", "com", "org", "gov", "ac"):
        labels.pop()
    return {labels[-1], "".join(labels), *whole}
