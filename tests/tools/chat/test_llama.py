"""Every prompt and schema against a real llama-server. The model is too small to be right: this tests the protocol."""

import os
import subprocess
import time
from contextlib import suppress

import httpx
import pytest

from asusual.core.constraints import Evidence, Intent, Request, Resolution
from asusual.core.execution import Decision, Plan, StepResult, Trail
from asusual.core.history import RecalledPage
from asusual.core.runs.usage import metering
from asusual.core.settings import load_settings
from asusual.core.utils.ports import free_port
from asusual.nodes.checker.model.checker import ModelChecker
from asusual.nodes.checker.rules import RuleChecker
from asusual.nodes.extractor.model.extractor import ModelExtractor
from asusual.nodes.planner.model import ModelPlanner
from asusual.nodes.policy.model.policy import ModelPolicy
from asusual.nodes.research.model.planning import FOLLOW_UP_PROMPT, FollowUpPlan
from asusual.nodes.retriever.model import RerankingRetriever
from asusual.nodes.terminator.model import OUTPUT_PROMPT
from asusual.tools.chat.errors import PromptTooLong
from asusual.tools.chat.role_models import RoleModels
from asusual.tools.embedder import Embedder

from support.model_cases import NOW, FixedRole, event, job, page, situation

pytestmark = [pytest.mark.llama, pytest.mark.timeout(1800)]
CONTEXT = 8192


@pytest.fixture(scope="module")
def address():
    port = free_port()
    command = ["llama-server", "-m", os.environ["LLAMA_MODEL"], "--host", "127.0.0.1", "--port", str(port), "--offline"]
    # Without a penalty a model this small repeats itself until every field is full.
    command += ["--ctx-size", str(CONTEXT), "--parallel", "1", "--repeat-penalty", "1.3", "--threads", "1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    if httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(0.3)
            assert server.poll() is None, f"it did not start: {' '.join(command)}"
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


@pytest.fixture
def chat(address):
    settings = load_settings(model="small", openai_base_url=address, model_timeout=900, model_retries=0)
    return RoleModels(settings).for_role("tested")


def rerank(chat):
    events = [event(3, "Steel trowel", "visit", site=None), event(4, "Copper trowel", "visit", site=None)]
    pages = [RecalledPage(event=each, episode_id="1", score=0.5, why="this week") for each in events]
    retriever = RerankingRetriever(chat, FixedRole(Evidence(pages=pages)))
    return retriever.retrieve(Request(text="the copper trowel I saw", now=NOW), None)


def extract(chat):
    evidence = Evidence(events=[event(9, "Rigger gloves, size 9"), event(40, "Pruning gloves, size 9")])
    return ModelExtractor(chat, FixedRole(Resolution())).extract(Request(text="gloves in my size", now=NOW), evidence)


def plan(chat):
    return ModelPlanner(chat, FixedRole(Plan())).plan(job())


def decide(chat):
    return ModelPolicy(chat, FixedRole(Decision(kind="step_failed")), page_chars=4000).decide(
        situation(page("Details", text="It is 210 g."))
    )


def check(chat):
    ended = Trail(results=[StepResult(plan_step="only", done=True)])
    asked = situation(page(text="It is 210 g."), ended, intent=Intent(goal="other", question="what it weighs"))
    checker = ModelChecker(chat, RuleChecker(), Embedder(load_settings().embedder), page_chars=4000)
    return checker.check(asked.model_copy(update={"moment": "final"}))


@pytest.mark.parametrize("role", [rerank, extract, plan, decide, check])
async def test_the_role_gets_a_valid_reply_without_falling_back(role, chat):
    with metering() as meter:
        await role(chat)
    assert meter.notices == []
    assert meter.usage["tested"].output_tokens > 0


async def test_a_follow_ups_plan_comes_in_its_schema_at_the_first_try(chat):
    with metering() as meter:
        await chat.ask(FOLLOW_UP_PROMPT, "The report: a trowel weighs 210 g.\nRequest: add spades", FollowUpPlan)
    assert meter.calls == 1


async def test_a_hosts_schema_is_filled(chat):
    grams = {"type": "integer", "minimum": 0, "maximum": 999}
    schema = {"type": "object", "properties": {"grams": grams}, "required": ["grams"], "additionalProperties": False}
    assert (await chat.ask_json(OUTPUT_PROMPT, "Answer given: it is 210 g.", schema)).keys() == {"grams"}


async def test_its_own_words_for_a_full_context_are_understood(chat):
    with pytest.raises(PromptTooLong):
        await chat.ask(FOLLOW_UP_PROMPT, "trowel spade " * CONTEXT, FollowUpPlan)
