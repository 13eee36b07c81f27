"""A home folder of each release. They are never written again: a change that breaks one needs a migration."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from support.command import invoke
from support.homes import HOMES, USER, agent_at, contents
from support.ordering import counter

RELEASES = sorted(folder.name for folder in HOMES.iterdir())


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
    with counter() as site, agent_at(site) as agent:
        assert all(expected.values()) and as_far_as(contents(agent), expected) == expected
        memory = agent.memory(USER)
        assert "Vase" in memory.recall("something to put flowers in", k=1)[0].title
        assert "other.example" not in {habit.site for habit in memory.habits()}
        assert memory.add(expected["events"]).added == 0
        assert agent.resume(expected["runs"][0]["run_id"], True, USER).status == "done"
        assert len(site.posts()) == 1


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
    with counter() as site, agent_at(site) as agent:
        asked = agent.resume(checkpoints.stem, user=USER)
        assert ([question.kind for question in asked.questions], site.posts()) == (["approval"], [])
        assert (agent.resume(asked.run_id, True, USER).status, len(site.posts())) == ("done", 1)
