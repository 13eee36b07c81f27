import json
from datetime import UTC, datetime, timedelta

import pytest

from asusual import Agent, InputError, StorageError
from asusual.memory.database import records
from asusual.memory.database.engine import to_micros
from asusual.memory.runs.run_log import RunLog, SavedRun, new_worker_token
from asusual.running import move_to_database

from support.command import invoke
from support.ordering import ORDER, checkout_site, worker
from support.visits import shopping

LOCAL = {"database_url": "", "chroma_url": ""}


def whole(agent, user):
    memory = agent.memory(user)
    return memory.events(), memory.habits(), memory.recall("vase"), memory.feedback(), agent.runs(user)


def test_move_takes_a_user_to_the_server_whole_and_leaves_nothing_behind(servers, home):
    with checkout_site() as site:
        with worker("embedded", **LOCAL) as local:
            for user in ("kim", "lee"):
                local.memory(user).add(shopping())
            local.memory("kim").add_habit("size", "M")
            local.feedback(local.run("click Nothing", "kim", start_url=site.url).run_id, "right", "kim")
            paused = local.run(ORDER, "kim", start_url=site.url)
            before, folder = whole(local, "kim"), local.memory("kim")._store.folder

        assert invoke("move", "--user", "kim").stdout == "Moved kim: events 15, edits 1, ratings 1, runs 2.\n"

        left = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()).lower()
        assert b"wares" not in left and b"place order" not in left
        with worker() as remote:
            assert whole(remote, "kim") == before and remote.memory("lee").events() == []
            assert remote.resume(paused.run_id, True, "kim").status == "done"
        assert len(site.posts()) == 1
    assert [moved["events"] for moved in json.loads(invoke("move", "--all", "--json").stdout)] == [15]
    with pytest.raises(InputError, match="nothing of 'kim'"):
        invoke("move", "--user", "kim")


def test_move_joins_what_the_server_already_has(servers, agent):
    agent.memory().add([*shopping(), *shopping(month=4)])
    with Agent(**LOCAL) as local:
        local.memory().add([*shopping(month=4), *shopping(month=5)])
    invoke("move")
    assert len(agent.memory().events()) == 45 and agent.memory().habits()[0].support == 15


def test_a_move_that_fails_or_is_refused_changes_neither_side(servers, agent, monkeypatch):
    def fail(*_):
        raise StorageError("The server went away.")

    with Agent(**LOCAL) as local:
        local.memory().add(shopping())
        monkeypatch.setattr(move_to_database, "copy_records", fail)
        with pytest.raises(StorageError):
            invoke("move")
        result = {"run_id": "busy", "status": "failed", "request": "lamps"}
        RunLog(local.memory()._store).save(SavedRun(result=result, state=new_worker_token()))
        with pytest.raises(InputError, match="under way"):
            invoke("move")
        assert (len(local.memory().events()), agent.memory().events()) == (15, [])


def test_move_and_prune_say_what_they_lack():
    with pytest.raises(InputError, match="ASUSUAL_DATABASE_URL"):
        invoke("move")
    with pytest.raises(InputError, match="ASUSUAL_RETENTION_DAYS"):
        invoke("prune")


@pytest.mark.parametrize("by", ["command", "setting"])
def test_old_runs_go_with_their_checkpoints_but_feedback_keeps_the_run_it_rates(engine, monkeypatch, by):
    def paused():
        return agent.run("a shirt in my usual size", "kim").run_id

    with Agent() as agent:
        agent.memory("kim").add(shopping())
        with monkeypatch.context() as past:
            past.setattr(records, "_now_micros", lambda: to_micros(datetime.now(UTC) - timedelta(days=40)))
            old, rated, ended = paused(), paused(), agent.cancel(paused(), "kim").run_id
            agent.feedback(rated, "right", "kim")
            agent.memory("kim").add_habit("colour", "teal")
        recent, kept = paused(), agent.memory("kim")._store.database.checkpoints
        assert all(kept.raw_text(run) for run in (old, rated, recent)) and agent.result(ended, "kim")

    if by == "command":
        assert json.loads(invoke("prune", "--days", 30, "--json").stdout) == {"runs": 2, "users": 1}
    with Agent(retention_days=30 if by == "setting" else None) as agent:
        memory = agent.memory("kim")
        assert [run.run_id for run in agent.runs("kim")] == [recent, rated]
        assert [bool(memory._store.database.checkpoints.raw_text(run)) for run in (old, rated, recent)] == [
            False,
            False,
            True,
        ]
        assert (len(memory.feedback()), len(memory.events()), len(memory.habits())) == (1, 15, 2)
        with pytest.raises(InputError, match="has ended"):
            agent.resume(rated, "M", "kim")
