"""The entries of the history that a question asks for: "what did I order in November?"."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from asusual.core.events import Event
from asusual.core.history import HistoryEntries
from asusual.core.text.matching import contains_phrase
from asusual.core.vocabulary import word_table
from asusual.core.vocabulary.meanings import parse_keep_destination
from asusual.memory.database import UserDatabase
from asusual.memory.episodes.event_text import event_text, query_terms, search_query_of, terms_found_in
from asusual.memory.recall.hybrid_search import (
    MAX_EPISODES_COMPARED,
    MIN_COSINE_IN_TIME_RANGE,
    MIN_RELEVANT_COSINE,
    HybridSearch,
)
from asusual.memory.recall.page_reference import parse_page_reference
from asusual.memory.recall.time_expressions import TimeRange, parse_time_expression
from asusual.memory.things.titles import KIND_ATTRIBUTE

# About half a second of reading. A heavy user's month fits.
MAX_EVENTS_READ = 20_000
# Entries without the words are embedded: so many of a deed or a time, or so many of the nearest.
MAX_UNMATCHED_ENTRIES, MAX_NEAREST_ENTRIES = 100, 10
_ACTIONS_BY_ACTIVITY = {
    "keep": ("click", "submit", "check"),
    "search": ("search", "type", "visit"),
    "review": ("review", "visit"),
}
# The kinds of work that the importers give, by what one does with them.
_MEDIA_KINDS_BY_VERB = {
    "listen": ("song", "podcast", "audiobook"),
    "watch": ("video", "film", "series"),
    "read": ("book",),
}
_QUESTION_VERB = re.compile(r"\b(?:did|have|had) (?:i|we) (?:ever |already |last )?(?P<word>(?P<stem>\w{3,}?)e?)\b")
_ALL_TIME = TimeRange(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))


@dataclass
class _HistoryQuestion:
    subject: str
    spans: list[TimeRange] | None
    deed: str | None
    place: str | None
    """Where a thing was kept, such as the cart."""
    kind: str | None
    works: tuple[str, ...]
    """The kinds of work that its verb is for."""

    def asks_for(self, event: Event) -> bool:
        """Whatever its subject."""
        if self.spans and not any(start <= event.time < end for start, end in self.spans):
            return False
        if self.deed == "keep":
            kept = parse_keep_destination(event_text(event.model_copy(update={"title": None, "url": None})))
            return event.action != "visit" and kept is not None and self.place in (None, kept)
        if self.deed == "search":
            return event.action in ("search", "type") or bool(search_query_of(event))
        if self.deed == "review" and event.rating is not None:
            return True
        # With no deed named, the pages tell what was looked at, and the clicks between them would only repeat it.
        return event.action == self.deed if self.deed else event.target is None

    def is_of_kind(self, event: Event) -> bool:
        if self.works and KIND_ATTRIBUTE in event.attributes:
            return event.attributes[KIND_ATTRIBUTE] in self.works
        marks = word_table("recall.page_type_markers")
        kinds = [kind for kind in ([self.kind] if self.kind else self.works) if kind in marks]
        return not self.deed and any(terms_found_in(marks[kind], [event]) for kind in kinds)


class HistoryQuestionSearch:
    def __init__(self, ledger: UserDatabase, search: HybridSearch) -> None:
        self._ledger = ledger
        self._search = search

    def entries(self, text: str, now: datetime) -> HistoryEntries:
        question = _parse_question(text, now)
        wanted, events = query_terms(question.subject), []
        actions = _ACTIONS_BY_ACTIVITY.get(question.deed, (question.deed,)) if question.deed else ()
        # A subject's pages are found through their words; what else there is matters only for a deed or a time.
        if question.deed or question.spans or not wanted:
            for span in question.spans or [_ALL_TIME]:
                events += self._ledger.events.between(*span, actions, MAX_EVENTS_READ)
        is_whole = len(events) < MAX_EVENTS_READ
        holders = self._ledger.episodes.by_id(self._ledger.episodes.newest_with_terms(wanted, MAX_EPISODES_COMPARED))
        events += self._ledger.events.by_id([id for stored in holders for id in stored.episode.event_ids])
        entries = _deduplicate(self._titled([event for event in events if question.asks_for(event)]), now)
        of_kind = list(filter(question.is_of_kind, entries))
        if question.works and not (of_kind or wanted):
            return HistoryEntries(others=entries[:MAX_UNMATCHED_ENTRIES], is_whole=is_whole)
        entries = of_kind or entries
        if not wanted:
            return HistoryEntries(found=entries, is_whole=is_whole)
        found = {event.id: event for event in entries if terms_found_in(wanted, [event]) == {*wanted}}
        others = [event for event in entries if event.id not in found][:MAX_UNMATCHED_ENTRIES]
        least = MIN_COSINE_IN_TIME_RANGE if question.deed or question.spans else MIN_RELEVANT_COSINE
        if not (question.deed or question.spans or found):
            others = _deduplicate(
                filter(question.asks_for, self._search.events(question.subject, MAX_NEAREST_ENTRIES, None)), now
            )
        elif not (question.deed or question.spans):
            others = []
        cosines = self._search.cosines(question.subject, [event_text(event) for event in others])
        ranked = sorted(zip(cosines, others, strict=True), key=lambda it: -it[0])
        return HistoryEntries(
            found=list(found.values()),
            similar=[event for cosine, event in ranked if cosine >= least],
            others=[event for cosine, event in ranked if cosine < least and question.deed],
            is_whole=is_whole and len(holders) < MAX_EPISODES_COMPARED,
        )

    def _titled(self, events: list[Event]) -> list[Event]:
        """A click is often recorded without its page, which is the one last visited."""
        untitled = [event.id for event in events if event.target and not event.title]
        titles: dict[str, str | None] = {}
        for stored in self._ledger.episodes.by_id(self._ledger.events.episode_ids_of(untitled)):
            title = None
            for event in self._ledger.events.by_id(stored.episode.event_ids):
                title = titles[event.id] = event.title or title
        return [it.model_copy(update={"title": titles[it.id]}) if it.id in titles else it for it in events]


def _parse_question(text: str, now: datetime) -> _HistoryQuestion:
    pointer, when, place = (
        parse_page_reference(text, now),
        parse_time_expression(text, now),
        parse_keep_destination(text),
    )
    deed = (
        "keep"
        if place
        else next(
            (name for name in word_table("recall.action_verbs") if _asks_about_activity(text, name)), pointer.activity
        )
    )
    verb = found["word"] if (found := _QUESTION_VERB.search(text.lower())) else ""
    subject = " ".join(word for word in pointer.subject if word != verb)
    works = next((kinds for name, kinds in _MEDIA_KINDS_BY_VERB.items() if verb.startswith(name)), ())
    # Any page is read, so that verb alone does not ask for books.
    works = works if verb != "read" or contains_phrase(text, "book") else ()
    return _HistoryQuestion(subject, when.interpretations[0] if when else None, deed, place, pointer.kind, works)


def _asks_about_activity(question: str, deed: str) -> bool:
    """After "did I" a verb is in its plain form, with which the listed "searching" and "buying" begin."""
    verb = _QUESTION_VERB.search(question.lower())
    return verb is not None and any(
        form.startswith(verb["stem"]) for form in word_table("recall.action_verbs")[deed] if " " not in form
    )


def _deduplicate(events: Iterable[Event], now: datetime) -> list[Event]:
    """Newest first. Buying a thing twice is two entries; loading a page twice in a day is one."""
    distinct: dict[object, Event] = {}
    for event in sorted(events, key=lambda event: event.time, reverse=True):
        day = event.time.astimezone(now.tzinfo).date()
        key = (day, event.site, event.title or event.url, event.text) if event.action == "visit" else event.id
        if not event.advert and event.time <= now:
            distinct.setdefault(key, event)
    return list(distinct.values())
