import pytest

from asusual import Agent, Constraint, Intent, Plan, PlanStep, Reply, Resolution
from asusual.cli.questions import ask_for_plan_review

from support.scripted_roles import ROLES
from support.shoppers import KEEP_ONE, LOOK, add_history, cheapest_good, wished


@pytest.fixture
def paused(agent, shop):
    add_history(agent, shop, "me")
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
    assert (again.plan_edit.plan, again.plan_edit.refused_step) == (paused.plan, "own")


def with_step(paused, text):
    return Reply(plan=Plan(steps=[*paused.plan.steps, PlanStep(id="own", text=text)]), confirm_reading=True)


def test_negation_is_refused_unless_it_is_read_as_a_limit_on_the_results(agent, paused):
    about_actions = ("don't save it, just show me", "don’t sort by price", "no saving", "skip the wish list")
    for text in (*about_actions, "except the first one", "forget saving it"):
        edit = agent.resume(paused.run_id, with_step(paused, text)).plan_edit
        assert (edit.refused_step, edit.readings) == ("own", {}), text
    for text, reading in (("not over 30", "at most 30"), ("no Acme", "not Acme")):
        edit = agent.resume(paused.run_id, with_step(paused, text)).plan_edit
        assert reading in edit.readings["own"] and not edit.refusal


@pytest.mark.parametrize(("kind", "text"), [("pick", "don't open result 1"), ("act", "do not save it")])
def test_step_rewritten_as_its_negation_is_refused(agent, paused, kind, text):
    next(step for step in paused.plan.steps if step.kind == kind).text = text
    assert "says what not to do" in agent.resume(paused.run_id, paused.plan).plan_edit.refusal


def test_policy_that_takes_any_step_is_not_told_to_take_back_an_earlier_one(shop):
    with Agent(policy=ROLES["policy"], allowed_sites=["127.0.0.1"]) as agent:
        add_history(agent, shop, "me")
        paused = agent.run(KEEP_ONE, review=True)
        edit = agent.resume(paused.run_id, with_step(paused, "don't save it, just show me")).plan_edit
    assert f"such as step {len(paused.plan.steps)}" in edit.refusal


def test_reading_is_shown_first_and_a_plain_yes_runs_it(agent, shop, paused):
    shown = agent.resume(paused.run_id, with_step(paused, "only ones over 200"))
    assert (shown.status, shown.steps) == ("needs_input", [])
    assert "at least 200" in shown.questions[0].text
    result = agent.resume(paused.run_id, "yes")
    assert (result.status, result.plan_edit) == ("done", None), result.reason
    assert [product["price"] >= 200 for product in backpacks(shop) if product["title"] in wished(shop)] == [True]


def test_terminal_review_goes_on_from_a_refused_edit(agent, paused, monkeypatch, capsys):
    own = str(len(paused.plan.steps) + 2)
    typed = iter(["3", "+ only ones under 50", "+ email it to my sister", "", own, ""])
    monkeypatch.setattr("builtins.input", lambda *_: next(typed))
    steps = ask_for_plan_review(agent.resume(paused.run_id, ask_for_plan_review(paused))).plan.steps
    said = capsys.readouterr().err
    assert "needs a model" in said and "at most 50" in said
    assert [(step.text, step.enabled) for step in (steps[2], *steps[-2:])] == [
        (paused.plan.steps[2].text, False),
        ("only ones under 50", True),
        ("email it to my sister", False),
    ]


def test_terminal_review_ticks_rewrites_and_adds(paused, monkeypatch):
    sort = paused.plan.steps.index(step_for(paused, "sort"))
    typed = iter(["2", "99", f"{sort + 1} Newest", "+ only ones under 50", ""])
    monkeypatch.setattr("builtins.input", lambda *_: next(typed))
    steps = ask_for_plan_review(paused).plan.steps
    assert [step.enabled for step in steps[:3]] == [True, False, True]
    assert steps[sort].text.endswith(": Newest")
    assert steps[-1].text == "only ones under 50"


def test_answer_marks_what_each_constraint_shaped_and_lists_what_was_not_applied(agent, shop):
    add_history(agent, shop, "me")
    wish = {"id": "wrap", "kind": "filter", "key": "wrapping", "value": "Gift wrap", "hard": False}
    result = agent.run(KEEP_ONE, constraints=[wish])

    assert (result.status, wished(shop)) == ("done", [cheapest_good(shop, "Backpacks")])
    assert "".join(part.text for part in result.parts).startswith(result.answer)
    marked = {part.constraint_id for part in result.parts if part.constraint_id}
    assert marked == {each.id for each in result.constraints} - {"wrap"}
    assert [(check.constraint_id, bool(check.seen)) for check in result.not_applied] == [("wrap", True)]


def test_follow_up_keeps_the_context_and_resets_the_rest(agent, shop):
    add_history(agent, shop, "me")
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
    add_history(agent, shop, "me")
    paused = agent.run(LOOK, review=True)
    paused.plan.steps.append(PlanStep(id="own", text="add the first one to my wish list"))
    result = agent.resume(paused.run_id, paused.plan)
    assert (result.status, wished(shop)) == ("done", [cheapest_good(shop, "Backpacks")]), result.reason


def test_negation_that_an_extractor_reads_as_its_opposite_is_refused_and_each_step_is_read_once(agent, paused):
    class Misreading:
        asked = 0

        async def extract(self, request, evidence):
            self.asked += 1
            red = Constraint(kind="attribute", key="colour", value="red", source="request")
            return Resolution(intent=Intent(goal="list"), constraints=[red])

    with Agent(extractor=(reader := Misreading())) as other:
        assert "says what not" in other.resume(paused.run_id, with_step(paused, "I don't want red")).plan_edit.refusal
        assert "red" in other.resume(paused.run_id, with_step(paused, "red")).plan_edit.readings["own"]
        reply = with_step(paused, "red")
        reply.plan.steps[0].enabled = False
        assert other.resume(paused.run_id, reply).plan_edit.refused_step == paused.plan.steps[0].id
    assert reader.asked == 2
