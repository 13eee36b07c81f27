"""The sites table: the habits, skills and notes learned for each site."""

from collections.abc import Iterable

from pydantic import TypeAdapter

from asusual.core.habits import Habit, SiteNotes
from asusual.core.skills import Skill
from asusual.memory.database.engine import DatabaseEngine

ALL_SITES = "*"
"""The name of the row that holds the cross-site habits."""
_HABITS = TypeAdapter(list[Habit])
_SKILLS = TypeAdapter(list[Skill])


class SiteTable:
    def __init__(self, engine: DatabaseEngine) -> None:
        self._engine = engine

    def mark_stale(self, sites: Iterable[str]) -> None:
        """Marks the sites for relearning, along with the cross-site habits that depend on them."""
        self._engine.execute_many(
            "INSERT INTO sites (site, stale, events) VALUES (?, 1, 0) ON CONFLICT (site) DO UPDATE SET stale = 1",
            [(site,) for site in {*sites, ALL_SITES}],
        )

    def stale(self) -> list[str]:
        return sorted(row[0] for row in self._engine.query("SELECT site FROM sites WHERE stale = 1"))

    def save(self, site: str, events: int, notes: SiteNotes | None, habits: list[Habit]) -> None:
        """Stores what was learned for a site. Call it in a transaction. An unchanged habit keeps its description."""
        self._engine.execute(
            "UPDATE sites SET stale = 0, events = ?, notes = ? WHERE site = ?",
            (events, notes and notes.model_dump_json(), site),
        )
        descriptions = {_description_key(habit): habit.description for habit in self.habits(site)}
        self.set_habits(
            site,
            [habit.model_copy(update={"description": descriptions.get(_description_key(habit))}) for habit in habits],
        )

    def set_habits(self, site: str, habits: list[Habit]) -> None:
        data = _HABITS.dump_json(habits).decode() if habits else None
        self._engine.execute("UPDATE sites SET habits = ? WHERE site = ?", (data, site))

    def set_skills(self, site: str, skills: list[Skill]) -> None:
        data = _SKILLS.dump_json(skills, exclude_defaults=True).decode() if skills else None
        self._engine.execute("UPDATE sites SET skills = ? WHERE site = ?", (data, site))

    def skills(self) -> list[Skill]:
        rows = self._engine.query("SELECT skills FROM sites WHERE skills IS NOT NULL ORDER BY events DESC, site")
        return [skill for row in rows for skill in _SKILLS.validate_json(row[0])]

    def delete(self, sites: Iterable[str]) -> None:
        self._engine.execute_many("DELETE FROM sites WHERE site = ?", [(site,) for site in sites])

    def counts(self) -> dict[str, int]:
        return dict(self._engine.query("SELECT site, events FROM sites WHERE events > 0 ORDER BY events DESC, site"))

    def notes(self, site: str) -> SiteNotes | None:
        rows = self._engine.query("SELECT notes FROM sites WHERE site = ? AND notes IS NOT NULL", (site,))
        return SiteNotes.model_validate_json(rows[0][0]) if rows else None

    def habits(self, site: str | None = None) -> list[Habit]:
        where, parameters = ("", []) if site is None else ("AND site = ?", [site])
        sql = f"SELECT habits FROM sites WHERE habits IS NOT NULL {where} ORDER BY events DESC, site"
        return [habit for row in self._engine.query(sql, parameters) for habit in _HABITS.validate_json(row[0])]


def _description_key(habit: Habit) -> str:
    return repr((habit.id, habit.op, habit.value, habit.scope, habit.split))
