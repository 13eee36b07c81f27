import json

import pytest

from asusual import InputError

from support.allotment import history
from support.command import invoke


def listed(*options):
    return {skill["name"]: skill["state"] for skill in json.loads(invoke("skills", "--json", *options).stdout)}


def test_skills_are_listed_shown_edited_and_deleted(agent):
    assert "record --skill" in invoke("skills").stderr
    memory = agent.memory("me")
    memory.add(history("https://plots.example"))
    form = next(skill.id[:6] for skill in memory.skills() if skill.changes_site)
    assert "on plots.example; you did it 5 times, last on 4 January 2026; not used yet" in invoke("skills").stdout
    shown = invoke("skills", "show", form).stdout
    assert all(part in shown for part in ('choose "⟨crop⟩" from "Crop"', "usually “Leeks”", "2026-01-04 12:00"))
    assert listed("--user", "ben") == listed("--site", "farm.example") == {}

    assert "ask for it as before" in invoke("skills", "rename", form, "Daily", "harvest").stderr
    invoke("skills", "off", form)
    assert listed()["Daily harvest"] == "switched off"
    invoke("skills", "on", form)
    for _ in range(3):
        memory._store.skill_store.record_replay(memory.skill(form).id, fitted=False)
    assert "failed 3 times in a row" in invoke("skills", "show", form).stdout
    assert json.loads(invoke("skills", "--json", "on", form).stdout)["state"] == "on"
    memory.add_habit("crop", "Plums", site="plots.example")
    assert listed()["Daily harvest"] == "out of date"

    assert invoke("forget", "--site", "plots.example", "--dry-run").stdout.count("2 skills") == 1
    invoke("skills", "delete", form)
    assert len(listed()) == 1
    with pytest.raises(InputError, match="There is no skill"):
        invoke("skills", "show", form)
