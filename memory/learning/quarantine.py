"""Finds the sittings that learning fails on, so that the rest can be learned without them, and says which they are."""

import secrets
from collections.abc import Callable, Collection, Sequence
from datetime import tzinfo
from typing import TypeVar

from asusual.core.errors import AsusualError
from asusual.core.events import Event
from asusual.core.text.strings import format_count
from asusual.core.utils.logs import get_logger
from asusual.memory.database import UserDatabase
from asusual.memory.episodes.segments import SESSION_TIMEOUT
from asusual.tools.embedder import Embedder

Learned = TypeVar("Learned")
SiteSession = list[Event]

# The list is read with every use of the memory, so it is kept short.
MAX_QUARANTINED_SESSIONS = 100
MAX_SESSIONS_IN_NOTICE = 3
_META_KEY = "set_aside"

log = get_logger(__name__)


def split_into_sessions(events: Sequence[Event]) -> list[SiteSession]:
    """From events in time order: what was done on one site without a long pause."""
    sittings: list[SiteSession] = []
    current: dict[str | None, SiteSession] = {}
    for event in events:
        if event.site not in current or event.time - current[event.site][-1].time > SESSION_TIMEOUT:
            sittings.append([])
            current[event.site] = sittings[-1]
        current[event.site].append(event)
    return sittings


class SessionQuarantine:
    def __init__(self, ledger: UserDatabase, embedder: Embedder) -> None:
        self._ledger = ledger
        self._embedder = embedder

    def learn_skipping_failures(
        self, sittings: list[SiteSession], learn: Callable[[list[SiteSession]], Learned]
    ) -> Learned | None:
        """What `learn` gives for as many of the sittings as it can take, or None if it can take none.

        A fault may need several sittings to show, so each part is tried together with those already accepted.
        """
        accepted: list[SiteSession] = []
        faulty: list[SiteSession] = []
        learned, parts = None, [sittings] if sittings else []
        while parts:
            part = parts.pop()
            try:
                learned = learn(accepted + part)
                accepted += part
            except AsusualError:
                raise
            except Exception as error:
                # An embedder that is down is no fault of the history's: its own error then ends the learning.
                self._embedder.embed([secrets.token_hex(4)])
                log.debug("learning failed", exc_info=error)
                if len(part) > 1:
                    parts += [part[len(part) // 2 :], part[: len(part) // 2]]
                else:
                    faulty += part
        if faulty:
            log.warning("sittings that could not be learned from were set aside", sittings=len(faulty))
            self._save([*self._noted(), *(sitting[0].id for sitting in faulty)])
        return learned

    def notices(self, zone: tzinfo) -> list[str]:
        firsts = self._ledger.events.by_id(self._noted())[::-1]
        if not firsts:
            return []
        named = [
            f"{it.site or 'no site'} at {it.time.astimezone(zone):%Y-%m-%d %H:%M}"
            for it in firsts[:MAX_SESSIONS_IN_NOTICE]
        ]
        at_limit = len(firsts) == MAX_QUARANTINED_SESSIONS
        count = format_count(len(firsts), "or more browsing session" if at_limit else "browsing session")
        return [
            f"Learning failed on {count}, now set aside: {', '.join(named)}{'…' * (len(firsts) > MAX_SESSIONS_IN_NOTICE)}. "
            "What you did then is kept, and the rest was learned."
        ]

    def drop(self, event_ids: Collection[str] | None = None) -> None:
        """Takes those events off the list, or all."""
        if noted := self._noted():
            self._save([id for id in noted if event_ids is not None and id not in event_ids])

    def _noted(self) -> list[str]:
        """The id of each sitting's first event."""
        return self._ledger.meta().get(_META_KEY, "").split()

    def _save(self, ids: list[str]) -> None:
        self._ledger.set_meta(**{_META_KEY: " ".join(list(dict.fromkeys(ids))[-MAX_QUARANTINED_SESSIONS:])})
