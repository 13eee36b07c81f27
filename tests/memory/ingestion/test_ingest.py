import json
import random
import stat
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from asusual import Agent, Event, Habit, InputError
from asusual.graphs.ingest import build_ingest_graph
from asusual.graphs.ingest_options import INGEST_OPTIONS_KEY
from asusual.memory.learning import learner

from support.command import invoke
from support.model_server import Failure, model_server
from support.visits import item, results, shopping, visits

pytestmark = pytest.mark.usefixtures("engine")

NOON = datetime(2025, 3, 3, 12, 0, 20, 123456, tzinfo=UTC)


def visit(time, page="a", **more):
    return Event(time=time, action="visit", url=f"https://news.example/{page}", **more)


def learned(memory):
    episodes = [stored.episode for stored in memory._store.database.episodes.newest(1000)]
    return memory.events(), episodes, memory.habits()


def test_added_events_become_episodes_and_habits_with_their_evidence(agent):
    memory = agent.memory("kim")
    assert memory.add(shopping()).added == 15

    (episode,) = memory.recall("something to put flowers in", k=1)
    assert "Vase" in episode.title and len(episode.event_ids) == 3
    (habit,) = memory.habits()
    assert (habit.kind, habit.support) == ("sort", 5)
    assert set(habit.evidence) <= {event.id for event in memory.events()}


def test_a_client_of_the_graph_sends_a_file_and_cannot_name_one(agent, tmp_path):
    (file := tmp_path / "other.csv").write_text("time,url\n2025-03-03T10:00Z,https://private.example/\n")
    graph, named = build_ingest_graph(agent._runtime), {"path": str(file)}
    with pytest.raises(InputError, match="A path is not taken"):
        graph.invoke({"user": "kim", **named}, {"configurable": {INGEST_OPTIONS_KEY: named}})
    assert agent.memory("kim").events() == []

    (report,) = graph.invoke({"user": "kim", "text": file.read_text()}).values()
    assert (report["format"], report["added"]) == ("history-table", 1)


def test_a_signed_in_client_of_the_graph_writes_only_to_their_own_memory(agent):
    signed_in = {"configurable": {"langgraph_auth_user": {"identity": "kim"}}}
    build_ingest_graph(agent._runtime).invoke(
        {"user": "sam", "events": [visit(NOON).model_dump(mode="json")]}, signed_in
    )
    assert [len(agent.memory(user).events()) for user in ("kim", "sam")] == [1, 0]


def test_an_episode_follows_a_search_to_other_sites_and_leaves_another_tab_out(agent):
    memory = agent.memory("kim")
    memory.add(
        visits(
            "2025-03-03T10:00",
            results("heat pump noise", site="find.example"),
            ("https://bank.example/statements", "Statements"),
            ("https://house.example/heat-pump-noise", "How loud is a heat pump?"),
        )
    )
    assert [episode.sites for episode in memory.recall("heat pump", k=2)] == [
        ["find.example", "house.example"],
        ["bank.example"],
    ]


def test_a_lesser_page_of_a_long_episode_is_found_by_its_title(agent):
    memory = agent.memory("kim")
    nearly = [
        (f"2025-02-{day:02}T{hour}:00", word) for day in range(1, 29) for hour, word in ((10, "dough"), (15, "starter"))
    ]
    memory.add(event for start, word in nearly for event in visits(start, item(f"Rye {word}")))
    others = [item(f"The Long History Of Canal Boats In Old {name} Harbours") for name in ("Dutch", "Welsh", "Baltic")]
    memory.add(visits("2025-03-03T10:00", *others, item("Rye starter dough")))
    assert memory.recall("rye starter dough", k=1)[0].start.month == 3


def test_records_without_a_url_are_found_one_by_one(agent):
    texts = ["Merino socks, size 42", "Aisle seat to Oslo", "Grain-free food for an old cat"]
    memory = agent.memory("kim")
    memory.add(
        {"time": NOON + timedelta(minutes=n), "action": "purchase", "site": site, "text": text}
        for n, (site, text) in enumerate(zip(["a.example", "a.example", "b.example"], texts, strict=True))
    )
    assert [event.text for event in memory._store.search("flight", k=1)] == [texts[1]]
    assert [event.text for event in memory._store.search("flight", site="b.example")] == [texts[2]]


def test_adding_in_pieces_and_out_of_order_learns_the_same_as_all_at_once(agent, monkeypatch):
    events = shopping()
    agent.memory("whole").add(events)
    monkeypatch.setattr(learner, "EVENTS_PER_STEP", 2)
    random.Random(1).shuffle(events)
    for start in range(0, len(events), 4):
        agent.memory("pieces").add(events[start : start + 4])
    assert learned(agent.memory("pieces")) == learned(agent.memory("whole"))


def test_a_later_import_embeds_only_what_is_new(home):
    from langchain_core.embeddings import DeterministicFakeEmbedding

    seen = []

    class Counting(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            seen.extend(texts)
            return super().embed_documents(texts)

    with Agent(embedder=Counting(size=8)) as agent:
        agent.memory("kim").add(shopping())
    seen.clear()
    with Agent(embedder=Counting(size=8)) as agent:
        agent.memory("kim").add([*shopping(), visit(NOON + timedelta(days=90), title="Tides")])
    assert seen == ["Tides"]


@pytest.mark.parametrize("coarse_first", [True, False])
@pytest.mark.parametrize("cut", [{"microsecond": 123000}, {"microsecond": 0}, {"second": 0, "microsecond": 0}])
def test_the_same_visits_at_a_coarser_precision_are_not_added_again(agent, cut, coarse_first):
    fine = [visit(NOON + timedelta(minutes=n), n, title="As the browser has it") for n in range(4)]
    coarse = [it.model_copy(update={"time": it.time.replace(**cut), "title": None, "action": "search"}) for it in fine]
    first, second = (coarse, fine) if coarse_first else (fine, coarse)
    agent.memory("kim").add(first[:3])
    report = agent.memory("kim").add(second)
    assert (report.added, report.duplicates) == (1, 3)


def test_a_second_visit_in_the_same_minute_is_kept(agent):
    on_the_minute = NOON.replace(second=0, microsecond=0)
    memory = agent.memory("kim")
    memory.add(visit(on_the_minute + timedelta(minutes=n)) for n in range(3))
    assert memory.add([visit(NOON), visit(NOON + timedelta(seconds=15))]).added == 1
    assert memory.add([visit(NOON), visit(NOON + timedelta(seconds=15))]).added == 0


def test_a_step_without_a_time_of_its_own_is_known_by_its_origin(agent):
    memory = agent.memory("kim")
    memory.add([visit(NOON, origin="flow 1")])
    later = NOON + timedelta(days=9)
    assert memory.add([visit(later, origin="flow 1"), visit(later, origin="flow 2")]).added == 1


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 130), st.sampled_from([0, 1, 250_000, 999_999]), st.sampled_from("ab"))))
def test_importing_again_adds_nothing_and_a_copy_loses_nothing(agent, rows):
    from asusual.core.events import ImportReport

    def take(store, events):
        list(store.store_events(events, report := ImportReport(format="")))
        return report.added

    events = [visit(NOON.replace(microsecond=micro) + timedelta(seconds=second), page) for second, micro, page in rows]
    first, copy = (agent.memory(f"{name} {random.SystemRandom().random()}")._store for name in ("first", "copy"))
    take(first, events)
    assert take(first, events) == 0
    take(copy, first.latest(1000))
    assert copy.latest(1000) == first.latest(1000)


def test_bad_and_excluded_events_are_skipped_and_explained(home):
    with Agent(excluded_sites=["clinic.example"]) as agent:
        private = Event(time=NOON, action="visit", url="https://my.clinic.example/")
        report = agent.memory("kim").add([{"time": "soon", "action": "visit"}, private, visit(NOON, title="A \ud83d")])
    assert (report.added, report.reasons) == (1, {"no usable time": 1, "on an excluded site": 1})
    assert report.examples == ["event 1: no usable time"]


def test_export_then_import_gives_the_same_memory_with_the_edits(agent, tmp_path):
    memory = agent.memory("kim")
    memory.add([*shopping(), *shopping("other.example", month=5)])
    first, second, *_ = memory.habits()
    memory._store.save_edit(first.model_copy(update={"enabled": False, "source": "user"}))
    memory._store.save_edit(Habit(id="mine", kind="attribute", key="size", value="M", source="user"))
    memory._store.delete_habit(second.id)

    memory.export(tmp_path / "all.jsonl")
    agent.memory("copy").import_file(tmp_path / "all.jsonl")

    assert learned(agent.memory("copy")) == learned(memory)
    assert {habit.id: habit.enabled for habit in memory.habits()}.items() >= {(first.id, False), ("mine", True)}
    assert second.id not in {habit.id for habit in memory.habits()}
    assert stat.S_IMODE((tmp_path / "all.jsonl").stat().st_mode) == 0o600


def test_an_edit_outlasts_later_imports_until_it_is_dropped(agent):
    memory = agent.memory("kim")
    memory.add(shopping())
    (habit,) = memory.habits()
    memory._store.save_edit(habit.model_copy(update={"value": "newest", "source": "user"}))
    memory.add(shopping(month=4))
    assert [it.value for it in memory.habits()] == ["newest"]
    memory._store.reset_habit(habit.id)
    assert [it.value for it in memory.habits()] == [habit.value]


def test_users_never_share_a_ledger_whatever_their_names(agent, home):
    names = ["kim", "Kim", "kim ", "../kim", "..", "/", "CON", "é", "é", "x" * 5000, "\0", "\ud800"]
    for name in names:
        agent.memory(name)._store.records.put("note", "owner", {"name": name})
    assert [agent.memory(name)._store.records.get("note", "owner").data["name"] for name in names] == names
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in home.glob("users/**/")} == {0o700}
    with pytest.raises(InputError):
        agent.memory("").events()


def test_a_model_titles_and_describes_within_its_cap_on_calls(home):
    def lines(asked):
        text = "Furnishing the hallway" if "goal" in asked.system else "You look at the cheapest first."
        return {"lines": [{"number": 1, "text": text}, {"number": 99, "text": "No such item"}]}

    with model_server(Lines=lines) as server, Agent(**server.settings, ingest_model_calls=4) as agent:
        memory = agent.memory("kim")
        report = memory.add(event for month in range(1, 9) for event in shopping(month=month))
        assert 0 < report.model_calls == len(server.requests) <= 4
        assert memory.recall("hallway", k=1)[0].title == "Furnishing the hallway"
    with Agent() as agent:
        agent.memory("kim").add(shopping(month=9))
        assert [habit.description for habit in agent.memory("kim").habits()] == ["You look at the cheapest first."]


def test_an_import_outlives_its_model(home):
    with model_server(Lines=Failure(401)) as server, Agent(**server.settings) as agent:
        report = agent.memory("kim").add(shopping())
        assert report.added == 15 and "entries are stored" in report.notices[0]
        assert agent.memory("kim").habits()


def test_the_commands_export_and_recall(agent):
    agent.memory("me").add(visits("2025-03-03T10:00", item("Brass \x1b[2J Lamp")))
    assert json.loads(invoke("export").stdout.splitlines()[1])["site"] == "wares.example"
    shown = invoke("recall", "lamp").stdout
    assert "Mon 2025-03-03 10:00" in shown and "Brass" in shown and "\x1b" not in shown
