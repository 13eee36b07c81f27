"""Providers' errors, limits and slow replies, through the real client."""

import json
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from unittest.mock import Mock

import pytest
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, Field

from asusual import Agent, ModelError, SettingsError
from asusual.core.runs.usage import metering
from asusual.core.settings import load_settings
from asusual.memory.learning.model_calls import MAX_CONSECUTIVE_FAILURES
from asusual.tools import retries
from asusual.tools.chat import structured_output
from asusual.tools.chat.errors import NoModelAnswer, PromptTooLong
from asusual.tools.chat.role_models import RoleModels

from support.model_server import Completion, model_server
from support.pages import serve
from support.provider_errors import FLAGGED, NO_CREDIT, anthropic, gemini, gemini_quota, openai, openrouter, response
from support.visits import shopping

TEAL = {"name": "teal"}
RATE_LIMIT = openai(429, "Rate limit reached on requests per min.", "rate_limit_exceeded")


class Colour(BaseModel):
    name: str = Field(max_length=12)


class Shade(Colour):
    pass


def chat_on(server, **settings):
    return RoleModels(load_settings(**server.settings | settings)).for_role("planner")


async def ask(chat, schema=Colour):
    return await chat.ask("Name a colour.", "The sea.", schema)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds of each back-off, which pass on its clock alone."""
    waited = []

    async def sleep(seconds):
        waited.append(seconds)

    monkeypatch.setattr(retries, "sleep", sleep)
    monkeypatch.setattr(retries, "monotonic", lambda: time.monotonic() + sum(waited))
    return waited


@contextmanager
def tcp_server(handle):
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), lambda connection, *_: handle(connection))
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    with server:
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (NO_CREDIT, r"no credit left \(You exceeded"),
        (anthropic(400, "Your credit balance is too low."), "no credit left"),
        (openrouter(402, "This request requires more credits", status=200), "no credit left.*more credits"),
        (gemini(400, "API key not valid.", "INVALID_ARGUMENT"), r"refused the key \(API key not valid\)"),
        (gemini(400, "User location is not supported.", "FAILED_PRECONDITION"), "refused access.*location"),
        (gemini(404, "models/old is not found", "NOT_FOUND"), r"not found \(models/old"),
        (gemini_quota("GenerateRequestsPerDayPerProjectPerModel"), "no quota left for today"),
        (openrouter(429, "Rate limit exceeded: free-models-per-day"), "no quota left for today"),
        (openai(403, "Country not supported", "unsupported_country_region_territory"), "refused access.*Country"),
        (openai(404, "The model `old` has been deprecated", "model_not_found"), "deprecated.*ASUSUAL_MODEL"),
        (response(404, {"error": "model 'old' not found"}), r"not found \(model 'old'"),
        ((404, {}, "<html>Nothing here</html>"), r"\(HTTP 404\).*OPENAI_BASE_URL"),
    ],
)
async def test_an_error_that_cannot_heal_is_named_after_one_request(error, said):
    with model_server(default=error) as server, pytest.raises(ModelError, match=said):
        await chat_on(server).try_ask("Name a colour.", lambda _: "The sea.", Colour)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("error", "said", "requests"),
    [
        (FLAGGED, "moderation.*violence", 1),
        (openai(400, "The response was filtered.", "content_filter"), "moderation", 1),
        (openrouter(502, "Provider error", status=200, raw='{"error": {"message": "No GPU"}}'), "error: No GPU", 4),
        (openrouter(429, "Provider error", status=200, raw="Limited upstream"), "rate limit.*Limited upstream", 4),
        (gemini(503, "The model is overloaded.", "UNAVAILABLE"), "failed: The model is overloaded", 4),
        (anthropic(529, "Overloaded", "overloaded_error"), "failed: Overloaded", 4),
        (Completion('{"name": "te', finish_reason="error"), "broke off", 4),
        ((502, {}, "<html>Bad gateway</html>"), "HTTP 502", 4),
        ((503, {}, ""), "HTTP 503", 4),
        ((200, {}, "<html>Sign in to the network</html>"), "not a chat completion", 1),
        (response(200, {"choices": None}), "not a chat completion", 1),
    ],
)
async def test_any_other_error_is_given_in_the_providers_words(error, said, requests):
    with model_server(default=error) as server, pytest.raises(NoModelAnswer, match=said) as raised:
        await ask(chat_on(server))
    assert len(server.requests) == requests
    assert "private" not in str(raised.value)


async def test_an_error_inside_a_success_is_read_for_a_model_object_too(settings):
    with model_server(default=openrouter(402, "Insufficient credits", status=200)) as server:
        mine = ChatOpenAI(model="mine", base_url=server.url, api_key="test-key")
        with pytest.raises(ModelError, match="no credit"):
            await ask(RoleModels(settings, {"model": mine}).for_role("planner"))


@pytest.mark.parametrize(
    "error",
    [
        openai(429, "Request too large on tokens per min (TPM): Limit 30000, Requested 31000.", "rate_limit_exceeded"),
        gemini(400, "The input token count exceeds the maximum number of tokens allowed.", "INVALID_ARGUMENT"),
    ],
)
async def test_a_prompt_that_can_never_fit_is_not_waited_for(error):
    with model_server(default=error) as server, pytest.raises(PromptTooLong):
        await ask(chat_on(server))
    assert len(server.requests) == 1


async def test_back_off_outlasts_a_limit_per_minute(waits):
    with model_server(default=lambda _: TEAL if sum(waits) > 60 else RATE_LIMIT) as server:
        assert (await ask(chat_on(server))).name == "teal"


@pytest.mark.parametrize(
    "error",
    [
        lambda _: openai(429, "Slow down.", **{"Retry-After": "41"}),
        lambda _: openai(503, "Busy.", **{"Retry-After": format_datetime(datetime.now(UTC) + timedelta(seconds=42))}),
        openai(429, "Rate limit reached on requests per day. Please try again in 0m41.2s."),
        gemini_quota("GenerateRequestsPerMinutePerProjectPerModel"),
    ],
)
async def test_the_wait_that_a_provider_asks_for_is_kept(error, waits):
    with model_server(default=[error, TEAL]) as server:
        assert (await ask(chat_on(server))).name == "teal"
    assert waits == [pytest.approx(43, abs=4)]


async def test_a_wait_beyond_the_time_limit_is_said_and_nothing_is_sent_during_it(waits):
    with model_server(default=openai(429, "Slow down.", **{"Retry-After": "3600"})) as server:
        chat = chat_on(server)
        for _ in range(2):
            with pytest.raises(NoModelAnswer, match="told to wait 3600 s"):
                await ask(chat)
    assert (len(server.requests), waits) == (1, [])


async def test_an_outage_is_waited_out_once_and_not_by_each_role():
    with model_server(default=[*[RATE_LIMIT] * 5, TEAL, RATE_LIMIT, TEAL]) as server:
        chat = chat_on(server)
        for sent in (4, 5):
            with pytest.raises(NoModelAnswer, match="rate limit"):
                await ask(chat)
            assert len(server.requests) == sent
        assert await ask(chat) == await ask(chat) == Colour(name="teal")


async def test_a_stray_rejection_costs_no_call_its_schema():
    with model_server(default=[openai(400, "Something went wrong."), TEAL]) as server:
        chat = chat_on(server)
        await ask(chat)
        await ask(chat)
    assert [asked.body for asked in server.requests] == [server.requests[0].body] * 3


async def test_a_schema_that_is_refused_is_dropped_for_its_own_role_only():
    with model_server(Colour=openai(400, "Invalid schema."), default=TEAL) as server:
        chat = chat_on(server)
        for schema in (Colour, Shade, Colour):
            await ask(chat, schema)
    assert [asked.schema for asked in server.requests] == ["Colour", None, "Shade", None]


@pytest.mark.parametrize(
    "error",
    [
        openrouter(400, "Provider error", raw=anthropic(400, "schema: property 'maxLength' is not supported")[2]),
        gemini(400, "Request contains an invalid argument.", "INVALID_ARGUMENT"),
    ],
)
async def test_a_server_that_refuses_limits_on_lengths_gets_the_schema_with_them_in_words(error):
    with model_server(
        default=lambda asked: error if b'"maxLength"' in asked.hit.body else {"name": "x" * 20}
    ) as server:
        assert (await ask(chat_on(server))).name == "x" * 12
    sent = server.requests[-1].body["response_format"]["json_schema"]["schema"]
    assert sent["properties"]["name"] == {"type": "string", "description": "(maxLength 12)"}


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({}, {"temperature": 0}),
        ({"model_temperature": "1", "model_reasoning_effort": "Low"}, {"temperature": 1, "reasoning_effort": "low"}),
        ({"model_temperature": "None", "model": "a-codex-model"}, {}),
    ],
)
async def test_temperature_and_reasoning_effort_are_settings(settings, sent):
    with model_server(default=TEAL) as server:
        await ask(chat_on(server, **settings))
    assert {k: v for k, v in server.requests[0].body.items() if k in ("temperature", "reasoning_effort")} == sent


async def test_a_setting_that_the_model_refuses_is_left_out_and_said():
    refusal = openai(400, "Unrecognized request argument supplied: reasoning_effort")
    with model_server(default=lambda asked: refusal if "reasoning_effort" in asked.body else TEAL) as server:
        with metering() as meter:
            await ask(chat_on(server, model_reasoning_effort="high"))
        assert "refused the reasoning_effort" in meter.notices[0]
        with pytest.raises(SettingsError, match="ASUSUAL_MODEL_TEMPERATURE"):
            chat_on(server, model_temperature="hot")


def test_the_time_limit_ends_an_imports_call_to_a_server_that_trickles():
    calls = []

    def trickle(connection):
        calls.append(connection.recv(65536))
        with suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n")
            for _ in range(400):
                connection.sendall(b" ")
                time.sleep(0.05)

    with (
        tcp_server(trickle) as address,
        Agent(model="any", openai_base_url=f"http://{address}/v1", model_timeout=1) as agent,
    ):
        report = agent.memory().add(shopping())
    assert report.added and 1 <= len(calls) <= MAX_CONSECUTIVE_FAILURES
    assert "timed out (ASUSUAL_MODEL_TIMEOUT is 1 s)" in report.notices[-1]


async def test_a_run_stops_asking_a_model_that_has_timed_out_twice():
    with model_server(default=Completion(delay=3)) as server:
        chat = chat_on(server, model_timeout=1)
        with metering() as meter:
            for _ in range(4):
                assert await chat.try_ask("Name a colour.", lambda _: "The sea.", Colour) is None
    assert len(server.requests) <= 2  # on a busy machine, one may time out before it is sent
    assert "timed out" in meter.failures["planner"]


@pytest.fixture
def set_proxy(monkeypatch):
    for name in ("no_proxy", "http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return lambda url: monkeypatch.setenv("ALL_PROXY", url)


async def test_a_model_is_reached_through_a_socks_proxy(set_proxy, monkeypatch, caplog):
    monkeypatch.setattr("langchain_openai.chat_models._client_utils._proxy_env_warning_emitted", False)
    ports = []

    def relay(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)

    def socks(client):
        client.recv(256)
        client.sendall(b"\x05\x00")
        ports.append(int.from_bytes(client.recv(256)[-2:]))
        with socket.create_connection(("127.0.0.1", ports[-1])) as server:
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            threading.Thread(target=relay, args=(client, server), daemon=True).start()
            relay(server, client)

    with model_server(default=TEAL) as server, tcp_server(socks) as proxy:
        set_proxy(f"socks5://{proxy}")
        assert (await ask(chat_on(server))).name == "teal"
    assert [f"http://127.0.0.1:{port}/v1" for port in ports] == [server.url]
    assert "proxy" not in caplog.text


@pytest.mark.parametrize("scheme", ["socks4", "http"])
async def test_a_proxy_that_cannot_be_used_is_named_without_its_password(set_proxy, scheme):
    with model_server(default=TEAL) as server, tcp_server(lambda _: None) as proxy:
        set_proxy(f"{scheme}://me:hunter2@{proxy}")
        with pytest.raises(ModelError, match="ALL_PROXY") as raised:
            await ask(chat_on(server))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("noise", ["{ ", '{"a" '])
def test_a_reply_full_of_braces_is_not_parsed_from_each_of_them(monkeypatch, noise):
    monkeypatch.setattr(structured_output, "_DECODER", decoder := Mock(wraps=structured_output._DECODER))
    with pytest.raises(ValueError, match="no whole JSON"):
        structured_output.parse_json_reply(noise * 200_000, dict)
    assert decoder.raw_decode.call_count <= structured_output.MAX_BROKEN_OBJECTS
    assert structured_output.parse_json_reply(noise * 50 + json.dumps(TEAL), dict) == TEAL


def test_a_run_with_no_credit_stops_at_the_first_request():
    with model_server(default=NO_CREDIT) as server, Agent(**server.settings) as agent:
        with pytest.raises(ModelError, match="no credit left"):
            agent.run("write a review of my hoe", start_url=server.url)
        assert "no credit left" in agent.runs()[0].reason
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("error", "roles", "cause", "requests"),
    [
        (FLAGGED, {}, "moderation", 1),
        (gemini(503, "The model is overloaded.", "UNAVAILABLE"), {"extractor_model": "none"}, "overloaded", 4),
    ],
)
def test_a_runs_reason_names_why_its_model_failed(error, roles, cause, requests):
    with (
        serve({"/": "<h1>Hoes</h1><p>We sell hoes.</p>"}) as site,
        model_server(default=error) as server,
        Agent(**server.settings | roles) as agent,
    ):
        result = agent.run("write a review of my hoe and post it", start_url=site.url)
    assert result.status == "failed" and cause in result.reason
    assert "ASUSUAL_MODEL" not in result.reason
    assert len(server.requests) == requests
