"""Searches the history for the events from which a request's open slots may be filled."""

import re
from collections import Counter

from asusual.core.constraints import Request
from asusual.core.events import Event
from asusual.core.history import History
from asusual.core.utils.interleaving import interleave
from asusual.memory.recall.trails import MIN_RELATED_SCORE
from asusual.nodes.common.event_text import summarise_event
from asusual.nodes.parsing.request import ParsedRequest
from asusual.tools.embedder import Embedder

EVENTS_PER_SEARCH = 30
EVENTS_PER_SLOT = 12
MAX_LATEST_EVENTS = 60
MAX_EVENTS = 80
MAX_PROPER_NOUNS = 12

# A capitalised word that does not start a sentence: "Leeds" in "Booked a table in Leeds".
_PROPER_NOUN = re.compile(r"(?<=[,;: ] |\w )[A-Z][A-Za-z]{2,}")


def search_events(
    request: Request, parsed: ParsedRequest, history: History, site: str | None, embedder: Embedder
) -> list[Event]:
    """Returns the events on the request's topic and on each of its open slots.

    The searches' results are interleaved, so that the evidence for one preference cannot crowd out another's.
    """
    slot_names = [slot.name for slot in parsed.slots if slot.value_type not in ("site", "sort", "action", "everything")]
    names = dict.fromkeys([*slot_names, *(need.key for need in request.needs)])
    queries = [f"{name} {parsed.intent.subject}" for name in names]
    results = [history.search(query, EVENTS_PER_SLOT, site) for query in queries]
    if site:
        results.insert(0, history.search(parsed.topic, EVENTS_PER_SEARCH, site))
        newest_first = reversed(history.latest(MAX_LATEST_EVENTS, site))
        results.append(
            [event for event in newest_first if event.action in ("purchase", "book", "search", "review", "cancel")]
        )
    else:
        results = [_filter_on_topic(events, query, embedder) for query, events in zip(queries, results, strict=True)]
    results.append(_filter_on_topic(history.search(parsed.topic, EVENTS_PER_SLOT), parsed.topic, embedder))

    # Where someone lives and what they must avoid can show on any site.
    value_types = {slot.value_type for slot in parsed.slots}
    if "place" in value_types and (places := _common_proper_nouns(results[0])):
        results.append(history.search(places, EVENTS_PER_SEARCH))
    if "avoid" in value_types:
        results.append(history.search("allergy free without", EVENTS_PER_SLOT))
    return _drop_repeats(interleave(results))[:MAX_EVENTS]


def _drop_repeats(events: list[Event]) -> list[Event]:
    """Keeps one of each event, but every purchase: buying again is more evidence, and reloading a page is not."""
    distinct: dict[str, Event] = {}
    for event in events:
        key = event.id if event.action in ("purchase", "book") else f"{event.site} {summarise_event(event)}"
        distinct.setdefault(key, event)
    return list(distinct.values())


def _common_proper_nouns(events: list[Event]) -> str:
    names = Counter(name for event in events for name in _PROPER_NOUN.findall(summarise_event(event)))
    return " ".join(name for name, _ in names.most_common(MAX_PROPER_NOUNS))


def _filter_on_topic(events: list[Event], topic: str, embedder: Embedder) -> list[Event]:
    """Drops unrelated events. A vector search always returns something, and its results may be sent to a model."""
    topic_vector, *vectors = embedder.embed([topic, *map(summarise_event, events)])
    return [event for event, vector in zip(events, vectors, strict=True) if vector @ topic_vector >= MIN_RELATED_SCORE]
