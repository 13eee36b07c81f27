"""Finds the sittings that learning fails on, so that the rest can be learned without them, and says which they are."""

import secrets
from collections.abc import Callable, Collection, Sequence
from datetime import tzinfo
from typing import TypeVar

from asusual.core.errors import AsusualError
from asusual.core.events import Event
from asusual.core.logs import get_logger
from asusual.memory.ledger import Ledger
from asusual.memory.segments import IDLE
from asusual.tools.embedder import Embedder

Learned = TypeVar("Learned")
Sitting = list[Event]

# The list is read with every use of the memory, so it is kept short.
MOST_NOTED = 100
MOST_NAMED = 3
_NOTED = "set_aside"

log = get_logger(__name__)


def sittings_of(events: Sequence[Event]) -> list[Sitting]:
    """From events in time order: what was done on one site without a long pause."""
    sittings: list[Sitting] = []
    current: dict[str | None, Sitting] = {}
    for event in events:
        if event.site not in current or event.time - current[event.site][-1].time > IDLE:
            sittings.append([])
            current[event.site] = sittings[-1]
        current[event.site].append(event)
    return sittings


class SetAside:
    def __init__(self, ledger: Ledger, embedder: Embedder) -> None:
        self._ledger = ledger
        self._embedder = embedder

    def without_faulty(self, sittings: list[Sitting], learn: Callable[[list[Sitting]], Learned]) -> Learned | None:
        """What `learn` gives for as many of the sittings as it can take, or None if it can take none.

        A fault may need several sittings to show, so each part is tried together with those already accepted.
        """
        accepted: list[Sitting] = []
        faulty: list[Sitting] = []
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
        named = [f"{it.site or 'no site'} at {it.time.astimezone(zone):%Y-%m-%d %H:%M}" for it in firsts[:MOST_NAMED]]
        count = f"{len(firsts)}{' or more' * (len(firsts) == MOST_NOTED)} browsing session{'s' * (len(firsts) > 1)}"
        return [
            f"Learning failed on {count}, now set aside: {', '.join(named)}{'…' * (len(firsts) > MOST_NAMED)}. "
            "What you did then is kept, and the rest was learned."
        ]

    def drop(self, event_ids: Collection[str] | None = None) -> None:
        """Takes those events off the list, or all."""
        if noted := self._noted():
            self._save([id for id in noted if event_ids is not None and id not in event_ids])

    def _noted(self) -> list[str]:
        """The id of each sitting's first event."""
        return self._ledger.meta().get(_NOTED, "").split()

    def _save(self, ids: list[str]) -> None:
        self._ledger.set_meta(**{_NOTED: " ".join(list(dict.fromkeys(ids))[-MOST_NOTED:])})
