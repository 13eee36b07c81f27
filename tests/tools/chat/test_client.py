"""The real ChatOpenAI client against a scripted server."""

import json
import subprocess
import sys

import pytest
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from pydantic import BaseModel, Field

from asusual.core.errors import InputError, ModelError, SettingsError
from asusual.core.runs.usage import metering
from asusual.core.settings import load_settings
from asusual.core.utils.ports import free_port
from asusual.tools import retries
from asusual.tools.chat.dry_run import dry_run_prompts
from asusual.tools.chat.errors import NoModelAnswer
from asusual.tools.chat.role_models import RoleModels

from support.model_server import Completion, Failure, model_server


class Colour(BaseModel):
    name: str = Field(max_length=12)
    shades: list[str] = Field(default_factory=list, max_length=2)


TEAL = {"name": "teal"}


def chat_on(server, role="planner", **settings):
    return RoleModels(load_settings(**server.settings | settings)).for_role(role)


async def ask(chat, **options):
    return await chat.ask("Name a colour.", "The sea.", Colour, **options)


async def test_a_reply_is_typed_and_counted_under_its_role():
    with model_server(Colour=TEAL) as server, metering() as meter:
        assert await ask(chat_on(server)) == Colour(name="teal")
    assert (list(meter.usage), meter.calls, meter.tokens) == (["planner"], 1, 110)
    assert server.requests[0].body["response_format"]["json_schema"]["strict"] is True
    assert server.requests[0].hit.headers["authorization"] == "Bearer test-key"


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"name": "teal"}\n```',
        '<think>Perhaps {"name": "red"}.</think>{"name": "teal"}',
        'Perhaps {"name": "red"}, or {not.</think>\n{"name": "teal"}',
        'Here {it is}: {"name": "teal", "shades": null, "extra": 1}. Enjoy!',
        '{"type": "object", "properties": {"name": {"type": "string"}}}\n{"name": "teal"}',
    ],
)
async def test_json_is_found_among_fences_reasoning_and_prose(text):
    with model_server(Colour=text) as server:
        assert await ask(chat_on(server)) == Colour(name="teal")
    assert len(server.requests) == 1


async def test_overrun_bounds_are_clipped_without_another_call():
    with model_server(Colour={"name": "ultramarine blue", "shades": ["a", 2, "c"]}) as server:
        assert await ask(chat_on(server)) == Colour(name="ultramarine ", shades=["a", "2"])


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (Completion('{"name": "te', finish_reason="length"), "cut off"),
        (Completion(None), "empty"),
        ('<think>Still {"name": "red"} thinking', "no whole JSON"),
        ({"type": "object", "properties": {"name": {"type": "string"}}}, "none of the fields"),
        ({"shades": []}, "name: Field required"),
    ],
)
async def test_an_unusable_reply_is_asked_for_once_more_with_its_fault(bad, told):
    with model_server(Colour=[bad, TEAL, bad]) as server, metering() as meter:
        chat = chat_on(server)
        assert (await ask(chat)).name == "teal"
        with pytest.raises(NoModelAnswer, match=told):
            await ask(chat)
    assert told in server.requests[1].user
    assert (meter.calls, meter.tokens) == (4, 440)


async def test_a_server_that_ignores_the_schema_is_told_it_in_words():
    with model_server(Colour=lambda asked: TEAL if '"shades"' in asked.system else "Teal, I'd say.") as server:
        chat = chat_on(server)
        await ask(chat)
        await ask(chat)
    assert len(server.requests) == 3


@pytest.mark.parametrize("refusal", [Completion(refusal="No."), Completion("", finish_reason="content_filter")])
async def test_a_refusal_is_not_pressed_and_the_fallback_is_said(refusal):
    with model_server(Colour=refusal) as server, metering() as meter:
        assert await chat_on(server).try_ask("Name a colour.", lambda _: "The sea.", Colour) is None
    assert len(server.requests) == 1
    assert meter.notices == ["I had to plan the steps without the model, because it refused to answer."]


@pytest.mark.parametrize(
    ("takes", "error"),
    [
        ({"json_object", None}, Failure(400, "This response_format type is unavailable now")),
        ({None}, Failure(422, "Extra inputs are not permitted")),
        ({"json_object", None}, Failure(500, "failed to parse grammar")),
        ({None}, Failure(404, "No endpoints found that can handle the requested parameters.")),
    ],
)
async def test_a_server_without_json_schema_gets_a_plainer_format_from_then_on(takes, error):
    def reply(asked):
        return TEAL if asked.body.get("response_format", {}).get("type") in takes else error

    with model_server(default=reply) as server:
        chat = chat_on(server, model_retries=0)
        assert (await ask(chat)).name == "teal"
        learning = len(server.requests)
        assert (await ask(chat)).name == "teal"
    assert len(server.requests) == learning + 1
    assert '"shades"' in server.requests[-1].system


async def test_a_rejection_for_another_cause_does_not_cost_later_calls_their_schema():
    with model_server(default=[Failure(400, "Policy violation")] * 5 + [TEAL]) as server:
        chat = chat_on(server)
        with pytest.raises(NoModelAnswer, match="Policy violation"):
            await ask(chat)
        await ask(chat)
    assert server.requests[-1].schema == "Colour"


async def test_temperature_system_role_and_images_are_dropped_where_refused():
    def reply(asked):
        if "temperature" in asked.body:
            return Failure(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        if asked.body["messages"][0]["role"] == "system":
            return Failure(400, "System role not supported")
        return Failure(500, "image input is not supported") if b"image_url" in asked.hit.body else TEAL

    with model_server(Colour=reply) as server, metering() as meter:
        assert (await ask(chat_on(server, vision=True, model_retries=0), image="QUJD")).name == "teal"
    assert server.requests[-1].user == "Name a colour.\n\nThe sea."
    assert "takes no images" in meter.notices[0]


@pytest.mark.parametrize("vision", [True, False])
async def test_a_screenshot_is_sent_only_with_the_vision_setting(vision):
    with model_server(Colour=TEAL) as server:
        await ask(chat_on(server, vision=vision), image="QUJD")
    assert (b"data:image/jpeg;base64,QUJD" in server.requests[0].hit.body) is vision


@pytest.mark.parametrize(
    "error",
    [
        Failure(400, "Too much.", code="context_length_exceeded"),
        Failure(400, "the request exceeds the available context size, try increasing it"),
        Failure(400, "This model's maximum context length is 4096 tokens."),
        Failure(413, "Payload Too Large"),
    ],
)
async def test_a_prompt_too_long_for_the_context_is_shortened(error):
    with model_server(Colour=lambda asked: error if len(asked.user) > 300 else TEAL) as server, metering() as meter:
        reply = await chat_on(server).try_ask("Name a colour.", lambda share: "~" * int(1000 * share), Colour)
    assert reply.name == "teal"
    assert [len(asked.user) for asked in server.requests] == [1000, 500, 200]
    assert "shortened" in meter.notices[0]


async def test_retry_after_is_waited_out():
    with model_server(Colour=[Failure(429, headers={"Retry-After": "1"}), TEAL]) as server:
        assert (await ask(chat_on(server))).name == "teal"
    assert server.requests[1].time - server.requests[0].time >= 1


async def test_server_errors_are_retried_up_to_the_setting():
    with model_server(Colour=[Failure(500), Failure(503), TEAL, Failure(502, "Upstream is down")]) as server:
        chat = chat_on(server, model_retries=2)
        assert (await ask(chat)).name == "teal"
        with pytest.raises(NoModelAnswer, match="Upstream is down"):
            await ask(chat)
    assert len(server.requests) == 6


async def test_a_silent_server_times_out():
    with (
        model_server(Colour=Completion(json.dumps(TEAL), delay=3)) as server,
        pytest.raises(NoModelAnswer, match="timed"),
    ):
        await ask(chat_on(server, model_timeout=0.2, model_retries=0))


@pytest.mark.parametrize(
    "body",
    [
        (200, {"Content-Type": "application/json"}, '{"error": {"message": "Provider returned error", "code": 502}}'),
        (200, {}, "<html>Sign in to the network</html>"),
    ],
)
async def test_a_success_that_holds_no_completion_is_no_answer(body, monkeypatch):
    monkeypatch.setitem(retries.FIRST_WAIT_S, "busy", 0.001)
    with model_server(Colour=body) as server, pytest.raises(NoModelAnswer):
        await ask(chat_on(server))


@pytest.mark.parametrize(
    ("error", "way_out"),
    [
        (Failure(401, "Incorrect API key provided: test-key"), "OPENAI_API_KEY"),
        (Failure(402, "Insufficient credits"), "no credit"),
        (Failure(404, 'model "scripted" not found, try pulling it first'), "ASUSUAL_MODEL"),
        (Failure(400, "scripted is not a valid model ID"), "ASUSUAL_MODEL"),
    ],
)
async def test_a_bad_key_or_name_fails_at_once_and_clearly(error, way_out):
    with model_server(default=error) as server, pytest.raises(ModelError, match=way_out) as raised:
        await chat_on(server).try_ask("Name a colour.", lambda _: "The sea.", Colour)
    assert len(server.requests) == 1
    assert "test-key" not in str(raised.value)


async def test_a_wrong_address_is_fatal_but_a_server_that_goes_away_is_not():
    with model_server(Colour=TEAL) as server:
        chat = chat_on(server, model_retries=0)
        await ask(chat)
    with pytest.raises(NoModelAnswer):
        await ask(chat)
    with pytest.raises(ModelError, match="OPENAI_BASE_URL"):
        await ask(chat_on(server, model_retries=0, openai_base_url=f"http://127.0.0.1:{free_port()}/v1"))


async def test_a_model_with_neither_key_nor_address_names_both():
    with pytest.raises(ModelError, match="OPENAI_API_KEY, or OPENAI_BASE_URL"):
        await ask(RoleModels(load_settings(model="any")).for_role("planner"))


async def test_a_local_server_needs_no_key_and_no_usage_report():
    with model_server(Colour=Completion(json.dumps(TEAL), usage=None)) as server, metering() as meter:
        await ask(chat_on(server, openai_api_key=None, model="qwen3:8b"))
    assert server.requests[0].body["model"] == "qwen3:8b"
    assert meter.tokens > 20


async def test_an_azure_deployment_works_by_address_and_as_an_object():
    with model_server("/openai/deployments/mine", Colour=TEAL) as server:
        await ask(chat_on(server, openai_base_url=f"{server.url}/chat/completions?api-version=2024-10-21"))
        root = server.url.removesuffix("/openai/deployments/mine")
        azure = AzureChatOpenAI(
            azure_endpoint=root, azure_deployment="mine", api_version="2024-10-21", api_key="test-key"
        )
        await ask(RoleModels(load_settings(), {"model": azure}).for_role("planner"))
    sent = [(asked.hit.query, asked.hit.headers["api-key"]) for asked in server.requests]
    assert sent == [({"api-version": "2024-10-21"}, "test-key")] * 2


async def test_each_role_may_have_its_own_model_or_none():
    with model_server(Colour=TEAL) as server:
        mine = ChatOpenAI(model="mine", base_url=server.url, api_key="k")
        settings = load_settings(**server.settings, policy_model="small", planner_model="none")
        models = RoleModels(settings, {"terminator_model": mine})
        for role in ("extractor", "policy", "terminator"):
            await ask(models.for_role(role))
        await models.aclose()
    assert [asked.body["model"] for asked in server.requests] == ["scripted", "small", "mine"]
    assert models.for_role("planner") is None


def test_a_stray_key_names_no_model(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "stray")
    assert RoleModels(load_settings()).for_role("extractor") is None


def test_something_that_is_no_model_is_refused(settings):
    with pytest.raises(SettingsError, match="LangChain chat model"):
        RoleModels(settings, {"model": 4})


async def test_a_langchain_model_without_tools_is_asked_in_words(settings):
    model = FakeListChatModel(responses=['Sure: {"name": "teal"}'])
    with metering() as meter:
        assert (await ask(RoleModels(settings, {"model": model}).for_role("planner"))).name == "teal"
    assert meter.calls == 1


async def test_a_langchain_model_with_tools_answers_through_them(settings):
    class ToolUser(BaseChatModel):
        @property
        def _llm_type(self):
            return "tool-user"

        def bind_tools(self, tools, **_):
            return self.bind(tool=tools[0]["title"])

        def _generate(self, messages, stop=None, run_manager=None, *, tool):
            message = AIMessage("", tool_calls=[{"name": tool, "args": TEAL, "id": "1"}])
            return ChatResult(generations=[ChatGeneration(message=message)])

    assert (await ask(RoleModels(settings, {"model": ToolUser()}).for_role("planner"))).name == "teal"


async def test_the_callers_callbacks_reach_the_call():
    handler = UsageMetadataCallbackHandler()
    with model_server(Colour=TEAL) as server:
        await RunnableLambda(ask).ainvoke(chat_on(server), {"callbacks": [handler]})
    assert handler.usage_metadata["scripted"]["total_tokens"] == 110


async def test_shown_prompts_are_what_would_be_sent_and_are_not_sent():
    with model_server(Colour=TEAL) as server:
        chat = chat_on(server)
        with dry_run_prompts() as shown, metering() as meter:
            assert await chat.try_ask("Name a colour.", lambda _: "The sea.", Colour) is None
        assert (server.requests, meter.notices) == ([], [])
        await ask(chat)
    sent = server.requests[0]
    assert [(prompt.system, prompt.user) for prompt in shown] == [(sent.system, sent.user)]
    assert shown[0].reply_schema == sent.body["response_format"]["json_schema"]["schema"]
    assert server.url in str(shown[0])


async def test_a_hosts_schema_is_enforced_here():
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    with model_server(Output=[{"n": "many"}, {"n": 3}]) as server:
        assert await chat_on(server).ask_json("Count.", "a b c", schema) == {"n": 3}
        with pytest.raises(InputError, match="output_schema"):
            await chat_on(server).ask_json("Count.", "a b c", {"type": "heap"})
    assert "'many' is not of type 'integer'" in server.requests[1].user


def test_choosing_a_model_imports_no_client():
    code = """
import sys
from asusual.core.settings import load_settings
from asusual.tools.chat.role_models import RoleModels
assert RoleModels(load_settings(model="any")).for_role("policy")
assert not {"openai", "langchain_core", "langchain_openai"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
