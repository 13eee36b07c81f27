"""LangChain's agents and MCP clients, each through its example."""

import asyncio
import json
import runpy
import threading
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from mcp import Client

from asusual import Agent
from asusual.integrations.mcp_server import build_mcp_server
from asusual.middleware import MemoryMiddleware

from support.model_server import model_server
from support.ordering import ORDER, checkout_site
from support.pages import serve
from support.paths import TESTS
from support.scripted_roles import ROLES
from support.shoppers import add_history


def example(name):
    return runpy.run_path(str(TESTS.parent / "examples" / f"{name}.py"))["main"]


@pytest.fixture
def typing(monkeypatch):
    """What the person types, in order."""
    lines = []
    monkeypatch.setattr("builtins.input", lambda prompt: lines.pop(0))
    return lines


@pytest.fixture
def scripted_roles(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(TESTS))
    monkeypatch.setenv("ASUSUAL_ALLOWED_SITES", "127.0.0.1")
    for role, path in ROLES.items():
        monkeypatch.setenv(f"ASUSUAL_{role.upper()}", path)


@pytest.fixture
def host_model(monkeypatch):
    """The model of the host's agent. asusual itself has none."""
    with model_server(default="Here you are.") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "test-key")
        yield server


def calling(tool, **arguments):
    call = {"id": tool, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    choice = {"index": 0, "message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
    return 200, {"Content-Type": "application/json"}, json.dumps({"id": tool, "model": "host", "choices": [choice]})


def test_chat_example_takes_an_answer_and_a_follow_up(agent, shop, typing, capsys):
    add_history(agent, shop)
    typing += ["show me kettles in my usual colour", "any", "open the second one", ""]
    example("chat")("alex")
    opened, _ = agent.runs("alex")
    assert (opened.status, opened.intent.subject, opened.intent.pick) == ("done", "kettles", 2)
    assert "colour" in capsys.readouterr().out.splitlines()[0]


def test_tools_example_streams_progress_and_asks_the_person(scripted_roles, host_model, typing, capsys):
    typing += ["yes but cheaper", "yes please"]
    with checkout_site() as site:
        host_model.scripts["default"] = [
            calling("run", request=ORDER, start_url=site.url),
            lambda asked: calling("resume", run_id=json.loads(asked.user)["run_id"], reply="yes"),
            "It is ordered.",
        ]
        example("agent_tools")("host", "alex", "Order it")
    opening, ordering, answer = capsys.readouterr().out.splitlines()
    assert site.url in opening and "Place order" in ordering and answer == "It is ordered."
    assert (typing, len(site.posts())) == ([], 1)


async def test_progress_reaches_an_async_agents_stream(agent, host_model):
    host_model.scripts["default"] = [calling("run", request="thanks"), "You are welcome."]
    host = create_agent("openai:host", agent.tools())
    told = [each.type async for each in host.astream({"messages": [("user", "Thanks")]}, stream_mode="custom")]
    assert told == ["started", "resolved", "finished"]


def test_middleware_example_adds_the_habits_after_the_hosts_prompt(agent, shop, host_model, capsys):
    add_history(agent, shop)
    example("memory_middleware")("host", "alex", "which backpack should I get?")
    [asked] = host_model.requests
    assert asked.system.startswith("You advise shoppers.\n\n") and "Price low to high" in asked.system
    assert capsys.readouterr().out == "Here you are.\n"


async def test_middleware_serves_each_call_its_own_user_and_keeps_nothing(agent, host_model):
    @dataclass
    class Context:
        user: str

    for user, size in (("alex", 43), ("sam", 38), ("me", 40)):
        await agent.memory(user).aremember(f"my shoe size is {size}")
    host = create_agent("openai:host", middleware=[MemoryMiddleware()])

    async def prompt(*config, **context):
        state = await host.ainvoke({"messages": [("user", "I need boots")]}, *config, **context)
        assert [message.type for message in state["messages"]] == ["human", "ai"]
        return host_model.requests[-1].system

    assert "43" in (alex := await prompt(context=Context("alex"))) and "38" not in alex
    assert "38" in await prompt({"configurable": {"user": "sam"}})
    assert "40" in await prompt()
    assert "38" in await prompt(
        {"configurable": {"langgraph_auth_user": {"identity": "sam"}}}, context={"user": "alex"}
    )
    await agent.memory("alex").aforget(matching="shoe")
    assert await prompt(context=Context("alex")) == "I need boots"


async def test_mcp_example_shows_progress_and_asks_the_person(scripted_roles, typing, capsys):
    typing.append("y")
    with checkout_site() as site:
        await example("mcp_client")("alex", f"open {site.url}; {ORDER}")
    said = capsys.readouterr().out.splitlines()
    assert any("Place order" in line for line in said[:-1]) and said[-1].startswith("done")
    assert (typing, len(site.posts())) == ([], 1)


async def test_a_long_mcp_run_comes_back_as_an_id_to_wait_for_or_cancel():
    is_released, told = threading.Event(), []

    async def listen(progress, total, message):
        told.append((progress, message))

    def slow(hit):
        is_released.wait()
        return "<h1>Here</h1><a href=/more>More</a>"

    with serve({"/": slow, "/more": "<h1>More</h1>"}) as site, Agent(**ROLES) as agent:
        async with Client(build_mcp_server(agent, "me", model_may_approve=False)) as client:

            async def call(tool, **arguments):
                return json.loads((await client.call_tool(tool, arguments, progress_callback=listen)).content[0].text)

            tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            assert tools["run"]["required"] == ["request", "wait_seconds"]
            request = {"request": "click More", "start_url": site.url}
            try:
                unwanted = await call("run", **request, wait_seconds=0)
                assert unwanted["status"] == "running" and unwanted["run_id"] in told[0][1]
                assert "cancelled" in (await call("cancel", run_id=unwanted["run_id"]))["reason"]

                run_id = (await call("run", **request, wait_seconds=0))["run_id"]
                assert (await call("wait", run_id=run_id, wait_seconds=0))["status"] == "running"
            finally:
                is_released.set()
            while (result := await call("wait", run_id=run_id))["status"] == "running":
                await asyncio.sleep(0)
            assert result["status"] == "done" and result == await call("wait", run_id=run_id)
            assert any("More" in message and "Step" in message for _, message in told)
            assert (await client.call_tool("wait", {"run_id": "none"})).is_error
