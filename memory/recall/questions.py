"""The entries of the history that a question asks for: "what did I order in November?"."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from asusual.core.events import Event
from asusual.core.history import Entries
from asusual.core.meanings import keep_meaning
from asusual.core.text import mentions
from asusual.core.vocabulary import senses
from asusual.memory.gist import event_text, searched_for, terms_held, wanted_terms
from asusual.memory.ledger import Ledger
from asusual.memory.recall.pointer import read_pointer
from asusual.memory.recall.search import LEAST_COSINE, LEAST_COSINE_IN_TIME, MOST_COMPARED, Search
from asusual.memory.things.titles import KIND
from asusual.memory.when import Span, read_time

# About half a second of reading. A heavy user's month fits.
MOST_READ = 20_000
# Entries without the words are embedded: so many of a deed or a time, or so many of the nearest.
MOST_OTHERS, MOST_NEAR = 100, 10
_ACTIONS = {"keep": ("click", "submit", "check"), "search": ("search", "type", "visit"), "review": ("review", "visit")}
# The kinds of work that the importers give, by what one does with them.
_WORKS = {"listen": ("song", "podcast", "audiobook"), "watch": ("video", "film", "series"), "read": ("book",)}
_VERB = re.compile(r"\b(?:did|have|had) (?:i|we) (?:ever |already |last )?(?P<word>(?P<stem>\w{3,}?)e?)\b")
_EVER = Span(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))


@dataclass
class _Question:
    subject: str
    spans: list[Span] | None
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
            kept = keep_meaning(event_text(event.model_copy(update={"title": None, "url": None})))
            return event.action != "visit" and kept is not None and self.place in (None, kept)
        if self.deed == "search":
            return event.action in ("search", "type") or bool(searched_for(event))
        if self.deed == "review" and event.rating is not None:
            return True
        # With no deed named, the pages tell what was looked at, and the clicks between them would only repeat it.
        return event.action == self.deed if self.deed else event.target is None

    def is_of_kind(self, event: Event) -> bool:
        if self.works and KIND in event.attributes:
            return event.attributes[KIND] in self.works
        marks = senses("recall.marks")
        kinds = [kind for kind in ([self.kind] if self.kind else self.works) if kind in marks]
        return not self.deed and any(terms_held(marks[kind], [event]) for kind in kinds)


class Questions:
    def __init__(self, ledger: Ledger, search: Search) -> None:
        self._ledger = ledger
        self._search = search

    def entries(self, text: str, now: datetime) -> Entries:
        question = _read(text, now)
        wanted, events = wanted_terms(question.subject), []
        actions = _ACTIONS.get(question.deed, (question.deed,)) if question.deed else ()
        # A subject's pages are found through their words; what else there is matters only for a deed or a time.
        if question.deed or question.spans or not wanted:
            for span in question.spans or [_EVER]:
                events += self._ledger.events.between(*span, actions, MOST_READ)
        is_whole = len(events) < MOST_READ
        holders = self._ledger.episodes.by_id(self._ledger.episodes.newest_with(wanted, MOST_COMPARED))
        events += self._ledger.events.by_id([id for stored in holders for id in stored.episode.event_ids])
        entries = _distinct(self._titled([event for event in events if question.asks_for(event)]), now)
        of_kind = list(filter(question.is_of_kind, entries))
        if question.works and not (of_kind or wanted):
            return Entries(others=entries[:MOST_OTHERS], is_whole=is_whole)
        entries = of_kind or entries
        if not wanted:
            return Entries(found=entries, is_whole=is_whole)
        found = {event.id: event for event in entries if terms_held(wanted, [event]) == {*wanted}}
        others = [event for event in entries if event.id not in found][:MOST_OTHERS]
        least = LEAST_COSINE_IN_TIME if question.deed or question.spans else LEAST_COSINE
        if not (question.deed or question.spans or found):
            others = _distinct(filter(question.asks_for, self._search.events(question.subject, MOST_NEAR, None)), now)
        elif not (question.deed or question.spans):
            others = []
        cosines = self._search.cosines(question.subject, [event_text(event) for event in others])
        ranked = sorted(zip(cosines, others, strict=True), key=lambda it: -it[0])
        return Entries(
            found=list(found.values()),
            similar=[event for cosine, event in ranked if cosine >= least],
            others=[event for cosine, event in ranked if cosine < least and question.deed],
            is_whole=is_whole and len(holders) < MOST_COMPARED,
        )

    def _titled(self, events: list[Event]) -> list[Event]:
        """A click is often recorded without its page, which is the one last visited."""
        untitled = [event.id for event in events if event.target and not event.title]
        titles: dict[str, str | None] = {}
        for stored in self._ledger.episodes.by_id(self._ledger.events.episodes_of(untitled)):
            title = None
            for event in self._ledger.events.by_id(stored.episode.event_ids):
                title = titles[event.id] = event.title or title
        return [it.model_copy(update={"title": titles[it.id]}) if it.id in titles else it for it in events]


def _read(text: str, now: datetime) -> _Question:
    pointer, when, place = read_pointer(text, now), read_time(text, now), keep_meaning(text)
    deed = "keep" if place else next((name for name in senses("recall.deeds") if _names(text, name)), pointer.deed)
    verb = found["word"] if (found := _VERB.search(text.lower())) else ""
    subject = " ".join(word for word in pointer.subject if word != verb)
    works = next((kinds for name, kinds in _WORKS.items() if verb.startswith(name)), ())
    # Any page is read, so that verb alone does not ask for books.
    works = works if verb != "read" or mentions(text, "book") else ()
    return _Question(subject, when.readings[0] if when else None, deed, place, pointer.kind, works)


def _names(question: str, deed: str) -> bool:
    """After "did I" a verb is in its plain form, with which the listed "searching" and "buying" begin."""
    verb = _VERB.search(question.lower())
    return verb is not None and any(
        form.startswith(verb["stem"]) for form in senses("recall.deeds")[deed] if " " not in form
    )


def _distinct(events: Iterable[Event], now: datetime) -> list[Event]:
    """Newest first. Buying a thing twice is two entries; loading a page twice in a day is one."""
    distinct: dict[object, Event] = {}
    for event in sorted(events, key=lambda event: event.time, reverse=True):
        day = event.time.astimezone(now.tzinfo).date()
        key = (day, event.site, event.title or event.url, event.text) if event.action == "visit" else event.id
        if not event.advert and event.time <= now:
            distinct.setdefault(key, event)
    return list(distinct.values())
