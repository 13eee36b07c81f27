"""What a forgetting does to skills."""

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
    """`doomed` are the ids of the events that go, `sites` are their sites, and `runs` are the ids of the runs."""

    def __init__(
        self, ledger: UserDatabase, selection: ForgetSelection, doomed: set[str], sites: set[str], runs: Collection[str]
    ) -> None:
        self._selection, self._doomed, self._runs = selection, doomed, runs
        self._is_emptied = cache(
            lambda site: all(event.id in doomed for event in ledger.events.latest(len(doomed) + 1, site))
        )
        self._sites = sites
        kept = list(filter(self.selects_saved_skill, ledger.records.list(SKILL_RECORD_KIND)))
        self.changes: list[tuple[Record, dict[str, Any] | None]] = [(record, None) for record in kept]
        """The records to change, each with what is left of it."""
        self.changes += self._states(ledger.records.list(SKILL_STATE_RECORD_KIND))
        self.names = [f"{record.data.get('name')}, on {record.data.get('site')}" for record in kept]
        with suppress(ValueError):  # what was learned of a site may be damaged, and is only listed here
            learned = filter(self._is_learned_skill_gone, SkillStore(ledger).learned())
            self.names += [f"{skill.name}, on {skill.site}" for skill in learned]

    def selects_saved_skill(self, record: Record) -> bool:
        """It was made from a forgotten run or event, or meets the conditions itself."""
        texts, made = list(record_texts(record.data)), record.updated
        with suppress(ValueError):
            made = Skill.model_validate(record.data).last_seen or made
        is_in_time = self._selection.matches_time(made if made.tzinfo else made.replace(tzinfo=UTC))
        is_spared = record.data.get("site") in self._selection.keep_sites
        is_picked = is_in_time and not is_spared and self._selection.matches_text("\n".join(texts))
        return is_picked or any(text in self._doomed or text in self._runs for text in texts)

    def _is_learned_skill_gone(self, skill: Skill) -> bool:
        """Any other is learned again from the doings that are left."""
        is_all_cited = skill.support <= len(skill.evidence) and self._doomed.issuperset(skill.evidence)
        return skill.site in self._sites and (is_all_cited or self._is_emptied(skill.site))

    def _states(self, records: list[Record]) -> Iterator[tuple[Record, dict[str, Any] | None]]:
        """While its site has a history, a skill that was switched off or deleted must not come back."""
        selection = self._selection
        for record in records:
            site, name = record.data.get("site"), record.data.get("name") or ""
            is_named = selection.patterns and selection.matches_text(f"//{site}/\n{name}")
            if (is_named or site in self._sites) and self._is_emptied(site):
                yield record, None
            elif is_named and selection.matching and name and selection.matches_time(record.updated):
                yield record, {key: value for key, value in record.data.items() if key != "name"}
