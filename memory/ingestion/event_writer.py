"""Takes events into the ledger: scrubbed, given ids, and each only once however many files hold it."""

import hashlib
import json
from bisect import bisect, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter
from typing import Any

from pydantic_core import PydanticSerializationError

from asusual.core.events import Event, ImportReport
from asusual.core.text.strings import format_count
from asusual.core.web.sites import is_on_sites
from asusual.memory.database import UserDatabase
from asusual.memory.database.engine import to_micros
from asusual.memory.database.events import EventKey
from asusual.memory.importers.source import SkippedRow
from asusual.memory.importers.tabular.timestamps import MAX_YEAR, UNIX_EPOCH
from asusual.memory.ingestion.excluded_sites import ExcludedSiteStore
from asusual.memory.ingestion.field_limits import truncate_event
from asusual.memory.ingestion.import_log import ImportLog
from asusual.memory.ingestion.redaction import redact_event
from asusual.memory.ingestion.refunds import mark_returned_purchases
from asusual.memory.ingestion.screenshots import MAX_SCREENSHOTS, EventScreenshots
from asusual.tools.images import to_small_jpeg

# One commit each: often enough to show progress and to let other writers in, seldom enough to be quick.
EVENTS_PER_BATCH = 2000
MAX_SKIP_EXAMPLES = 5
MICROS_PER_MILLISECOND, MICROS_PER_SECOND, MICROS_PER_MINUTE = 10**3, 10**6, 60 * 10**6
# So many times on the minute are no chance (1 in 216,000): the file has no seconds.
MIN_WHOLE_MINUTE_TIMES = 3
# A twin is looked for among so many stored events before and after: more than a minute has seconds.
DUPLICATE_SEARCH_RADIUS = 64
EXCLUDED_SITE_REASON = "on an excluded site"
TRUNCATED_NOTICE = "Some fields were too long, and only their start was kept."
SCREENSHOT_LIMIT_NOTICE = f"Only {MAX_SCREENSHOTS:,} screenshots are kept, so the earliest were deleted."
# What a second file may add to an event that is already stored.
MERGEABLE_FIELDS = ("attributes", "rating", "liked", "order", "returned", "advert")

_VISIBLE_FIELDS = ("title", "text", "value", "previous", "target")
_time_of = attrgetter("time")


class EventWriter:
    """One import."""

    def __init__(
        self, ledger: UserDatabase, excluded: Sequence[str], report: ImportReport, *, screenshots: bool = False
    ) -> None:
        self._keeps_screenshots = screenshots
        self._ledger = ledger
        self._excluded = excluded
        own = ExcludedSiteStore(ledger)
        self._excluded_by_user, self._excluded_ids = own.selections(), own.search_ids()
        self._report = report
        # The stored events that this import's last two batches have accounted for.
        self._claimed: set[str] = set()
        self._claimed_before: set[str] = set()
        self._orders: set[str] = set()
        self._partly_read: Counter[str] = Counter()

    def store_events(self, items: Iterable[Event | SkippedRow]) -> Iterator[int]:
        """Yields the number of rows so far whenever a batch is safely on disk."""
        items, rows = iter(items), 0
        while batch := list(islice(items, EVENTS_PER_BATCH)):
            self._store([event for item in batch if (event := self._admit(item))])
            rows += len(batch)
            yield rows
        if self._report.import_id:
            ImportLog(self._ledger).finish(self._report.import_id)
        for reason, count in self._partly_read.items():
            self._report.notices.append(f"In {format_count(count, 'row')}, {reason}.")
        if self._orders:
            self._report.notices += mark_returned_purchases(self._ledger, self._orders)

    def _admit(self, item: Event | SkippedRow) -> Event | None:
        if isinstance(item, SkippedRow):
            if item.partly:
                self._partly_read[item.reason] += 1
            else:
                self.skip(item.reason)
            if not item.routine and len(self._report.examples) < MAX_SKIP_EXAMPLES:
                self._report.examples.append(f"{item.where}: {item.reason}")
        elif self._is_excluded(item):
            self.skip(EXCLUDED_SITE_REASON)
        elif not UNIX_EPOCH.year <= item.time.year <= MAX_YEAR:
            self.skip("the time cannot be right")
        elif event := redact_event(_drop_lone_surrogates(self._cut(item))):
            return event.model_copy(update={"screenshot": self._screenshot(item, event)}) if item.screenshot else event
        else:
            self.skip("not a web page")
        return None

    def _screenshot(self, given: Event, scrubbed: Event) -> str | None:
        """A secret that was removed from an event's text may be in its picture too."""
        if not self._keeps_screenshots or any(vars(given)[name] != vars(scrubbed)[name] for name in _VISIBLE_FIELDS):
            return None
        if (jpeg := to_small_jpeg(given.screenshot or "")) is None:
            self._partly_read["the screenshot is too large, or no PNG, JPEG or WebP image"] += 1
        return jpeg

    def _is_excluded(self, event: Event) -> bool:
        by_setting = self._excluded and any(is_on_sites(it, self._excluded) for it in (event.url, event.site) if it)
        return bool(by_setting) or any(selection.matches_event(event) for selection in self._excluded_by_user)

    def _cut(self, event: Event) -> Event:
        short = truncate_event(event)
        if short is not event and TRUNCATED_NOTICE not in self._report.notices:
            self._report.notices.append(TRUNCATED_NOTICE)
        return short

    def skip(self, reason: str) -> None:
        self._report.skipped += 1
        self._report.reasons[reason] = self._report.reasons.get(reason, 0) + 1

    def _store(self, events: list[Event]) -> None:
        times = [to_micros(event.time) for event in events]
        by_minute = len(times) >= MIN_WHOLE_MINUTE_TIMES and not any(time % MICROS_PER_MINUTE for time in times)
        stamps = [
            _build_event_key(event, time, MICROS_PER_MINUTE if by_minute else _time_precision(time))
            for event, time in zip(events, times, strict=True)
        ]
        self._claimed_before, self._claimed = self._claimed, set()
        self._orders.update(event.order for event in events if event.order)
        with self._ledger.transaction():
            known: dict[str, list[EventKey]] = defaultdict(list)
            nearby = self._ledger.events.keys_in_buckets(
                sorted({slot for it in stamps for slot in _duplicate_buckets(it)})
            )
            for stored in sorted(nearby, key=_time_of):
                known[stored.bucket].append(stored)
            exact = {stored.id for alike in known.values() for stored in alike}
            self._claimed.update(stamp.id for stamp in stamps if stamp.id in exact)
            new, repeated = [], []
            for stamp, event in zip(stamps, events, strict=True):
                if stamp.id in self._excluded_ids:
                    self.skip("a forgotten search that led to an excluded site")
                elif stored_id := stamp.id if stamp.id in self._claimed else self._twin(stamp, event, known):
                    repeated.append((stored_id, event))
                else:
                    insort(known[stamp.bucket], stamp, key=_time_of)
                    self._claimed.add(stamp.id)
                    new.append((stamp, event.model_copy(update={"id": stamp.id})))
            self._ledger.events.insert(new)
            if new and self._report.import_id:
                ImportLog(self._ledger).record_batch(self._report.import_id, self._report.format, len(new))
            self._save_screenshots([*((event.id, event) for _, event in new), *repeated])
        self._add_details(repeated)
        self._report.added += len(new)
        self._report.duplicates += len(repeated)

    def _save_screenshots(self, stored: list[tuple[str, Event]]) -> None:
        screenshots = {id: event.screenshot for id, event in stored if event.screenshot}
        self._report.screenshots += len(screenshots)
        is_full = screenshots and EventScreenshots(self._ledger).save(screenshots)
        if is_full and SCREENSHOT_LIMIT_NOTICE not in self._report.notices:
            self._report.notices.append(SCREENSHOT_LIMIT_NOTICE)

    def _add_details(self, repeated: list[tuple[str, Event]]) -> None:
        """An event stored from a poorer file, or by an earlier release, gains what this file says of it."""
        said = [(id, details) for id, event in repeated if (details := _mergeable_fields_of(event))]
        if not said:
            return
        with self._ledger.lock("learn"), self._ledger.transaction():
            stored = {event.id: event for event in self._ledger.events.by_id([id for id, _ in said])}
            fuller = dict(stored)
            for id, details in said:
                if event := fuller.get(id):
                    attributes = event.attributes | details.get("attributes", {})
                    fuller[id] = event.model_copy(update=details | {"attributes": attributes})
            self._ledger.update_events([event for id, event in fuller.items() if event != stored[id]])

    def _twin(self, stamp: EventKey, event: Event, known: dict[str, list[EventKey]]) -> str | None:
        """The id of a stored event that is this one, as another program wrote it down.

        A stored event stands for only one of this import's, so a second visit in the same minute is kept.
        """
        for stored in (
            stored for slot in _duplicate_buckets(stamp) for stored in _neighbours_of(stamp, known.get(slot, []))
        ):
            if stored.id in self._claimed or stored.id in self._claimed_before:
                slack = max(_time_precision(stamp.time), _time_precision(stored.time))
            else:
                slack = max(stamp.precision, stored.precision, MICROS_PER_SECOND if _is_visit(event) else 0)
            apart = abs(stamp.time - stored.time)
            if apart < min(slack, MICROS_PER_SECOND) or (slack == MICROS_PER_MINUTE and stamp.bucket == stored.bucket):
                self._claimed.add(stored.id)
                return stored.id
        return None


def _mergeable_fields_of(event: Event) -> dict[str, Any]:
    return {
        name: value for name in MERGEABLE_FIELDS if (value := vars(event)[name]) or (name, value) == ("liked", False)
    }


def _neighbours_of(stamp: EventKey, in_order: list[EventKey]) -> list[EventKey]:
    place = bisect(in_order, stamp.time, key=_time_of)
    return in_order[max(0, place - DUPLICATE_SEARCH_RADIUS) : place + DUPLICATE_SEARCH_RADIUS]


def _drop_lone_surrogates(event: Event) -> Event:
    """Half an emoji, cut off by a page's script, cannot be written as UTF-8."""
    try:
        event.model_dump_json()
    except PydanticSerializationError:
        text = json.dumps(event.model_dump(), default=str, ensure_ascii=False)
        return Event.model_validate_json(text.encode(errors="ignore"))
    return event


def _is_visit(event: Event) -> bool:
    return bool(event.url) and event.action in ("visit", "search")


def _time_precision(time: int) -> int:
    return MICROS_PER_MILLISECOND if time % MICROS_PER_SECOND else MICROS_PER_SECOND


def _build_event_key(event: Event, time: int, grain: int) -> EventKey:
    """An id is the minute, a hash of what was done, and the millisecond. Neighbours in time share index pages."""
    # Programs disagree on a page's title, and on whether a visit was a search.
    done: tuple[object, ...] = (event.url,)
    if not _is_visit(event):
        target = event.target and (event.target.role, event.target.name, event.target.group)
        done += (event.action, event.site, event.title, event.text, event.value, event.price, target)
        if event.action == "cancel" and event.order:  # most refunds say nothing but their order
            done += (event.order,)
    content = ascii((*done, event.by_agent, event.origin)).encode()
    digest = hashlib.blake2b(content, digest_size=10).hexdigest()
    if event.origin:
        # Its time is only its file's, which a copy changes.
        return EventKey(digest, digest, time, grain)
    slot = _minute_prefix(time) + digest[:9]
    return EventKey(f"{slot}{time % MICROS_PER_MINUTE // MICROS_PER_MILLISECOND:04x}", slot, time, grain)


def _minute_prefix(time: int) -> str:
    return f"{time // MICROS_PER_MINUTE % 16**7:07x}"


def _duplicate_buckets(stamp: EventKey) -> set[str]:
    """Where a twin may be: a second either way can cross into another minute."""
    if MICROS_PER_SECOND <= stamp.time % MICROS_PER_MINUTE < MICROS_PER_MINUTE - MICROS_PER_SECOND:
        return {stamp.bucket}
    return {
        stamp.bucket,
        *(_minute_prefix(stamp.time + shift) + stamp.bucket[7:] for shift in (-MICROS_PER_SECOND, MICROS_PER_SECOND)),
    }
