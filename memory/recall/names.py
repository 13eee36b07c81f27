"""Tells a name from a cue: there is no "last night" in "the last Night Watch video", and no order in "Last of Us"."""

import re
from datetime import datetime

from asusual.core.text import mentions
from asusual.memory.gist import telling_words, wanted_terms
from asusual.memory.ledger import Ledger
from asusual.memory.recall.pointer import PLACE
from asusual.memory.when import plain, read_time

EPISODES_READ = 10


def with_names_joined(request: str, now: datetime, ledger: Ledger) -> str:
    """Where a cue and the words after it are a name in the history, underscores join them, so no cue is read there."""
    text, names = plain(request), []
    when = read_time(text, now)
    if when and (found := re.search(rf"\b{re.escape(when.words.split()[-1])} (\w+)", text)) and telling_words(found[1]):
        names.append(found[0])
    if (place := PLACE.search(text)) and (found := re.match(r"(?: \w+){1,2}", text[place.end() :])):
        names.append(place[0] + found[0])
    for name in names:
        if _is_in_history(name, ledger):
            request = text = text.replace(name, name.replace(" ", "_"))
    return request


def _is_in_history(name: str, ledger: Ledger) -> bool:
    holders = ledger.episodes.by_id(ledger.episodes.newest_with(wanted_terms(name), EPISODES_READ))
    events = ledger.events.by_id([id for stored in holders for id in stored.episode.event_ids])
    return any(mentions(text or "", name) for it in events for text in (it.title, it.text, *it.attributes.values()))
