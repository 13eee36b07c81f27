"""The cues that say what sort of task a request is."""

import re

from asusual.memory.recall.time_expressions import PAST_ACTIVITY_CLAUSE, normalise_request
from asusual.nodes.parsing.scanner import CLAUSE_START, TextScanner, compile_pattern, contains_pattern

_QUESTION_CLAUSE = (
    rf"(?:tell me|let me know|{CLAUSE_START}\s*name(?= the\b)|{CLAUSE_START}\s*(?=how (?:much|many|long|far)\b"
    r"|(?:what|which|who|when)(?:'?s| is| was| does| did)\b|(?:is|does) (?:the|it)\b"
    r"|(?:which|what) (?:one|(?:\w+ ){1,3}(?:is|was|has|comes|costs))\b))\s*(?P<question>[^.?!]+)"
)
_BROWSING_QUESTION = (
    r"^what(?:'?s| is) (?:there|new|available|on offer|in stock|out there|around|going on|been|everyone"
    r"|[io]n the @containers)\b|^(?:what|which) (?:\w+ ){0,2}\w+s (?:has|have) .* got$"
)
_HISTORY_QUESTION = (
    r"^(?:@courtesies,? )*(?:(?:what|which|when|where|how)(?: \w+){0,3} )?"
    r"(?:did|have|had) (?:i|we) (?!got\b)[^.?!]+[.?!]*$"
)


def is_small_talk(sentence: TextScanner) -> bool:
    """Nothing but courtesies and grammar, as in "thanks, that's all"."""
    rest = compile_pattern(r"@courtesies|@pronouns|@determiners|@vague_adjectives|\W").sub("", sentence.text)
    return (
        not rest
        and not contains_pattern(sentence.text, r"\b(?:ones?|another|other)\b")
        and contains_pattern(sentence.text, r"@courtesies|^\W*$")
    )


def is_history_question(sentence: TextScanner) -> bool:
    """The whole request is one question about what the user did: "did I ...?", "what have I ...?"."""
    return contains_pattern(sentence.text, _HISTORY_QUESTION)


def may_be_history_question(request: str) -> bool:
    """Wider than `is_history_question`: a model also answers "list what I ordered" and "how much did I spend?"."""
    is_question = contains_pattern(request, r"^\W*(?:\w+,? ){0,4}(?:what|which|when|where|how)\b")
    return contains_pattern(request, _HISTORY_QUESTION) or (
        is_question and bool(PAST_ACTIVITY_CLAUSE.search(normalise_request(request)))
    )


def find_question(sentence: TextScanner) -> re.Match[str] | None:
    """The clause that asks to be told something. "What's new in ..." only asks to be shown."""
    return next(
        (
            found
            for found in sentence.find_all(_QUESTION_CLAUSE)
            if not contains_pattern(found["question"], _BROWSING_QUESTION)
        ),
        None,
    )


def has_unsupported_verb(sentence: TextScanner) -> bool:
    """A verb beyond search, refine, pick and keep. "Book a table" is one; "book shelves" and "order by" are not."""
    for found in sentence.find_all(rf"{CLAUSE_START}\s*(?!@search_verbs|@revisit)(?P<verb>@other_verbs)"):
        after = sentence.rest[found.end() :]
        if sentence.is_preceded_by(found.start("verb"), r"\b(?:i|we)(?:'d)?(?: (?!would|like to)@habitually)+"):
            continue
        if contains_pattern(found["verb"], "@sort_verbs") and contains_pattern(
            after, r"^(?: \w+){0,3} (?:by|from|the way|how|like|@superlatives|@sort_directions)\b"
        ):
            continue
        has_object = contains_pattern(
            after, r"^(?:\s*$|\s*[.!\"“:]| (?:@determiners|@pronouns|@prepositions|@amounts.numbers*|\d))"
        )
        if has_object or not contains_pattern(found["verb"], "@also_nouns"):
            return True
    return False
