"""The graphs on LangGraph's development server. The tests share one, because it takes long to start."""

import json
import runpy

import pytest
from langgraph_sdk import get_sync_client

from asusual import Agent

from support.model_server import model_server
from support.ordering import ORDER, checkout_site
from support.scripted_roles import ROLES
from support.shoppers import KEEP_ONE, LOOK, add_history, cheapest_good, wished
from support.studio import CHECKOUT, langgraph_dev


@pytest.fixture(scope="module")
def model():
    with model_server() as model:
        yield model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("studio")


@pytest.fixture(scope="module")
def url(folder, model):
    variables = {
        "ASUSUAL_HOME": str(folder / "home"),
        "ASUSUAL_ASSISTANT_ROLES": ",".join(ROLES.values()),
        "OPENAI_BASE_URL": model.url,
        "PYTHONPATH": str(CHECKOUT / "tests"),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        with langgraph_dev(folder) as url:
            yield url


@pytest.fixture
def studio(url):
    return get_sync_client(url=url, api_key=None)


@pytest.fixture
def agent(folder):
    with Agent(home=folder / "home") as agent:
        yield agent


def test_every_input_field_of_every_graph_is_described(studio):
    for graph in ("agent", "ingest", "eval"):
        schemas = studio.assistants.get_schemas(studio.assistants.search(graph_id=graph)[0]["assistant_id"])
        fields = schemas["input_schema"]["properties"] | (schemas["context_schema"] or {}).get("properties", {})
        assert fields and [name for name, field in fields.items() if not field.get("description")] == []
        assert schemas["state_schema"] and schemas["output_schema"]


def test_the_example_sees_updates_and_what_was_retrieved_until_that_is_forgotten(agent, shop, url, studio, capsys):
    add_history(agent, shop, "kim")
    example = runpy.run_path(str(CHECKOUT / "examples" / "studio_client.py"))
    thread = example["main"](url, "kim", LOOK, "show me kettles")
    said = capsys.readouterr().out
    for node in ("begin", "retrieve", "extract", "plan", "review", "execute", "terminate", "finish"):
        assert f"{node} wrote " in said
    assert "Price low to high" in said
    forked, first = agent.runs("kim")
    assert said.endswith(f"Run {first.run_id}, {LOOK}: done\nRun {forked.run_id}, show me kettles: done\n")

    def history():
        return studio.threads.get_history(thread, limit=100)

    retrieved = next(each["values"]["retrieved"] for each in history() if each["next"] == ["extract"])
    step = json.dumps(retrieved["trails"][0]["steps"])
    assert all(each["why"] for found in retrieved.values() for each in found)
    assert step in json.dumps(history())
    agent.memory("kim").forget(site=shop.url)
    assert step not in json.dumps([history(), studio.threads.get(thread)])


def test_a_thread_runs_from_a_form_and_from_chat(agent, shop, studio):
    add_history(agent, shop)
    thread = studio.threads.create()["thread_id"]
    first = studio.runs.wait(thread, "agent", input={"request": LOOK, "user": "alex"})
    assert (first.keys(), first["result"]["status"], wished(shop)) == ({"result", "messages"}, "done", [])

    chat = studio.runs.wait(thread, "agent", input={"messages": [{"role": "user", "content": KEEP_ONE}]})
    assert (chat["result"]["request"], chat["result"]["status"]) == (KEEP_ONE, "done")
    assert [message["type"] for message in chat["messages"]] == ["ai", "human", "ai"]
    assert wished(shop) == [cheapest_good(shop, "Backpacks")]


def test_an_assistant_has_its_own_roles_and_a_fork_of_its_thread_does_not_pay_again(studio):
    assistant = studio.assistants.create("agent", context={"roles": ROLES})["assistant_id"]
    thread = studio.threads.create()["thread_id"]
    with checkout_site() as site:
        studio.runs.wait(thread, assistant, input={"request": ORDER, "start_url": site.url})
        assert "Place order" in studio.threads.get_state(thread)["values"]["messages"][-1]["content"]
        paid = studio.runs.wait(thread, assistant, command={"resume": "sure"})["result"]
        [start] = [each for each in studio.threads.get_history(thread, limit=100) if each["next"] == ["begin"]]
        fork = studio.runs.wait(thread, assistant, checkpoint=start["checkpoint"])["result"]
    assert (paid["status"], fork["status"], len(site.posts())) == ("done", "failed", 1)
    assert paid["run_id"] != fork["run_id"]


def test_an_assistant_has_its_own_model_on_the_configured_endpoint(studio, model):
    for context in ({}, {"model": "small"}, {"model": "small", "role_models": {"extractor": "large"}}):
        assistant = studio.assistants.create("agent", context=context)["assistant_id"]
        studio.runs.wait(None, assistant, input={"request": "what did I read about owls?"})
    assert [asked.body["model"] for asked in model.asked("extractor")] == ["small", "large"]


@pytest.mark.parametrize(
    ("context", "reason"),
    [
        ({"roles": {"guard": "support.own_roles:Guard"}}, "not on offer"),
        ({"roles": {"openai_base_url": "elsewhere"}}, "no role named"),
        ({"role_models": {"pilot": "small"}}, "no role with a model"),
    ],
)
def test_a_caller_cannot_name_other_code_or_settings(studio, context, reason):
    with pytest.raises(Exception, match=reason):
        studio.runs.wait(None, "agent", input={"request": "thanks"}, context=context)


def test_the_other_graphs_run(agent, studio):
    visit = {"time": "2026-03-01T09:00Z", "action": "visit", "url": "https://news.example/", "title": "News"}
    assert studio.runs.wait(None, "ingest", input={"user": "lee", "events": [visit]})["report"]["added"] == 1
    with pytest.raises(Exception, match="Give either"):
        studio.runs.wait(None, "ingest", input={"user": "lee"})
    assert studio.runs.wait(None, "eval", input={"suite": "sites", "limit": 1})["summary"]["success"] == 1
