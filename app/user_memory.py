"""`Memory`, the public interface to one user's history, habits, skills and documents.

It is a facade: the work is done in `asusual.memory` and `asusual.profile`. The graphs and the skill learner are
imported by the methods that use them, so that reading a memory starts quickly.
"""

import asyncio
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any

from asusual.core.documents import Document, Inference
from asusual.core.errors import InputError
from asusual.core.events import Event
from asusual.core.feedback import Feedback
from asusual.core.habits import ConstraintKind, ConstraintOp, ConstraintValue, Habit, ProfileEntry
from asusual.core.history import Episode, ExcludedSite, Exported, Forgotten, PastImport, ProfileChange
from asusual.core.skills import Skill
from asusual.core.utils.imports import preload
from asusual.core.web.browser_files import BROWSER_PROFILE_FOLDER
from asusual.memory.documents.recall import merge_matching_documents
from asusual.memory.export_file import write_export
from asusual.memory.forgetting.selection import ForgetSelection, parse_host
from asusual.memory.store import UserStore
from asusual.memory_imports import FilePath, MemoryImports
from asusual.profile.editor import ProfileEditor
from asusual.profile.ranking import search_profile_entries
from asusual.profile.skills import edit_skill, find_skill

DateLike = datetime | date | str


class Memory(MemoryImports):
    """One user's history and what was learned from it. Get one with `Agent.memory`.

    The methods that import history and documents are inherited from `MemoryImports`. All methods block; those that may
    take long have an async version whose name starts with `a`. A habit, skill or change can be named by any unique
    prefix of its id.
    """

    @property
    def _store(self) -> UserStore:
        return self._runtime.stores.user(self.user)

    def documents(self) -> list[Document]:
        """Returns the user's documents, newest first. `forget(ids=...)` removes one."""
        return self._store.documents.list()

    def research_profile(self, *, deleted: bool = False) -> list[Inference]:
        """Returns what a model has inferred from the documents, or with `deleted`, the entries that the user deleted.

        `edit_habit`, `delete_habit`, `restore_habit` and `reset_habit` also accept the id of such an entry.
        """
        return self._store.documents.profile(deleted=deleted)

    def habit_or_inference(self, id: str) -> Habit | Inference:
        """Returns the habit with this id, or else the research profile entry with it."""
        return self._store.inference_edits.find(id) if self._is_inference(id) else self.habit(id)

    def imports(self) -> list[PastImport]:
        """Returns the recent file imports that added something, newest first. `forget(ids=...)` undoes one."""
        return self._store.import_log.all()

    def excluded_sites(self) -> list[ExcludedSite]:
        """Returns the sites that are excluded from imports."""
        return self._store.excluded_sites.all()

    def exclude_site(self, site: str, *, subdomains: bool = True) -> None:
        """Excludes a site from later imports. What is already stored stays until `forget` removes it."""
        self._store.excluded_sites.add(ForgetSelection(site, subdomains=subdomains))

    def include_site(self, site: str) -> None:
        """Allows an excluded site in later imports again."""
        self._store.excluded_sites.remove(site)

    def events(self) -> list[Event]:
        """Returns every event in the history, oldest first."""
        return list(self._store.database.events.scan())

    async def aevents(self) -> list[Event]:
        """Async version of `events`."""
        return await asyncio.to_thread(self.events)

    def sites(self) -> dict[str, int]:
        """Returns the number of events on each site in the history."""
        return self._store.sites()

    def notices(self) -> list[str]:
        """Returns warnings about the state of the memory, such as episodes that could not be learned from."""
        return self._store.notices()

    def habits(self) -> list[Habit]:
        """Returns all habits with the user's edits applied, including those that are switched off."""
        return ProfileEditor(self._store).habits()

    async def ahabits(self) -> list[Habit]:
        """Async version of `habits`."""
        return await asyncio.to_thread(self.habits)

    def habit(self, habit_id: str) -> Habit:
        """Returns the habit with this id. Raises `InputError` unless exactly one matches."""
        return ProfileEditor(self._store).find(habit_id)

    def profile(self, site: str | None = None, *, about: str | None = None) -> list[ProfileEntry]:
        """Returns the habits in plain words, most useful first. `site` keeps only those that apply to that site.

        `about` keeps only those that contain its words or are closest to it in meaning, best match first.
        """
        entries = ProfileEditor(self._store).entries(site)
        return search_profile_entries(entries, about, self._runtime.embedder) if about else entries

    def evidence(self, event_ids: Sequence[str]) -> list[Event]:
        """Returns the events with these ids, oldest first. Habits, constraints and episodes cite events by id."""
        return self._store.events_by_id(event_ids)

    def remember(self, text: str) -> list[Habit]:
        """Saves the preferences stated in `text`, such as "my shoe size is 43", and returns them as habits.

        The user's words are stored as the evidence. Raises `InputError`, and saves nothing, if any part of the text is
        not understood as a preference.
        """
        return self._runtime.loop.call(self.aremember(text))

    async def aremember(self, text: str) -> list[Habit]:
        """Async version of `remember`."""
        await preload("asusual.graphs.agent.statements")
        from asusual.graphs.agent.statements import remember

        return await self._runtime.loop.acall(remember(self._runtime, self.user, text))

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
        """Adds a habit of the user's own, such as `add_habit("size", "M")`, and returns it.

        `kind` and `op` are inferred from the key and the value unless given. `site` and `topic` limit where it applies.
        """
        return ProfileEditor(self._store).add(key, value, kind, op, unit, site, topic)

    def edit_habit(
        self,
        habit_id: str,
        *,
        value: ConstraintValue | None = None,
        op: ConstraintOp | None = None,
        enabled: bool | None = None,
    ) -> Habit | Inference:
        """Changes a habit's value or operator, or switches it off or on. Later imports do not override the edit."""
        if self._is_inference(habit_id):
            return self._store.inference_edits.edit(habit_id, value, enabled)
        profile = ProfileEditor(self._store)
        return profile.edit(profile.find(habit_id), value, op, enabled)

    def delete_habit(self, habit_id: str) -> None:
        """Deletes a habit, and keeps it from being learned again. Its events stay until `forget` removes them."""
        if self._is_inference(habit_id):
            self._store.inference_edits.set_deleted(habit_id, True)
        else:
            ProfileEditor(self._store).delete(habit_id)

    def reset_habit(self, habit_id: str) -> None:
        """Undoes all edits of a habit, including its deletion, so that it reflects the history again."""
        if self._is_inference(habit_id):
            self._store.inference_edits.reset(habit_id)
        else:
            ProfileEditor(self._store).reset(habit_id)

    def is_learned(self, habit_id: str) -> bool:
        """Returns whether a habit was learned from the history. If it was not, `reset_habit` removes it."""
        return self._store.is_learned(self.habit(habit_id).id)

    def deleted_habits(self) -> list[Habit]:
        """Returns the deleted habits, most recently deleted first."""
        return self._store.deleted_habits()

    def restore_habit(self, habit_id: str) -> Habit | Inference:
        """Restores a deleted habit as it was when it was deleted."""
        if self._is_inference(habit_id):
            return self._store.inference_edits.set_deleted(habit_id, False)
        return ProfileEditor(self._store).restore(habit_id)

    def changes(self, limit: int | None = None) -> list[ProfileChange]:
        """Returns the user's recent changes to habits and skills, newest first."""
        return self._store.change_log.all(limit)

    def undo(self, change_id: str | None = None) -> ProfileChange:
        """Undoes a change, by default the latest that can be undone. Returns the undo, which is itself a change."""
        return ProfileEditor(self._store).undo(change_id)

    def browser_profile(self) -> Path:
        """Returns the folder of the user's browser profile, whose logins a run uses with `profile=True`."""
        return self._store.folder / BROWSER_PROFILE_FOLDER

    def skills(self) -> list[Skill]:
        """Returns all skills, including those that are switched off.

        Skills from runs and demonstrations come first, most recently used first. Those from the history follow.
        """
        return self._store.skills()

    def skill(self, skill_id: str) -> Skill:
        """Returns the skill with this id. Raises `InputError` unless exactly one matches."""
        return find_skill(self._store, skill_id)

    def edit_skill(self, skill_id: str, *, name: str | None = None, enabled: bool | None = None) -> Skill:
        """Renames a skill, or switches it off or on. Switching it on also revives one retired for repeated failures.

        A demonstrated skill is requested by its name, so renaming it changes which requests use it.
        """
        return edit_skill(self._store, skill_id, name, enabled)

    def delete_skill(self, skill_id: str) -> None:
        """Deletes a skill. One from the history is not learned again. Its events stay until `forget` removes them."""
        with self._store.profile_change():
            self._store.skill_store.delete(self.skill(skill_id))

    def teach(self, name: str, events: Iterable[Event | dict[str, Any]]) -> Skill:
        """Saves a demonstration as a skill, replacing any demonstrated skill of the same name.

        `name` is the request that will run it, such as "log 2 kg of plums". Values that appear in the name may differ
        in later requests. If the events are also in the history, forgetting any of them deletes the skill.
        """
        from asusual.memory.skills.from_demonstration import skill_from_demonstration

        skill = skill_from_demonstration(name, events, self._store.database.events.scan)
        with self._store.profile_change():
            self._store.skill_store.save_demonstrated(skill)
        return self.skill(skill.id)

    def feedback(self) -> list[Feedback]:
        """Returns the user's feedback on their runs, oldest first."""
        return self._store.feedback()

    def recall(self, request: str, k: int = 5, now: datetime | None = None) -> list[Episode]:
        """Returns the `k` episodes and documents that best match the request by meaning, words and time.

        Expressions such as "yesterday" are read relative to `now`, in its time zone.
        """
        if not request.strip():
            raise InputError("The request is empty. Say what to recall.")
        if k < 1:
            raise InputError(f"k is {k}. Ask for at least one episode.")
        return merge_matching_documents(self._store.recall(request, k, now), self._store.documents, request, k)

    async def arecall(self, request: str, k: int = 5, now: datetime | None = None) -> list[Episode]:
        """Async version of `recall`."""
        return await asyncio.to_thread(self.recall, request, k, now)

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
        """Permanently deletes the events that meet all the given conditions, and everything derived from them.

        `site` includes its subdomains unless `subdomains` is false. `matching` is case-insensitive, and matches any
        part of a URL, title or text unless `whole_words` is set. `after` is inclusive, and a time without a zone is in
        the configured zone. `ids` may name events, episodes, imports or documents. Events on `keep_sites` are spared.

        With a site, `with_searches` also deletes the searches that led to it, and `exclude` excludes it from later
        imports. `dry_run` reports what would be deleted, and deletes nothing.
        """
        selection = ForgetSelection(
            site,
            matching,
            self._parse_time(before),
            self._parse_time(after),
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
        """Async version of `forget`."""
        conditions = (site, before, matching, everything)
        return await asyncio.to_thread(self.forget, *conditions, after=after, dry_run=dry_run, **options)

    def export(self, path: FilePath, *, screenshots: bool = False) -> Exported:
        """Writes the events, documents, skills and edits to a JSON Lines file that `import_file` can read back.

        Only its owner can read the file. Damaged rows are skipped, and counted in the result.
        """
        counts = Exported()
        write_export(Path(path).expanduser(), self._store.export_lines(counts, screenshots=screenshots))
        return counts

    async def aexport(self, path: FilePath, *, screenshots: bool = False) -> Exported:
        """Async version of `export`."""
        return await asyncio.to_thread(self.export, path, screenshots=screenshots)

    def _is_inference(self, prefix: str) -> bool:
        """Returns whether an id names a research profile entry. A prefix that also fits a habit means the habit."""
        store = self._store
        return store.inference_edits.has(prefix) and not any(habit.id.startswith(prefix) for habit in store.habits())

    def _parse_time(self, value: DateLike | None) -> datetime | None:
        if value is None:
            return None
        try:
            moment = datetime.fromisoformat(str(value).strip())
        except ValueError:
            raise InputError(f"“{value}” is not a time. Write it as 2025-03-31 or 2025-03-31T18:00.") from None
        return moment if moment.tzinfo else moment.replace(tzinfo=self._runtime.settings.zone)


def _as_list(values: Iterable[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)
