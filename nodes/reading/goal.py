"""The cues that say what sort of task a request is."""

import re

from asusual.memory.when import TOLD, plain
from asusual.nodes.reading.sentence import CLAUSE_START, Sentence, holds, pattern

_ASKING = (
    rf"(?:tell me|let me know|{CLAUSE_START}\s*name(?= the\b)|{CLAUSE_START}\s*(?=how (?:much|many|long|far)\b"
    r"|(?:what|which|who|when)(?:'?s| is| was| does| did)\b|(?:is|does) (?:the|it)\b"
    r"|(?:which|what) (?:one|(?:\w+ ){1,3}(?:is|was|has|comes|costs))\b))\s*(?P<question>[^.?!]+)"
)
_BROWSING = (
    r"^what(?:'?s| is) (?:there|new|available|on offer|in stock|out there|around|going on|been|everyone"
    r"|[io]n the @containers)\b|^(?:what|which) (?:\w+ ){0,2}\w+s (?:has|have) .* got$"
)
_OWN_PAST = (
    r"^(?:@courtesies,? )*(?:(?:what|which|when|where|how)(?: \w+){0,3} )?"
    r"(?:did|have|had) (?:i|we) (?!got\b)[^.?!]+[.?!]*$"
)


def is_no_task(sentence: Sentence) -> bool:
    """Nothing but courtesies and grammar, as in "thanks, that's all"."""
    rest = pattern(r"@courtesies|@pronouns|@determiners|@praise|\W").sub("", sentence.text)
    return (
        not rest
        and not holds(sentence.text, r"\b(?:ones?|another|other)\b")
        and holds(sentence.text, r"@courtesies|^\W*$")
    )


def asks_about_past(sentence: Sentence) -> bool:
    """The whole request is one question about what the user did: "did I ...?", "what have I ...?"."""
    return holds(sentence.text, _OWN_PAST)


def may_ask_about_past(request: str) -> bool:
    """Wider than `asks_about_past`: a model also answers "list what I ordered" and "how much did I spend?"."""
    is_question = holds(request, r"^\W*(?:\w+,? ){0,4}(?:what|which|when|where|how)\b")
    return holds(request, _OWN_PAST) or (is_question and bool(TOLD.search(plain(request))))


def find_question(sentence: Sentence) -> re.Match[str] | None:
    """The clause that asks to be told something. "What's new in ..." only asks to be shown."""
    return next((found for found in sentence.each(_ASKING) if not holds(found["question"], _BROWSING)), None)


def is_other_work(sentence: Sentence) -> bool:
    """A verb beyond search, refine, pick and keep. "Book a table" is one; "book shelves" and "order by" are not."""
    for found in sentence.each(rf"{CLAUSE_START}\s*(?!@looking|@back)(?P<verb>@other_work)"):
        after = sentence.rest[found.end() :]
        if sentence.follows(found.start("verb"), r"\b(?:i|we)(?:'d)?(?: (?!would|like to)@habitually)+"):
            continue
        if holds(found["verb"], "@sorting") and holds(
            after, r"^(?: \w+){0,3} (?:by|from|the way|how|like|@superlatives|@spans)\b"
        ):
            continue
        has_object = holds(
            after, r"^(?:\s*$|\s*[.!\"“:]| (?:@determiners|@pronouns|@prepositions|@amounts.numbers*|\d))"
        )
        if has_object or not holds(found["verb"], "@also_nouns"):
            return True
    return False
