"""Writes the home folders in tests/homes, which every later release must open. Run it once for each stored format.

python tests/write_home.py
"""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from asusual.memory.database.engine import SCHEMA_VERSION

from support.allotment import NOW, allotment_site, history, logs_harvest, model_taking
from support.homes import HOMES, PLOTS, SITE, USER, agent_at, contents, research_contents
from support.ordering import ORDER, checkout_site
from support.pictures import png_base64
from support.research import REQUEST, researcher
from support.visits import shopping


def write_skills(home):
    """One of each source, the user's word on those of the history, and a replay that waits for approval."""
    base = f"http://{PLOTS}"
    with allotment_site() as site, model_taking("water butt") as model:
        with agent_at(site, PLOTS, {}, home=home, **model.settings) as agent:
            memory = agent.memory(USER)
            memory.add(history(base))
            view, form = sorted(memory.skills(), key=lambda skill: skill.changes_site)
            memory.edit_skill(view.id, name="Beds", enabled=False)
            memory.edit_skill(form.id, name="Harvest")
            memory.teach("weigh in 2 kg of Plums", logs_harvest(1, base, "2", "Plums"))
            asking = agent.run("Take the water butt job", USER, start_url=base, now=NOW)
            assert agent.resume(asking.run_id, True, USER).status == "done"
        with agent_at(site, PLOTS, {}, home=home) as agent:
            paused = agent.run("take the compost heap job", USER, now=NOW)
            assert (paused.status, len(paused.skills)) == ("needs_input", 1)


def write(home):
    write_skills(home)
    with checkout_site() as site, agent_at(site, home=home) as agent:
        memory = agent.memory(USER)
        memory.add([*shopping(), *shopping("other.example", things=("tent", "stove", "rope"), month=5)])
        learned = {habit.site: habit.id for habit in memory.habits()}
        memory.edit_habit(learned["wares.example"], value="newest")
        memory.delete_habit(learned["other.example"])
        memory.add_habit("size", "M")
        assert memory.remember("my shoe size is 43")
        finished = agent.resume(agent.run(ORDER, USER, start_url=f"http://{SITE}/").run_id, True, USER)
        agent.feedback(finished.run_id, "right", USER, note="Just so.")
        paused = agent.run(ORDER, USER, start_url=f"http://{SITE}/")
        assert (finished.status, paused.status) == ("done", "needs_input")
        return contents(agent)


def write_research(home):
    """Documents, a research profile, screenshots, the logs of imports and edits, and a research run under review."""
    with researcher(settings={"home": home, "keep_screenshots": True}) as it:
        memory = it.agent.memory()
        visit = {"time": "2025-03-05T10:00Z", "action": "visit", "url": "https://wares.example/", "title": "Wares"}
        Path("history.jsonl").write_text(json.dumps(visit | {"screenshot": png_base64("blue")}))
        memory.import_file("history.jsonl")
        memory.exclude_site("clinic.example")
        assert it.agent.run(REQUEST, review=True).status == "needs_input"
        memory.edit_habit(memory.research_profile()[1].id, enabled=False)
        return research_contents(memory)


def keep(target, writer):
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # away from any .env
        expected = writer(Path(scratch, "home"))
        for database in Path(scratch).rglob("*.sqlite"):
            with closing(sqlite3.connect(database)) as connection:
                connection.execute("VACUUM")
        # The index is a cache, which a copied home rebuilds anyway.
        shutil.copytree(Path(scratch, "home"), target / "home", ignore=shutil.ignore_patterns("index", "*.lock"))
    (target / "expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    assert not any(name.startswith("ASUSUAL_") for name in os.environ), "Unset the ASUSUAL_ variables."
    for name, writer in {
        f"format-{SCHEMA_VERSION}": write,
        f"format-{SCHEMA_VERSION}-research": write_research,
    }.items():
        if (HOMES / name).exists():
            print(f"{name} is written, and stays as it is.")
        else:
            keep(HOMES / name, writer)
