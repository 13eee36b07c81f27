"""Finds the skills that are affected when part of the history is forgotten."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC
from functools import cache
from typing import Any

from asusual.core.skills import Skill
from asusual.memory.database import UserDatabase
from asusual.memory.database.records import Record
from asusual.memory.forgetting.selection import ForgetSelection, record_texts
from asusual.memory.skills.store import SKILL_RECORD_KIND, SKILL_STATE_RECORD_KIND, SkillStore


class SkillsToForget:
    """The changes that one forget operation makes to skill records, and the names of the skills that it removes.

    `event_ids` and `runs` identify the events and runs to be deleted, and `sites` are those events' sites.
    """

    def __init__(
        self,
        database: UserDatabase,
        selection: ForgetSelection,
        event_ids: set[str],
        sites: set[str],
        runs: Collection[str],
    ) -> None:
        self._selection, self._event_ids, self._runs = selection, event_ids, runs
        self._is_emptied = cache(
            lambda site: all(event.id in event_ids for event in database.events.latest(len(event_ids) + 1, site))
        )
        self._sites = sites
        saved = list(filter(self.selects_saved_skill, database.records.list(SKILL_RECORD_KIND)))
        self.changes: list[tuple[Record, dict[str, Any] | None]] = [(record, None) for record in saved]
        """The records to change, each with its new data, or None to delete it."""
        self.changes += self._states(database.records.list(SKILL_STATE_RECORD_KIND))
        self.names = [f"{record.data.get('name')}, on {record.data.get('site')}" for record in saved]
        with suppress(ValueError):  # damaged learned skills must not block forgetting; they are only listed here
            learned = filter(self._is_learned_skill_gone, SkillStore(database).learned())
            self.names += [f"{skill.name}, on {skill.site}" for skill in learned]

    def selects_saved_skill(self, record: Record) -> bool:
        """Returns whether a saved skill came from a forgotten run or event, or itself matches the selection."""
        texts, created = list(record_texts(record.data)), record.updated
        with suppress(ValueError):
            created = Skill.model_validate(record.data).last_seen or created
        is_in_time = self._selection.matches_time(created if created.tzinfo else created.replace(tzinfo=UTC))
        is_spared = record.data.get("site") in self._selection.keep_sites
        is_selected = is_in_time and not is_spared and self._selection.matches_text("\n".join(texts))
        return is_selected or any(text in self._event_ids or text in self._runs for text in texts)

    def _is_learned_skill_gone(self, skill: Skill) -> bool:
        """Returns whether all the skill's evidence is deleted. Otherwise it is learned again from what remains."""
        is_all_cited = skill.support <= len(skill.evidence) and self._event_ids.issuperset(skill.evidence)
        return skill.site in self._sites and (is_all_cited or self._is_emptied(skill.site))

    def _states(self, records: list[Record]) -> Iterator[tuple[Record, dict[str, Any] | None]]:
        """Yields the changes to the state records of learned skills.

        While a site still has history, only the skill's name is removed, so that a disabled or deleted skill does not
        come back.
        """
        selection = self._selection
        for record in records:
            site, name = record.data.get("site"), record.data.get("name") or ""
            is_named = selection.patterns and selection.matches_text(f"//{site}/\n{name}")
            if (is_named or site in self._sites) and self._is_emptied(site):
                yield record, None
            elif is_named and selection.matching and name and selection.matches_time(record.updated):
                yield record, {key: value for key, value in record.data.items() if key != "name"}
