"""Keeps titles from being read as times or ordinals: "the last Night Watch video" is not about last night."""

import re
from datetime import datetime

from asusual.core.text.matching import contains_phrase
from asusual.memory.database import UserDatabase
from asusual.memory.episodes.event_text import content_words, query_terms
from asusual.memory.recall.page_reference import ORDINAL_PHRASE
from asusual.memory.recall.time_expressions import normalise_request, parse_time_expression

MAX_EPISODES_READ = 10


def protect_literal_names(request: str, now: datetime, database: UserDatabase) -> str:
    """Returns the request with underscores in any name that would otherwise be read as a time or an ordinal.

    A time word or an ordinal counts as part of a name if it occurs in the history together with the words after it. For
    example, "last of us" becomes "last_of_us" if the user has seen a page about "The Last of Us".
    """
    text = normalise_request(request)
    names = []
    if when := parse_time_expression(text, now):
        match = re.search(rf"\b{re.escape(when.phrase.split()[-1])} (\w+)", text)
        if match and content_words(match[1]):
            names.append(match[0])
    if (ordinal := ORDINAL_PHRASE.search(text)) and (match := re.match(r"(?: \w+){1,2}", text[ordinal.end() :])):
        names.append(ordinal[0] + match[0])
    for name in names:
        if _is_in_history(name, database):
            request = text = text.replace(name, name.replace(" ", "_"))
    return request


def _is_in_history(name: str, database: UserDatabase) -> bool:
    episodes = database.episodes.by_id(database.episodes.newest_with_terms(query_terms(name), MAX_EPISODES_READ))
    events = database.events.by_id([event_id for stored in episodes for event_id in stored.episode.event_ids])
    return any(
        contains_phrase(text or "", name)
        for event in events
        for text in (event.title, event.text, *event.attributes.values())
    )
