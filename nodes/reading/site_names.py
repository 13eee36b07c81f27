"""Sites that a request names by their everyday name rather than by their address."""

import re
from collections.abc import Iterable

from asusual.nodes.reading.sentence import pattern

LONGEST_NAME = 3
# Without one of these, a name is as likely to be a brand or a plain word.
_NAMING = (
    r"\b(?:(?:on|at|via|using)|(?:search|browse|open|check|try|go to)(?=(?: the)? (?-i:[A-Z])| [\w.]+ (?:for|and)\b))"
    r"(?: the(?= (?-i:[A-Z])))? (?=(?P<words>[\w.-]+(?: [\w.-]+){0,2}))"
)


def _names(site: str) -> set[str]:
    labels = site.partition(":")[0].replace("-", "").split(".")[:-1]
    if len(labels) > 1 and labels[-1] in ("co", "com", "org", "gov", "ac"):
        labels.pop()
    return {labels[-1], "".join(labels)} if labels and not labels[-1].isdigit() else set()


def named_sites(text: str, sites: Iterable[str]) -> dict[str, str]:
    """Those of the sites that the text names, each by the words that name it. Earlier sites win a shared name."""
    by_name: dict[str, str] = {}
    for site in sites:
        for name in _names(site):
            by_name.setdefault(name, site)
    named = {}
    for found in pattern(_NAMING).finditer(text):
        words = found["words"].split()
        for length in range(min(LONGEST_NAME, len(words)), 0, -1):
            spelled = " ".join(words[:length]).rstrip(".")
            if site := by_name.get(re.sub(r"[\W_]", "", spelled.lower()), ""):
                named[spelled] = site
                break
    return named
