"""Checks that every word of a request was either consumed by a parser or is safe to ignore.

The patterns list what may be ignored, so an unforeseen wording is reported as not understood. They are matched
against a *marked* clause, in which `¦` replaces each consumed character and `§` each character of the subject.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from asusual.core.constraints import Constraint, Intent
from asusual.core.text.matching import singular_words
from asusual.memory.recall.back_references import PAST_ACTIVITY_CLAUSE
from asusual.memory.recall.page_reference import PageReference
from asusual.memory.recall.time_expressions import normalise_request
from asusual.nodes.parsing.parts.constraints import KEEP_COMMAND
from asusual.nodes.parsing.parts.slots import PreferenceSlot
from asusual.nodes.parsing.parts.subject import Subject
from asusual.nodes.parsing.remarks import is_background_remark
from asusual.nodes.parsing.scanner import (
    CONSUMED_MARK,
    NUMBER,
    OPERATOR,
    SUBJECT_MARK,
    TextScanner,
    compile_pattern,
    contains_pattern,
    matches_pattern,
)

# Without a known verb, a longer subject is probably a sentence, perhaps in another language.
MAX_BARE_SUBJECT_WORDS = 4

_CLAUSE_BREAK = (
    r"[.,;:!?]+(?:\s|$)|\s[-–—]+\s|\s(?=(?:so|because)\s"
    r"|(?:and |then )+(?:(?:i|we|he|she|tell|do|take)\b|@verbs|@sort_verbs|@keep.verbs*))"
)
_TOKEN = r"[^\s.,;:!?¦§\"“”()*–—-]+"
# Looks ahead for a parsed phrase. A preposition is ignorable only if its object was understood.
_BEFORE_CONSUMED = r"(?=(?: (?:an?|the|some|all))? ?[\"“(]?[¦§])"
_IGNORABLE = (
    "@courtesies",
    "@openers",
    "@search_verbs",
    "@open_verbs",
    "@pick_verbs",
    "@want_verbs",
    "(?!available)@containers",
    r"\b(?:an?|the|some|this|that|these|those|me|us|you|u|there|here|one|then|so|good|nice|decent|great)\b",
    r"\b(?:i|we)(?:'d|'m|'re| am| are| would)?(?: @courtesies)? (?:@want_verbs|@search_verbs|like\b|(?=¦))"
    r"|\bfor (?:me|us)\b",
    r"^and\b|\band(?= ¦| (?:in|at|with|within|from|by|is|are|has|have) )",
    r"\b(?:all|only|do|run|take)(?= ¦)|(?<=¦ )only\b",
    r"(?:\b(?:that|which) )?(?:\b(?:is|are|has|have) )?(?:@match_verbs )?\b"
    rf"(?:in|on|at|for|from|with|within|by|to){_BEFORE_CONSUMED}",
    rf"(?:\b(?:that|which) )?(?:\b(?:is|are|has|have)|@match_verbs){_BEFORE_CONSUMED}",
    r"@containers (?:of|in|@before_topic|@before_title)|\b(?:in|on|from|of) the (?:§+ )?@containers",
    r"(?:\ban?|\bsome|@want_verbs) new(?= §)|\bthe look of\b",
)
_IGNORABLE_IF_READ_ONLY = (
    r"\b(?:what'?s|what|which|any|all|is|are|do|does|have|has|got|they|people|everyone|ones|things|stuff)\b",
    "@stock_questions",
    r"\b(?:again|also|only|instead|currently|today|a few|a couple of)\b|\bunder(?= ¦)|\babout(?= [¦§])",
    r"(?:\b(?:he|she)|\bmy @other_people) @want_verbs|\bput(?= .* on (?:the )?screen)",
)
_IGNORABLE_IN_JOURNEY = r"@route_phrases|@travel_verbs|@origin_phrases|\b(?:map|to|from|how|i|using|taking)\b"
_IGNORABLE_IN_REVISIT = r"@revisit|@recall.page_types*|@recall.views|\b(?:take|back|up|to|as|was|were)\b"
# "look it up", "pick one out"
_SPLIT_PHRASAL_VERB = r"\b(\w+) (?:it|them|one|some|§+) (up|out)\b"
# A question's words need no parser, but the offline policy can only look up one plain fact.
_UNSUPPORTED_IN_QUESTION = (
    rf"{OPERATOR}|{NUMBER}|(?!top)@degree_words|@superlatives|\b(?:and|my|our|why)\b|@keep.destinations*"
)
# Negations, conjunctions, rankings and counts, which a search for the subject would not honour.
_UNSUPPORTED_IN_SUBJECT = (
    rf"(?-i:{OPERATOR}|\b(?:and|or)\b|^(?:last|next|top|most|least)\b|@superlatives)|(?<!\S)(?:x\d+|\d+x)(?!\S)"
    rf"|(?:^|^first |(?-i:(?=[a-z])))(?:{NUMBER})(?![ -]@amounts.units*)"
)


class ParsedParts(NamedTuple):
    """What the parsers found in a request."""

    intent: Intent
    subject: Subject
    stated: list[Constraint]
    slots: list[PreferenceSlot]
    question: range
    """The offsets of the question in the text. Empty if there is none."""
    page_reference: PageReference | None
    has_keep_action: bool
    ranked: bool
    """Whether a sort order or a list position singles out one item."""


def find_unparsed_phrases(scanner: TextScanner, parts: ParsedParts) -> tuple[list[str], list[str]]:
    """Returns the phrases that were not understood, and the clauses that were ignored as background remarks."""
    text, subject = scanner.text, parts.subject
    marked = (
        scanner.unparsed[: subject.start]
        + SUBJECT_MARK * (subject.end - subject.start)
        + scanner.unparsed[subject.end :]
    )
    suspect = [*scanner.suspect_spans, *_suspect_spans(scanner, parts)]
    clauses = list(_clause_spans(text, marked))
    unparsed, remarks = [], []
    for start, end in clauses:
        spans = [(first, min(last, end)) for first, last in suspect if start <= first < end]
        leftover = _unparsed_word_spans(text, marked, start, end, parts)
        may_be_remark = leftover and not spans and _precedes_task(marked, end)
        if may_be_remark and is_background_remark(
            marked[start:end], subject.text, changes_site=not parts.intent.read_only
        ):
            remarks.append(text[start:end])
        elif spans or leftover:
            unparsed.append(_expand_to_phrase(text, marked, spans + leftover, start, end))
    return list(dict.fromkeys(unparsed)), remarks


def _clause_spans(text: str, marked: str) -> Iterator[tuple[int, int]]:
    start = 0
    for match in compile_pattern(_CLAUSE_BREAK).finditer(text):
        if marked[match.start()] not in (CONSUMED_MARK, SUBJECT_MARK):
            yield start, match.start()
            start = match.end()
    yield start, len(text)


def _precedes_task(marked: str, end: int) -> bool:
    """Returns whether the clause that ends at `end` comes before the task. A later clause would amend the task."""
    return contains_pattern(
        marked[end:], rf"@verbs|@route_phrases|[{CONSUMED_MARK}{SUBJECT_MARK}]"
    ) and not contains_pattern(
        marked[:end], r"(?:^|[.,;!?] |@openers )(?:@search_verbs|@open_verbs|@pick_verbs|@keep_verbs) (?!my\b)"
    )


def _unparsed_word_spans(text: str, marked: str, start: int, end: int, parts: ParsedParts) -> list[tuple[int, int]]:
    clause = marked[start:end]
    if parts.page_reference and _describes_past_page(text[start:end], parts.page_reference):
        words = _unsupported_in_revisit(clause, parts.page_reference, changes_site=not parts.intent.read_only)
    else:
        words = list(_leftover_words(clause, start, parts))
    return [(start + word.start(), start + word.end()) for word in words]


def _leftover_words(clause: str, start: int, parts: ParsedParts) -> Iterator[re.Match[str]]:
    """Yields the words that are not consumed, ignorable, repeated from the subject or part of a plain question."""
    ignorable = {offset for span in _ignorable_spans(clause, start, parts) for offset in range(*span)}
    subject_words = set(singular_words(parts.subject.text))
    for word in re.finditer(_TOKEN, clause):
        if ignorable.issuperset(range(*word.span())) or not re.search(r"[\w×+&]", word[0]):
            continue
        singulars = singular_words(word[0])
        if singulars and subject_words.issuperset(singulars) and not matches_pattern(word[0], "@grammar"):
            continue
        if start + word.start() not in parts.question or contains_pattern(word[0], _UNSUPPORTED_IN_QUESTION):
            yield word


def _ignorable_spans(clause: str, start: int, parts: ParsedParts) -> Iterator[tuple[int, int]]:
    intent = parts.intent
    sorts = any(constraint.kind == "sort" for constraint in parts.stated) or any(
        slot.value_type == "sort" for slot in parts.slots
    )
    conditional = (
        *((intent.read_only, template) for template in _IGNORABLE_IF_READ_ONLY),
        (intent.goal == "form", _IGNORABLE_IN_JOURNEY),
        (parts.page_reference is not None, _IGNORABLE_IN_REVISIT),
        (
            parts.page_reference is not None and (parts.page_reference.anchor or parts.page_reference.ordinal),
            "@request.ordinals*",
        ),
        (intent.goal == "other" and not (intent.read_only or parts.has_keep_action), "@other_verbs"),
        (parts.has_keep_action, r"@save_verbs|@keep_verbs|\bwith it\b"),
        (sorts, r"@sort_verbs"),
    )
    for template in (*_IGNORABLE, *(template for applies, template in conditional if applies)):
        yield from (match.span() for match in compile_pattern(template).finditer(clause))
    for match in compile_pattern(_SPLIT_PHRASAL_VERB).finditer(clause):
        if matches_pattern(f"{match[1]} {match[2]}", "@search_verbs|@pick_verbs"):
            yield match.span()
    # A pronoun stands for the subject only once that has been named.
    for match in compile_pattern(r"\b(?:it|them|em)\b(?!')").finditer(clause):
        if start + match.start() >= parts.subject.start:
            yield match.span()


def _describes_past_page(clause: str, page_reference: PageReference) -> bool:
    words = normalise_request(clause)
    phrases = [
        page_reference.when.phrase if page_reference.when else "",
        page_reference.anchor.words if page_reference.anchor else "",
    ]
    return bool(PAST_ACTIVITY_CLAUSE.search(words)) or any(
        phrase and (phrase in words or words in phrase) for phrase in phrases
    )


def _unsupported_in_revisit(clause: str, page_reference: PageReference, *, changes_site: bool) -> list[re.Match[str]]:
    """Returns the words in the description of a past page that recall cannot honour.

    Recall uses the page's subject, its time and a neighbouring event, but not other negations, conditions or counts.
    """
    times = [page_reference.when, page_reference.anchor and page_reference.anchor.reference.when]
    time_words = " ".join(
        [*(when.phrase for when in times if when), page_reference.anchor.words if page_reference.anchor else ""]
    )
    understood = {
        *time_words.split(),
        "same",
        *(("another", "and") if page_reference.anchor else ()),
        *(("but", "didnt", "not", "never") if page_reference.is_negated else ()),
    }
    template = rf"{OPERATOR}|{NUMBER}|@superlatives(?<!latest)|@excluding|\band\b"
    template += r"|^(?:did|have|was|were|why|what|can i|could i)\b" if changes_site else ""
    return [
        match for match in compile_pattern(template).finditer(clause) if normalise_request(match[0]) not in understood
    ]


def _suspect_spans(scanner: TextScanner, parts: ParsedParts) -> Iterator[tuple[int, int]]:
    """Yields spans that were consumed or look ignorable, but mean more than the parsed intent captures."""
    text, subject, intent = scanner.text, parts.subject, parts.intent
    quoted = scanner.is_preceded_by(subject.start, r"[\"“]")
    if subject.end > subject.start and not quoted and _is_suspect_subject(scanner, parts):
        yield subject.start, subject.end
    # "Cheaper" compares with something, which only a follow-up has.
    if subject.text and (
        match := compile_pattern(r"\bcheaper\b(?! than)|\b(?:more|less|better) @sort.fields*").search(text)
    ):
        yield match.span()
    # A final verb with no object, as in "and check out", is a further step of the task.
    if match := compile_pattern(r"(?:,|\band|\bthen) (?P<verb>@verbs)(?:,? @courtesies)*[.!?]*$").search(
        scanner.unparsed
    ):
        yield match.span("verb")
    # A revisited page is opened as it was, so "as usual" cannot be honoured.
    if (
        parts.page_reference
        and not parts.has_keep_action
        and (match := compile_pattern("@as_usual|@usual|(?!would)@habitually").search(text))
    ):
        yield match.span()
    if intent.read_only:
        return
    yield from (match.span("verb") for match in list(compile_pattern(KEEP_COMMAND).finditer(scanner.unparsed))[1:])
    # "Can I add ...?" and "add it?" may only ask, and "in all sizes" is several items.
    if not contains_pattern(text, r"\b(?:can|could|would|will) (?:you|u)\b"):
        yield from (match.span() for match in compile_pattern(r"(?:@keep_verbs|@keep.verbs*)[^.!?]*\?").finditer(text))
    yield from (match.span() for match in compile_pattern(r"\b(?:(?:can|could) i|all(?! my))\b").finditer(text))
    yield from (
        (slot.start, slot.start + 1) for slot in parts.slots if contains_pattern(slot.name, rf"{OPERATOR}|{NUMBER}")
    )
    for constraint in parts.stated:
        # A keep action cannot be scheduled for later, and a lone number may be a quantity.
        is_ambiguous = constraint.key in ("date", "time") or (
            constraint.key == "feature" and matches_pattern(constraint.texts[0], NUMBER)
        )
        if parts.has_keep_action and is_ambiguous and (offset := text.find(constraint.texts[0])) >= 0:
            yield offset, offset + len(constraint.texts[0])


def _is_suspect_subject(scanner: TextScanner, parts: ParsedParts) -> bool:
    subject = parts.subject
    words = scanner.text[subject.start : subject.end]
    if contains_pattern(words, _UNSUPPORTED_IN_SUBJECT) and not scanner.is_preceded_by(
        subject.start, r"@containers @before_topic(?: the)?"
    ):
        return True
    # "The cart" is the user's own, not something to search for.
    if matches_pattern(words, r"(?:shopping )?@keep.destinations*(?<!s)") and not scanner.is_preceded_by(
        subject.start, r"\ban?(?: @vague_adjectives)?"
    ):
        return True
    is_prose = len(words.split()) > MAX_BARE_SUBJECT_WORDS and not words.istitle()
    if is_prose and not contains_pattern(scanner.text, "@verbs|@keep.verbs*"):
        return True
    # "Add some mugs" does not say how many.
    several = contains_pattern(words, r"[^s']s$") and not (
        parts.ranked or parts.intent.named or contains_pattern(scanner.text, r"\ba pair\b")
    )
    return several and not parts.intent.read_only


def _expand_to_phrase(text: str, marked: str, spans: list[tuple[int, int]], start: int, end: int) -> str:
    """Returns the phrase around the unparsed words, so that "two" is reported as "two kettles"."""
    first, last = min(span[0] for span in spans), max(span[1] for span in spans)
    lead = compile_pattern(r"(?:(?:@prepositions|@determiners) )*$").search(marked, start, first)
    tail = re.compile(r"¦*[^¦]*").match(marked, last, end)
    return text[lead.start() if lead else first : tail.end() if tail else last].strip()
