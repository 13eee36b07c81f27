"""Decides whether a request refers to a page that the user has seen before."""

import re
from datetime import date

from asusual.core.text.matching import singularise
from asusual.core.vocabulary import contains_listed_phrase, word_list, word_table
from asusual.memory.recall.date_phrases import find_date_phrase, regex_alternatives
from asusual.memory.recall.time_expressions import normalise_request

PAST_ACTIVITY_VERBS = regex_alternatives(
    [
        *word_list("recall.browse_verbs"),
        *(verb for verbs in word_table("recall.action_verbs").values() for verb in verbs),
    ]
)
_AUXILIARIES = "was|were|had|have|been|just|last|first|also|recently|previously|already|once|almost|nearly|briefly|kept"
PAST_ACTIVITY_CLAUSE = re.compile(
    rf"\b(?:(?:i|we|id|ive|weve) (?:(?:{_AUXILIARIES}) )*(?P<verb>{PAST_ACTIVITY_VERBS})"
    r"|(?:did|was|were) (?:i|we) \w+)\b"
)
"""Matches the start of a clause about what the user did: "I was reading", "did I open"."""
# "reopen", "take me back to", "where I left off", "that recipe again"
_GO_BACK_PHRASE = re.compile(
    r"\b(?:reopen|re open|revisit|(?:go|me|get|head|jump|us) back to|bring back|return to (?:the|that|my)"
    r"|(?:one|page) before (?:that|last)|(?:last|previous) (?:page|search|route)|(?:recently|last) (?:viewed|visited)"
    r"|(?:as|how|where) i (?:left|had) (?:it|them|off)"
    r"|(?:that|those) [\w ]{1,40} (?:again|from (?:earlier|before)))\b"
)
# Asks for something other than what was seen: "bulbs for it", "something cheaper", "find me another".
_NEW_TASK = re.compile(
    r"\b(?:(?<!ed )(?<!ing )(?<!search )for|with|like|than) (?:it|them|that|those)\b"
    r"|\b(?:similar|cheaper|alternatives?)\b"
    r"|\b(?:find|get|show|buy|order|need|want|search for|look for)(?: me)? (?:an?|some|another|new|more|other)\b"
)
# Stands in for today where only the presence of a date phrase matters. Every date is then in the past.
_FAR_FUTURE_DAY = date(2999, 6, 15)


def refers_to_past_page(text: str) -> bool:
    """Returns True for "the lamp I saw on Monday", and False for "a lamp, from the shop I used last time"."""
    text = normalise_request(text)
    return (
        bool(_GO_BACK_PHRASE.search(text))
        or any(_clause_refers_to_page(text, activity) for activity in PAST_ACTIVITY_CLAUSE.finditer(text))
        or _date_refers_to_page(text)
    )


def _date_refers_to_page(text: str) -> bool:
    """Returns whether a date alone picks out a page: "that recipe from Monday", "yesterday's article"."""
    if not (phrase := find_date_phrase(text, _FAR_FUTURE_DAY)):
        return False
    before, words, after = text[: phrase.start], text[phrase.start : phrase.end], text[phrase.end :]
    # "The same route as on Monday"
    is_same_as = re.search(r"\bsame (?:\w+ ){1,2}as (?:on |in |last )?$", before)
    if is_same_as and contains_listed_phrase(before, "recall.views"):
        return True
    if (
        contains_listed_phrase(text, "recall.ranking")
        or contains_listed_phrase(text, "recall.habitual")
        or re.search(r"\b(?:like|as|today)", before + words)
    ):
        return False
    if match := re.search(r"\b(that|those|my|the)(?: \w+){0,4} (\w+) from (?:\w+ ){0,4}$", before):
        determiner, noun = match.groups()
        # "The posts from last week" is about when a site published them, not when the user saw them.
        if not (determiner == "the" and noun.endswith("s") and contains_listed_phrase(noun, "recall.published")):
            return True
    # Apostrophes have been removed, so "yesterday's" is "yesterdays".
    is_possessive = words.endswith(("days", "weeks", "weekends", "months")) and not before.endswith("on ")
    return is_possessive and bool(after.strip(" .?!"))


def _clause_refers_to_page(text: str, activity: re.Match[str]) -> bool:
    """Returns whether a match of `PAST_ACTIVITY_CLAUSE` identifies a page, rather than a preference or some context."""
    before = re.split(r"[.;?!,]", text[: activity.start()])[-1]
    clause, *later_clauses = re.split(r"[.;?!,]", text[activity.start() :])
    heads = [singularise(word) for word in before.split() if word not in ("that", "which", "the", "one", "ones", "to")]
    if (
        contains_listed_phrase(clause, "recall.habitual")
        or contains_listed_phrase(before, "recall.similarity")
        or _describes_preference(heads, clause)
    ):
        return False
    # "The lamp I saw" names one page. "I bought a lamp; find bulbs for it" only gives context.
    if re.search(r"\b(?:the|that|those|what|whats|whatever|which|where)\b", before):
        return True
    rest = text[activity.end() :]
    if _NEW_TASK.search(rest):
        return False
    is_dated = bool(
        find_date_phrase(text, _FAR_FUTURE_DAY) or re.search(r"\b(?:ago|back|earlier|again|before|after)\b", text)
    )
    # Without a time, "I was looking for a lamp" states what the user wants.
    if not is_dated and re.search(r"ing (?:for|of|to|about getting)\b", clause):
        return False
    refers_back = re.search(r"\b(?:again|back|that|those|it|them|there|which|what)\b", rest)
    return bool(refers_back or (is_dated and re.search(r"\bthe\b", " ".join(later_clauses))))


def _describes_preference(heads: list[str], clause: str) -> bool:
    """Returns whether the clause says how something was done, rather than which page was seen.

    `heads` are the words before the clause. The last of them is the one that the clause describes.
    """
    head = heads[-1] if heads else ""
    if head == "where":
        return len(heads) > 1 and contains_listed_phrase(clause, "recall.action_verbs.keep")
    # "The shop I used" is a preference, but "the shop I saw on Monday" is a page.
    is_site = head in word_list("recall.site_nouns")
    is_seen = is_site and re.search(r"\b(?:saw|look|visit|open|found|brows|was on)", clause)
    if is_seen and find_date_phrase(clause, _FAR_FUTURE_DAY):
        return False
    return is_site or head in word_list("recall.traits")
