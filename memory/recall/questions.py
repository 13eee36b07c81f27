"""Finds the history entries that answer a question such as "what did I order in November?"."""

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
    ScoredEvent,
)
from asusual.memory.recall.page_reference import parse_page_reference
from asusual.memory.recall.time_expressions import TimeRange, is_within, parse_time_expression
from asusual.memory.things.titles import KIND_ATTRIBUTE

# About half a second of reading, and enough for a month of heavy use.
MAX_EVENTS_READ = 20_000
# Entries without the subject's terms have to be embedded. These limit how many: the first if the question names an
# activity or a time, and the second for a search of the whole history.
MAX_UNMATCHED_ENTRIES, MAX_NEAREST_ENTRIES = 100, 10
_ACTIONS_BY_ACTIVITY = {
    "keep": ("click", "submit", "check"),
    "search": ("search", "type", "visit"),
    "review": ("review", "visit"),
}
# The kinds of media that the importers produce, by the verb that goes with them.
_MEDIA_KINDS_BY_VERB = {
    "listen": ("song", "podcast", "audiobook"),
    "watch": ("video", "film", "series"),
    "read": ("book",),
}
# In "did I ever save", `word` is "save" and `stem` is "sav".
_QUESTION_VERB = re.compile(r"\b(?:did|have|had) (?:i|we) (?:ever |already |last )?(?P<word>(?P<stem>\w{3,}?)e?)\b")
_ALL_TIME = TimeRange(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))


@dataclass
class _HistoryQuestion:
    subject: str
    spans: list[TimeRange] | None
    activity: str | None
    destination: str | None
    """Where an item was kept, such as the cart."""
    kind: str | None
    media_kinds: tuple[str, ...]
    """The kinds of media that the question's verb applies to."""

    @property
    def is_filtered(self) -> bool:
        """Whether the question names an activity or a time."""
        return bool(self.activity or self.spans)

    def asks_for(self, event: Event) -> bool:
        """Returns whether the event has the time and activity that are asked for, whatever its subject."""
        if self.spans and not is_within(event.time, self.spans):
            return False
        if self.activity == "keep":
            destination = parse_keep_destination(event_text(event.model_copy(update={"title": None, "url": None})))
            return event.action != "visit" and destination is not None and self.destination in (None, destination)
        if self.activity == "search":
            return event.action in ("search", "type") or bool(search_query_of(event))
        if self.activity == "review" and event.rating is not None:
            return True
        # If no activity is named, the visits show what was looked at. The clicks between them would only repeat it.
        return event.action == self.activity if self.activity else event.target is None

    def is_of_kind(self, event: Event) -> bool:
        if self.media_kinds and KIND_ATTRIBUTE in event.attributes:
            return event.attributes[KIND_ATTRIBUTE] in self.media_kinds
        markers = word_table("recall.page_type_markers")
        kinds = [kind for kind in ([self.kind] if self.kind else self.media_kinds) if kind in markers]
        return not self.activity and any(terms_found_in(markers[kind], [event]) for kind in kinds)


class HistoryQuestionSearch:
    def __init__(self, database: UserDatabase, search: HybridSearch) -> None:
        self._database = database
        self._search = search

    def entries(self, text: str, now: datetime) -> HistoryEntries:
        question = _parse_question(text, now)
        terms = query_terms(question.subject)
        events: list[Event] = []
        # A subject's pages are found by their terms. Other events matter only if an activity or a time is named.
        if question.is_filtered or not terms:
            actions = _ACTIONS_BY_ACTIVITY.get(question.activity, (question.activity,)) if question.activity else ()
            for span in question.spans or [_ALL_TIME]:
                events += self._database.events.between(*span, actions, MAX_EVENTS_READ)
        is_whole = len(events) < MAX_EVENTS_READ
        episodes = self._database.episodes.by_id(
            self._database.episodes.newest_with_terms(terms, MAX_EPISODES_COMPARED)
        )
        events += self._database.events.by_id(
            [event_id for stored in episodes for event_id in stored.episode.event_ids]
        )
        entries = _deduplicate(self._with_page_titles(list(filter(question.asks_for, events))), now)
        of_kind = list(filter(question.is_of_kind, entries))
        if question.media_kinds and not (of_kind or terms):
            return HistoryEntries(others=entries[:MAX_UNMATCHED_ENTRIES], is_whole=is_whole)
        entries = of_kind or entries
        if not terms:
            return HistoryEntries(found=entries, is_whole=is_whole)
        is_whole = is_whole and len(episodes) < MAX_EPISODES_COMPARED
        return self._split_by_subject(question, entries, now, is_whole=is_whole)

    def _split_by_subject(
        self, question: _HistoryQuestion, entries: list[Event], now: datetime, *, is_whole: bool
    ) -> HistoryEntries:
        """Sorts entries into those with all of the subject's terms, those with a similar meaning, and the rest."""
        terms = set(query_terms(question.subject))
        exact = {event.id: event for event in entries if terms_found_in(terms, [event]) == terms}
        if question.is_filtered:
            others = [event for event in entries if event.id not in exact][:MAX_UNMATCHED_ENTRIES]
        elif exact:
            others = []
        else:
            nearest = self._search.events(question.subject, MAX_NEAREST_ENTRIES, None)
            others = _deduplicate(filter(question.asks_for, nearest), now)
        min_cosine = MIN_COSINE_IN_TIME_RANGE if question.is_filtered else MIN_RELEVANT_COSINE
        cosines = self._search.cosines(question.subject, [event_text(event) for event in others])
        ranked = sorted(map(ScoredEvent, cosines, others), key=lambda hit: -hit.score)
        return HistoryEntries(
            found=list(exact.values()),
            similar=[event for cosine, event in ranked if cosine >= min_cosine],
            others=[event for cosine, event in ranked if cosine < min_cosine and question.activity],
            is_whole=is_whole,
        )

    def _with_page_titles(self, events: list[Event]) -> list[Event]:
        """Gives each click that was recorded without a title the title of the page that was last visited."""
        untitled = [event.id for event in events if event.target and not event.title]
        titles: dict[str, str | None] = {}
        for stored in self._database.episodes.by_id(self._database.events.episode_ids_of(untitled)):
            title = None
            for event in self._database.events.by_id(stored.episode.event_ids):
                title = titles[event.id] = event.title or title
        return [
            event.model_copy(update={"title": titles[event.id]}) if event.id in titles else event for event in events
        ]


def _parse_question(text: str, now: datetime) -> _HistoryQuestion:
    reference = parse_page_reference(text, now)
    when = parse_time_expression(text, now)
    destination = parse_keep_destination(text)
    asked = (name for name in word_table("recall.action_verbs") if _asks_about_activity(text, name))
    activity = "keep" if destination else next(asked, reference.activity)
    verb = match["word"] if (match := _QUESTION_VERB.search(text.lower())) else ""
    subject = " ".join(word for word in reference.subject if word != verb)
    media_kinds = next((kinds for name, kinds in _MEDIA_KINDS_BY_VERB.items() if verb.startswith(name)), ())
    if verb == "read" and not contains_phrase(text, "book"):  # any page can be read
        media_kinds = ()
    spans = when.interpretations[0] if when else None
    return _HistoryQuestion(subject, spans, activity, destination, reference.kind, media_kinds)


def _asks_about_activity(question: str, activity: str) -> bool:
    """Returns whether the question's verb is one of the activity's.

    After "did I" the verb is in its base form, so it is compared as a prefix of the listed forms, such as "searching".
    """
    verb = _QUESTION_VERB.search(question.lower())
    return verb is not None and any(
        form.startswith(verb["stem"]) for form in word_table("recall.action_verbs")[activity] if " " not in form
    )


def _deduplicate(events: Iterable[Event], now: datetime) -> list[Event]:
    """Returns the distinct entries, newest first. Two purchases of an item are two; two visits in a day are one."""
    distinct: dict[object, Event] = {}
    for event in sorted(events, key=lambda event: event.time, reverse=True):
        day = event.time.astimezone(now.tzinfo).date()
        key = (day, event.site, event.title or event.url, event.text) if event.action == "visit" else event.id
        if not event.advert and event.time <= now:
            distinct.setdefault(key, event)
    return list(distinct.values())
