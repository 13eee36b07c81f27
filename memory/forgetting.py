"""Forgets events and all that was made from them, so that no byte of them stays in the user's folder."""

import json
import re
import secrets
import shutil
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from asusual.core.browser_files import DownloadSource
from asusual.core.errors import InputError
from asusual.core.events import Event
from asusual.core.history import Forgotten
from asusual.core.sites import on_site, site_of
from asusual.memory import traces
from asusual.memory.disk import storage_error
from asusual.memory.edits import EDIT, HIDDEN
from asusual.memory.habits.codes import CODES, CodeLabels
from asusual.memory.index import Index
from asusual.memory.ledger import Ledger
from asusual.memory.ledger.records import Record
from asusual.memory.ledger.sites import EVERYWHERE
from asusual.memory.screenshots import SCREENSHOT, Screenshots
from asusual.memory.set_aside import SetAside
from asusual.memory.shared_index import ChromaError
from asusual.memory.skills.forgotten import SkillsToForget
from asusual.memory.skills.stored import SKILL, SKILL_KINDS, SKILL_STATE, Skills
from asusual.memory.things.stored import THING, ReadTitles

_EVENT_ID = re.compile(r"[0-9a-f]{20}(?![0-9a-f])")


@dataclass(frozen=True)
class Selection:
    """What to forget: whatever meets every condition given. With none, everything."""

    site: str | None = None
    matching: str | None = None
    before: datetime | None = None
    after: datetime | None = None

    def __post_init__(self) -> None:
        if self.site is not None and not re.fullmatch(r"[\w.:\[\]-]+", self.host):
            raise InputError(f"{self.site!r} is not a site. Give a host, such as shop.example or localhost:8000.")
        if self.matching is not None and not self.matching.strip():
            raise InputError("The text to forget is empty, and would match everything. Give some text.")
        if self.before and self.after and self.before <= self.after:
            raise InputError("No time is both before the one date and after the other. Swap them.")

    @property
    def is_everything(self) -> bool:
        return self == Selection()

    @cached_property
    def host(self) -> str:
        return site_of((self.site or "").strip().removeprefix("*.")) or ""

    @cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        """All must be found in a text, once it is `_folded`."""
        found = []
        if self.site:
            # A host without a dot, such as "wiki", is also a word.
            lead = r"(?<![a-z0-9-])" if "." in self.host else r'(?://|"site": ")'
            found.append(rf"{lead}{re.escape(self.host)}(?![a-z0-9-]|\.[a-z0-9])")
        if self.matching:
            # A URL writes the spaces of a phrase in its own ways.
            found.append(r"[\s+_-]+".join(map(re.escape, _folded(self.matching).split())))
        return [re.compile(pattern) for pattern in found]

    def named_in(self, text: str) -> bool:
        text = _folded(text) if self.patterns else ""
        return all(pattern.search(text) for pattern in self.patterns)

    def covers(self, time: datetime) -> bool:
        return (not self.before or time < self.before) and (not self.after or time >= self.after)

    def picks(self, event: Event) -> bool:
        """An event on another site that names this one, such as a search for it, goes too."""
        target = (event.target.name, event.target.group) if event.target else ()
        said = (event.url, event.site, event.title, event.text, event.value, event.previous, *target)
        said += tuple(event.attributes.values())
        is_here = bool(self.site) and on_site(event.url or event.site or "", [self.host])
        return self.named_in("\n".join(filter(None, [*said, f"//{self.host}/" if is_here else None])))

    def picks_file(self, name: str, source: DownloadSource | None) -> bool:
        """A download of unknown source has only its name to go by."""
        if source is None:
            return bool(self.patterns) and self.named_in(name)
        is_here = bool(self.site) and any(on_site(site, [self.host]) for site in source.sites)
        return self.covers(source.time) and self.named_in(f"{name}\n//{self.host}/" if is_here else name)


def _folded(text: str) -> str:
    # Twice, for an address inside an address.
    return unicodedata.normalize("NFC", unquote(unquote(text))).casefold()


def _text_of(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False).replace("\\n", " ").replace('\\"', '"').replace("\\\\", "\\")


@contextmanager
def _reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise storage_error(Path(error.filename or folder), error) from error


def remove_files(folder: Path) -> None:
    """Empties a user's folder. It reads nothing and needs no free space."""
    with _reported(folder):
        traces.clear_all(folder)
        for path in folder.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif path.suffix != ".lock":  # empty, and another process may be holding it
                path.unlink(missing_ok=True)


class Forgetting:
    """The ledger's events go last, so a forgetting that was cut short finds the same things when it is run again."""

    def __init__(self, folder: Path, ledger: Ledger, index: Index, set_aside: SetAside) -> None:
        self._folder = folder
        self._ledger = ledger
        self._index = index
        self._set_aside = set_aside

    def forget(self, selection: Selection, *, dry_run: bool = False) -> Forgotten:
        with self._ledger.lock("learn"):
            if selection.is_everything:
                return self._forget_everything(dry_run)
            doomed, sites = self._events(selection)
            runs, edits = self._runs(selection, doomed, sites), self._edits(selection, doomed)
            forgotten = Forgotten(events=len(doomed), runs=len(runs), edits=sum(kept is None for _, kept in edits))
            skills = SkillsToForget(self._ledger, selection, doomed, sites, runs.keys())
            forgotten.skills = skills.count
            screenshots = self._screenshots(selection, doomed)
            forgotten.screenshots = len(screenshots)
            if dry_run:
                return forgotten
            with _reported(self._folder):
                self._clear_files(selection, runs)
            with self._ledger.transaction():
                for record, kept in [
                    *((record, None) for run in runs.values() for record in run),
                    *edits,
                    *skills.changes,
                ]:
                    self._ledger.records.delete(record.kind, record.id)
                    if kept is not None:
                        self._ledger.records.put(record.kind, record.id, kept)
                Screenshots(self._ledger).delete(screenshots)
                self._delete_events(list(doomed), sites)
                CodeLabels(self._ledger).forget(sites, lambda it: bool(selection.matching) and selection.named_in(it))
                self._set_aside.drop(doomed)
                self._ledger.set_meta(epoch=secrets.token_hex(8), unshredded="yes")
            self.shred()
            return forgotten

    def shred(self) -> None:
        self._ledger.shred()
        # Chroma keeps deleted vectors on disk, so the whole index goes, and is built again when next used.
        self._index.drop()
        self._ledger.set_meta(unshredded="")

    def _forget_everything(self, dry_run: bool) -> Forgotten:
        """Any row may be damaged, so none has to be readable."""
        ledger = self._ledger
        ids = {kind: ledger.records.times(kind).keys() for kind in ledger.records.kinds()}
        edits = sum(len(ids.pop(kind, ())) for kind in (EDIT, HIDDEN))
        screenshots = len(ids.pop(SCREENSHOT, ()))
        ids.pop(THING, None)
        ids.pop(CODES, None)
        ids.pop(SKILL_STATE, None)
        skills = len(ids.pop(SKILL, ()))
        with suppress(ValueError):
            skills += len(Skills(ledger).learned())
        runs = {id.partition(":")[0] for of_kind in ids.values() for id in of_kind}
        forgotten = Forgotten(events=ledger.events.count(), runs=len(runs), edits=edits, skills=skills)
        forgotten.screenshots = screenshots
        if not dry_run:
            with _reported(self._folder):
                traces.clear_all(self._folder)
            ledger.checkpoints.clear()
            # First too, while the ledger still names the index. A server that is down is reported by `shred`.
            with suppress(ChromaError):
                self._index.drop()
            with ledger.transaction():
                ledger.clear()
                self._set_aside.drop()
                ledger.set_meta(epoch=secrets.token_hex(8), unshredded="yes")
            self.shred()
        return forgotten

    def _events(self, selection: Selection) -> tuple[set[str], set[str]]:
        """The ids of the events to forget, and their sites."""
        doomed, sites, orders = set(), set(), set()

        def damaged(id: str, text: str) -> None:
            if selection.named_in(text):
                doomed.add(id)

        for event in filter(selection.picks, self._ledger.events.scan(selection.after, selection.before, damaged)):
            doomed.add(event.id)
            sites.update([event.site] if event.site else [])
            orders.update([event.order] if event.order and event.action == "purchase" else [])
        if orders:
            # A return may not name its shop or its item, so it goes with the last purchase of its order.
            left = [event for event in self._ledger.events.of_orders() if event.id not in doomed]
            orders -= {event.order or "" for event in left if event.action == "purchase"}
            doomed.update(event.id for event in left if event.order in orders)
            sites.update(event.site for event in left if event.order in orders and event.site)
        return doomed, sites

    def _screenshots(self, selection: Selection, doomed: set[str]) -> set[str]:
        """A picture cannot be searched for a text, so a text takes every screenshot that meets the other conditions."""
        ids, others = Screenshots(self._ledger).event_ids(), replace(selection, matching=None)
        if not selection.matching:
            return ids & doomed
        events = self._ledger.events.by_id(list(ids - doomed))
        return ids - {event.id for event in events if not (others.covers(event.time) and others.picks(event))}

    def _delete_events(self, ids: list[str], sites: set[str]) -> None:
        ledger = self._ledger
        ledger.drop_episodes_of(ids)
        ledger.events.delete(ids)
        ReadTitles(ledger).drop_unused()
        ledger.sites.delete([*sites, EVERYWHERE])
        ledger.sites.mark_stale(site for site in sites if ledger.events.latest(1, site))

    def _runs(self, selection: Selection, doomed: set[str], sites: set[str]) -> dict[str, list[Record]]:
        """The records of each run that cites a forgotten event, or itself meets the conditions."""
        records = self._ledger.records
        runs: defaultdict[str, list[Record]] = defaultdict(list)
        for kind in set(records.kinds()) - {EDIT, HIDDEN, THING, CODES, SCREENSHOT, *SKILL_KINDS}:
            for record in records.list(kind):
                runs[record.id.partition(":")[0]].append(record)
        doomed_runs = {}
        for run, its in runs.items():
            # A paused run's checkpoints hold whatever it retrieved about its sites, cited or not.
            kept = _folded(self._ledger.checkpoints.text(run))
            text = _text_of([(record.id, record.data) for record in its]) + kept
            is_picked = selection.named_in(text) and any(selection.covers(record.updated) for record in its)
            if is_picked or doomed.intersection(_EVENT_ID.findall(text)) or any(site in kept for site in sites):
                doomed_runs[run] = its
        return doomed_runs

    def _edits(self, selection: Selection, doomed: set[str]) -> list[tuple[Record, dict[str, Any] | None]]:
        """The edits to change, each with what is left of it. Age alone is no reason: an old edit still holds."""
        changed: list[tuple[Record, dict[str, Any] | None]] = []
        for record in [*self._ledger.records.list(EDIT), *self._ledger.records.list(HIDDEN)]:
            text = _text_of([record.id, record.data])
            is_cited = bool(doomed.intersection(_EVENT_ID.findall(text)))
            if is_cited:
                evidence = [id for id in record.data.get("evidence", []) if id not in doomed]
                kept = record.data | {"evidence": evidence, "topics": [], "rivals": [], "description": None}
                is_left = evidence and not (selection.patterns and selection.named_in(_text_of([record.id, kept])))
                changed.append((record, kept if is_left else None))
            elif selection.patterns and selection.named_in(text) and selection.covers(record.updated):
                changed.append((record, None))
        return changed

    def _clear_files(self, selection: Selection, runs: dict[str, list[Record]]) -> None:
        traces.clear_profile(self._folder, selection.host if not selection.matching else None, selection.matching)
        of_runs = _text_of([record.data for run in runs.values() for record in run])
        traces.clear_downloads(self._folder, lambda name, source: name in of_runs or selection.picks_file(name, source))
        spared = {record.id for record in self._ledger.records.list("run")} - runs.keys()
        self._ledger.checkpoints.clear(spared)
