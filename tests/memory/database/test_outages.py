import signal
import threading
from contextlib import contextmanager

import psycopg
import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from asusual import Agent, StorageError, build_graph
from asusual.memory import store
from asusual.memory.database import postgres_pool
from asusual.memory.index import shared
from asusual.memory.ingestion import event_writer

from support.ordering import ORDER, checkout_site, worker
from support.processes import EXIT_WAIT_S, start_cli
from support.scripted_roles import ROLES, ScriptedPolicy
from support.visits import shopping

CRASH = signal.SIGQUIT  # PostgreSQL stops at once, and replays its log when it next starts


@contextmanager
def down(server, sign=None):
    server.stop(sign)
    try:
        yield
    finally:
        server.start()


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(postgres_pool, "RECONNECT_SECONDS", 0)
    monkeypatch.setattr(shared, "CHROMA_BACKOFF_SECONDS", 0)
    monkeypatch.setattr(store, "CHROMA_BACKOFF_SECONDS", 0)


def test_a_worker_killed_while_it_orders_is_followed_by_another_that_does_not_order_again(servers):
    ordered, dead = threading.Event(), threading.Event()
    with checkout_site() as site, worker() as other:
        run_id = other.run(ORDER, start_url=site.url).run_id
        site.on_order = lambda: (ordered.set(), dead.wait(EXIT_WAIT_S))
        with start_cli("resume", run_id, "yes") as process:
            try:
                assert ordered.wait(EXIT_WAIT_S)
            finally:
                process.kill()
        dead.set()
        assert "go through" in other.resume(run_id).questions[0].text
        assert other.resume(run_id, True).status == "done"
    assert len(site.posts()) == 1


def test_postgres_crashing_while_an_order_is_placed_stops_the_run_and_the_order_is_not_repeated(servers, postgres):
    with checkout_site() as site, worker() as agent:
        run_id = agent.run(ORDER, start_url=site.url).run_id
        site.on_order = lambda: postgres.stop(CRASH)
        try:
            with pytest.raises(StorageError, match="PostgreSQL at"):
                agent.resume(run_id, True)
        finally:
            postgres.start()
        assert "go through" in agent.resume(run_id).questions[0].text
        assert agent.resume(run_id, True).status == "done"
    assert len(site.posts()) == 1


@pytest.mark.parametrize("again", [None, Command(resume=True)], ids=["carried on", "retried"])
def test_a_yes_from_before_a_crash_does_not_approve_the_next_order_in_a_hosts_graph(again):
    class Crashing(ScriptedPolicy):
        crashed = False

        async def decide(self, situation):
            if site.posts() and not self.crashed:
                self.crashed = True
                raise RuntimeError("The worker broke down.")
            return await super().decide(situation)

    graph = build_graph(checkpointer=InMemorySaver(), allowed_sites=["127.0.0.1"], **ROLES | {"policy": Crashing()})
    thread = {"configurable": {"thread_id": "1"}}
    with checkout_site() as site:
        graph.invoke({"request": f"{ORDER}; {ORDER}", "start_url": site.url}, thread)
        with pytest.raises(RuntimeError):
            graph.invoke(Command(resume=True), thread)
        assert "__interrupt__" in graph.invoke(again, thread) and len(site.posts()) == 1
        assert graph.invoke(Command(resume=True), thread)["result"]["status"] == "done"
    assert len(site.posts()) == 2


def test_postgres_crashing_in_an_import_loses_nothing_acknowledged(servers, postgres, agent, tmp_path, monkeypatch):
    monkeypatch.setattr(event_writer, "EVENTS_PER_BATCH", 5)
    (path := tmp_path / "history.jsonl").write_text("\n".join(event.model_dump_json() for event in shopping()))
    memory = agent.memory("kim")
    try:
        with pytest.raises(StorageError, match="what was saved is kept"):
            memory.import_file(path, progress=lambda _, rows: rows == 10 and postgres.stop(CRASH))
    finally:
        postgres.start()
    report = memory.import_file(path)
    assert (report.duplicates, report.added, memory.habits()[0].support) == (10, 5, 5)


def test_a_request_waits_for_a_postgres_that_is_restarting(servers, postgres, agent, monkeypatch):
    monkeypatch.setattr(postgres_pool, "RECONNECT_SECONDS", 120)
    agent.memory("kim").add(shopping())
    postgres.stop()
    (restart := threading.Timer(0.5, postgres.start)).start()
    try:
        assert len(agent.memory("kim").events()) == 15
    finally:
        restart.join()


def test_with_chroma_down_recall_is_exact_and_the_index_catches_up_later(servers, chroma, agent):
    memory = agent.memory("kim")
    memory.add(shopping())
    with down(chroma, signal.SIGKILL):
        assert memory.add(shopping(things=["bicycle"], month=6)).added == 3
        assert "Bicycle" in memory.recall("something to pedal", k=1)[0].title
    assert len(memory._store.index._query(agent._runtime.embedder.embed(["bicycle"])[0], 50)) == 6


def test_forgetting_with_chroma_down_says_so_and_is_finished_when_it_is_back(servers, chroma, agent):
    memory, server = agent.memory("kim"), agent._runtime.stores._chroma
    memory.add(shopping())
    collection = f"/{memory._store.database.meta()[shared.COLLECTION_META_KEY]}"
    with down(chroma):
        with pytest.raises(StorageError, match="still holds this user's vectors"):
            memory.forget(everything=True)
        assert memory.recall("vase") == []
    assert server.call("GET", collection, maybe=True)
    memory.habits()
    assert server.call("GET", collection, maybe=True) is None


def fill_the_disk(database, table):
    """Writes to the table then fail with the error that PostgreSQL gives on a full disk."""
    with psycopg.connect(database, autocommit=True) as server:
        (schema,) = server.execute("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'asusual_me_%'").fetchone()
        server.execute(f"""CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'; END $$;
            CREATE TRIGGER no_space BEFORE INSERT ON {schema}.{table} EXECUTE FUNCTION no_space()""")


def free_the_disk(database):
    with psycopg.connect(database, autocommit=True) as server:
        server.execute("DROP FUNCTION no_space CASCADE")


def test_a_full_disk_on_the_server_is_a_clear_error_and_the_import_can_be_run_again(database):
    with Agent(embedder=DeterministicFakeEmbedding(size=8)) as agent:
        agent.memory().add(shopping())
        fill_the_disk(database, "episodes")
        with pytest.raises(StorageError, match="Free some space on the server"):
            agent.memory().add(shopping(month=4))
        free_the_disk(database)
        assert agent.memory().habits()[0].support == 10


def test_a_disk_that_fills_while_an_order_is_placed_does_not_make_it_happen_twice(database):
    with checkout_site() as site, worker() as agent:
        run_id = agent.run(ORDER, start_url=site.url).run_id
        site.on_order = lambda: fill_the_disk(database, "records")
        with pytest.raises(StorageError, match="Free some space"):
            agent.resume(run_id, True)
        free_the_disk(database)
        assert "go through" in agent.resume(run_id).questions[0].text
        assert agent.resume(run_id, True).status == "done"
    assert len(site.posts()) == 1
