"""Tells a name from a cue: there is no "last night" in "the last Night Watch video", and no order in "Last of Us"."""

import re
from datetime import datetime

from asusual.core.text.matching import contains_phrase
from asusual.memory.database import UserDatabase
from asusual.memory.episodes.event_text import content_words, query_terms
from asusual.memory.recall.page_reference import ORDINAL_PHRASE
from asusual.memory.recall.time_expressions import normalise_request, parse_time_expression

MAX_EPISODES_READ = 10


def protect_literal_names(request: str, now: datetime, ledger: UserDatabase) -> str:
    """Where a cue and the words after it are a name in the history, underscores join them, so no cue is read there."""
    text, names = normalise_request(request), []
    when = parse_time_expression(text, now)
    if (
        when
        and (found := re.search(rf"\b{re.escape(when.phrase.split()[-1])} (\w+)", text))
        and content_words(found[1])
    ):
        names.append(found[0])
    if (place := ORDINAL_PHRASE.search(text)) and (found := re.match(r"(?: \w+){1,2}", text[place.end() :])):
        names.append(place[0] + found[0])
    for name in names:
        if _is_in_history(name, ledger):
            request = text = text.replace(name, name.replace(" ", "_"))
    return request


def _is_in_history(name: str, ledger: UserDatabase) -> bool:
    holders = ledger.episodes.by_id(ledger.episodes.newest_with_terms(query_terms(name), MAX_EPISODES_READ))
    events = ledger.events.by_id([id for stored in holders for id in stored.episode.event_ids])
    return any(
        contains_phrase(text or "", name) for it in events for text in (it.title, it.text, *it.attributes.values())
    )
