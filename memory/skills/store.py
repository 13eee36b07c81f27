"""One user's skills: those learned from the history, those kept from runs or shown, and the user's word on each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from asusual.core.errors import InputError
from asusual.core.skills import Skill
from asusual.core.text.templates import SLOT_PATTERN
from asusual.core.web.sites import is_on_sites
from asusual.memory.database import UserDatabase
from asusual.memory.database.records import Record

SKILL_RECORD_KIND = "skill"
"""A skill that was kept from a run, or shown."""
SKILL_STATE_RECORD_KIND = "skill_state"
"""What is known of a learned skill apart from the history: the user's edits, and how its replays went."""
SKILL_RECORD_KINDS = (SKILL_RECORD_KIND, SKILL_STATE_RECORD_KIND)
# Every request reads them all. Beyond this many, the one from a run that was last used longest ago goes.
MAX_RUN_SKILLS = 300
_STATE_FIELDS = {"name", "enabled", "successes", "failures", "failures_in_a_row"}


class SkillStore:
    def __init__(self, ledger: UserDatabase, excluded: Sequence[str] = ()) -> None:
        self._ledger = ledger
        self._excluded = excluded
        self._records = ledger.records

    def all(self) -> list[Skill]:
        return [*self._kept(), *self.learned()]

    def learned(self) -> list[Skill]:
        states = {record.id: record.data for record in self._records.list(SKILL_STATE_RECORD_KIND)}
        return [
            _with_state(skill, states.get(skill.id, {}))
            for skill in self._ledger.sites.skills()
            if not states.get(skill.id, {}).get("deleted")
        ]

    def get(self, id: str) -> Skill | None:
        return next((skill for skill in self.all() if skill.id == id), None)

    def sites(self) -> set[str]:
        """Those that the history may not know."""
        return {skill.site for skill in self._kept()}

    def save(self, skill: Skill) -> None:
        """One that is kept again, as when a model has mended it, holds on to the user's edits and its counts."""
        if self._is_excluded(skill):
            return
        with self._ledger.transaction():
            kept = self._kept()
            if old := next((each for each in kept if each.id == skill.id), None):
                skill = skill.model_copy(update=old.model_dump(include=_STATE_FIELDS - {"failures_in_a_row"}))
            self._put(skill)
            for stale in [each for each in kept if each.source == "run" and each.id != skill.id][MAX_RUN_SKILLS - 1 :]:
                self._records.delete(SKILL_RECORD_KIND, stale.id)

    def save_demonstrated(self, skill: Skill) -> None:
        """It takes the place of one that was shown on that site under the same name."""
        if self._is_excluded(skill):
            raise InputError("No skill was kept: that showing was on a site in ASUSUAL_EXCLUDED_SITES.")
        with self._ledger.transaction():
            for old in self.find_name_conflicts(skill):
                self._records.delete(SKILL_RECORD_KIND, old.id)
            self._put(skill)

    def find_name_conflicts(self, skill: Skill) -> list[Skill]:
        """The other shown skills that a request could not tell from this one."""

        def known_by(it: Skill) -> tuple[str, str, str]:
            return it.source, it.site, SLOT_PATTERN.sub("⟨⟩", it.name).casefold()

        return [each for each in self._kept() if each.id != skill.id and known_by(each) == known_by(skill)]

    def update(self, id: str, changes: Callable[[Skill], dict[str, Any]]) -> Skill | None:
        with self._ledger.transaction():
            if (skill := self.get(id)) is None:
                return None
            changed = changes(skill)
            if skill.source == "history":
                self._put_state(skill, changed)
            else:
                self._put(skill.model_copy(update=changed))
        return skill.model_copy(update=changed)

    def record_replay(self, id: str, *, fitted: bool) -> None:
        if fitted:
            self.update(id, lambda it: {"successes": it.successes + 1, "failures_in_a_row": 0})
        else:
            self.update(id, lambda it: {"failures": it.failures + 1, "failures_in_a_row": it.failures_in_a_row + 1})

    def delete(self, skill: Skill) -> None:
        """One from the history is not learned again."""
        if skill.source == "history":
            self._put_state(skill, {"deleted": True})
        else:
            self._records.delete(SKILL_RECORD_KIND, skill.id)

    def records(self) -> list[Record]:
        return [record for kind in SKILL_RECORD_KINDS for record in self._records.list(kind)]

    def export_lines(self) -> Iterator[dict[str, Any]]:
        return ({"asusual": each.kind, "id": each.id, "data": each.data} for each in reversed(self.records()))

    def restore(self, lines: Iterable[dict[str, Any]]) -> int:
        """Takes in an export's skills, except those that are here already. Returns how many were unreadable."""
        unreadable = 0
        for line in (each for each in lines if each.get("asusual") in SKILL_RECORD_KINDS):
            try:
                kind, id, data = line["asusual"], str(line["id"]), dict(line["data"])
                skill = Skill.model_validate(data if kind == SKILL_RECORD_KIND else {"id": id, "name": "", **data})
                if skill.id != id or (kind == SKILL_RECORD_KIND and (skill.source == "history" or not skill.steps)):
                    raise ValueError("no export holds such a skill")
            except (KeyError, TypeError, ValueError):
                unreadable += 1
            else:
                if not (self._records.get(kind, id) or self._is_excluded(skill)):
                    self._records.put(
                        kind, id, data | skill.model_dump(mode="json", exclude_unset=True, include=set(data))
                    )
        return unreadable

    def _is_excluded(self, skill: Skill) -> bool:
        places = [skill.site, *(place for step in skill.steps if (place := step.then.address))]
        return any(is_on_sites(place, self._excluded) for place in places)

    def _kept(self) -> list[Skill]:
        """Those last used first. A damaged one is passed over."""
        skills = []
        for record in self._records.list(SKILL_RECORD_KIND):
            with suppress(ValidationError):
                skills.append(Skill.model_validate(record.data))
        return skills

    def _put(self, skill: Skill) -> None:
        self._records.put(SKILL_RECORD_KIND, skill.id, skill.model_dump(mode="json", exclude_defaults=True))

    def _put_state(self, skill: Skill, changed: dict[str, Any]) -> None:
        record = self._records.get(SKILL_STATE_RECORD_KIND, skill.id)
        # With its site, so that forgetting the site finds it; and its support, so that doing the job again shows.
        state = {**(record.data if record else {}), "site": skill.site, "support": skill.support}
        self._records.put(SKILL_STATE_RECORD_KIND, skill.id, {"failures_in_a_row": 0} | state | changed)


def _with_state(skill: Skill, state: dict[str, Any]) -> Skill:
    """A skill that was retired gets another chance once the user has done the job again."""
    done_since = skill.support > state.get("support", 0)
    kept = _STATE_FIELDS - {"failures_in_a_row"} if done_since else _STATE_FIELDS
    return skill.model_copy(update={name: state[name] for name in kept if name in state})
