"""Writes tests/homes/VERSION, which every later release must open. Run it once for each release.

python tests/write_home.py
"""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from support.diary import shopping
from support.homes import HOMES, SITE, USER, agent_at, contents
from support.ordering import ORDER, counter


def write(home):
    with counter() as site, agent_at(site, home=home) as agent:
        memory = agent.memory(USER)
        memory.add([*shopping(), *shopping("other.example", things=("tent", "stove", "rope"), month=5)])
        learned = {habit.site: habit.id for habit in memory.habits()}
        memory.edit_habit(learned["wares.example"], value="newest")
        memory.delete_habit(learned["other.example"])
        memory.add_habit("size", "M")
        finished = agent.resume(agent.run(ORDER, USER, start_url=f"http://{SITE}/").run_id, True, USER)
        agent.feedback(finished.run_id, "right", USER, note="Just so.")
        paused = agent.run(ORDER, USER, start_url=f"http://{SITE}/")
        assert (finished.status, paused.status) == ("done", "needs_input")
        return contents(agent)


if __name__ == "__main__":
    target = HOMES / version("asusual")
    assert not target.exists(), f"{target} is written, and must stay as it is."
    assert not any(name.startswith("ASUSUAL_") for name in os.environ), "Unset the ASUSUAL_ variables."
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # away from any .env
        expected = write(Path(scratch, "home"))
        for database in Path(scratch).rglob("*.sqlite"):
            with closing(sqlite3.connect(database)) as connection:
                connection.execute("VACUUM")
        # The index is a cache, which a copied home rebuilds anyway.
        shutil.copytree(Path(scratch, "home"), target / "home", ignore=shutil.ignore_patterns("index", "*.lock"))
    (target / "expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
