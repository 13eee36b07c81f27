import json

import pytest

from asusual import InputError

from support.command import invoke
from support.shoppers import LOOK, add_history


@pytest.fixture
def run(agent, shop):
    """It has constraints to judge, and has opened no browser."""
    add_history(agent, shop, "me")
    return agent.run(LOOK, review=True)


def constraint(result, kind):
    return next((each for each in result.constraints if each.kind == kind), None)


def test_each_verdict_corrects_the_profile_in_its_own_way(agent, run):
    def after(verdict, kind, value=None):
        given = agent.feedback(run.run_id, verdict, constraint_id=constraint(run, kind).id, value=value)
        now = constraint(agent.resolve(LOOK), kind)
        for habit_id in given.habit_ids:
            agent.memory().reset_habit(habit_id)
        return now

    sort, rating = constraint(run, "sort"), constraint(run, "filter")
    assert not sort.hard
    assert after("right", "sort").value == sort.value
    assert after("UNINFORM", "sort").value == sort.value
    assert after("DOMAIN", "sort", "Newest").value == "Newest"
    assert after("OVERCLAIM", "sort") is None
    assert after("IGNORE", "sort").hard
    assert after("NARROW", "filter", "3").value != rating.value


def test_calling_a_run_right_takes_back_its_corrections(agent, run):
    before, sort = agent.memory().habits(), constraint(run, "sort")
    agent.feedback(run.run_id, "DOMAIN", constraint_id=sort.id, value="Newest")
    agent.feedback(run.run_id, "unwanted", constraint_id=sort.id)
    agent.feedback(run.run_id, "unwanted", constraint_id=constraint(run, "filter").id)
    assert constraint(agent.resolve(LOOK), "sort") is None

    given = agent.feedback(run.run_id, "right")

    assert given.effect.count("Switched on") == 2
    assert agent.memory().habits() == before
    assert [each.verdict for each in agent.memory().feedback()] == ["right"]
    agent.memory().undo(given.change_id)
    assert constraint(agent.resolve(LOOK), "sort") is None


def test_calling_a_run_right_says_so_if_a_correction_has_to_stay(agent, run):
    sort = constraint(run, "sort")
    agent.feedback(run.run_id, "unwanted", constraint_id=sort.id)
    agent.memory().edit_habit(sort.habit_id, value="Newest")
    assert "stays switched off" in agent.feedback(run.run_id, "right").effect


def test_feedback_is_exported_and_the_latest_word_stands(agent, run, tmp_path):
    agent.feedback(run.run_id, "right")
    agent.feedback(run.run_id, "uninform", note="too general")
    agent.memory().export(tmp_path / "all.jsonl")
    agent.memory("twin").import_file(tmp_path / "all.jsonl")
    assert [(each.verdict, each.note) for each in agent.memory("twin").feedback()] == [("UNINFORM", "too general")]


def test_feedback_that_fits_nothing_is_refused(agent, run):
    for arguments, cause in [
        ({"verdict": "meh"}, "not a verdict"),
        ({"verdict": "DOMAIN", "constraint_id": "nothing"}, "no constraint"),
        ({"verdict": "DOMAIN", "value": "Newest"}, "one constraint"),
        ({"verdict": "right", "user": "sam"}, "no run"),
    ]:
        with pytest.raises(InputError, match=cause):
            agent.feedback(run.run_id, **arguments)
    assert agent.memory().feedback() == []


def test_commands_list_show_and_judge_a_run(run):
    assert run.run_id in invoke("runs").stdout
    assert [each["request"] for each in json.loads(invoke("runs", "--json").stdout)] == [LOOK]
    assert (
        "Switched off" in invoke("feedback", run.run_id, "overclaim", "--constraint", constraint(run, "sort").id).stdout
    )
    assert "I don’t want this" in invoke("runs", run.run_id).stdout
