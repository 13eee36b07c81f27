from datetime import timedelta

import pytest

from asusual import InputError

from support.allotment import looks_at_bed
from support.visits import shopping

SITE = "wares.example"


@pytest.fixture
def memory(agent):
    memory = agent.memory()
    memory.add(shopping())
    return memory


def state(memory):
    return memory.habits(), memory.deleted_habits(), sorted(memory.skills(), key=lambda skill: skill.id)


def test_each_change_says_what_it_did_and_all_are_undone_in_turn(memory):
    sort, learned = memory.habits()[0], memory.skills()[0]
    steps = [
        ("Added", lambda: memory.add_habit("size", "M")),
        ("It replaces: On any site you choose “M”", lambda: memory.add_habit("size", "L")),
        ("Removed", lambda: memory.reset_habit(memory.habits()[-1].id)),
        ("Remembered", lambda: memory.remember("my shoe size is 43")),
        ("“43”", lambda: memory.remember("my shoe size is 44")),
        ("Switched off", lambda: memory.edit_habit(sort.id, enabled=False)),
        ("It is switched off", lambda: memory.edit_habit(sort.id, value="Newest")),
        ("Deleted", lambda: memory.delete_habit(sort.id)),
        ("Restored", lambda: memory.restore_habit(sort.id)),
        ("Back to what your history says", lambda: memory.reset_habit(sort.id)),
        ("Renamed", lambda: memory.edit_skill(learned.id, name="browse")),
        ("Switched off the skill", lambda: memory.edit_skill(learned.id, enabled=False)),
        ("Deleted the skill", lambda: memory.delete_skill(learned.id)),
        ("Added the skill", lambda: memory.teach("look at the Orchard", looks_at_bed(1, "https://plots.example", 1))),
        ("Renamed", lambda: memory.edit_skill(memory.skills()[0].id, name="stroll")),
        ("Deleted the skill “stroll”", lambda: memory.delete_skill(memory.skills()[0].id)),
    ]
    states = []
    for words, change in steps:
        states.append(state(memory))
        change()
        assert words in memory.changes(1)[0].text
    assert len(memory.changes()) == len(steps)
    for earlier in reversed(states):
        assert memory.undo().text.startswith("Undone. ")
        assert state(memory) == earlier
    with pytest.raises(InputError, match="no change to undo"):
        memory.undo()


def test_editing_a_habit_that_is_off_leaves_it_off(memory):
    habit = memory.edit_habit(memory.habits()[0].id, enabled=False)
    assert not memory.edit_habit(habit.id, value="Newest").enabled


def test_an_older_change_is_undone_alone_unless_a_later_one_builds_on_it(memory):
    size = memory.add_habit("size", "M")
    memory.add_habit("colour", "red")
    memory.edit_habit(size.id, value="L")
    _, colour, added = memory.changes()
    with pytest.raises(InputError, match="changed again"):
        memory.undo(added.id)
    undo = memory.undo(colour.id)
    assert [habit.value for habit in memory.habits() if habit.source == "user"] == ["L"]
    memory.undo(undo.id)
    assert {habit.value for habit in memory.habits() if habit.source == "user"} == {"L", "red"}


def test_undoing_an_edit_of_a_skill_keeps_its_later_counts(memory):
    skill = memory.skills()[0]
    memory.edit_skill(skill.id, name="browse")
    memory._store.skill_store.record_replay(skill.id, fitted=True)
    memory.undo()
    assert (memory.skill(skill.id).name, memory.skill(skill.id).successes) == (skill.name, 1)


def test_deleted_habits_are_listed_exported_and_restored_as_they_were(agent, memory, tmp_path):
    edited = memory.edit_habit(memory.habits()[0].id, value="Newest")
    (told,) = memory.remember("my shoe size is 43")
    for habit in (edited, told):
        memory.delete_habit(habit.id)
    memory.export(tmp_path / "all.jsonl")
    agent.memory("twin").import_file(tmp_path / "all.jsonl")
    for each in (memory, agent.memory("twin")):
        assert each.habits() == []
        assert [habit.value for habit in each.deleted_habits()] == ["43", edited.value]
        assert [each.restore_habit(habit.id[:6]) for habit in (edited, told)] == [edited, told]
        assert each.deleted_habits() == []


@pytest.mark.parametrize(
    "conditions", [{"site": "clinic.example"}, {"matching": "clinic"}, {"before": "2025-02-01"}], ids=str
)
def test_the_log_keeps_nothing_that_was_forgotten_and_still_undoes_the_rest(memory, home, conditions):
    memory.add(shopping("clinic.example", ("psoriasis", "eczema", "rosacea", "shingles"), month=1))
    habit = next(habit for habit in memory.habits() if habit.site == "clinic.example")
    memory.add_habit("size", "M")
    memory.edit_habit(habit.id, value="Itchiest")
    memory.reset_habit(habit.id)
    memory.delete_skill(next(skill.id for skill in memory.skills() if skill.site == "clinic.example"))

    assert memory.forget(**conditions).preview.changes == 3

    held = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).lower()
    assert [word for word in (b"clinic", b"itchiest", b"eczema") if word in held] == []
    assert "“M”" in memory.undo().text


def test_forgetting_a_text_reaches_replaced_and_deleted_habits(memory, home):
    memory.add_habit("brand", "Zorblax")
    memory.add_habit("brand", "Fjell")
    memory.delete_habit(memory.add_habit("shop", "Zorblax Outlet").id)
    memory.forget(matching="zorblax")
    assert not any(b"zorblax" in path.read_bytes().lower() for path in home.rglob("*") if path.is_file())
    assert (memory.habits()[-1].value, memory.deleted_habits(), memory.changes()) == ("Fjell", [], [])


def test_a_deleted_skill_that_was_made_within_the_dates_cannot_be_brought_back(memory):
    skill = memory.teach("look at the Orchard", looks_at_bed(1, "https://plots.example", 1))
    memory.delete_skill(skill.id)
    memory.forget(before=skill.last_seen + timedelta(seconds=1))
    assert memory.changes() == []


def test_a_habit_stays_deleted_when_the_evidence_that_it_had_then_is_forgotten(memory):
    memory.delete_habit(memory.edit_habit(memory.habits()[0].id, enabled=False).id)
    memory.add(shopping(month=4))
    memory.forget(before="2025-04-01")
    assert (memory.habits(), len(memory.deleted_habits())) == ([], 1)
