"""Stores one user's skills: those saved from runs or demonstrations, and their edits to those learned from history."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from asusual.core.errors import InputError
from asusual.core.skills import Skill
from asusual.core.text.templates import SLOT_PATTERN
from asusual.core.web.sites import is_on_sites
from asusual.memory.database import UserDatabase
from asusual.memory.database.records import Record
from asusual.memory.export_file import EXPORT_KIND_KEY, ExportLine, export_line, lines_of_kind, restore_lines

SKILL_RECORD_KIND = "skill"
"""A skill that was saved from a run or a demonstration."""
SKILL_STATE_RECORD_KIND = "skill_state"
"""The state of a learned skill that the history does not hold: the user's edits and the results of replays."""
SKILL_RECORD_KINDS = (SKILL_RECORD_KIND, SKILL_STATE_RECORD_KIND)
# Every request reads all saved skills. Beyond this many from runs, the least recently used is deleted.
MAX_RUN_SKILLS = 300
_STATE_FIELDS = {"name", "enabled", "successes", "failures", "failures_in_a_row"}


class SkillStore:
    def __init__(self, database: UserDatabase, excluded: Sequence[str] = ()) -> None:
        self._database = database
        self._excluded = excluded
        self._records = database.records

    def all(self) -> list[Skill]:
        return [*self._saved(), *self.learned()]

    def learned(self) -> list[Skill]:
        """Returns the skills learned from the history, with the user's edits applied and deleted ones left out."""
        states = {record.id: record.data for record in self._records.list(SKILL_STATE_RECORD_KIND)}
        return [
            _with_state(skill, states.get(skill.id, {}))
            for skill in self._database.sites.skills()
            if not states.get(skill.id, {}).get("deleted")
        ]

    def get(self, skill_id: str) -> Skill | None:
        return next((skill for skill in self.all() if skill.id == skill_id), None)

    def sites(self) -> set[str]:
        """Returns the sites of saved skills, which may not appear in the history."""
        return {skill.site for skill in self._saved()}

    def save(self, skill: Skill) -> None:
        """Saves a skill from a run. If it replaces one, as after a model's repair, edits and replay counts are kept."""
        if self._is_excluded(skill):
            return
        with self._database.transaction():
            saved = self._saved()
            if old := next((other for other in saved if other.id == skill.id), None):
                skill = skill.model_copy(update=old.model_dump(include=_STATE_FIELDS - {"failures_in_a_row"}))
            self._put(skill)
            for stale in [other for other in saved if other.source == "run" and other.id != skill.id][
                MAX_RUN_SKILLS - 1 :
            ]:
                self._records.delete(SKILL_RECORD_KIND, stale.id)

    def save_demonstrated(self, skill: Skill) -> None:
        """Saves a demonstrated skill, replacing any with the same name on that site."""
        if self._is_excluded(skill):
            raise InputError("No skill was kept: that showing was on a site in ASUSUAL_EXCLUDED_SITES.")
        with self._database.transaction():
            for old in self.find_name_conflicts(skill):
                self._records.delete(SKILL_RECORD_KIND, old.id)
            self._put(skill)

    def find_name_conflicts(self, skill: Skill) -> list[Skill]:
        """Returns the other saved skills with the same source and site whose names differ only in their slots."""

        def known_by(candidate: Skill) -> tuple[str, str, str]:
            return candidate.source, candidate.site, SLOT_PATTERN.sub("⟨⟩", candidate.name).casefold()

        return [other for other in self._saved() if other.id != skill.id and known_by(other) == known_by(skill)]

    def update(self, skill_id: str, changes: Callable[[Skill], dict[str, Any]]) -> Skill | None:
        """Applies the fields that `changes` returns for the skill. Returns the result, or None if there is no such
        skill.
        """
        with self._database.transaction():
            if (skill := self.get(skill_id)) is None:
                return None
            changed = changes(skill)
            if skill.source == "history":
                self._put_state(skill, changed)
            else:
                self._put(skill.model_copy(update=changed))
        return skill.model_copy(update=changed)

    def record_replay(self, skill_id: str, *, fitted: bool) -> None:
        if fitted:
            self.update(skill_id, lambda current: {"successes": current.successes + 1, "failures_in_a_row": 0})
        else:
            self.update(
                skill_id,
                lambda current: {"failures": current.failures + 1, "failures_in_a_row": current.failures_in_a_row + 1},
            )

    def delete(self, skill: Skill) -> None:
        """Deletes a skill. One from the history is marked as deleted, so that it is not learned again."""
        if skill.source == "history":
            self._put_state(skill, {"deleted": True})
        else:
            self._records.delete(SKILL_RECORD_KIND, skill.id)

    def records(self) -> list[Record]:
        return [record for kind in SKILL_RECORD_KINDS for record in self._records.list(kind)]

    def export_lines(self) -> Iterator[ExportLine]:
        return (export_line(record.kind, {"id": record.id, "data": record.data}) for record in reversed(self.records()))

    def restore(self, lines: Iterable[ExportLine]) -> int:
        """Restores the skills in an export, except those already stored. Returns how many lines were unreadable."""
        return restore_lines(lines_of_kind(lines, *SKILL_RECORD_KINDS), self._restore_line)

    def _restore_line(self, line: ExportLine) -> None:
        kind, skill_id, data = line[EXPORT_KIND_KEY], str(line["id"]), dict(line["data"])
        skill = Skill.model_validate(data if kind == SKILL_RECORD_KIND else {"id": skill_id, "name": "", **data})
        if skill.id != skill_id or (kind == SKILL_RECORD_KIND and (skill.source == "history" or not skill.steps)):
            raise ValueError("no export holds such a skill")
        if not (self._records.get(kind, skill_id) or self._is_excluded(skill)):
            validated = skill.model_dump(mode="json", exclude_unset=True, include=set(data))
            self._records.put(kind, skill_id, data | validated)

    def _is_excluded(self, skill: Skill) -> bool:
        urls = [skill.site, *(url for step in skill.steps if (url := step.then.address))]
        return any(is_on_sites(url, self._excluded) for url in urls)

    def _saved(self) -> list[Skill]:
        """Returns the saved skills, most recently used first. Damaged records are skipped."""
        return list(self._records.load(SKILL_RECORD_KIND, Skill).values())

    def _put(self, skill: Skill) -> None:
        self._records.put(SKILL_RECORD_KIND, skill.id, skill.model_dump(mode="json", exclude_defaults=True))

    def _put_state(self, skill: Skill, changed: dict[str, Any]) -> None:
        record = self._records.get(SKILL_STATE_RECORD_KIND, skill.id)
        # The site lets forgetting find the record. The support shows whether the user has repeated the routine since.
        state = {**(record.data if record else {}), "site": skill.site, "support": skill.support}
        self._records.put(SKILL_STATE_RECORD_KIND, skill.id, {"failures_in_a_row": 0} | state | changed)


def _with_state(skill: Skill, state: dict[str, Any]) -> Skill:
    """Applies a stored state to a skill. Failures in a row are reset once the user has repeated the routine."""
    done_since = skill.support > state.get("support", 0)
    fields = _STATE_FIELDS - {"failures_in_a_row"} if done_since else _STATE_FIELDS
    return skill.model_copy(update={name: state[name] for name in fields if name in state})
