"""Gives events their ids, and recognises an event that is already stored.

An id is derived from the event, so importing a file twice gives the same ids. Two programs may also record one visit
with slightly different times. Events with the same content in the same minute therefore share a *bucket*, in which such
near-duplicates are looked for.
"""

import hashlib
from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from asusual.core.events import Event
from asusual.memory.database.engine import to_micros
from asusual.memory.database.events import EventKey

MICROS_PER_MILLISECOND, MICROS_PER_SECOND, MICROS_PER_MINUTE = 10**3, 10**6, 60 * 10**6
# If a batch has this many times and all are whole minutes, the file has no seconds. By chance that is 1 in 216,000.
MIN_WHOLE_MINUTE_TIMES = 3
# How many stored events before and after a time are compared. It exceeds the seconds in a minute.
DUPLICATE_SEARCH_RADIUS = 64

_MINUTE_PREFIX_CHARS = 7
_time_of = attrgetter("time")


def build_event_keys(events: Sequence[Event]) -> list[EventKey]:
    """Returns the key of each event in a batch, with the precision that the batch's times suggest."""
    times = [to_micros(event.time) for event in events]
    lacks_seconds = len(times) >= MIN_WHOLE_MINUTE_TIMES and not any(time % MICROS_PER_MINUTE for time in times)
    return [
        _build_event_key(event, time, MICROS_PER_MINUTE if lacks_seconds else _time_precision(time))
        for event, time in zip(events, times, strict=True)
    ]


def candidate_buckets(key: EventKey) -> set[str]:
    """Returns the buckets that may hold a duplicate. Within a second of another minute, that minute's counts too."""
    if MICROS_PER_SECOND <= key.time % MICROS_PER_MINUTE < MICROS_PER_MINUTE - MICROS_PER_SECOND:
        return {key.bucket}
    digest = key.bucket[_MINUTE_PREFIX_CHARS:]
    shifts = (-MICROS_PER_SECOND, MICROS_PER_SECOND)
    return {key.bucket, *(_minute_prefix(key.time + shift) + digest for shift in shifts)}


class DuplicateFinder:
    """Matches the events of one import to stored events, batch by batch.

    A stored event that has been matched or added is *claimed*. It then matches only events at practically the same
    time, so that a real second visit in the same minute is kept.
    """

    def __init__(self) -> None:
        self._keys_by_bucket: defaultdict[str, list[EventKey]] = defaultdict(list)
        # Only two batches' claims are remembered, to bound memory.
        self._claimed: set[str] = set()
        self._claimed_in_previous_batch: set[str] = set()

    def start_batch(self, keys: Sequence[EventKey], stored_keys: Iterable[EventKey]) -> None:
        """`stored_keys` are the keys already stored in the `candidate_buckets` of the batch's `keys`."""
        self._keys_by_bucket = defaultdict(list)
        stored_ids = set()
        for stored in sorted(stored_keys, key=_time_of):
            self._keys_by_bucket[stored.bucket].append(stored)
            stored_ids.add(stored.id)
        self._claimed_in_previous_batch = self._claimed
        # Exact matches are claimed first, so that no near match takes their place.
        self._claimed = {key.id for key in keys if key.id in stored_ids}

    def claim_duplicate(self, key: EventKey, event: Event) -> str | None:
        """Claims the stored event that is the same as this one and returns its id, or None if there is none."""
        if key.id in self._claimed:
            return key.id
        for bucket in candidate_buckets(key):
            for stored in _neighbours_of(key, self._keys_by_bucket.get(bucket, [])):
                if self._is_same_time(key, stored, is_visit=_is_visit(event)):
                    self._claimed.add(stored.id)
                    return stored.id
        return None

    def add(self, key: EventKey) -> None:
        """Registers a new event, so that later events in the batch are compared with it too."""
        insort(self._keys_by_bucket[key.bucket], key, key=_time_of)
        self._claimed.add(key.id)

    def _is_same_time(self, key: EventKey, stored: EventKey, *, is_visit: bool) -> bool:
        if stored.id in self._claimed or stored.id in self._claimed_in_previous_batch:
            tolerance = max(_time_precision(key.time), _time_precision(stored.time))
        else:
            tolerance = max(key.precision, stored.precision, MICROS_PER_SECOND if is_visit else 0)
        if tolerance == MICROS_PER_MINUTE and key.bucket == stored.bucket:
            return True
        return abs(key.time - stored.time) < min(tolerance, MICROS_PER_SECOND)


def _neighbours_of(key: EventKey, keys_by_time: list[EventKey]) -> list[EventKey]:
    index = bisect(keys_by_time, key.time, key=_time_of)
    return keys_by_time[max(0, index - DUPLICATE_SEARCH_RADIUS) : index + DUPLICATE_SEARCH_RADIUS]


def _is_visit(event: Event) -> bool:
    return bool(event.url) and event.action in ("visit", "search")


def _time_precision(time: int) -> int:
    return MICROS_PER_MILLISECOND if time % MICROS_PER_SECOND else MICROS_PER_SECOND


def _build_event_key(event: Event, time: int, precision: int) -> EventKey:
    """Builds an id from the minute, a digest of the content, and the millisecond within the minute.

    The minute comes first so that events close in time share pages of the database's index.
    """
    # A visit is identified by its URL alone: programs disagree on its title, and on whether it was a search.
    content: tuple[object, ...] = (event.url,)
    if not _is_visit(event):
        target = event.target and (event.target.role, event.target.name, event.target.group)
        content += (event.action, event.site, event.title, event.text, event.value, event.price, target)
        if event.action == "cancel" and event.order:  # most refunds differ only in their order
            content += (event.order,)
    digest = hashlib.blake2b(ascii((*content, event.by_agent, event.origin)).encode(), digest_size=10).hexdigest()
    if event.origin:
        # The event's time came from its file's modification time, which changes when the file is copied.
        return EventKey(digest, digest, time, precision)
    bucket = _minute_prefix(time) + digest[:9]
    millisecond = time % MICROS_PER_MINUTE // MICROS_PER_MILLISECOND
    return EventKey(f"{bucket}{millisecond:04x}", bucket, time, precision)


def _minute_prefix(time: int) -> str:
    minute = time // MICROS_PER_MINUTE % 16**_MINUTE_PREFIX_CHARS
    return f"{minute:0{_MINUTE_PREFIX_CHARS}x}"
