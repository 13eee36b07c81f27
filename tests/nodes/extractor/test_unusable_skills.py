"""A request for a skill that cannot take it says why."""

import pytest

from support.allotment import NOW, history, logs_harvest

FARM = "https://farm.example"


@pytest.fixture
def memory(agent):
    memory = agent.memory("me")
    memory.add(history(FARM))
    return memory


def test_a_skill_that_is_off_is_named_and_not_run(agent, memory):
    request = "record 2 kg of Kale"
    skill = agent.resolve(request, now=NOW).skill.skill
    memory.edit_skill(skill.id, enabled=False)
    result = agent.run(request, now=NOW)
    assert (result.failure.cause, result.failure.skill_id, result.steps) == ("skill_off", skill.id, [])
    assert result.reason.startswith(f"Your skill “{skill.name}” is switched off.")
    assert agent.run("email my sister about the weekend", now=NOW).failure.cause == "not_understood"


def test_a_missing_value_is_named_with_an_example(agent, memory):
    result = agent.run("record some Kale", now=NOW)
    assert (result.failure.cause, result.steps) == ("skill_needs_value", [])
    assert "needs a value for “weight” (such as " in result.reason


def test_a_taught_skill_names_each_value_that_its_wording_asks_for(agent):
    agent.memory("me").teach("weigh in 2 kg of Plums", logs_harvest(1, FARM, "2", "Plums"))
    assert "needs a value for “crop” (such as Plums)." in agent.run("weigh in 3 kg", now=NOW).reason
    assert "“weight” (such as 2) and a value for “crop”" in agent.run("please weigh in", now=NOW).reason
    assert "needs a value for “weight” (such as 2)." in agent.run("weigh in some Kale", now=NOW).reason
    assert agent.run("weigh my dog", now=NOW).failure.cause == "not_understood"
