"""Skills of every source go with each kind of forgetting, on files and on PostgreSQL."""

import json
from datetime import timedelta

import pytest

from asusual import Skill
from asusual.core.skills import SkillOrigin, SkillStep

from support.allotment import NOW, history, logs_harvest

BASE, FARM = "https://plots.example", "https://farm.example"
FROM_RUN = Skill(
    id="sfromrun",
    site="rota.example",
    name="take the late shift",
    source="run",
    steps=[SkillStep(kind="navigate", value="https://rota.example/"), SkillStep(kind="click", name="Take")],
    last_seen=NOW - timedelta(days=100),
    origin=SkillOrigin(run_id="r1", request="take the late shift"),
)
SITES = {"plots.example", "farm.example", "rota.example"}


def fill(memory):
    memory.add(history(BASE))
    form = next(skill for skill in memory.skills() if skill.changes_site)
    memory.edit_skill(form.id, name="Windfall", enabled=False)
    memory.teach("weigh in Damsons", logs_harvest(1, FARM, "2", "Damsons"))
    memory._store.skill_store.save(FROM_RUN)
    memory._store.records.put("run", "r1", {"answer": "It ends at midnight"})
    return form


def exported(memory):
    return "\n".join(memory._store.export_lines())


def test_each_kind_of_forgetting_takes_the_skills_that_it_counted_and_no_others(engine, agent):
    cases = [
        ({"site": "rota.example"}, 1, {"rota.example"}),
        ({"site": "plots.example"}, 2, {"plots.example"}),
        ({"matching": "damson"}, 1, {"farm.example"}),
        ({"matching": "midnight"}, 1, {"rota.example"}),
        ({"matching": "shown"}, 0, set()),
        ({"after": NOW - timedelta(days=2)}, 2, {"farm.example", "rota.example"}),  # the run was saved today
        ({"before": NOW - timedelta(days=2)}, 3, {"plots.example", "rota.example"}),
        ({"everything": True}, 4, SITES),
    ]
    fill(other := agent.memory("ben"))
    memory = agent.memory("ana")
    for conditions, count, gone in cases:
        fill(memory)
        assert memory.forget(**conditions, dry_run=True).skills == count, conditions
        assert {skill.site for skill in memory.skills()} == SITES
        assert memory.forget(**conditions).skills == count
        assert {skill.site for skill in memory.skills()} == SITES - gone, conditions
        assert {site for site in SITES if site in exported(memory)} == SITES - gone, conditions
    assert len(other.skills()) == 4


@pytest.mark.parametrize(
    ("conditions", "keeps_name"),
    [({"matching": "windfall"}, False), ({"site": "plots.example", "after": NOW - timedelta(days=5)}, True)],
)
def test_a_skill_that_was_switched_off_stays_off_when_a_part_is_forgotten(agent, conditions, keeps_name):
    form = fill(memory := agent.memory("me"))
    memory.forget(**conditions)
    assert (memory.skill(form.id).enabled, "Windfall" in exported(memory)) == (False, keeps_name)


def test_an_export_s_skills_come_back_whole_and_faulty_ones_are_skipped(agent, tmp_path):
    fill(memory := agent.memory("ana"))
    data = FROM_RUN.model_dump(mode="json")
    faulty = [("other", data), ("s1", data | {"id": "s1", "steps": []}), ("s2", {"id": "s2", "site": 3})]
    lines = [json.dumps({"asusual": "skill", "id": id, "data": data}) for id, data in faulty]
    (tmp_path / "ana.jsonl").write_text("\n".join([exported(memory), *lines]))
    assert agent.memory("ben").import_file(tmp_path / "ana.jsonl").reasons == {"a skill that cannot be read": 3}
    assert agent.memory("ben").skills() == memory.skills()
