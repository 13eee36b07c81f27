import json
import sqlite3
from contextlib import closing
from datetime import date

import psycopg
import pytest

from asusual import Agent, Habit, InputError
from asusual.memory.database.postgres import PostgresEngine
from asusual.memory.database.sqlite import SqliteEngine

from support.command import asusual
from support.visits import shopping, visits

pytestmark = pytest.mark.usefixtures("engine")

SITE = "clinic.example"
AILMENTS = ("psoriasis", "eczema", "rosacea", "shingles", "impetigo")


@pytest.fixture
def held(home, engine, request):
    """Every byte of the home folder, and of the database's files if there is one."""

    def read():
        paths = list(home.rglob("*"))
        if engine == "servers":
            with psycopg.connect(request.getfixturevalue("database"), autocommit=True) as server:
                # The step that docs/serving.md leaves to the operator.
                server.execute("VACUUM FULL asusual.checkpoints, asusual.checkpoint_blobs, asusual.checkpoint_writes")
                server.execute("CHECKPOINT")
                (oid,) = server.execute("SELECT oid FROM pg_database WHERE datname = current_database()").fetchone()
            paths += (request.getfixturevalue("postgres").folder / "data" / "base" / str(oid)).iterdir()
        return b"".join(bytes(path) + (path.read_bytes() if path.is_file() else b"") for path in paths).lower()

    return read


@pytest.fixture
def memory(agent):
    memory = agent.memory("kim")
    memory.add([*shopping(SITE, AILMENTS, month=1), *shopping()])
    return memory


def leave_a_run(store, run_id, said):
    """What the graph keeps of a paused run."""
    (store.folder / "downloads").mkdir(parents=True, exist_ok=True)
    download = store.folder / "downloads" / f"{run_id}.pdf"
    download.write_text(json.dumps(said))
    with closing(store.database.checkpoints.for_run(run_id)) as kept, kept.saver() as saver:
        place = {"thread_id": kept.thread, "checkpoint_ns": "", "checkpoint_id": "1"}
        saver.put_writes({"configurable": place}, [("job", json.dumps(said))], "task")
    store.records.put("run", run_id, {"constraints": said, "downloads": [str(download)]}, "waiting")
    store.records.put("journal", f"{run_id}:1", {"about": said["topics"]})


@pytest.mark.parametrize(
    ("conditions", "gone", "count"),
    [
        ({"site": f"https://www.{SITE}/x"}, [SITE, *AILMENTS], 15),
        ({"before": date(2025, 2, 1)}, [SITE, *AILMENTS], 15),
        ({"matching": "ROSACEA"}, ["rosacea"], 3),
        ({"site": SITE, "after": "2025-01-12"}, ["shingles", "impetigo"], 6),
    ],
)
def test_no_byte_of_what_is_forgotten_stays_and_the_rest_is_kept(memory, held, conditions, gone, count):
    store = memory._store
    habits = {habit.site: habit for habit in memory.habits()}
    store.save_edit(habits[SITE].model_copy(update={"enabled": False, "topics": list(AILMENTS)}))
    leave_a_run(store, "private", habits[SITE].model_dump(mode="json") | {"topics": AILMENTS})
    leave_a_run(store, "harmless", habits["wares.example"].model_dump(mode="json"))
    (episode,) = store.database.episodes.by_id([memory.recall(gone[-1], k=1)[0].id])
    needles = [*(word.encode() for word in gone), episode.vector.lower(), episode.id[2:].encode()]
    assert all(map(held().__contains__, needles))

    forgotten = memory.forget(**conditions)

    assert (forgotten.events, forgotten.runs) == (count, 1)
    assert list(filter(held().__contains__, needles)) == []
    assert len(memory.events()) == 30 - count
    assert habits["wares.example"] in memory.habits()
    assert "Vase" in memory.recall("vase", k=1)[0].title
    assert [run.id for run in store.records.list("run")] == ["harmless"]
    assert (store.folder / "downloads" / "harmless.pdf").exists()
    assert "wares.example" in store.database.checkpoints.raw_text("harmless")


def test_habits_are_counted_again_without_what_was_forgotten(memory):
    memory.forget(matching="eczema")
    assert {habit.site: habit.support for habit in memory.habits()} == {SITE: 4, "wares.example": 5, None: 9}
    memory.forget(site=SITE)
    assert [habit.site for habit in memory.habits()] == ["wares.example"]


def test_everything_goes_for_that_user_alone_even_while_another_agent_has_it_open(memory, agent, held):
    agent.memory("lee").add(visits("2025-03-03T10:00", ("https://tides.example/", "Tide tables")))
    memory._store.save_edit(Habit(id="own", kind="location", key="to", value="Elmfield Road"))
    with Agent() as other:
        assert other.memory("kim").recall("eczema")
        memory.forget(everything=True)
        assert not any(word in held() for word in (b"eczema", b"wares", b"elmfield"))
        assert other.memory("kim").recall("eczema") == other.memory("kim").habits() == []
    assert len(agent.memory("lee").events()) == 1
    assert memory.add(shopping()).added == 15 and memory.recall("rug")


def test_a_new_index_holds_none_of_the_memory_of_the_process(home):
    with Agent(database_url="", chroma_url="") as agent:
        agent.memory().add(shopping())
        assert agent.memory().recall("rug")
    files = [*home.rglob("data_level0.bin"), *home.rglob("length.bin")]
    assert [set(file.read_bytes()) for file in files] == [{0}, {0}]


def test_a_site_takes_its_subdomains_and_mentions_but_not_its_lookalikes(agent):
    pages = ["my.clinic.example/", "find.example/go?to=https%3A%2F%2Fclinic.example%2F", "myclinic.example/"]
    memory = agent.memory("kim")
    memory.add(visits("2025-03-03T10:00", *((f"https://{page}", "A page") for page in pages)))
    memory.forget(site=SITE)
    assert [event.site for event in memory.events()] == ["myclinic.example"]


def test_a_phrase_is_found_however_an_address_writes_it(agent):
    pages = ["?q=Caf%C3%A9+Noir", "café-noir/menu", "cafe"]
    memory = agent.memory("kim")
    memory.add(visits("2025-03-03T10:00", *((f"https://eat.example/{page}", None) for page in pages)))
    assert memory.forget(matching="café noir").events == 2


def test_the_browser_profile_keeps_only_the_other_sites_logins(memory, held):
    profile = memory._store.folder / "profile" / "Default"
    (profile / "Local Storage" / "leveldb").mkdir(parents=True)
    (profile / "History").write_text(f"https://{SITE}/")
    (profile / "Local Storage" / "leveldb" / "3.log").write_bytes(SITE.encode("utf-16-le"))
    with closing(sqlite3.connect(profile / "Cookies")) as cookies, cookies:
        cookies.execute("CREATE TABLE cookies (host_key, top_frame_site_key)")
        cookies.executemany("INSERT INTO cookies VALUES (?, '')", [(f".{SITE}",), ("wares.example",)])
    memory.forget(site=SITE)
    assert [path.name for path in profile.iterdir()] == ["Cookies"]
    assert SITE.encode() not in held() and b"wares.example" in (profile / "Cookies").read_bytes()


@pytest.mark.parametrize(
    ("conditions", "kept"),
    [
        ({}, []),
        ({"subdomains": False}, [f".mail.{SITE}", f"my.{SITE}"]),
        ({"keep_sites": [f"mail.{SITE}"]}, [f".mail.{SITE}"]),
    ],
)
def test_a_subdomain_that_is_kept_stays_signed_in(memory, conditions, kept):
    profile = memory._store.folder / "profile" / "Default"
    hosts = [f".{SITE}", f"www.{SITE}", f".mail.{SITE}", f"my.{SITE}", "wares.example"]
    storage = {host: profile / "IndexedDB" / f"https_{host.lstrip('.')}_0.indexeddb.leveldb" for host in hosts}
    for folder in storage.values():
        folder.mkdir(parents=True)
        (folder / "3.log").write_text("token")
    with closing(sqlite3.connect(profile / "Cookies")) as cookies, cookies:
        cookies.execute("CREATE TABLE cookies (host_key, top_frame_site_key)")
        cookies.executemany("INSERT INTO cookies VALUES (?, '')", [(host,) for host in hosts])

    memory.forget(site=SITE, **conditions)

    with closing(sqlite3.connect(profile / "Cookies")) as cookies:
        assert [host for (host,) in cookies.execute("SELECT host_key FROM cookies")] == [*kept, "wares.example"]
    assert [host for host, folder in storage.items() if folder.exists()] == [*kept, "wares.example"]


def test_a_paused_run_is_forgotten_for_the_site_but_not_for_its_lookalikes(memory):
    store = memory._store
    checkpoints = {
        "url": f"https://{SITE}/",
        "subdomain": f"my.{SITE}",
        "long-text": SITE.ljust(ord("a")),  # the byte for its length, which is stored before it, is a letter
        "escaped-line": json.dumps(f"Sites:\n{SITE}"),
        "longer-start": f"my{SITE}",
        "longer-end": f"https://{SITE}.org/",
    }
    for run_id, text in checkpoints.items():
        with closing(store.database.checkpoints.for_run(run_id)) as kept, kept.saver() as saver:
            place = {"thread_id": kept.thread, "checkpoint_ns": "", "checkpoint_id": "1"}
            saver.put_writes({"configurable": place}, [("job", text)], "task")
        store.records.put("run", run_id, {}, "waiting")
    memory.forget(matching="rosacea")
    assert {run.id for run in store.records.list("run")} == {"longer-start", "longer-end"}


def test_a_forgetting_that_was_cut_short_is_finished_by_the_next_use(memory, held, monkeypatch):
    def die(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, Agent() as dying:
        patched.setattr(SqliteEngine, "purge_deleted", die)
        patched.setattr(PostgresEngine, "purge_deleted", die)
        with pytest.raises(KeyboardInterrupt):
            dying.memory("kim").forget(site=SITE)
    assert b"psoriasis" in held()
    memory.habits()
    assert b"psoriasis" not in held()


@pytest.mark.parametrize(
    "conditions",
    [
        {},
        {"site": ""},
        {"matching": " "},
        {"before": "last year"},
        {"everything": True, "site": SITE},
        {"before": "2025-01-01", "after": "2025-06-01"},
    ],
)
def test_unclear_conditions_are_refused_and_nothing_is_lost(agent, conditions):
    memory = agent.memory("kim")
    memory._store.records.put("run", "kept", {})
    with pytest.raises(InputError):
        memory.forget(**conditions)
    assert memory._store.records.get("run", "kept")


def test_a_dry_run_only_counts(memory):
    assert memory.forget(site=SITE, dry_run=True).events == 15
    assert len(memory.events()) == 30


def test_the_command_forgets_under_an_agent_that_stays_open(memory, held):
    assert memory.recall("eczema")
    assert asusual("forget", "--user", "kim", "--site", SITE).stdout == "Forgot 15 entries and 2 skills.\n"
    assert b"eczema" not in held()
    assert {site for episode in memory.recall("eczema", k=20) for site in episode.sites} == {"wares.example"}
