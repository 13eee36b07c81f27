import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from asusual import Agent
from asusual.memory.things.extraction import TITLES_PER_CALL

from support.command import invoke
from support.model_server import Completion, model_server

BALMS = [f"Blue Heron Moisture Stick, {taste}, 7 g" for taste in ("Lemon", "Mint", "Tea")]


def orders(titles, site="wares.example"):
    first = datetime(2025, 1, 6, 10, tzinfo=UTC)
    return [
        {"time": (first + timedelta(days=day)).isoformat(), "action": "purchase", "title": title, "site": site}
        for day, title in enumerate(titles)
    ]


def titles_in(asked):
    return [json.loads(item)[0] for item in re.findall(r"^\d+\. (.*)", asked.user, re.MULTILINE)]


def as_balms(asked):
    said = [{"name": "brand", "value": "Blue Heron"}, {"name": "colour", "value": "Purple"}]
    numbers = [number for number, title in enumerate(titles_in(asked), 1) if "Stick" in title]
    return {"entries": [{"number": number, "kind": "Lip balm", "attributes": said} for number in numbers]}


@pytest.fixture
def server():
    with model_server(Titles=as_balms, Lines={"lines": []}) as server:
        yield server


def read_by(server):
    return [title for asked in server.asked("Titles") for title in titles_in(asked)]


def test_a_title_is_read_once_and_only_what_stands_in_it_is_kept(home, server):
    with Agent(**server.settings) as agent:
        memory = agent.memory("kim")
        memory.add(orders([*BALMS, BALMS[0], "Mystery Box"]))
        memory.add(orders(BALMS, site="other.example"))
        assert sorted(read_by(server)) == [*BALMS, "Mystery Box"]
        assert memory._store.things(10)[0].attributes == {"kind": "lip balm", "brand": "Blue Heron"}
        habit = next(habit for habit in memory.habits() if habit.site == "wares.example")
        assert (habit.key, habit.value, habit.topics) == ("brand", "Blue Heron", ["lip balm"])
        assert not any(event.attributes for event in memory.events())


def test_readings_are_exported_stay_with_their_user_and_go_with_their_events(home, server, tmp_path):
    with Agent(**server.settings) as agent:
        kim = agent.memory("kim")
        kim.add(orders(BALMS))
        kim.export(tmp_path / "kim.jsonl")
        agent.memory("copy").import_file(tmp_path / "kim.jsonl")
        assert len(server.asked("Titles")) == 1
        assert [habit.value for habit in agent.memory("copy").habits()] == ["Blue Heron"]
        assert kim.forget(matching="Lemon").runs == 0
        assert len(kim._store.records.list("thing")) == 2
        assert not any(b"Lemon" in path.read_bytes() for path in kim._store.folder.rglob("*") if path.is_file())
        assert kim.forget(everything=True).runs == 0
        assert kim._store.database.is_empty()
        assert len(agent.memory("copy")._store.records.list("thing")) == 3


def test_the_cost_is_told_first_and_what_the_cap_leaves_is_done_later(home, server):
    events, told = orders([f"Widget number {number}" for number in range(3 * TITLES_PER_CALL)]), []
    with Agent(**server.settings, ingest_model_calls=3) as agent:
        memory = agent.memory("kim")
        first = memory.add(events)
        assert (first.model_calls, first.model_cost.calls, first.model_cost.later_calls) == (2, 2, 1)
        sent = sum(len(json.dumps(asked.body)) for asked in server.requests) // 4
        assert sent < first.model_cost.tokens < 4 * sent
        assert memory.describe(lambda _: False).model_cost.items == {"titles": TITLES_PER_CALL}
        assert memory.describe(lambda cost: told.append((cost.calls, len(server.requests)))).model_calls == 1
        assert told == [(1, 2)]
        assert memory.add(events).model_cost is None
    assert len(read_by(server)) == len(set(read_by(server))) == len(events)


def test_a_batch_that_is_refused_does_not_hold_up_the_rest(home):
    events = orders([*BALMS, *(f"Widget number {number}" for number in range(TITLES_PER_CALL))])
    with model_server(Titles=[Completion(refusal="No."), as_balms]) as server, Agent(**server.settings) as agent:
        report = agent.memory("kim").add(events)
        assert "left for a later import" in report.notices[0]
        assert [habit.value for habit in agent.memory("kim").habits()] == ["Blue Heron"]


def test_what_is_forgotten_while_the_model_reads_is_not_stored(home):
    def forgetting(asked):
        agent.memory("kim").forget(matching="Lemon")
        return as_balms(asked)

    with model_server(Titles=forgetting) as server, Agent(**server.settings) as agent:
        agent.memory("kim").add(orders(BALMS))
        assert agent.memory("kim")._store.records.list("thing") == []


def test_the_command_shows_the_estimate_and_can_stop_there(home, server, tmp_path, monkeypatch):
    path = tmp_path / "orders.jsonl"
    path.write_text("\n".join(map(json.dumps, orders(BALMS))))
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    assert "About 1 call and" in invoke("import", str(path), "--estimate").stderr
    assert server.requests == []
    assert "Model calls: 1, with 110 tokens." in invoke("import", str(path)).stdout
