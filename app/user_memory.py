"""One user's memory, as `agent.memory(user)` gives it.

The graphs and the skill learner are imported by the methods that use them, so that reading a memory starts quickly.
"""

import asyncio
import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal

from asusual.core.documents import Document, Inference
from asusual.core.errors import HistoryFileError, InputError
from asusual.core.events import Event, ImportReport, ModelCost
from asusual.core.feedback import Feedback
from asusual.core.habits import ConstraintKind, ConstraintOp, ConstraintValue, Habit, ProfileEntry
from asusual.core.history import Episode, ExcludedSite, Exported, Forgotten, PastImport, ProfileChange
from asusual.core.skills import Skill
from asusual.core.utils.imports import preload
from asusual.graphs.ingest_options import INGEST_OPTIONS_KEY, IngestOptions
from asusual.graphs.runtime import AgentRuntime
from asusual.memory.documents.recall import merge_matching_documents
from asusual.memory.forgetting.selection import ForgetSelection, parse_host
from asusual.memory.importers.watcher import HistoryWatcher
from asusual.memory.store import UserStore
from asusual.profile.editor import ProfileEditor
from asusual.profile.ranking import search_profile_entries

FilePath = str | os.PathLike[str]
DateLike = datetime | date | str


class Memory:
    """Its methods block. Those that may take long have an async form, whose name starts with `a`."""

    def __init__(self, runtime: AgentRuntime, user: str) -> None:
        self._runtime = runtime
        self.user = user

    @property
    def _store(self) -> UserStore:
        return self._runtime.stores.user(self.user)

    def import_file(
        self,
        path: FilePath,
        *,
        date_order: Literal["dmy", "mdy"] | None = None,
        profile: str | None = None,
        progress: Callable[[float, int], None] | None = None,
        learning: Callable[[str, float], None] | None = None,
        estimate: Callable[[ModelCost], object] | None = None,
        import_id: str | None = None,
    ) -> ImportReport:
        """Reads a history file, folder or zip of any known format, and learns from what is new in it.

        `profile` picks one person's rows from a household's file.
        `progress` is told the share read and the rows so far; then `learning`, each stage and the share of it done.
        `estimate` is told what the model would cost, before it is called; if it returns False, nothing is spent.
        `import_id` names it in `imports`, for a caller that may stop it and so get no report.
        """
        work = self.aimport_file(
            path,
            date_order=date_order,
            profile=profile,
            progress=progress,
            learning=learning,
            estimate=estimate,
            import_id=import_id,
        )
        return self._runtime.loop.call(work)

    def watch(
        self,
        *paths: FilePath,
        every: float = 60,
        stop: threading.Event | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        profile: str | None = None,
        estimate: Callable[[ModelCost], object] | None = None,
    ) -> Iterator[tuple[str, ImportReport]]:
        """Imports the paths, and then whatever is new in them, looking `every` so many seconds until `stop` is set.

        It works while it is iterated over, and yields each path that was read with its report. A path that cannot be
        read, such as a zip that is still arriving, gives a report with the cause as a notice, and is still watched.
        """
        if not paths or not 0 < every <= threading.TIMEOUT_MAX:
            raise InputError("Give at least one path to watch, and a number of seconds above 0.")
        watched, stop = [HistoryWatcher(os.fspath(path)) for path in paths], stop or threading.Event()
        while not stop.is_set():
            for it in filter(HistoryWatcher.has_changed, watched):
                caller = IngestOptions(path=it.path, watched=it, on_estimate=estimate)
                work = self._ingest(caller, date_order=date_order, profile=profile)
                try:
                    report = self._runtime.loop.call(work)
                except HistoryFileError as error:
                    report = ImportReport(format="", notices=[str(error)])
                yield it.path, report
            stop.wait(every)

    def add(self, events: Iterable[Event | dict[str, Any]]) -> ImportReport:
        """The same as an import, from code."""
        return self._runtime.loop.call(self.aadd(events))

    def add_documents(
        self,
        paths: FilePath | Iterable[FilePath],
        *,
        learning: Callable[[str, float], None] | None = None,
        estimate: Callable[[ModelCost], object] | None = None,
    ) -> ImportReport:
        """Keeps PDF, Markdown, text and HTML files, and folders or zips of them. A model updates the research profile.

        Each file that cannot be read is in the report's `examples`, with the cause; if none can be, it raises
        `DocumentError`. `learning` and `estimate` are as for an import.
        """
        return self._runtime.loop.call(self.aadd_documents(paths, learning=learning, estimate=estimate))

    def documents(self) -> list[Document]:
        """Newest first. `forget(ids=...)` removes one."""
        return self._store.documents.list()

    def research_profile(self, *, deleted: bool = False) -> list[Inference]:
        """What a model has inferred from the documents, or the entries that the user has `deleted`.

        The methods that edit, delete, restore and reset a habit also take the id of an entry.
        """
        return self._store.documents.profile(deleted=deleted)

    def make_research_profile(self, estimate: Callable[[ModelCost], object] | None = None) -> ImportReport:
        """Has the model read the documents that it has not read yet. `estimate` is as for an import."""
        return self._runtime.loop.call(
            self._ingest(IngestOptions(documents=[], on_estimate=estimate, resumes_model=True))
        )

    def habit_or_inference(self, id: str) -> Habit | Inference:
        """The habit, or else the entry of the research profile, whose id starts so."""
        return self._store.inference_edits.find(id) if self._is_inference(id) else self.habit(id)

    def describe(self, estimate: Callable[[ModelCost], object] | None = None) -> ImportReport:
        """Has the model do what imports have left for later, within the same cap. `estimate` is as for an import."""
        return self._runtime.loop.call(self.adescribe(estimate))

    def imports(self) -> list[PastImport]:
        """The recent imports of files that added something, newest first. `forget(ids=...)` takes one back."""
        return self._store.import_log.all()

    def excluded_sites(self) -> list[ExcludedSite]:
        """The sites that this user keeps out of imports."""
        return self._store.excluded_sites.all()

    def exclude_site(self, site: str, *, subdomains: bool = True) -> None:
        """Keeps a site out of later imports. What is stored of it stays: `forget` removes that."""
        self._store.excluded_sites.add(ForgetSelection(site, subdomains=subdomains))

    def include_site(self, site: str) -> None:
        """Lets an excluded site into later imports again."""
        self._store.excluded_sites.remove(site)

    def events(self) -> list[Event]:
        """Oldest first."""
        return list(self._store.database.events.scan())

    def sites(self) -> dict[str, int]:
        """Every site in the history, with its number of events."""
        return self._store.sites()

    def notices(self) -> list[str]:
        """What the user should know of the memory's state, such as sittings that could not be learned from."""
        return self._store.notices()

    def habits(self) -> list[Habit]:
        """With the user's edits applied; those switched off are included."""
        return ProfileEditor(self._store).habits()

    def habit(self, habit_id: str) -> Habit:
        """Here and below, the start of an id will do."""
        return ProfileEditor(self._store).find(habit_id)

    def profile(self, site: str | None = None, *, about: str | None = None) -> list[ProfileEntry]:
        """The habits in plain words, the most useful first: all, or those that hold on one site.

        `about` keeps those that hold its words or are nearest to it in meaning, the best match first.
        """
        entries = ProfileEditor(self._store).entries(site)
        return search_profile_entries(entries, about, self._runtime.embedder) if about else entries

    def evidence(self, event_ids: Sequence[str]) -> list[Event]:
        """The events that a habit, a constraint or an episode cites, oldest first."""
        return self._store.events_by_id(event_ids)

    def remember(self, text: str) -> list[Habit]:
        """Keeps the preferences that the user states, such as "my shoe size is 43", with their words as evidence.

        Raises `InputError`, and keeps nothing, if any of the text is not understood as one.
        """
        return self._runtime.loop.call(self.aremember(text))

    def add_habit(
        self,
        key: str,
        value: ConstraintValue,
        *,
        kind: ConstraintKind | None = None,
        op: ConstraintOp | None = None,
        unit: str | None = None,
        site: str | None = None,
        topic: str | None = None,
    ) -> Habit:
        """A habit on the user's own word. Without `kind` and `op`, they are read from the key and the value."""
        return ProfileEditor(self._store).add(key, value, kind, op, unit, site, topic)

    def edit_habit(
        self,
        habit_id: str,
        *,
        value: ConstraintValue | None = None,
        op: ConstraintOp | None = None,
        enabled: bool | None = None,
    ) -> Habit | Inference:
        """Changes a habit or switches it off or on. The edit outlasts imports, and beats what they show."""
        if self._is_inference(habit_id):
            return self._store.inference_edits.edit(habit_id, value, enabled)
        profile = ProfileEditor(self._store)
        return profile.edit(profile.find(habit_id), value, op, enabled)

    def delete_habit(self, habit_id: str) -> None:
        """It is not learned again. Its events stay: `forget` removes those."""
        if self._is_inference(habit_id):
            self._store.inference_edits.set_deleted(habit_id, True)
        else:
            ProfileEditor(self._store).delete(habit_id)

    def reset_habit(self, habit_id: str) -> None:
        """Undoes every edit of a habit, and its deletion: back to what the history says."""
        (self._store.inference_edits if self._is_inference(habit_id) else ProfileEditor(self._store)).reset(habit_id)

    def is_learned(self, habit_id: str) -> bool:
        """Whether the history says anything about a habit. If not, `reset_habit` removes it."""
        return self._store.is_learned(self.habit(habit_id).id)

    def deleted_habits(self) -> list[Habit]:
        """The latest first."""
        return self._store.deleted_habits()

    def restore_habit(self, habit_id: str) -> Habit | Inference:
        """Brings a deleted habit back as it was."""
        if self._is_inference(habit_id):
            return self._store.inference_edits.set_deleted(habit_id, False)
        return ProfileEditor(self._store).restore(habit_id)

    def changes(self, limit: int | None = None) -> list[ProfileChange]:
        """The user's recent changes to habits and skills, in plain words, newest first."""
        return self._store.change_log.all(limit)

    def undo(self, change_id: str | None = None) -> ProfileChange:
        """Takes back one change, or else the latest that still stands. Returns the undo, which is a change too."""
        return ProfileEditor(self._store).undo(change_id)

    def browser_profile(self) -> Path:
        """The folder of the user's own browser profile, which keeps the logins that runs may use."""
        return self._store.folder / "profile"

    def skills(self) -> list[Skill]:
        """Those kept from runs or shown, last used first, and then the history's. Those switched off are included."""
        return self._store.skills()

    def skill(self, skill_id: str) -> Skill:
        """Here and below, the start of an id will do."""
        found = [each for each in self.skills() if skill_id.strip() and each.id.startswith(skill_id.strip())]
        if len(found) != 1:
            fault = f"{len(found)} skills have ids that start with" if found else "There is no skill"
            raise InputError(f"{fault} “{skill_id}”. To list them: asusual skills")
        return found[0]

    def edit_skill(self, skill_id: str, *, name: str | None = None, enabled: bool | None = None) -> Skill:
        """Renames it, or switches it off or on. Switching on also brings back one that was retired.

        One that was shown is asked for by its new name from then on.
        """
        from asusual.memory.skills.from_demonstration import skill_fields_from_name, validate_skill_name

        skill, changes = self.skill(skill_id), dict[str, Any]()
        if name is not None:
            changes["name"] = validate_skill_name(name)
        if name is not None and skill.source == "shown":
            changes = skill_fields_from_name(skill, changes["name"])
            if taken := self._store.skill_store.find_name_conflicts(skill.model_copy(update=changes)):
                raise InputError(f"Another skill for {skill.site} is called “{taken[0].name}”. Choose another name.")
        if enabled is not None:
            changes |= {"enabled": enabled, "failures_in_a_row": 0}
        with self._store.profile_change():
            return self._store.skill_store.update(skill.id, lambda _: changes) or skill

    def delete_skill(self, skill_id: str) -> None:
        """One from the history is not learned again. Its events stay: `forget` removes those."""
        with self._store.profile_change():
            self._store.skill_store.delete(self.skill(skill_id))

    def teach(self, name: str, events: Iterable[Event | dict[str, Any]]) -> Skill:
        """Keeps one showing as a skill. `name` is what the user will ask for, with any values that may differ.

        It replaces one that was shown under that name. If the events have been added, forgetting any takes it too.
        """
        from asusual.memory.skills.from_demonstration import skill_from_demonstration

        skill = skill_from_demonstration(name, events, self._store.database.events.scan)
        with self._store.profile_change():
            self._store.skill_store.save_demonstrated(skill)
        return self.skill(skill.id)

    def feedback(self) -> list[Feedback]:
        """All that the user has said of their runs, oldest first."""
        return self._store.feedback()

    def recall(self, request: str, k: int = 5, now: datetime | None = None) -> list[Episode]:
        """The episodes and documents that match best. `now` carries the time zone in which "yesterday" is read."""
        if not request.strip():
            raise InputError("The request is empty. Say what to recall.")
        if k < 1:
            raise InputError(f"k is {k}. Ask for at least one episode.")
        return merge_matching_documents(self._store.recall(request, k, now), self._store.documents, request, k)

    def forget(
        self,
        site: str | None = None,
        before: DateLike | None = None,
        matching: str | None = None,
        everything: bool = False,
        *,
        after: DateLike | None = None,
        dry_run: bool = False,
        ids: Iterable[str] | None = None,
        subdomains: bool = True,
        whole_words: bool = False,
        keep_sites: Iterable[str] = (),
        with_searches: bool = False,
        exclude: bool = False,
    ) -> Forgotten:
        """Removes for good the events that meet every condition given, and all that was made from them.

        `site` covers its subdomains, unless `subdomains` is false. `matching` is any part of a URL, title or text, in
        any case, or only `whole_words`. A time without a zone is the user's own; `after` includes the time itself.
        `ids` are of events, episodes, imports or documents. Events on `keep_sites` stay. With a site,
        `with_searches` adds the searches that led to it, and `exclude` keeps it out of later imports. `dry_run` only
        lists what would go.
        """
        selection = ForgetSelection(
            site,
            matching,
            self._moment(before),
            self._moment(after),
            ids=None if ids is None else frozenset(_as_list(ids)),
            subdomains=subdomains or not site,
            whole_words=whole_words and bool(matching),
            keep_sites=frozenset(map(parse_host, _as_list(keep_sites))),
            with_searches=with_searches,
        )
        if not (selection.has_conditions or everything):
            raise InputError("Say what to forget: a site, a time, some text, or everything.")
        if not site and (exclude or (with_searches and ids is None)):
            raise InputError("Name the site whose searches are to go, or that is to be kept out of imports.")
        if everything and not selection.is_everything:
            raise InputError("Forget either everything or a part of it, not both.")
        return self._runtime.stores.forget(self.user, selection, dry_run=dry_run, exclude=exclude)

    def export(self, path: FilePath, *, screenshots: bool = False) -> Exported:
        """Writes the events, documents, skills and edits as JSON Lines, for its owner alone to read.

        It skips damaged rows. Screenshots are left out unless they are asked for.
        """
        target, counts = Path(path).expanduser(), Exported()
        lines = (f"{line}\n" for line in self._store.export_lines(counts, screenshots=screenshots))
        try:
            if target.exists() and not target.is_file():
                with target.open("w", encoding="utf-8") as stream:
                    stream.writelines(lines)
                return counts
            # An earlier export stays whole until this one is.
            with tempfile.TemporaryDirectory(dir=target.resolve().parent) as folder:
                draft = Path(folder) / "export"
                draft.touch(mode=0o600)
                with draft.open("w", encoding="utf-8", newline="\n") as stream:
                    stream.writelines(lines)
                draft.replace(target.resolve())
        except OSError as error:
            raise InputError(f"{target} cannot be written: {error.strerror}. Choose another place.") from error
        return counts

    async def aimport_file(
        self,
        path: FilePath,
        *,
        date_order: Literal["dmy", "mdy"] | None = None,
        profile: str | None = None,
        progress: Callable[[float, int], None] | None = None,
        learning: Callable[[str, float], None] | None = None,
        estimate: Callable[[ModelCost], object] | None = None,
        import_id: str | None = None,
    ) -> ImportReport:
        caller = IngestOptions(
            path=os.fspath(path),
            on_read_progress=progress,
            on_learn_progress=learning,
            on_estimate=estimate,
            import_id=import_id,
        )
        return await self._ingest(caller, date_order=date_order, profile=profile)

    async def aadd(self, events: Iterable[Event | dict[str, Any]]) -> ImportReport:
        return await self._ingest(IngestOptions(events=events))

    async def aadd_documents(
        self,
        paths: FilePath | Iterable[FilePath],
        *,
        learning: Callable[[str, float], None] | None = None,
        estimate: Callable[[ModelCost], object] | None = None,
    ) -> ImportReport:
        try:
            given = [os.fsdecode(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        except TypeError as error:
            raise InputError(f"Give the paths of files or folders: {error}.") from None
        return await self._ingest(IngestOptions(documents=given, on_learn_progress=learning, on_estimate=estimate))

    async def adescribe(self, estimate: Callable[[ModelCost], object] | None = None) -> ImportReport:
        return await self._ingest(IngestOptions(events=[], on_estimate=estimate, resumes_model=True))

    async def aevents(self) -> list[Event]:
        return await asyncio.to_thread(self.events)

    async def ahabits(self) -> list[Habit]:
        return await asyncio.to_thread(self.habits)

    async def aremember(self, text: str) -> list[Habit]:
        await preload("asusual.graphs.agent.statements")
        from asusual.graphs.agent.statements import remember

        return await self._runtime.loop.acall(remember(self._runtime, self.user, text))

    async def arecall(self, request: str, k: int = 5, now: datetime | None = None) -> list[Episode]:
        return await asyncio.to_thread(self.recall, request, k, now)

    async def aforget(
        self,
        site: str | None = None,
        before: DateLike | None = None,
        matching: str | None = None,
        everything: bool = False,
        *,
        after: DateLike | None = None,
        dry_run: bool = False,
        **options: Any,
    ) -> Forgotten:
        conditions = (site, before, matching, everything)
        return await asyncio.to_thread(self.forget, *conditions, after=after, dry_run=dry_run, **options)

    async def aexport(self, path: FilePath, *, screenshots: bool = False) -> Exported:
        return await asyncio.to_thread(self.export, path, screenshots=screenshots)

    def _is_inference(self, id: str) -> bool:
        """If the start of an id fits both, it means the habit."""
        store = self._store
        return store.inference_edits.has(id) and not any(habit.id.startswith(id) for habit in store.habits())

    def _moment(self, given: DateLike | None) -> datetime | None:
        if given is None:
            return None
        try:
            moment = datetime.fromisoformat(str(given).strip())
        except ValueError:
            raise InputError(f"“{given}” is not a time. Write it as 2025-03-31 or 2025-03-31T18:00.") from None
        return moment if moment.tzinfo else moment.replace(tzinfo=self._runtime.settings.zone)

    async def _ingest(self, caller: IngestOptions, **given: Any) -> ImportReport:
        await preload("asusual.graphs.ingest")
        from asusual.graphs.ingest import build_ingest_graph

        graph = await asyncio.to_thread(build_ingest_graph, self._runtime)
        state = await graph.ainvoke({"user": self.user, **given}, {"configurable": {INGEST_OPTIONS_KEY: caller}})
        return ImportReport.model_validate(state["report"])


def _as_list(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
