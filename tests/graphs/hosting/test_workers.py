import asyncio
import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from asusual import Agent, InputError, SettingsError, StorageError
from asusual.core.utils.ports import free_port
from asusual.evals.bench.load.runs import benchmark_sequential_runs
from asusual.evals.bench.load.users import benchmark_many_users, leaks_other_user
from asusual.graphs.execute import pipeline
from asusual.graphs.runtime import MAX_CONCURRENT_IMPORTS
from asusual.memory.database.postgres_pool import MAX_CONNECTIONS
from asusual.memory.runs import run_log

from support.command import invoke
from support.ordering import ORDER, checkout_site, worker
from support.visits import shopping


def test_a_paused_run_is_resumed_elsewhere_by_its_own_user_and_by_one_worker_only(engine):
    with checkout_site() as site, worker(engine) as second, worker(engine) as third, ThreadPoolExecutor() as pool:
        with worker(engine) as first:
            paused = first.run(ORDER, "kim", start_url=site.url)
        assert paused.status == "needs_input"
        with pytest.raises(InputError, match="has no run"):
            second.resume(paused.run_id, True, "lee")

        tries = [pool.submit(it.resume, paused.run_id, True, "kim") for it in (second, third)]
        won, lost = sorted(tries, key=lambda it: it.exception() is not None)

        assert won.result().status == "done" and isinstance(lost.exception(), InputError)
        assert len(site.posts()) == 1
        assert second.memory("kim")._store.database.checkpoints.raw_text(paused.run_id) == ""


def test_a_worker_does_not_go_on_in_its_old_browser_after_another_has_taken_the_run_further(servers):
    with checkout_site() as site, worker() as first, worker() as second:
        run_id = first.run(f"{ORDER}; {ORDER}", start_url=site.url).run_id
        assert second.resume(run_id, True).status == "needs_input"
        assert first.resume(run_id, True).status == "done"
    assert [hit.query["step"] for hit in site.posts()] == ["1", "2"]


def test_a_worker_that_was_taken_for_dead_does_not_act_when_it_wakes(engine, monkeypatch):
    asleep, wake = threading.Event(), threading.Event()
    begin = pipeline._begin_in_journal

    def doze(context):
        if not asleep.is_set():
            asleep.set()
            wake.wait(120)
        return begin(context)

    monkeypatch.setattr(pipeline, "_begin_in_journal", doze)
    monkeypatch.setattr(run_log, "WORKER_TIMEOUT_SECONDS", 0)
    with checkout_site() as site, worker(engine) as slow, worker(engine) as other, ThreadPoolExecutor() as pool:
        run_id = slow.run(ORDER, start_url=site.url).run_id
        dozing = pool.submit(slow.resume, run_id, True)
        assert asleep.wait(120)
        taken_over = other.resume(run_id)
        wake.set()
        assert taken_over.status == "done", taken_over.questions
        with pytest.raises(InputError, match="taken over"):
            dozing.result()
        assert len(site.posts()) == 1 and slow.result(run_id).status == "done"


def test_a_worker_leaves_no_history_on_its_own_disk_and_none_on_chroma(servers, chroma, agent, home):
    agent.memory("kim").add(shopping())
    index = agent.memory("kim")._store.index
    assert index._query(agent._runtime.embedder.embed(["vase"])[0], 9)
    assert [path for path in home.rglob("*") if path.is_file()] == []
    held = b"".join(path.read_bytes() for path in chroma.folder.rglob("*") if path.is_file())
    assert b"wares.example" not in held and b"kim-" not in held


@pytest.mark.parametrize("without", ["database_url", "chroma_url"])
def test_either_server_works_without_the_other(servers, without):
    with Agent(**{without: ""}) as agent:
        memory = agent.memory("kim")
        memory.add(shopping())
        assert "Clock" in memory.recall("timepiece", k=1)[0].title
        memory.forget(matching="clock")
        assert "Clock" not in memory.recall("timepiece", k=1)[0].title


async def test_many_slow_imports_leave_connections_for_everyone_else(database):
    reading, go_on = threading.Semaphore(0), threading.Event()

    def slowly():
        reading.release()
        go_on.wait(120)
        yield from ()

    async with Agent() as agent:
        imports = [asyncio.create_task(agent.memory(f"user {n}").aadd(slowly())) for n in range(MAX_CONNECTIONS)]
        try:
            for _ in range(MAX_CONCURRENT_IMPORTS):
                assert await asyncio.to_thread(reading.acquire, timeout=120)
            assert not await asyncio.to_thread(reading.acquire, timeout=1)
            assert await agent.memory("kim").aevents() == []
        finally:
            go_on.set()
        assert [report.added for report in await asyncio.gather(*imports)] == [0] * MAX_CONNECTIONS


def test_a_schema_of_a_newer_format_is_refused(database):
    with Agent() as agent:
        agent.memory("kim").add(shopping())
    with psycopg.connect(database, autocommit=True) as server:
        (schema,) = server.execute("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'asusual_kim%'").fetchone()
        server.execute(f"COMMENT ON SCHEMA {schema} IS 'asusual format 99'")
        with Agent() as agent, pytest.raises(StorageError, match="newer asusual"):
            agent.memory("kim").forget(everything=True)
        assert server.execute(f"SELECT COUNT(*) FROM {schema}.events").fetchone() == (15,)


def test_a_wrong_password_or_address_is_one_line_without_the_password(postgres):
    wrong = f"postgresql://asusual:not-the-word@127.0.0.1:{postgres.port}/postgres"
    with Agent(database_url=wrong) as agent, pytest.raises(StorageError, match="password authentication") as refusal:
        agent.memory().events()
    with pytest.raises(SettingsError) as unreadable, Agent(database_url=f"{wrong}?%zz"):
        pass
    for said in (str(refusal.value), str(unreadable.value)):
        assert "not-the-word" not in said and "\n" not in said


def test_doctor_reports_the_servers(servers, chroma, postgres):
    from asusual.core.settings import load_settings
    from asusual.memory.store_registry import StoreRegistry

    with closing(StoreRegistry(load_settings(), None)) as stores:
        assert stores.check_servers() == [
            f"PostgreSQL at 127.0.0.1:{postgres.port}",
            f"Chroma at 127.0.0.1:{chroma.port}",
        ]
    ran = invoke("doctor", "--json", exit_code=1, ASUSUAL_CHROMA_URL=f"http://127.0.0.1:{free_port()}")
    (fault,) = (finding for finding in json.loads(ran.stdout) if not finding["ok"])
    assert fault["part"] == "servers" and "ASUSUAL_CHROMA_URL" in fault["detail"]


@pytest.fixture
def own_logging():
    logger = logging.getLogger("asusual")
    before = logger.handlers, logger.level, logger.propagate
    yield
    logger.handlers, level, logger.propagate = before
    logger.setLevel(level)


def test_json_logs_name_run_user_and_node_and_hold_no_history(own_logging, capsys):
    with checkout_site() as site, worker("embedded", log_json=True, log_level="info") as agent:
        agent.memory("kim").add(shopping())
        run_id = agent.run(ORDER, "kim", start_url=site.url).run_id
    said = capsys.readouterr().err
    lines = [json.loads(line) for line in said.splitlines()]
    assert {line["user"] for line in lines} == {"kim"}
    assert {(None, "episodes"), (run_id, "plan"), (run_id, "act"), (run_id, None)} <= {
        (line["run"], line["node"]) for line in lines
    }
    assert not any(word in said.lower() for word in ("wares", "lamp", "place order", "counter"))


@pytest.mark.slow
def test_two_workers_import_and_resolve_at_once_without_a_fault():
    figures = benchmark_many_users(users=4, events=100, workers=2, on_servers=True)
    assert (figures["faults"], figures["events"], figures["resolves"]) == ([], 400, 20)
    assert figures["with_evidence"] > 0


def test_the_load_benchmark_would_notice_another_users_evidence(agent):
    for user in ("user1", "user2"):
        agent.memory(user).add(shopping(f"wares.{user}.example"))
    own, foreign = ([agent.memory(user).events()[0].id] for user in ("user1", "user2"))
    assert not leaks_other_user(agent, "user1", "wares.user1.example", own)
    assert leaks_other_user(agent, "user1", "", foreign) and leaks_other_user(
        agent, "user1", "wares.user2.example", own
    )


@pytest.mark.slow
@pytest.mark.own_chromium
def test_browser_runs_leave_no_file_or_process_open():
    figures = benchmark_sequential_runs(6)
    assert (figures["faults"], figures["done"]) == ([], 6)
    # Three runs lie between the two samples, so a leak shows as three. One file may be in the act of closing.
    assert figures["files_growth"] <= 1 and figures["children_growth"] <= 0
