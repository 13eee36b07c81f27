import json
import os

from mcp import Client, StdioServerParameters

from support.command import ASUSUAL
from support.shoppers import LOOK, add_history

NAMES = {"recall", "resolve", "run", "resume", "profile", "remember"}


async def test_real_mcp_client_calls_each_tool(agent, shop):
    add_history(agent, shop)
    server = StdioServerParameters(command=str(ASUSUAL), args=["mcp", "--user", "alex"], env=dict(os.environ))
    async with Client(server) as client:

        async def call(name, **arguments):
            reply = await client.call_tool(name, arguments)
            assert not reply.is_error, reply.content
            return json.loads(reply.content[0].text)

        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == NAMES | {"wait", "cancel"}
        assert not any("user" in tool.input_schema["properties"] for tool in tools)

        assert len((await call("recall", request="shopping", k=2))["episodes"]) == 2
        assert "sort" in [habit["kind"] for habit in (await call("profile"))["habits"]]
        assert "sort" in [each["kind"] for each in (await call("resolve", request=LOOK))["constraints"]]
        paused = await call("run", request="show me backpacks in my usual colour")
        assert paused["status"] == "needs_input"
        assert (await call("resume", run_id=paused["run_id"], reply=""))["status"] == "done"

        (told,) = (await call("remember", text="my ring size is 7"))["remembered"]
        assert agent.memory("alex").habit(told["id"]).said == "my ring size is 7"

        refused = await client.call_tool("resume", {"run_id": paused["run_id"], "reply": "Blue"})
        assert refused.is_error and "has ended" in refused.content[0].text


async def test_langchain_tools_serve_their_one_user_and_tell_a_model_what_went_wrong(agent, shop):
    add_history(agent, shop)
    alex, sam = ({tool.name: tool for tool in agent.tools(user)} for user in ("alex", "sam"))
    assert alex.keys() == NAMES
    assert "sort" in [each["kind"] for each in alex["resolve"].invoke({"request": LOOK})["constraints"]]
    assert (await alex["profile"].ainvoke({}))["habits"]
    assert (await sam["profile"].ainvoke({}), sam["recall"].invoke({"request": LOOK})) == (
        {"habits": []},
        {"episodes": []},
    )
    assert sam["remember"].invoke({"text": "never Acme again"})["remembered"][0]["op"] == "not"
    assert [any(habit.said for habit in agent.memory(user).habits()) for user in ("alex", "sam")] == [False, True]
    assert "remembered nothing" in sam["remember"].invoke({"text": "the weather is fine"})
    assert not sam["remember"].metadata["read_only"]
    assert "empty" in alex["run"].invoke({"request": " "})
