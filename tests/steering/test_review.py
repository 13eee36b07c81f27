import pytest

from asusual import PlanStep, Reply
from asusual.cli.reviewing import review

from support.shoppers import KEEP_ONE, LOOK, cheapest_good, teach, wished


@pytest.fixture
def paused(agent, shop):
    teach(agent, shop, "me")
    return agent.run(KEEP_ONE, review=True)


def step_for(result, kind):
    ids = {each.id for each in result.constraints if each.kind == kind}
    return next(step for step in result.plan.steps if ids.intersection(step.constraint_ids))


def backpacks(shop):
    return [product for product in shop.data() if product["category"].endswith("Backpacks")]


def test_plan_tells_personal_steps_from_generic_ones_and_can_be_turned_down(agent, shop, paused):
    assert (paused.questions[0].kind, paused.steps) == ("review", [])
    assert {step.kind: step.personal for step in paused.plan.steps if step.kind in ("search", "refine")} == {
        "search": False,
        "refine": True,
    }
    assert agent.resume(paused.run_id, False).status == "failed"
    assert wished(shop) == []


def test_unticked_and_rewritten_steps_are_what_runs(agent, shop, paused):
    step_for(paused, "filter").enabled = False
    sort = step_for(paused, "sort")
    sort.text = f"{sort.text.partition(': ')[0]}: Price high to low"
    result = agent.resume(paused.run_id, paused.plan)

    assert result.status == "done", result.reason
    assert wished(shop) == [max(backpacks(shop), key=lambda product: product["price"])["title"]]
    kinds = {each.id: each.kind for each in result.constraints}
    assert [kinds[check.constraint_id] for check in result.not_applied] == ["filter"]
    assert all(habit.source == "history" for habit in agent.memory().habits())


def test_plan_that_cannot_be_run_is_shown_again_with_the_cause(agent, paused):
    paused.plan.steps.append(PlanStep(id="own", text="write to the seller and ask about delivery"))
    again = agent.resume(paused.run_id, Reply(plan=paused.plan))
    assert again.status == "needs_input"
    assert "needs a model" in again.questions[0].text
    assert "own" not in [step.id for step in again.plan.steps]


def test_terminal_review_ticks_rewrites_and_adds(paused, monkeypatch):
    sort = paused.plan.steps.index(step_for(paused, "sort"))
    typed = iter(["2", "99", f"{sort + 1} Newest", "+ only ones under 50", ""])
    monkeypatch.setattr("builtins.input", lambda *_: next(typed))
    steps = review(paused).plan.steps
    assert [step.enabled for step in steps[:3]] == [True, False, True]
    assert steps[sort].text.endswith(": Newest")
    assert steps[-1].text == "only ones under 50"


def test_answer_marks_what_each_constraint_shaped_and_lists_what_was_not_applied(agent, shop):
    teach(agent, shop, "me")
    wish = {"id": "wrap", "kind": "filter", "key": "wrapping", "value": "Gift wrap", "hard": False}
    result = agent.run(KEEP_ONE, constraints=[wish])

    assert (result.status, wished(shop)) == ("done", [cheapest_good(shop, "Backpacks")])
    assert "".join(part.text for part in result.parts).startswith(result.answer)
    marked = {part.constraint_id for part in result.parts if part.constraint_id}
    assert marked == {each.id for each in result.constraints} - {"wrap"}
    assert [(check.constraint_id, bool(check.seen)) for check in result.not_applied] == [("wrap", True)]


def test_follow_up_keeps_the_context_and_resets_the_rest(agent, shop):
    teach(agent, shop, "me")
    first = agent.run(LOOK, thread_id="chat")
    second = agent.run("save the cheaper one", thread_id="chat")
    assert (first.status, second.status) == ("done", "done"), second.reason
    assert second.steps[0].number == 1 and second.run_id != first.run_id
    assert wished(shop) == [cheapest_good(shop, "Backpacks")]


def test_step_that_is_only_partly_understood_is_not_run_as_its_understood_part(agent, paused):
    paused.plan.steps.append(PlanStep(id="own", text="only ones under 50 unless they ship from abroad"))
    again = agent.resume(paused.run_id, Reply(plan=paused.plan))
    assert "needs a model" in again.questions[0].text


def test_action_added_to_a_plan_that_only_looked_is_carried_out(agent, shop):
    teach(agent, shop, "me")
    paused = agent.run(LOOK, review=True)
    paused.plan.steps.append(PlanStep(id="own", text="add the first one to my wish list"))
    result = agent.resume(paused.run_id, paused.plan)
    assert (result.status, wished(shop)) == ("done", [cheapest_good(shop, "Backpacks")]), result.reason
