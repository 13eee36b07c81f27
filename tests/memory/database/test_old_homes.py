"""A home folder of each stored format. They are never written again: a change that breaks one needs a migration."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from asusual import Agent
from asusual.memory.database.engine import SCHEMA_VERSION

from support.allotment import JOBS, NOW, allotment_site
from support.command import invoke
from support.homes import HOMES, PLOTS, USER, agent_at, contents, research_contents
from support.ordering import checkout_site
from support.pictures import kept_colours
from support.research import OWN_FINDING, researcher
from support.visits import shopping

RELEASES = sorted(folder.name for folder in HOMES.iterdir() if not folder.name.endswith("-research"))


def as_far_as(found, expected):
    """`found` without the fields that later releases have added."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {name: as_far_as(value, expected[name]) for name, value in found.items() if name in expected}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(as_far_as, found, expected))
    return found


@pytest.mark.parametrize("release", RELEASES)
def test_the_home_folder_of_an_earlier_release_opens_whole(release, engine, home):
    shutil.copytree(HOMES / release / "home", home)
    expected = json.loads((HOMES / release / "expected.json").read_text(encoding="utf-8"))
    if engine == "servers":
        invoke("move", "--all")
    with checkout_site() as site, agent_at(site) as agent:
        assert all(expected.values()) and as_far_as(contents(agent), expected) == expected
        memory = agent.memory(USER)
        assert "Vase" in memory.recall("something to put flowers in", k=1)[0].title
        assert "other.example" not in {habit.site for habit in memory.habits()}
        assert memory.add(expected["events"]).added == 0
        assert agent.resume(expected["runs"][0]["run_id"], True, USER).status == "done"
        assert len(site.posts()) == 1


def test_the_skills_of_format_2_keep_their_edits_and_a_paused_replay_goes_on(engine, home):
    shutil.copytree(HOMES / "format-2" / "home", home)
    if engine == "servers":
        invoke("move", "--all")
    with allotment_site() as site, agent_at(site, PLOTS, {}) as agent:
        memory = agent.memory(USER)
        learned = {it.name: it.enabled for it in memory.skills() if (it.site, it.source) == (PLOTS, "history")}
        assert learned == {"Beds": False, "Harvest": True}
        assert agent.resolve("weigh in 3 kg of Kale", USER, now=NOW).skill.skill.source == "shown"
        assert agent.resolve("take the pear tree job", USER, now=NOW).skill.skill.source == "run"
        [paused] = [run for run in agent.runs(USER) if run.skills]
        assert (agent.resume(paused.run_id, True, USER).status, site.sent) == ("done", [{"job": JOBS[2]}])
        assert memory.skill(paused.skills[0]).successes == 1


def test_the_documents_of_format_2_open_whole_and_a_paused_research_run_goes_on(engine, home):
    shutil.copytree(HOMES / "format-2-research" / "home", home)
    expected = json.loads((HOMES / "format-2-research" / "expected.json").read_text(encoding="utf-8"))
    if engine == "servers":
        invoke("move", "--all")
    with researcher(documents=False) as it:
        memory = it.agent.memory()
        assert all(expected.values()) and as_far_as(research_contents(memory), expected) == expected
        assert kept_colours(memory) == [("visit", "https://wares.example/", "blue")]
        assert OWN_FINDING in memory.recall("pollinators on our transects", k=1)[0].passages[0].text
        memory.undo()
        assert [entry.enabled for entry in memory.research_profile()] == [True, True]
        [paused] = it.agent.runs()
        result = it.agent.resume(paused.run_id, paused.plan)
        assert (result.status, len(result.report.sources), it.model.asked("ResearchPlan")) == ("done", 2, [])


def test_the_current_format_has_a_home_folder():
    assert f"format-{SCHEMA_VERSION}" in RELEASES, "Write it with tests/write_home.py."


def test_a_run_that_format_1_left_just_before_its_guard_goes_on(home):
    shutil.copytree(HOMES / "0.1.0" / "home", home)
    [checkpoints], [ledger] = home.rglob("checkpoints/*.sqlite"), home.rglob("ledger.sqlite")
    with closing(sqlite3.connect(checkpoints)) as connection, connection:
        # As if the process had died before it had asked for the approval.
        inner = "SELECT checkpoint_id FROM checkpoints WHERE checkpoint_ns != '' ORDER BY checkpoint_id DESC"
        asking, guarding = (row[0] for row in connection.execute(inner).fetchmany(2))
        connection.execute("DELETE FROM checkpoints WHERE checkpoint_id = ?", [asking])
        connection.execute(
            "DELETE FROM writes WHERE checkpoint_id IN (?, ?) OR channel = '__interrupt__'", [asking, guarding]
        )
    with closing(sqlite3.connect(ledger)) as connection, connection:
        assert connection.execute("UPDATE records SET status = 'stopped' WHERE status = 'waiting'").rowcount == 1
    with checkout_site() as site, agent_at(site) as agent:
        asked = agent.resume(checkpoints.stem, user=USER)
        assert ([question.kind for question in asked.questions], site.posts()) == (["approval"], [])
        assert (agent.resume(asked.run_id, True, USER).status, len(site.posts())) == ("done", 1)


def as_format_1(database, ledger):
    """Leaves the database as the first release would have: its own schema, holding the ledger's rows."""
    import psycopg

    from asusual.memory.database.engine import TABLE_NAMES

    with Agent() as agent:
        agent.memory(USER).events()
    schema = f"asusual_{ledger.parent.name.replace('-', '_')}"
    with closing(sqlite3.connect(ledger)) as source, psycopg.connect(database) as server:
        server.execute(f"ALTER TABLE {schema}.sites DROP COLUMN skills")
        for table in TABLE_NAMES:
            found = source.execute(f"SELECT * FROM {table}")
            names, marks = (", ".join(each) for each in zip(*((it[0], "%s") for it in found.description), strict=True))
            server.cursor().executemany(f"INSERT INTO {schema}.{table} ({names}) VALUES ({marks})", found.fetchall())
        server.execute(f"COMMENT ON SCHEMA {schema} IS 'asusual format 1'")


@pytest.mark.parametrize("on_server", [False, True])
@pytest.mark.slow
def test_what_format_1_learned_is_learned_again_and_its_edits_hold(on_server, home, request):
    shutil.copytree(HOMES / "0.1.0" / "home", home)
    [ledger] = home.rglob("ledger.sqlite")
    with closing(sqlite3.connect(ledger)) as connection, connection:
        # A habit that only the old rules gave, and ids that today's rules do not give.
        for site, habits in connection.execute("SELECT site, habits FROM sites WHERE habits IS NOT NULL").fetchall():
            [habit] = json.loads(habits)
            old = [habit | {"id": f"old-{site}"}, habit | {"id": "junk", "key": "tab", "value": "rm", "via": None}]
            connection.execute("UPDATE sites SET habits = ? WHERE site = ?", (json.dumps(old), site))
            renaming = "UPDATE records SET id = replace(id, ?1, ?2), data = replace(data, ?1, ?2)"
            connection.execute(renaming, (habit["id"], f"old-{site}"))
    if on_server:
        as_format_1(request.getfixturevalue("database"), ledger)
    for _ in range(2):
        with Agent() as agent:
            memory = agent.memory(USER)
            assert [(it.site, it.value) for it in memory.habits() if it.site] == [("wares.example", "newest")]
            assert (len(memory.feedback()), len(agent.runs(USER))) == (1, 2)
            assert "rm" not in [habit.value for habit in memory.habits()]
            assert ("wares.example", "history") in [(skill.site, skill.source) for skill in memory.skills()]
            memory.add(shopping("other.example", month=7))
    with Agent() as agent:
        agent.memory(USER).reset_habit("old-other.example")
        assert "other.example" in {habit.site for habit in agent.memory(USER).habits()}
