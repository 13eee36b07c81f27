"""The planner and the terminator with a scripted model, on pages given as data."""

import pytest

from asusual.core.constraints import Constraint, Intent
from asusual.core.execution import Check, StepResult, Trail
from asusual.nodes.checker.model.checker import CheckerReply
from asusual.nodes.extractor.model.reply import ExtractorReply
from asusual.nodes.planner.model import ModelPlanner, PlannerReply
from asusual.nodes.planner.offline import RulePlanner
from asusual.nodes.policy.model.reply import PolicyReply
from asusual.nodes.research.model.fact_checking import FactCheck
from asusual.nodes.research.model.planning import ResearchPlan
from asusual.nodes.research.model.writing import WrittenReport
from asusual.nodes.retriever.model import Ranking
from asusual.nodes.terminator.model import ModelTerminator
from asusual.nodes.terminator.offline.terminator import RuleTerminator
from asusual.tools.chat.structured_output import strict_schema

from support.model_cases import SITE, chat_for, job, page, situation
from support.model_server import model_server

HERE = Constraint(id="site", kind="site", key="site", value=SITE)
RUSTPROOF = Constraint(id="finish", kind="attribute", key="finish", value="rustproof")
RESEARCH = Intent(goal="other", report=True)


@pytest.mark.parametrize(
    "reply", [Ranking, ExtractorReply, PlannerReply, PolicyReply, CheckerReply, ResearchPlan, WrittenReport, FactCheck]
)
def test_schemas_are_strict_and_bounded(reply):
    def check(node):
        assert node.keys() <= {"type", "properties", "required", "additionalProperties", "items", "enum", *bounds}
        if node["type"] == "object":
            assert (node["required"], node["additionalProperties"]) == (list(node["properties"]), False)
        elif node["type"] in ("array", "string"):
            assert "enum" in node or 0 < max(node.get(bound, 0) for bound in bounds) < 2000
        for child in [*node.get("properties", {}).values(), *([node["items"]] if "items" in node else [])]:
            check(child)

    bounds = ("maxItems", "maxLength")
    check(strict_schema(reply))


async def plan(reply, asked):
    with model_server(planner=reply) as server:
        return await ModelPlanner(chat_for("planner", server), RulePlanner()).plan(asked), len(server.requests)


@pytest.mark.parametrize(("goal", "kinds"), [("list", ["open", "search"]), ("other", ["open", "task"])])
async def test_a_task_on_a_known_site_is_planned_without_a_call(goal, kinds):
    made, calls = await plan({}, job(constraints=[HERE], intent=Intent(goal=goal, subject="trowel")))
    assert ([step.kind for step in made.steps], calls) == (kinds, 0)


async def test_a_plan_for_research_gets_an_opening_and_serves_every_constraint():
    made, _ = await plan({"steps": [{"text": "Weigh it"}]}, job(constraints=[HERE, RUSTPROOF], intent=RESEARCH))
    assert [(step.kind, step.constraint_ids) for step in made.steps] == [("open", ["site"]), ("task", ["finish"])]


@pytest.mark.parametrize(("start", "opened"), [("tools.example", ["https://tools.example"]), ("file:///etc", [])])
async def test_with_no_known_site_the_model_names_a_web_address(start, opened):
    made, _ = await plan({"start": start, "steps": [{"text": "Weigh it"}]}, job())
    assert [step.value for step in made.steps[:1]] == opened


async def judge(checks=(), answer=None, asked=None, **scripts):
    trail = Trail(results=[StepResult(plan_step="only", done=True)], checks=checks, answer=answer)
    now = situation(page(text="Coated so that it never rusts."), trail, **(asked or {}))
    with model_server(**scripts) as server:
        terminator = ModelTerminator(
            chat_for("terminator", server), RuleTerminator(policy_adapts=True), page_chars=4000
        )
        return await terminator.judge(now), server


@pytest.mark.parametrize(("status", "outcome"), [("met", "done"), ("unverified", "go_on"), ("unmet", "go_on")])
async def test_the_terminator_reads_the_checks_and_asks_no_model(status, outcome):
    checks = [Check(constraint_id="task:request", status=status, seen="It is a spade.")]
    judgement, server = await judge(checks=checks)
    assert (judgement.outcome, server.requests) == (outcome, [])
    assert "It is a spade" in (judgement.answer or judgement.reason)


async def test_an_answer_names_no_page_that_was_not_seen():
    asked = {"intent": Intent(goal="other", question="weight")}
    judgement, _ = await judge(answer="210 g, see https://made-up.example/x.", asked=asked)
    assert judgement.answer == "210 g, see (link removed)."


@pytest.mark.parametrize(("grams", "outcome"), [(210, "done"), ("heavy", "give_up")])
async def test_done_with_an_output_schema_means_that_it_is_filled(grams, outcome):
    schema = {"type": "object", "properties": {"grams": {"type": "integer"}}}
    judgement, _ = await judge(asked={"output_schema": schema}, Output={"grams": grams})
    assert (judgement.outcome, judgement.output) == (outcome, {"grams": 210} if outcome == "done" else None)
