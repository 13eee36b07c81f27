"""One bad event, row or file must not take the rest of the memory with it."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from asusual import Agent, Event, ImportReport
from asusual.memory.importers.limits import MAX_ROW_BYTES
from asusual.memory.ingestion import event_writer
from asusual.memory.ingestion.field_limits import MAX_EVENT_TEXT_CHARS, MAX_EVENT_URL_CHARS
from asusual.memory.learning import learner
from asusual.memory.urls.parsing import choices_in_url

from support.command import invoke
from support.history_files import read
from support.visits import shopping

QUICK = DeterministicFakeEmbedding(size=16)
START = datetime(2024, 5, 1, 9, tzinfo=UTC)
HALF_EMOJI = {"action": "visit", "url": "https://odd.example/find?s=%7B%22query%22%3A%22mug%5Cud83d%22%7D"}
HUGE_NUMBER = {"action": "type", "url": "https://odd.example/", "target": {"name": "Max price"}, "value": "8" * 400}


def visits(count, apart=timedelta(hours=1), site="a.example"):
    return [
        {"time": START + n * apart, "action": "visit", "url": f"https://{site}/{n}", "title": f"Note {n}"}
        for n in range(count)
    ]


@pytest.fixture
def quick():
    with Agent(embedder=QUICK) as agent:
        yield agent


def failing_on(monkeypatch, stage, is_faulty):
    """Makes a stage of learning fail whenever `is_faulty` holds of the events that it is given."""
    real = getattr(learner, stage)

    def learn(*given):
        events = given[0] if stage == "group_into_episodes" else [event for segment in given[1] for event in segment]
        if is_faulty(events):
            raise ZeroDivisionError
        return real(*given)

    monkeypatch.setattr(learner, stage, learn)


def change(memory, sql, *parameters):
    memory._store.database.engine.execute(sql, parameters)


@pytest.mark.parametrize("poison", [HALF_EMOJI, HUGE_NUMBER])
def test_a_home_left_with_events_that_broke_its_learning_opens_and_works(poison):
    events = [Event(**poison, time=START + timedelta(days=day)) for day in range(4)]
    with Agent(embedder=QUICK) as agent:
        list(
            agent.memory("kim")._store.store_events(
                [*events, *map(Event.model_validate, shopping())], ImportReport(format="")
            )
        )
    with Agent(embedder=QUICK) as agent:
        memory = agent.memory("kim")
        assert any(habit.kind == "sort" for habit in memory.habits())
        assert memory.recall("mug") and agent.resolve("find a mug the usual way", user="kim").constraints
        assert memory.add(visits(1)).added == 1


@pytest.mark.parametrize("stage", ["group_into_episodes", "learn_site"])
def test_an_episode_that_learning_fails_on_is_set_aside_and_named(engine, quick, monkeypatch, stage):
    memory, good = quick.memory("kim"), shopping()
    site = Event.model_validate(good[0]).site
    failing_on(monkeypatch, stage, lambda events: any(event.title == "Note 0" for event in events))
    report = memory.add([*visits(1, site=site), *good])
    assert (
        report.notices == memory.notices()
        and f"1 browsing session, now set aside: {site} at 2024-05-01 09:00" in report.notices[0]
    )
    assert any(habit.kind == "sort" for habit in memory.habits()) and len(memory.events()) == len(good) + 1
    memory.forget(matching="Note 0")
    assert memory.notices() == []


def test_a_fault_that_takes_several_episodes_to_show_costs_only_the_last(quick, monkeypatch):
    failing_on(monkeypatch, "learn_site", lambda events: len(events) > 7)
    assert (
        "1 browsing session, now set aside: a.example at 2024-05-01 16:00"
        in quick.memory("kim").add(visits(8)).notices[0]
    )


def test_the_profile_command_says_what_was_set_aside(agent, monkeypatch):
    failing_on(monkeypatch, "group_into_episodes", bool)
    agent.memory("me").add(visits(1))
    assert "set aside: a.example" in invoke("profile").output


def test_an_embedder_that_is_down_sets_nothing_aside():
    class Down(DeterministicFakeEmbedding):
        up: bool = False

        def embed_documents(self, texts):
            if not self.up:
                raise ConnectionError
            return super().embed_documents(texts)

    with Agent(embedder=(embedder := Down(size=16))) as agent:
        memory = agent.memory("kim")
        with pytest.raises(ConnectionError):
            memory.add(visits(3))
        embedder.up = True
        assert (memory.notices(), len(memory.recall("note"))) == ([], 3)


def test_a_damaged_row_is_skipped_and_counted_by_export_and_can_be_forgotten(engine, agent, tmp_path):
    memory = agent.memory("me")
    memory.add(visits(4))
    memory.add_habit("size", "M")
    change(memory, "UPDATE events SET data = ?, episode = NULL WHERE seq = 2", '{"title": "Note 1", "ti')
    change(memory, "UPDATE records SET data = '{'")
    counts = memory.export(tmp_path / "out.jsonl")
    assert (counts.events, counts.skipped) == (3, 2) and len(read(tmp_path / "out.jsonl")[0]) == 3
    assert "Skipped 2 damaged rows" in invoke("export").output
    assert memory.habits() == [] and len(memory.events()) == 3
    assert memory.forget(matching="note 1").events == 1
    assert memory.forget(everything=True).model_dump(exclude_defaults=True) == {"events": 3, "edits": 1}


def test_an_edit_that_is_valid_json_but_no_habit_is_skipped(engine, agent):
    memory = agent.memory("me")
    damaged, intact = memory.add_habit("size", "M"), memory.add_habit("colour", "red")
    change(memory, "UPDATE records SET data = ? WHERE kind = 'edit' AND id = ?", '{"key": 1}', damaged.id)
    assert memory.habits() == [intact]
    assert memory.add_habit("size", "M") in memory.habits()


def damage_a_page_of_events(path):
    content = bytearray(path.read_bytes())
    with closing(sqlite3.connect(path)) as connection:
        (size,) = connection.execute("PRAGMA page_size").fetchone()
    start = content.index(b'"url":"https://a.example/100"') // size * size
    content[start : start + size] = b"\xff" * size
    path.write_bytes(content)


@pytest.fixture
def ledger_file(home):
    with Agent(embedder=QUICK) as agent:
        agent.memory("me").add(visits(200))
    return next(home.rglob("ledger.sqlite"))


def test_export_saves_what_lies_outside_a_damaged_part_of_the_file(ledger_file, quick, tmp_path):
    damage_a_page_of_events(ledger_file)
    counts = quick.memory("me").export(tmp_path / "out.jsonl")
    assert 0 < counts.skipped < 50 and counts.events == 200 - counts.skipped == len(read(tmp_path / "out.jsonl")[0])


def holds_history(home):
    return any(b"a.example" in file.read_bytes() for file in home.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    "damage", [damage_a_page_of_events, lambda path: path.write_bytes(b"junk" + path.read_bytes()[4:])]
)
def test_everything_is_forgotten_from_a_damaged_ledger(ledger_file, quick, home, damage):
    damage(ledger_file)
    invoke("forget", "--everything", "--dry-run")
    assert holds_history(home)
    assert "Forgot everything" in invoke("forget", "--everything").output
    assert not holds_history(home) and not list(home.rglob("index/*"))
    assert quick.memory("me").add(visits(1)).added == 1


def test_everything_is_forgotten_on_a_full_disk_also_for_a_process_that_has_it_open(ledger_file, quick, home):
    memory = quick.memory("me")
    assert len(memory.events()) == 200
    code = """
import resource, signal
from asusual import Agent
with Agent() as agent:
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    assert not agent.memory("me").forget(everything=True).counted
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    assert not holds_history(home) and memory.events() == []
    assert memory.add(visits(2)).added == len(memory.recall("note")) == 2


def test_long_fields_are_cut_and_the_report_says_so(quick):
    memory, long = quick.memory("kim"), "word " * 200_000
    event = {"time": START, "action": "click", "url": f"https://a.example/?q={long}", "title": long}
    assert memory.add([event | {"target": {"name": long}}]).notices == [event_writer.TRUNCATED_NOTICE]
    [kept] = memory.events()
    assert (len(kept.url), len(kept.title), len(kept.target.name)) == (
        MAX_EVENT_URL_CHARS,
        MAX_EVENT_TEXT_CHARS,
        MAX_EVENT_TEXT_CHARS,
    )


def test_a_long_field_that_an_earlier_release_stored_is_cut_for_use_and_exported_whole(quick):
    memory = quick.memory("kim")
    memory.add(visits(1))
    [event] = memory.events()
    change(memory, "UPDATE events SET data = ?", event.model_copy(update={"title": "x" * 50_000}).model_dump_json())
    assert (len(memory.evidence([event.id])[0].title), len(memory.events()[0].title)) == (MAX_EVENT_TEXT_CHARS, 50_000)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "where"), [("lines", "line 2"), ("list", "entry 2"), ("table", "line 3")])
def test_a_row_over_the_limit_is_skipped_and_named(kind, where):
    titles = ["First", 'é, "x\\' * (MAX_ROW_BYTES // 6 + 100_000), "Last"]
    rows = [{"time": "2025-03-14T12:00:00Z", "url": "https://a.example/", "title": title} for title in titles]
    content = {
        "lines": lambda: "\n".join(map(json.dumps, rows)),
        "list": lambda: json.dumps(rows),
        "table": lambda: "\n".join("\t".join(cells) for cells in [rows[0], *map(dict.values, rows)]),
    }[kind]()
    events, skipped = read(content)
    assert [event.title for event in events] == ["First", "Last"]
    assert [it[:2] for it in skipped] == [(where, "the row is over the limit of 16 MB")]


def test_events_with_one_time_are_not_cut_again_at_every_step(quick, monkeypatch):
    monkeypatch.setattr(learner, "EVENTS_PER_STEP", 200)
    monkeypatch.setattr(learner, "MAX_REGROUPED_EVENTS", 200)
    sizes = []
    failing_on(monkeypatch, "group_into_episodes", lambda events: sizes.append(len(events)))
    memory = quick.memory("kim")
    memory.add(visits(2000, apart=timedelta()))
    assert max(sizes) <= 400
    assert sum(len(episode.event_ids) for episode in memory.recall("note", k=100)) == 2000


def test_any_number_of_episodes_may_be_asked_for(engine, quick):
    memory = quick.memory("kim")
    memory.add(visits(3))
    assert len(memory.recall("note", k=10**20)) == 3


def test_times_at_the_ends_of_the_calendar_are_skipped(quick):
    times = ["0001-01-01T00:00:00+05:00", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"]
    report = quick.memory("kim").add([*visits(1), *({**visits(1)[0], "time": time} for time in times)])
    assert (report.added, report.skipped) == (1, 3)


@pytest.mark.parametrize("digits", [5000, 300_000])
def test_an_endless_number_costs_no_row_of_a_json_list(digits):
    row = '{"time": "2025-03-14T12:00:00Z", "url": "https://a.example/", "count": %s}'
    assert len(read(f"[{row % ('9' * digits)}, {row % 1}]")[0]) == 2


def test_no_choice_is_read_from_an_address_with_hundreds_of_parts():
    urls = ["https://a.example/?" + "&".join(f"size={n}" for n in range(count)) for count in (3, 800)]
    assert [len(choices_in_url(url)) for url in urls] == [3, 0]
