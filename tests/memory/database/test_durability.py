import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from asusual import Agent, StorageError
from asusual.memory import store_registry as store_module

from support.visits import shopping

# For tests that need a thousand vectors, and none of their meaning. Equal texts get equal vectors.
QUICK = DeterministicFakeEmbedding(size=16)
PRELUDE = """
import json, os, signal, sys
from langchain_core.embeddings import DeterministicFakeEmbedding
from asusual import Agent, StorageError
memory = Agent(embedder=DeterministicFakeEmbedding(size=16)).memory("kim")
"""


def notes(start, count):
    first = datetime(2024, 1, 1, tzinfo=UTC)
    return [
        {"time": (first + timedelta(hours=n)).isoformat(), "action": "visit", "site": "a.example", "text": f"note {n}"}
        for n in range(start, start + count)
    ]


def child(code, *arguments):
    command = [sys.executable, "-c", PRELUDE + code, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def indexed(store):
    """The share of episodes that the index finds by their own vectors."""
    pairs = [pair for ids, vectors in store.database.episodes.vectors() for pair in zip(ids, vectors, strict=True)][
        ::25
    ]
    return sum(id in store.index.nearest(vector, 3) for id, vector in pairs) / len(pairs)


def test_two_processes_writing_in_turns_and_at_once_lose_nothing(engine):
    code = "for line in sys.stdin: print(memory.add(json.loads(line)).added, flush=True)"
    with child(code) as other, Agent(embedder=QUICK) as agent:
        memory = agent.memory("kim")
        # Chroma writes its graph out every thousand vectors, which is when an older copy would overwrite a newer.
        for turn in range(2):
            memory.add(notes(turn * 1200, 600))
            print(json.dumps(notes(turn * 1200 + 600, 600)), file=other.stdin, flush=True)
            assert other.stdout.readline() == "600\n"
        print(json.dumps(notes(2400, 400)), file=other.stdin, flush=True)
        added = memory.add(notes(2600, 400)).added + int(other.stdout.readline())
        assert added == 600 and len(memory.events()) == memory._store.database.episodes.count() == 3000
        assert indexed(memory._store) == 1


@pytest.mark.parametrize("stage", ["progress", "learning"])
def test_an_import_killed_midway_keeps_what_it_acknowledged_and_is_finished_by_the_next(engine, tmp_path, stage):
    (path := tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, notes(0, 600))))
    code = """
from asusual.memory.ingestion import event_writer
from asusual.memory.learning import learner
event_writer.EVENTS_PER_BATCH = learner.EVENTS_PER_STEP = 200
memory.import_file(sys.argv[1], **{sys.argv[2]: lambda *_: os.kill(os.getpid(), signal.SIGKILL)})
"""
    with child(code, path, stage) as killed:
        assert killed.wait() == -signal.SIGKILL
    kept = 200 if stage == "progress" else 600
    with Agent(embedder=QUICK) as agent:
        memory = agent.memory("kim")
        assert memory.recall(f"note {kept - 1}", k=1)[0].title == f"note {kept - 1}"
        report = memory.import_file(path)
        assert (report.added, report.duplicates) == (600 - kept, kept)
        assert memory._store.sites() == {"a.example": 600}


def test_a_full_disk_is_a_clear_error_and_the_import_can_be_run_again(tmp_path):
    (path := tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, notes(0, 1500))))
    code = """
import resource
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
try:
    memory.import_file(sys.argv[1])
except StorageError as error:
    print(error)
"""
    with child(code, path) as limited:
        assert "Free some space" in limited.stdout.read()
    with Agent(embedder=QUICK) as agent:
        agent.memory("kim").import_file(path)
        assert len(agent.memory("kim").events()) == 1500


def test_a_home_that_cannot_be_made_is_a_clear_error(tmp_path):
    (tmp_path / "file").touch()
    with Agent(home=tmp_path / "file" / "home") as agent, pytest.raises(StorageError, match="ASUSUAL_HOME"):
        agent.memory("kim").add(shopping())


def truncate(index):
    for file in index.rglob("*.bin"):
        file.write_bytes(file.read_bytes()[:50])


@pytest.mark.parametrize(
    "damage",
    [shutil.rmtree, truncate, lambda index: [file.write_bytes(b"junk") for file in index.rglob("*.*")]],
    ids=["missing", "truncated", "overwritten"],
)
def test_a_damaged_index_is_rebuilt_from_the_ledger(damage):
    with Agent(embedder=QUICK) as agent:
        agent.memory("kim").add(notes(0, 1100))
        folder = agent.memory("kim")._store.folder
    damage(folder / "index")
    with Agent(embedder=QUICK) as agent:
        assert indexed(agent.memory("kim")._store) == 1


def test_a_changed_embedder_learns_the_episodes_again(engine):
    with Agent(embedder=QUICK) as agent:
        agent.memory("kim").add(shopping())
    with Agent() as agent:
        assert "Clock" in agent.memory("kim").recall("timepiece", k=1)[0].title
        assert agent.memory("kim").habits()


@pytest.mark.parametrize("fault", ["newer asusual", "damaged"])
def test_a_ledger_that_cannot_be_read_is_refused_untouched(fault):
    with Agent(embedder=QUICK) as agent:
        agent.memory("kim").add(notes(0, 3))
        folder = agent.memory("kim")._store.folder
    if fault == "damaged":
        (folder / "ledger.sqlite").write_bytes(b"junk" * 2000)
    else:
        with closing(sqlite3.connect(folder / "ledger.sqlite")) as connection:
            connection.execute("PRAGMA user_version = 99")
    before = {file: file.read_bytes() for file in folder.rglob("*.*")}
    with Agent(embedder=QUICK) as agent:
        memory = agent.memory("kim")
        unwanted = {"site": "a.example"} if fault == "damaged" else {"everything": True}
        for use in (memory.events, lambda: memory.add(notes(3, 1)), lambda: memory.forget(**unwanted)):
            with pytest.raises(StorageError, match=fault):
                use()
    assert {file: file.read_bytes() for file in folder.rglob("*.*")} == before


def test_of_many_who_claim_a_record_one_succeeds(engine, agent):
    agent.memory("kim")._store.records.put("run", "r", {"n": 1}, "waiting")
    with Agent() as other, ThreadPoolExecutor(8) as pool:
        records = [it.memory("kim")._store.records for it in (agent, other)]
        claims = list(
            pool.map(lambda n: records[n % 2].compare_and_set_status("run", "r", "waiting", f"by {n}"), range(8))
        )
    assert sum(claims) == 1 and records[0].get("run", "r").status == f"by {claims.index(True)}"


def test_a_store_still_works_after_other_users_have_pushed_it_out(engine, agent, monkeypatch):
    monkeypatch.setattr(store_module, "MAX_OPEN_STORES", 1)
    first = agent.memory("kim")._store
    first.records.put("run", "r", {})
    agent.memory("lee").events()
    assert first.records.get("run", "r")
