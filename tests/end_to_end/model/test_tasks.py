"""Whole runs in Chromium, on tasks that only a model can do."""

import pytest
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.tools import tool
from pydantic import BaseModel

from asusual import Agent
from asusual.core.errors import ModelError

from support.model_server import Failure, agreeing, model_server
from support.pages import serve

OTHER = {"goal": "other"}
FORM = """<title>Plots</title><h1>Apply for a plot</h1>
<form method=post action=/applied enctype=multipart/form-data>
<label>Name <input name=name></label> <label>Member code <input name=code></label>
<label>Bed <select name=bed><option value="">Choose<option>Raised<option>Flat</select></label>
<label><input type=checkbox name=shed> Shed key</label> <label>Sketch <input type=file name=sketch></label>
<button>Send application</button></form>"""


def agent_on(server, **settings):
    return Agent(allowed_sites=["127.0.0.1"], **server.settings, **settings)


def test_a_form_is_filled_in_one_reply_with_a_need_a_secret_an_upload_and_an_approval(tmp_path):
    def fill(asked):
        if "Raised" not in asked.user.partition("<page>")[0]:
            return {"then": "need", "say": "Bed"}
        orders = [
            ("type", "Name", "Ida"),
            ("type", "Member code", "{{code}}"),
            ("select", "Bed", "Raised"),
            ("check", "Shed key", ""),
            ("upload", "Sketch", "plot.txt"),
            ("click", "Send application", ""),
        ]
        return {"actions": [{"do": do, "on": asked.element(on), "value": v} for do, on, v in orders], "then": "finish"}

    (tmp_path / "plot.txt").write_text("four by four")
    pages = {"/": FORM, "/applied": "<title>Thanks</title><h1>We have your application</h1>"}
    with (
        serve(pages) as site,
        model_server(extractor=OTHER, policy=fill, checker=agreeing("Name: Ida")) as server,
        agent_on(server) as agent,
    ):
        given = {"secrets": {"127.0.0.1": {"code": "hush-7731"}}, "files": [tmp_path / "plot.txt"]}
        asking = agent.run("Apply for a plot as Ida, with a shed key", start_url=site.url, **given)
        assert asking.questions[0].options == ["Raised", "Flat"]
        waiting = agent.resume(asking.run_id, "Raised")
        assert (waiting.questions[0].kind, site.posts()) == ("approval", [])
        result = agent.resume(asking.run_id, True)
    assert result.status == "done", result.reason
    [sent] = site.posts()
    assert all(part in sent.body for part in (b"Ida", b"hush-7731", b"Raised", b'"shed"', b"four by four"))
    assert not any(b"hush-7731" in asked.hit.body for asked in server.requests)
    assert result.usage["policy"].calls == 2


def test_two_sites_and_a_hosts_tool_are_compared_into_an_output_schema_with_every_call_traced():
    class Cheaper(BaseModel):
        shop: str

    @tool
    def postage(shop: str) -> str:
        """What a shop charges to deliver."""
        return f"{shop} delivers for 3 euros"

    def rule(asked):
        assert all(fact in asked.user for fact in ("North: 12 euros", "North delivers for 3", "Hoe, 14 euros"))
        return agreeing("Hoe, 14 euros")(asked)

    handler = UsageMetadataCallbackHandler()
    with serve({"/": "<h1>North</h1>Hoe, 12 euros"}) as north, serve({"/": "<h1>South</h1>Hoe, 14 euros"}) as south:
        orders = [{"do": "tool", "value": 'postage {"shop": "North"}'}, {"do": "open", "value": south.url}]
        moves = [{"note": "North: 12 euros", "actions": orders}, {"then": "finish", "say": "South, by 1 euro."}]
        scripts = {"extractor": OTHER | {"question": "which"}, "policy": moves, "checker": rule}
        with (
            model_server(**scripts, Output={"shop": "South"}) as server,
            agent_on(server, vision=True, tools=[postage]) as agent,
        ):
            request = f"Is a hoe cheaper here or at {south.url}?"
            result = agent.run(request, start_url=north.url, output_schema=Cheaper, config={"callbacks": [handler]})
            while result.status == "needs_input":
                result = agent.resume(result.run_id, True, config={"callbacks": [handler]})
    assert (result.status, result.output) == ("done", {"shop": "South"}), result.reason
    assert result.answer.startswith("South, by 1 euro.")
    assert result.model_calls == len(server.requests) == 5
    assert handler.usage_metadata["scripted"]["total_tokens"] == result.tokens == 550
    assert all(b"data:image/jpeg" in asked.hit.body for asked in server.asked("policy"))


def test_a_bad_key_ends_a_request_at_the_first_call():
    with (
        model_server(default=Failure(401, "Bad key")) as server,
        agent_on(server) as agent,
        pytest.raises(ModelError, match="OPENAI_API_KEY"),
    ):
        agent.resolve("find a hoe")
    assert len(server.requests) == 1


def test_a_fallback_is_said_in_the_result():
    with model_server(default=Failure(503)) as server, agent_on(server) as agent:
        resolution = agent.resolve("find a hoe under $20 at tools.example")
    assert {each.value for each in resolution.constraints} == {"tools.example", 20}
    assert any("read your request without the model" in notice for notice in resolution.notices)


def test_a_key_without_a_model_sends_nothing():
    with model_server() as server, Agent(**server.settings | {"model": None}) as agent:
        assert agent.resolve("find a hoe at tools.example").constraints
    assert server.requests == []
