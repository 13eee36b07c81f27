"""Skills are the user's own: to edit, export and forget."""

import pytest

from asusual import Agent, InputError

from support.allotment import NOW, episode_events, history, logs_harvest

BASE = "https://plots.example"
SHOWING = logs_harvest(1, "https://farm.example", "2", "Plums")


def form_of(memory):
    return next(skill for skill in memory.skills() if skill.changes_site and skill.source == "history")


def test_edits_outlast_imports_travel_in_an_export_and_go_with_forgetting(engine, tmp_path):
    with Agent() as agent:
        memory, other = agent.memory("ana"), agent.memory("ben")
        memory.add(history(BASE))
        view = next(skill for skill in memory.skills() if not skill.changes_site)
        memory.edit_skill(form_of(memory).id[:6], name="Harvest", enabled=False)
        memory.delete_skill(view.id)
        memory.teach("weigh in Plums", SHOWING)
        memory.add(logs_harvest(2, BASE, "5"))
        expected = [("weigh in ⟨crop⟩", True), ("Harvest", False)]
        assert [(skill.name, skill.enabled) for skill in memory.skills()] == expected
        assert agent.resolve("record 3 kg", user="ana", now=NOW).skill is None
        assert other.skills() == []

        memory.export(tmp_path / "ana.jsonl")
        other.import_file(tmp_path / "ana.jsonl")
        assert [(skill.name, skill.enabled) for skill in other.skills()] == expected

        assert memory.forget(site="farm.example").skills == 1
        memory.forget(site="plots.example")
        memory.export(tmp_path / "ana.jsonl")
        assert (memory.skills(), ".example" in (tmp_path / "ana.jsonl").read_text()) == ([], False)


def test_a_showing_is_found_by_its_name_with_other_values(agent):
    agent.memory("me").teach("weigh in 2 kg of Plums", SHOWING)
    call = agent.resolve("weigh in 3.5 kg of Kale", now=NOW).skill
    assert call.values == {"day": "08/01/2026", "weight": "3.5", "crop": "Kale"}


def test_a_showing_with_a_password_or_with_nothing_done_is_refused(agent):
    signing_in = episode_events(
        1, BASE, ("/in", "In"), ("type", "textbox", "Password", "hunter2"), ("submit", "button", "Go")
    )
    for events, cause in ((signing_in, "password"), (signing_in[:1], "Nothing was done")):
        with pytest.raises(InputError, match=cause):
            agent.memory("me").teach("get in", events)
    assert agent.memory("me").skills() == []


def test_a_habit_that_is_switched_off_does_not_come_back_through_a_skill(agent):
    memory = agent.memory("me")
    memory.add(history(BASE))
    assert agent.resolve("record 3 kg", now=NOW).skill
    memory.add_habit("crop", "Plums", site="plots.example")
    assert agent.resolve("record 3 kg", now=NOW).skill is None
