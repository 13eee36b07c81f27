import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.callbacks import BaseCallbackHandler

from asusual import Agent, Constraint, Decision, InputError, Plan, PlanStep, Question, Resolution

from support.shoppers import LOOK, add_history

on_both_engines = pytest.mark.usefixtures("engine")


class AskingRoles:
    """Asks for a size, and then has nothing to plan."""

    async def extract(self, request, evidence):
        if "size" not in request.answers:
            return Resolution(questions=[Question(id="size", key="size", text="Which size?", options=["S", "L"])])
        return Resolution(
            constraints=[Constraint(id="size", kind="attribute", key="size", value=request.answers["size"])]
        )

    async def plan(self, job):
        return Plan(obstacle="Nothing to do.")


class HangingRoles:
    def __init__(self):
        self.busy = threading.Event()

    async def plan(self, job):
        return Plan(steps=[PlanStep(id="think", text="Think")])

    async def decide(self, situation):
        if not self.busy.is_set():
            self.busy.set()
            await asyncio.Event().wait()
        return Decision(kind="step_failed", reason="Thought better of it.")


def asking_agent():
    return Agent(extractor=AskingRoles(), planner=AskingRoles())


@on_both_engines
async def test_stream_tells_constraints_plan_steps_and_result_in_order(agent, shop):
    add_history(agent, shop)
    told = [progress async for progress in agent.astream(LOOK, user="alex")]
    result = told[-1].result
    assert [p.type for p in told] == ["started", "resolved", "planned", *["stepped"] * len(result.steps), "finished"]
    assert result.status == "done"
    assert agent.runs("alex") == [result]


@on_both_engines
def test_question_is_answered_by_another_agent_on_the_same_home():
    with asking_agent() as first:
        paused = first.run("a shirt", user="alex")
    assert (paused.status, paused.questions[0].options) == ("needs_input", ["S", "L"])
    with asking_agent() as second:
        assert second.resume(paused.run_id, "L", user="alex").constraints[0].value == "L"
        with pytest.raises(InputError, match="has ended"):
            second.resume(paused.run_id, "S", user="alex")


@on_both_engines
def test_run_is_not_resumed_by_another_user_or_by_a_reply_that_does_not_fit():
    with asking_agent() as agent:
        paused = agent.run("a shirt", user="alex")
        with pytest.raises(InputError, match="has no run"):
            agent.resume(paused.run_id, "L", user="sam")
        with pytest.raises(InputError, match="Which size"):
            agent.resume(paused.run_id, True, user="alex")
        assert agent.resume(paused.run_id, {"size": "S"}, user="alex").constraints[0].value == "S"


def test_given_constraint_settles_the_question_about_it():
    with asking_agent() as agent:
        resolution = agent.resolve("a shirt", constraints=[{"kind": "attribute", "key": "size", "value": "M"}])
        assert [c.value for c in resolution.constraints] == ["M"]
        assert resolution.questions == []


@on_both_engines
def test_waiting_run_is_cancelled_for_good():
    with asking_agent() as agent:
        paused = agent.run("a shirt")
        assert agent.cancel(paused.run_id).status == "failed"
        with pytest.raises(InputError, match="has ended"):
            agent.resume(paused.run_id, "L")


@on_both_engines
def test_run_under_way_cannot_be_resumed_but_can_be_cancelled_by_another_agent():
    slow = HangingRoles()
    with Agent(planner=slow, policy=slow) as worker, Agent() as other, ThreadPoolExecutor() as pool:
        running = pool.submit(worker.run, "think it over", start_url="http://127.0.0.1:1")
        assert slow.busy.wait(120)
        run_id = other.runs()[0].run_id
        with pytest.raises(InputError, match="under way"):
            other.resume(run_id)
        assert other.cancel(run_id).reason == running.result().reason
        assert running.result().reason == "The run was cancelled. Nothing was ordered, sent or changed."


@on_both_engines
async def test_interrupted_run_is_picked_up_from_its_checkpoint():
    slow = HangingRoles()
    async with Agent(planner=slow, policy=slow) as agent:
        running = asyncio.create_task(agent.arun("think it over", start_url="http://127.0.0.1:1"))
        assert await asyncio.to_thread(slow.busy.wait, 120)
        running.cancel()
        await asyncio.wait([running])
        stopped = agent.runs()[0]
        assert "interrupted" in stopped.reason
        assert "Thought better" in (await agent.aresume(stopped.run_id)).reason


def test_callbacks_see_the_nodes():
    names = set()

    class Tracer(BaseCallbackHandler):
        def on_chain_start(self, serialized, inputs, **kwargs):
            names.add(kwargs.get("name"))

    with asking_agent() as agent:
        agent.run("a shirt", config={"callbacks": [Tracer()]})
    assert {"retrieve", "extract"} <= names


def test_no_access_keeps_history_out_of_the_run(agent, shop):
    add_history(agent, shop)
    assert any(c.source == "history" for c in agent.resolve(LOOK, user="alex").constraints)
    with Agent(access="none") as blind:
        assert not any(c.source == "history" for c in blind.resolve(LOOK, user="alex").constraints)


@pytest.mark.parametrize(
    ("request_text", "arguments", "cause"),
    [
        ("  ", {}, "empty"),
        ("x" * 20_000, {}, "characters"),
        ("lamps", {"start_url": "file:///notes.txt"}, "not a web address"),
        ("lamps", {"start_url": "https://shop.example"}, "not allowed"),
        ("lamps", {"constraints": [{"kind": "mood"}]}, "constraint cannot be used"),
        ("lamps", {"files": ["missing.pdf"]}, "no such file"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_before_anything_is_saved(agent, request_text, arguments, cause):
    with pytest.raises(InputError, match=cause):
        agent.run(request_text, **arguments)
    assert agent.runs() == []
