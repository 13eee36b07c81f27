import json
import shutil

import pytest

from asusual import Agent, InputError

from support.command import invoke
from support.shoppers import LOOK, THRIFTY, add_history
from support.visits import item, results, visits


@pytest.fixture
def memory(agent, shop):
    add_history(agent, shop)
    return agent.memory("alex")


def habit_of(memory, kind):
    return next(habit for habit in memory.habits() if habit.kind == kind and habit.site)


def values(agent, kind, request=LOOK, user="alex"):
    return [each.value for each in agent.resolve(request, user).constraints if each.kind == kind]


def test_profile_gives_words_counts_and_evidence(memory):
    entry = next(entry for entry in memory.profile() if entry.habit.kind == "sort")
    assert str(entry.habit.value) in entry.text
    assert str(entry.habit.support) in entry.why
    assert {event.id for event in memory.evidence(entry.habit.evidence)} == set(entry.habit.evidence)


def test_edits_outlast_imports_rebuilds_and_export(agent, shop, memory, home, tmp_path):
    sort, rating, ending = (habit_of(memory, kind) for kind in ("sort", "filter", "terminal_action"))
    memory.edit_habit(sort.id, value="Newest")
    memory.edit_habit(rating.id, enabled=False)
    memory.delete_habit(ending.id)
    memory.add_habit("size", "M", topic="shirts")

    later = [event.model_copy(update={"time": event.time.replace(second=59)}) for event in shop.history(THRIFTY)]
    assert memory.add(event.model_dump(exclude={"id"}) for event in later).added
    memory.export(tmp_path / "all.jsonl")
    agent.memory("twin").import_file(tmp_path / "all.jsonl")
    agent.close()
    indexes = list(home.glob("users/*/index*/"))
    assert indexes
    for index in indexes:
        shutil.rmtree(index)

    with Agent() as again:
        for user in ("alex", "twin"):
            habits = {habit.id: habit for habit in again.memory(user).habits()}
            assert (habits[rating.id].enabled, ending.id in habits) == (False, False)
            assert values(again, "sort", user=user) == ["Newest"]
            assert values(again, "filter", user=user) == []
            assert values(again, "attribute", "show me shirts in my usual size", user) == ["M"]


def test_request_beats_an_edit_and_reset_brings_the_history_back(agent, memory):
    sort = habit_of(memory, "sort")
    memory.edit_habit(sort.id[:6], value="Newest")
    assert "Newest" not in values(agent, "sort", "show me backpacks, most expensive first")
    memory.reset_habit(sort.id[:6])
    assert values(agent, "sort") == [sort.value]


def test_habit_for_one_topic_stays_out_of_another(agent, memory):
    memory.add_habit("brand", "Fjell", topic="tents")
    assert "Fjell" in [each.value for each in agent.resolve("show me tents", "alex").constraints]
    assert "Fjell" not in [each.value for each in agent.resolve(LOOK, "alex").constraints]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda memory: memory.edit_habit("nothing", enabled=False), "no habit"),
        (lambda memory: memory.add_habit(" ", "M"), "needs a name"),
        (lambda memory: memory.add_habit("size", "M", op="about"), "cannot be 'about'"),
        (lambda memory: memory.add_habit("price", "cheap", op="lte"), "number"),
    ],
)
def test_bad_edit_is_refused_and_changes_nothing(agent, change, cause):
    with pytest.raises(InputError, match=cause):
        change(agent.memory())
    assert agent.memory().habits() == []


def test_profile_command_adds_edits_switches_and_deletes():
    assert "No history yet" in invoke("profile").stderr
    added = json.loads(invoke("profile", "add", "price", "under 30", "--json").stdout)
    assert (added["op"], added["value"]) == ("lte", 30)
    invoke("profile", "edit", added["id"][:6], "45")
    invoke("profile", "off", added["id"][:6])
    listed = invoke("profile").stdout
    assert "45" in listed and "switched off" in listed
    assert json.loads(invoke("profile", "--user", "sam", "--json").stdout) == []
    invoke("profile", "delete", added["id"])
    assert json.loads(invoke("profile", "--json").stdout) == []


def test_the_recall_command_shows_the_page_that_matched_and_says_when_none_does(agent):
    agent.memory().add(visits("2025-03-03T10:00", results("lamp"), *map(item, ["Brass Lamp", *"ABC"])))
    assert invoke("recall", "brass").stdout.splitlines()[2].strip() == item("Brass Lamp")[0]
    assert "Nothing in your history fits" in invoke("recall", "mortgage").output
    assert "day or time that you named" in invoke("recall", "brass lamp yesterday").output


def test_markup_and_escape_codes_stay_text_in_the_terminal(agent):
    title = "[bold red]Brass[/] lamp \x1b[2J:smile:"
    agent.memory().add([{"time": "2025-03-04T10:00Z", "action": "visit", "url": "https://a.example/", "title": title}])
    shown = invoke("recall", "brass lamp").stdout
    assert "[bold red]Brass[/] lamp" in shown and ":smile:" in shown and "\x1b" not in shown
