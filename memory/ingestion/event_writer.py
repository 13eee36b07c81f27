"""Writes events to the database: filtered, redacted, and stored only once however many files contain them."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from pydantic_core import PydanticSerializationError

from asusual.core.events import Event, ImportReport
from asusual.core.text.strings import format_count
from asusual.core.web.sites import is_on_sites
from asusual.memory.database import UserDatabase
from asusual.memory.importers.source import SkippedRow
from asusual.memory.importers.tabular.timestamps import MAX_YEAR, UNIX_EPOCH
from asusual.memory.ingestion.event_keys import DuplicateFinder, build_event_keys, candidate_buckets
from asusual.memory.ingestion.excluded_sites import ExcludedSiteStore
from asusual.memory.ingestion.field_limits import truncate_event
from asusual.memory.ingestion.import_log import ImportLog
from asusual.memory.ingestion.redaction import redact_event
from asusual.memory.ingestion.refunds import mark_returned_purchases
from asusual.memory.ingestion.screenshots import MAX_SCREENSHOTS, EventScreenshots
from asusual.tools.images import to_small_jpeg

# Each batch is one commit: small enough to show progress and let other writers in, and large enough to be fast.
EVENTS_PER_BATCH = 2000
MAX_SKIP_EXAMPLES = 5
EXCLUDED_SITE_REASON = "on an excluded site"
TRUNCATED_NOTICE = "Some fields were too long, and only their start was kept."
SCREENSHOT_LIMIT_NOTICE = f"Only {MAX_SCREENSHOTS:,} screenshots are kept, so the earliest were deleted."
# What a second file may add to an event that is already stored.
MERGEABLE_FIELDS = ("attributes", "rating", "liked", "order", "returned", "advert")

# The fields whose text may also appear in the event's screenshot.
_VISIBLE_FIELDS = ("title", "text", "value", "previous", "target")


class EventWriter:
    """Stores the events of one import, and records the outcome in its `ImportReport`."""

    def __init__(
        self, database: UserDatabase, excluded: Sequence[str], report: ImportReport, *, screenshots: bool = False
    ) -> None:
        self._keeps_screenshots = screenshots
        self._database = database
        self._excluded_by_setting = excluded
        excluded_sites = ExcludedSiteStore(database)
        self._excluded_by_user, self._excluded_search_ids = excluded_sites.selections(), excluded_sites.search_ids()
        self._report = report
        self._duplicates = DuplicateFinder()
        self._orders: set[str] = set()
        self._partly_read: Counter[str] = Counter()

    def store_events(self, items: Iterable[Event | SkippedRow]) -> Iterator[int]:
        """Stores the items in batches, and yields the number of rows handled so far after each commit."""
        items, rows = iter(items), 0
        while batch := list(islice(items, EVENTS_PER_BATCH)):
            self._store_batch([event for item in batch if (event := self._prepare(item))])
            rows += len(batch)
            yield rows
        if self._report.import_id:
            ImportLog(self._database).finish(self._report.import_id)
        for reason, count in self._partly_read.items():
            self._report.notices.append(f"In {format_count(count, 'row')}, {reason}.")
        if self._orders:
            self._report.notices += mark_returned_purchases(self._database, self._orders)

    def _prepare(self, item: Event | SkippedRow) -> Event | None:
        """Returns the event as it will be stored, or None after reporting why it is skipped."""
        if isinstance(item, SkippedRow):
            self._report_skipped_row(item)
            return None
        if self._is_excluded(item):
            self.skip(EXCLUDED_SITE_REASON)
            return None
        if not UNIX_EPOCH.year <= item.time.year <= MAX_YEAR:
            self.skip("the time cannot be right")
            return None
        event = redact_event(_drop_lone_surrogates(self._truncate(item)))
        if event is None:
            self.skip("not a web page")
            return None
        if item.screenshot:
            return event.model_copy(update={"screenshot": self._screenshot_to_keep(item, event)})
        return event

    def _report_skipped_row(self, row: SkippedRow) -> None:
        if row.partly:
            self._partly_read[row.reason] += 1
        else:
            self.skip(row.reason)
        if not row.routine and len(self._report.examples) < MAX_SKIP_EXAMPLES:
            self._report.examples.append(f"{row.where}: {row.reason}")

    def _screenshot_to_keep(self, original: Event, redacted: Event) -> str | None:
        if not self._keeps_screenshots:
            return None
        # A secret that was removed from the event's text may be visible in its screenshot too.
        if any(getattr(original, name) != getattr(redacted, name) for name in _VISIBLE_FIELDS):
            return None
        if (jpeg := to_small_jpeg(original.screenshot or "")) is None:
            self._partly_read["the screenshot is too large, or no PNG, JPEG or WebP image"] += 1
        return jpeg

    def _is_excluded(self, event: Event) -> bool:
        sites = self._excluded_by_setting
        if sites and any(is_on_sites(location, sites) for location in (event.url, event.site) if location):
            return True
        return any(selection.matches_event(event) for selection in self._excluded_by_user)

    def _truncate(self, event: Event) -> Event:
        truncated = truncate_event(event)
        if truncated is not event:
            self._add_notice_once(TRUNCATED_NOTICE)
        return truncated

    def _add_notice_once(self, notice: str) -> None:
        if notice not in self._report.notices:
            self._report.notices.append(notice)

    def skip(self, reason: str) -> None:
        """Counts one skipped row in the report."""
        self._report.skipped += 1
        self._report.reasons[reason] = self._report.reasons.get(reason, 0) + 1

    def _store_batch(self, events: list[Event]) -> None:
        keys = build_event_keys(events)
        self._orders.update(event.order for event in events if event.order)
        with self._database.transaction():
            buckets = sorted({bucket for key in keys for bucket in candidate_buckets(key)})
            self._duplicates.start_batch(keys, self._database.events.keys_in_buckets(buckets))
            new, duplicates = [], []
            for key, event in zip(keys, events, strict=True):
                if key.id in self._excluded_search_ids:
                    self.skip("a forgotten search that led to an excluded site")
                elif stored_id := self._duplicates.claim_duplicate(key, event):
                    duplicates.append((stored_id, event))
                else:
                    self._duplicates.add(key)
                    new.append((key, event.model_copy(update={"id": key.id})))
            self._database.events.insert(new)
            if new and self._report.import_id:
                ImportLog(self._database).record_batch(self._report.import_id, self._report.format, len(new))
            self._save_screenshots([*((event.id, event) for _, event in new), *duplicates])
        self._merge_into_stored(duplicates)
        self._report.added += len(new)
        self._report.duplicates += len(duplicates)

    def _save_screenshots(self, events_with_ids: list[tuple[str, Event]]) -> None:
        screenshots = {event_id: event.screenshot for event_id, event in events_with_ids if event.screenshot}
        if not screenshots:
            return
        self._report.screenshots += len(screenshots)
        evicted = EventScreenshots(self._database).save(screenshots)
        if evicted:
            self._add_notice_once(SCREENSHOT_LIMIT_NOTICE)

    def _merge_into_stored(self, duplicates: list[tuple[str, Event]]) -> None:
        """Copies the duplicates' `MERGEABLE_FIELDS` to the stored events, which may come from a less detailed file."""
        updates = [(event_id, details) for event_id, event in duplicates if (details := _mergeable_fields_of(event))]
        if not updates:
            return
        with self._database.lock("learn"), self._database.transaction():
            stored = {event.id: event for event in self._database.events.by_id([event_id for event_id, _ in updates])}
            merged = dict(stored)
            for event_id, details in updates:
                if event := merged.get(event_id):
                    attributes = event.attributes | details.get("attributes", {})
                    merged[event_id] = event.model_copy(update=details | {"attributes": attributes})
            self._database.update_events([event for event_id, event in merged.items() if event != stored[event_id]])


def _mergeable_fields_of(event: Event) -> dict[str, Any]:
    """Returns the mergeable fields that are set. `liked=False` counts, because it records a dislike."""
    fields = {name: value for name in MERGEABLE_FIELDS if (value := getattr(event, name))}
    if event.liked is False:
        fields["liked"] = False
    return fields


def _drop_lone_surrogates(event: Event) -> Event:
    """Removes lone surrogates, such as half of an emoji, which UTF-8 cannot encode."""
    try:
        event.model_dump_json()
    except PydanticSerializationError:
        text = json.dumps(event.model_dump(), default=str, ensure_ascii=False)
        return Event.model_validate_json(text.encode(errors="ignore"))
    return event
