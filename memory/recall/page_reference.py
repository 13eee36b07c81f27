"""Parses a request that refers to a past page into its subject, time, ordinal and anchor event."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime

from asusual.core.text.matching import singularise
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import word_list, word_table
from asusual.memory.episodes.event_text import content_words
from asusual.memory.recall.back_references import PAST_ACTIVITY_CLAUSE, PAST_ACTIVITY_VERBS
from asusual.memory.recall.date_phrases import COUNT_PATTERN, ORDINALS, regex_alternatives
from asusual.memory.recall.time_expressions import TimeExpression, normalise_request, parse_time_expression


@dataclass
class PageReference:
    subject: list[str] = field(default_factory=list)
    """The words that say what the page was about."""
    kind: str | None = None
    """The kind of page, as a key of the vocabulary's `recall.page_types`."""
    wants_view: bool = False
    """Whether a list or a route is meant, in the state in which it was left, rather than a single item."""
    activity: str | None = None
    """What the user did on the page, as a key of the vocabulary's `recall.action_verbs`."""
    is_negated: bool = False
    """Whether the user says that they did not do the activity: "but didn't buy"."""
    when: TimeExpression | None = None
    ordinal: int | None = None
    """Which of several matching pages is meant: 1 is the first, and -1 the last."""
    anchor: "AnchorEvent | None" = None


@dataclass
class AnchorEvent:
    """Another event by which the user dates the page: "two days after I booked the hotel"."""

    reference: PageReference
    words: str
    """The words of the request that name the anchor."""
    unit: str | None = None
    """A period such as "day" or "week". Without one, the page is in the same session, or as near as possible."""
    direction: str | None = None
    """Either "before" or "after", or None for the same period."""
    count: str | None = None
    """The number of units, as it was written."""


_UNIT = r"(?P<unit>day|morning|afternoon|evening|night|weekend|week)s?"
_DIRECTION = r"(?P<way>before|after)"
_SOON = r"(?:(?:right|just|straight|immediately|directly|shortly|soon) )?"
_CLAUSE = (
    r"(?P<clause>[^,.;?!]+?)(?=$|[,.;?!]| and (?!then)| (?:to|in|into|on) my | again\b| (?:i|we) (?:was|were|also) )"
)
_ANCHOR_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        # "the day I booked the hotel", "two days after we ordered the desk"
        rf"\b(?:(?:the|that)(?: same)?|same|(?P<count>{COUNT_PATTERN})) {_UNIT} (?:{_DIRECTION} )?"
        rf"(?:that |when |as )?(?=(?:i|we) ){_CLAUSE}",
        # "the same day as the concert", "the week of my trip"
        rf"\b(?:the same {_UNIT} as|(?:the|(?P<count>{COUNT_PATTERN})) (?P<unit2>day|night|week|weekend)s? "
        rf"(?:{_DIRECTION}|of)) {_CLAUSE}",
        # "right after reading the review"
        rf"\b{_SOON}{_DIRECTION} (?!that\b(?! \w)|that one|it\b|this\b|last\b|and\b)"
        rf"(?=i |we |the |that |those |my |\w+ing ){_CLAUSE}",
        # "while I was comparing kettles"
        rf"(?<!a )\b(?:when|while|(?:around |at )?the (?:same )?time(?: as| that)?) (?=(?:i|we) ){_CLAUSE}",
    )
]
# Links two events when the anchor comes first: "I read A, and then B", "I booked A. Open the B I saw that day".
_SEQUENCE_LINK = re.compile(
    rf"\b(?:{_SOON}{_DIRECTION}(?:wards?| (?:that one|that|it|this|them))(?=$|[,.;?!]| and| i | we )"
    r"|(?P<then>then|followed by)"
    rf"|(?:that|the) (?:same )?{_UNIT}(?=$|[,.;?!]| i | we )|the (?P<next>next|following|previous) (?:one|day))\b"
)
# "the one before that", "the page before the last one"
_ONE_BEFORE = re.compile(
    r"\b(?:one|\w+) before (?:that one|that|it|last|(?:the|my) (?:last|latest)(?: ones?)?)(?=$|[,.;?!]| and| to )"
)
# "second", "3rd to last" or "latest", but not "first aid", "second hand" or "last time"
ORDINAL_PHRASE = re.compile(
    rf"\b(?:(?P<nth>{regex_alternatives(ORDINALS)}|\d(?=st|nd|rd|th))(?:st|nd|rd|th)?"
    r"(?P<back> (?:to |from )?last| most recent)?"
    r"(?! (?:aid|class|hand|edition|gen|generation)\b)"
    r"|(?P<last>last(?! time)|latest|most recent(?:ly)?|final|previous)|(?P<first>earliest)|(?P<but>penultimate))\b"
)
# "but didn't buy", "without adding"
_NEGATED_ACTIVITY = re.compile(
    r"\b(?:but )?(?:didnt|did not|never|without) (?:\w+ )??(?P<verb>buy|bought|order|book|sav|add)\w*"
)
_ACTIVITY_BY_VERB = {verb: activity for activity, verbs in word_table("recall.action_verbs").items() for verb in verbs}
_KIND_BY_NOUN = {noun: kind for kind, nouns in word_table("recall.page_types").items() for noun in nouns}
_NON_SUBJECT_WORDS = {*word_list("recall.task_words"), "id", "ive", "im", "weve", "whats", "didnt", "lets"}


def parse_page_reference(request: str, now: datetime) -> PageReference:
    text = normalise_request(request)
    return (
        _parse_anchored(text, now)
        or _parse_one_before(text, now)
        or _parse_event_sequence(text, now)
        or _parse_description(text, now)
    )


def _parse_anchored(text: str, now: datetime) -> PageReference | None:
    """Parses a page that is dated by a clause about another event: "the lamp I saw the day I booked the hotel"."""
    for pattern in _ANCHOR_PATTERNS:
        match = pattern.search(text)
        if not match or _is_date(match["clause"], now):  # "the week before the holidays" is a date
            continue
        clause = _anchor_clause(text, match)
        event = _parse_description(clause, now)
        if event.subject or event.kind or event.activity:  # "the day I saw it" names no other event
            groups = match.groupdict()
            words = text[match.start() : match.start("clause")] + clause
            unit = groups.get("unit") or groups.get("unit2")
            anchor = AnchorEvent(event, words, unit, groups.get("way"), groups.get("count"))
            return _with_anchor(_parse_description(text.replace(words, " "), now), anchor)
    return None


def _parse_one_before(text: str, now: datetime) -> PageReference | None:
    """Parses "the one before that" as the second to last page of its sort."""
    when = parse_time_expression(text, now)
    remaining = when.remaining_text if when else text
    if not _ONE_BEFORE.search(remaining):
        return None
    if PAST_ACTIVITY_CLAUSE.search(text) and not re.search(r"\b(?:not|last|latest|recent)\b", remaining):
        return None  # "that" is another event: "I saw A; open the B before that"
    return replace(_parse_description(text.replace("before last", ""), now), ordinal=-2, when=when)


def _anchor_clause(text: str, match: re.Match[str]) -> str:
    """Returns the matched clause, cut where it runs on into the main clause: "after reading A I opened B"."""
    clause, prefix = match["clause"], text[: match.start()]
    main_clause = PAST_ACTIVITY_CLAUSE.search(clause, 1)
    has_other_main_clause = PAST_ACTIVITY_CLAUSE.search(prefix) or PAST_ACTIVITY_CLAUSE.search(text, match.end())
    starts_sentence = not prefix or prefix.rstrip().endswith((",", ".", "?"))
    if main_clause and starts_sentence and not has_other_main_clause:
        return clause[: main_clause.start()]
    return clause


def _is_date(clause: str, now: datetime) -> bool:
    when = parse_time_expression(f"after {clause}", now)
    return bool(when and when.phrase.startswith("after"))


def _parse_event_sequence(text: str, now: datetime) -> PageReference | None:
    """Parses two events in order, of which the first is the anchor: "I read A, and then B"."""
    first_clause = PAST_ACTIVITY_CLAUSE.search(text)
    if not first_clause or not (link := _SEQUENCE_LINK.search(text, first_clause.end())):
        return None
    breaks = [match.start() for match in re.finditer(r"[,.;?!]| and ", text[: link.start() + 1])]
    split_at = next((start for start in breaks if start >= first_clause.end()), link.start() if link["then"] else None)
    if split_at is None or (link["then"] and _starts_with_command(text[link.end() :])):
        return None
    if link["unit"]:
        unit, direction = link["unit"], None
    else:
        unit = "day" if link[0].endswith(" day") else None
        direction = "before" if "before" in link[0] or link["next"] == "previous" else "after"
    second = _parse_description(_SEQUENCE_LINK.sub(" ", text[split_at:]), now, all_clauses=True)
    first = _parse_description(text[:split_at], now)
    if second.ordinal == 1 and direction == "after":  # "I read A and then B; open the first"
        return first
    anchor = AnchorEvent(first, text[first_clause.start() : link.end()], unit, direction)
    return _with_anchor(replace(second, ordinal=None), anchor)


def _starts_with_command(text: str) -> bool:
    """Returns whether what follows "then" is an instruction, not another event: "open the lamp I saw, then add it"."""
    word = next(iter(text.split()), "")
    return word != "another" and word in (*word_list("recall.task_words"), *word_list("recall.request_stop_words"))


def _with_anchor(reference: PageReference, anchor: AnchorEvent) -> PageReference:
    """Attaches the anchor. A time in the request then usually dates the anchor, and the anchor dates the page."""
    if not (reference.subject or reference.kind):
        reference.kind = anchor.reference.kind
    anchor.reference.when = anchor.reference.when or (None if anchor.unit and anchor.direction else reference.when)
    return replace(reference, anchor=anchor, when=None)


def _parse_description(text: str, now: datetime, *, all_clauses: bool = False) -> PageReference:
    """Parses the description of one page. Its subject comes from the clauses about the past, unless `all_clauses`."""
    when = parse_time_expression(text, now)
    text = when.remaining_text if when else text
    reference = PageReference(when=when)
    if negated := _NEGATED_ACTIVITY.search(text):
        reference.activity = {"book": "book", "sav": "keep", "add": "keep"}.get(negated["verb"], "purchase")
        reference.is_negated = True
        text = text.replace(negated[0], " ")
    if ordinal := ORDINAL_PHRASE.search(text):
        reference.ordinal = _ordinal_number(ordinal)
        text = ORDINAL_PHRASE.sub(" ", text)
    text = collapse_whitespace(text)
    activity_clause = PAST_ACTIVITY_CLAUSE.search(text)
    verb = activity_clause["verb"] if activity_clause and activity_clause["verb"] else text.partition(" ")[0]
    reference.activity = reference.activity or _ACTIVITY_BY_VERB.get(verb)
    # The other clauses usually say what to do with the page.
    clauses = [
        _strip_command(clause) for clause in re.split(r"[,.;?!](?: |$)| and (?=\w+ (?:it|them|me|that)\b)", text)
    ]
    past_clauses = [clause for clause in clauses if all_clauses or PAST_ACTIVITY_CLAUSE.search(clause)]
    _fill_subject(reference, " ".join(past_clauses))
    if not reference.subject:
        _fill_subject(reference, " ".join(clauses))
    if (
        reference.activity == "search"
        and not reference.kind
        and (not reference.subject or not _has_noun_before_verb(text))
    ):
        reference.wants_view = True
    return reference


def _ordinal_number(match: re.Match[str]) -> int:
    """Converts a match of `ORDINAL_PHRASE` to a position: 2 for "second", -1 for "last", -2 for "penultimate"."""
    if match["nth"] and (number := ORDINALS.get(match["nth"]) or int(match["nth"])):
        return -number if match["back"] else number
    if match["last"]:
        return -1
    return 1 if match["first"] else -2


def _strip_command(clause: str) -> str:
    """Removes the instruction before a description: "could you dig out the lamp I saw" gives "the lamp I saw"."""
    activity_clause = PAST_ACTIVITY_CLAUSE.search(clause)
    prefix = clause[: activity_clause.start()] if activity_clause else clause
    if determiner := re.search(r"\b(?:the|that|those|my|which|what|whatever|where)\b", prefix):
        # In "open lamp that I saw", the noun comes first.
        is_pronoun = determiner[0] in ("that", "which") and not prefix[determiner.end() :].strip()
        if not is_pronoun:
            return clause[determiner.start() :]
    return clause


def _has_noun_before_verb(text: str) -> bool:
    """Returns True for "the soup I searched for", and False for "I searched for soup"."""
    activity_clause = PAST_ACTIVITY_CLAUSE.search(text)
    return bool(
        activity_clause
        and any(singularise(word) not in _NON_SUBJECT_WORDS for word in content_words(text[: activity_clause.start()]))
    )


def _fill_subject(reference: PageReference, text: str) -> None:
    """Sorts the text's content words into the reference's subject, kind and `wants_view`."""
    text = re.sub(r"\b(?:wish|shopping|reading|watch) ?list|\bthe way (?=i |it |they )|\bby the way\b", " ", text)
    if reference.activity or PAST_ACTIVITY_CLAUSE.search(text):
        text = re.sub(rf"\b(?:{PAST_ACTIVITY_VERBS})\b", " ", PAST_ACTIVITY_CLAUSE.sub(" ", text))
    for word in content_words(text):
        stem = singularise(word)
        is_view = stem in word_list("recall.views") or word in word_list("recall.views")
        reference.wants_view |= is_view
        reference.kind = reference.kind or _KIND_BY_NOUN.get(stem)
        if not (
            is_view
            or stem in _KIND_BY_NOUN
            or stem in _NON_SUBJECT_WORDS
            or word in _NON_SUBJECT_WORDS
            or word in reference.subject
        ):
            reference.subject.append(word)
