"""Recognises what kind of request this is: small talk, a question, or a task that the rules do not support."""

import re

from asusual.memory.recall.back_references import PAST_ACTIVITY_CLAUSE
from asusual.memory.recall.time_expressions import normalise_request
from asusual.nodes.parsing.scanner import CLAUSE_START, TextScanner, compile_pattern, contains_pattern

# "tell me its price", "how much is it", "which one has ..."
_QUESTION_CLAUSE = (
    rf"(?:tell me|let me know|{CLAUSE_START}\s*name(?= the\b)|{CLAUSE_START}\s*(?=how (?:much|many|long|far)\b"
    r"|(?:what|which|who|when)(?:'?s| is| was| does| did)\b|(?:is|does) (?:the|it)\b"
    r"|(?:which|what) (?:one|(?:\w+ ){1,3}(?:is|was|has|comes|costs))\b))\s*(?P<question>[^.?!]+)"
)
# Questions that only ask to see a list: "what's new", "what is on offer".
_BROWSING_QUESTION = (
    r"^what(?:'?s| is) (?:there|new|available|on offer|in stock|out there|around|going on|been|everyone"
    r"|[io]n the @containers)\b|^(?:what|which) (?:\w+ ){0,2}\w+s (?:has|have) .* got$"
)
_HISTORY_QUESTION = (
    r"^(?:@courtesies,? )*(?:(?:what|which|when|where|how)(?: \w+){0,3} )?"
    r"(?:did|have|had) (?:i|we) (?!got\b)[^.?!]+[.?!]*$"
)


def is_small_talk(scanner: TextScanner) -> bool:
    """Returns whether the request consists only of courtesies and function words, as "thanks, that's all" does."""
    rest = compile_pattern(r"@courtesies|@pronouns|@determiners|@vague_adjectives|\W").sub("", scanner.text)
    return (
        not rest
        and not contains_pattern(scanner.text, r"\b(?:ones?|another|other)\b")
        and contains_pattern(scanner.text, r"@courtesies|^\W*$")
    )


def is_history_question(scanner: TextScanner) -> bool:
    """Returns whether the whole request is one question about what the user did: "did I ...?", "what have I ...?"."""
    return contains_pattern(scanner.text, _HISTORY_QUESTION)


def may_be_history_question(request: str) -> bool:
    """A looser `is_history_question`, for use with a model, which can also answer "list what I ordered"."""
    is_question = contains_pattern(request, r"^\W*(?:\w+,? ){0,4}(?:what|which|when|where|how)\b")
    return contains_pattern(request, _HISTORY_QUESTION) or (
        is_question and bool(PAST_ACTIVITY_CLAUSE.search(normalise_request(request)))
    )


def find_question(scanner: TextScanner) -> re.Match[str] | None:
    """Returns the first clause that asks for an answer. "What's new in ..." asks for a list, so it does not count."""
    for match in scanner.find_all(_QUESTION_CLAUSE):
        if not contains_pattern(match["question"], _BROWSING_QUESTION):
            return match
    return None


def has_unsupported_verb(scanner: TextScanner) -> bool:
    """Returns whether the request commands something other than searching, refining, picking or keeping.

    "Book a table" does. "Book shelves" (a noun), "order by price" (a sort) and "I usually book" (a habit) do not.
    """
    for match in scanner.find_all(rf"{CLAUSE_START}\s*(?!@search_verbs|@revisit)(?P<verb>@other_verbs)"):
        after = scanner.rest[match.end() :]
        if scanner.is_preceded_by(match.start("verb"), r"\b(?:i|we)(?:'d)?(?: (?!would|like to)@habitually)+"):
            continue
        if contains_pattern(match["verb"], "@sort_verbs") and contains_pattern(
            after, r"^(?: \w+){0,3} (?:by|from|the way|how|like|@superlatives|@sort_directions)\b"
        ):
            continue
        has_object = contains_pattern(
            after, r"^(?:\s*$|\s*[.!\"“:]| (?:@determiners|@pronouns|@prepositions|@amounts.numbers*|\d))"
        )
        if has_object or not contains_pattern(match["verb"], "@also_nouns"):
            return True
    return False
