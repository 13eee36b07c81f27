"""The actions on offer, the user's review of them, and what leaves the machine."""

import pytest

from asusual import Agent, PlanStep
from asusual.core.documents import Inference, Passage, Quote
from asusual.nodes.research.query_privacy import reason_to_withhold_query

from support.research import (
    BEES,
    COSTS,
    GROWERS,
    MOTHS,
    NUMBERS,
    PLAN,
    REQUEST,
    checking,
    claim,
    report_of,
    researcher,
    writing,
)


def actions(result):
    return {step.text: step for step in result.plan.steps if step.group}


def test_personal_actions_name_an_entry_that_exists_and_is_on():
    proposed = [{**each, "recommended": True} for each in PLAN["actions"]]
    plan = PLAN | {"actions": [*proposed, {"text": "Mention cats.", "entry": "e9"}]}
    with researcher(ResearchPlan=plan) as it:
        numbers, growers = it.agent.memory().research_profile()
        offered = actions(it.agent.run(REQUEST, review=True))
        it.agent.memory().edit_habit(growers.id, enabled=False)
        later = actions(it.agent.run(REQUEST, review=True))
    assert [(step.group, step.inference_id, step.enabled) for step in offered.values()] == [
        ("content", None, True),
        ("content", growers.id, False),  # it rests on one document
        ("style", numbers.id, True),
        ("ideas", None, True),
    ]
    assert offered["Say what it costs."].basis == f"{GROWERS} (from one document only)"
    assert "Say what it costs." not in later
    assert GROWERS not in it.model.asked("ResearchPlan")[1].user
    assert it.terms_sent == []


def test_exactly_the_reviewed_actions_shape_the_searches_and_the_writing():
    own = {"actions": [{"id": "a1", "group": "ideas"}, {"id": "a2", "search": "almond orchards"}]}
    with researcher(ActionSearches=own, WrittenReport=writing(BEES)) as it:
        paused = it.agent.run(REQUEST, review=True)
        offered = actions(paused)
        offered["Cover trimming."].enabled = False
        offered["Say what it costs."].enabled = True
        offered["Give the size of each effect."].text = "Suggest a survey."
        paused.plan.steps[0].value = "wild bees"
        paused.plan.steps.append(PlanStep(id="mine", text="Cover orchards.", personal=True, basis="Made up."))
        with Agent(**it.settings) as another:
            result = another.resume(paused.run_id, paused.plan)
    assert it.terms_sent == ["wild bees", "planting costs", "almond orchards"]
    assert [search.terms for search in result.report.searches] == it.terms_sent
    assert [(each.text, each.group, bool(each.basis)) for each in result.report.actions] == [
        ("Say what it costs.", "content", True),
        ("Suggest a survey.", "ideas", False),
        ("Cover orchards.", "content", False),
    ]
    prompt = it.model.asked("WrittenReport")[0].user
    assert "Cover trimming." not in prompt and NUMBERS not in prompt and GROWERS in prompt


def test_a_bad_edit_is_refused_and_the_plan_can_still_be_turned_down_or_cancelled():
    with researcher(documents=False) as it:
        paused = it.agent.run(REQUEST, review=True)
        paused.plan.steps[1].text = " "
        again = it.agent.resume(paused.run_id, paused.plan)
        assert (again.status, again.plan_edit.refusal[:15]) == ("needs_input", "A step is empty")
        assert it.agent.resume(paused.run_id, "no").failure.cause == "declined"
        assert it.agent.cancel(it.agent.run(REQUEST, review=True).run_id).failure.cause == "cancelled"
    assert it.terms_sent == []


def test_an_entry_that_is_switched_off_during_the_review_is_not_used():
    with researcher() as it:
        paused = it.agent.run(REQUEST, review=True)
        it.agent.memory().edit_habit(actions(paused)["Give the size of each effect."].inference_id, enabled=False)
        result = it.agent.resume(paused.run_id, "yes")
    assert [each.text for each in result.report.actions] == ["Cover trimming."]
    assert "switched off" in result.notices[0]
    assert NUMBERS not in it.model.asked("WrittenReport")[0].user


def test_a_constraint_becomes_an_action_and_has_its_verdict():
    region = {"id": "region", "kind": "attribute", "key": "region", "value": "California"}
    with researcher(documents=False) as it:
        result = it.agent.run(REQUEST, constraints=[region])
    assert "Keep to region: California" in it.model.asked("FactCheck")[0].user
    assert (result.status, [(each.constraint_id, each.status) for each in result.checks]) == (
        "done",
        [("region", "met")],
    )


def test_terms_that_repeat_the_profile_are_shown_and_not_sent():
    with researcher(ResearchPlan=PLAN | {"searches": ["hedgerow", "growers who weigh costs"]}) as it:
        report = it.agent.run(REQUEST).report
    assert it.terms_sent == ["hedgerow", "trimming moths"]
    assert [(each.terms, "profile" in each.problem) for each in report.searches if each.problem] == [
        ("growers who weigh costs", True)
    ]


@pytest.mark.parametrize(
    ("terms", "is_sent"),
    [
        ("wild bee richness", True),
        ("WILD-BEE richness in orchards", False),
        ("studies wild richness orchard", False),
        ("second observer repeats counts", False),
        ("asthma", True),
        ("has asthma treatment", False),
        ("pesticide drift from almond farms", True),
        ("one two three four five six seven eight nine ten eleven twelve thirteen", False),
    ],
)
def test_the_check_of_search_terms(terms, is_sent):
    passage = Passage(id="p", document_id="d", title="", text="")
    quotes = [Quote(text="A second observer repeats the counts of pesticide drift from almond farms", passage=passage)]
    profile = [
        Inference(id="1", dimension="knowledge", text="Studies wild bee richness in orchards.", quotes=quotes),
        Inference(id="2", dimension="positions", text="Has asthma", quotes=[], enabled=False),
    ]
    assert (reason_to_withhold_query(terms, profile, "Review pesticide drift from almond farms") is None) == is_sent


def test_without_access_to_memory_neither_profile_nor_documents_are_used():
    with researcher(settings={"access": "none"}) as it:
        result = it.agent.run(REQUEST)
    assert not any(step.personal for step in result.plan.steps)
    assert not any("transects" in asked.user for asked in it.model.requests if asked.schema != "ResearchProfile")


@pytest.mark.parametrize(("terms", "is_sent"), [("planting costs", True), ("always report effect sizes", False)])
def test_an_action_that_lacks_sources_gets_another_search_unless_its_terms_copy_the_profile(terms, is_sent):
    def write(asked):
        if COSTS in asked.user:
            return report_of(claim(asked, COSTS))
        return report_of(claim(asked, MOTHS), not_done=[{"action": "a1", "reason": "No costs.", "search": terms}])

    def check(asked):
        return checking(denies=() if COSTS in asked.user else ["costs"])(asked)

    plan = {"searches": ["moth"], "actions": [{"text": "Say what it costs.", "group": "content", "recommended": True}]}
    with researcher(ResearchPlan=plan, WrittenReport=write, FactCheck=check) as user:
        result = user.agent.run(REQUEST)
    assert user.terms_sent == ["moth", *[terms] * is_sent]
    assert (result.status, result.report.actions[0].carried_out) == ("done" if is_sent else "partial", is_sent)
