import json
import re
import socket
import time
from urllib.parse import urlsplit

import httpx
import pytest

from asusual import Agent, InputError, Plan, Question, Resolution
from asusual.ui.server import UIServer
from asusual.user_memory import Memory

from support.model_server import model_server
from support.visits import item, results, visits

HABIT = {"kind": "attribute", "key": "size", "value": "M"}
ORDER = {"time": "2025-03-01T10:00:00Z", "action": "purchase", "title": "Oak Tray", "site": "wares.example"}


def client_of(link):
    address, _, token = link.partition("/?token=")
    return httpx.Client(base_url=address, params={"token": token}, trust_env=False, timeout=120)


def settled_imports(client):
    while "data-poll" in (view := client.get("/view/import").text):
        time.sleep(0.05)
    return view


@pytest.fixture
def client(agent, serve_page):
    with client_of(serve_page(agent)) as client:
        yield client


@pytest.mark.parametrize(
    "path", ["/", "/view/", "/view/profile", "/view/history", "/view/import", "/view/runs", "/view/skills"]
)
def test_every_view_has_an_empty_state_and_needs_the_token(client, path):
    assert client.get(path).status_code == 200
    assert client.get(path, params={"token": "guess"}).status_code == 401


def test_the_history_shows_the_page_that_matched_and_says_when_none_does(agent, client):
    agent.memory("alex").add(visits("2025-03-03T10:00", results("lamp"), *map(item, ["Brass Lamp", *"ABC"])))
    found, missed = (client.get("/view/history", params={**client.params, "q": q}).text for q in ("brass", "mortgage"))
    assert "brass-lamp" in found.partition('class="pages"')[2].partition("</li>")[0]
    assert "Nothing in your history fits" in missed and "Nothing in your history fits" not in found


@pytest.mark.parametrize(
    "headers", [{"Origin": "https://other.example"}, {"Origin": "null"}, {"Host": "other.example"}]
)
def test_other_origins_and_host_names_change_nothing(agent, client, headers):
    assert client.post("/do/habits/add", json=HABIT, headers=headers).status_code == 403
    assert agent.memory("alex").habits() == []
    assert client.post("/do/habits/add", json=HABIT).status_code == 200
    assert [habit.value for habit in agent.memory("alex").habits()] == ["M"]


@pytest.mark.parametrize(
    ("path", "form", "cause"),
    [
        ("/do/runs", {"request": " "}, "empty"),
        ("/do/habits/add", HABIT | {"op": "lte"}, "not a number"),
        ("/do/habits/switch", {"id": "gone", "enabled": False}, "no habit"),
        ("/do/settings/model", {"model": "small-1", "address": "http://["}, "must start with"),
        ("/do/settings/model", {"model": "small-1"}, "has no key"),
        ("/do/settings/runs", {"access": "sometimes"}, "Nothing was saved"),
        ("/do/users/add", {"name": " "}, "Give a name"),
        ("/do/browsers/import", {"history": "elsewhere"}, "no longer on this computer"),
        ("/do/skills/delete", {"id": ""}, "no longer"),
        ("/do/runs/gone/feedback", {"verdict": "meh"}, "verdict"),
    ],
)
def test_bad_form_is_refused_with_its_cause(client, path, form, cause):
    reply = client.post(path, json=form)
    assert reply.status_code == 400
    assert cause in reply.text


def test_reply_from_a_stale_tab_is_refused(serve_page):
    class Asking:
        async def extract(self, request, evidence):
            return Resolution(questions=[Question(id="size", key="size", text="Which size?")])

        async def plan(self, job):
            return Plan(obstacle="Nothing to do.")

    with Agent(extractor=Asking(), planner=Asking()) as agent, client_of(serve_page(agent)) as client:
        paused = agent.run("a shirt", user="alex")
        assert "Which size?" in client.get(f"/view/runs/{paused.run_id}").text
        assert "moved on" in client.post(f"/do/runs/{paused.run_id}/reply", json={"pause": "older"}).text
        assert agent.result(paused.run_id, "alex").status == "needs_input"


def test_it_listens_on_loopback_and_names_a_port_that_is_taken(agent, serve_page):
    assert urlsplit(serve_page(agent)).hostname == "127.0.0.1"
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="already in use"):
        UIServer(agent, "alex", taken.getsockname()[1])


def test_the_page_shows_the_model_s_cost_and_spends_it_only_when_told(home, serve_page):
    with model_server(Titles={"entries": []}) as server, Agent(**server.settings) as agent:
        client = client_of(serve_page(agent))
        client.post("/do/imports", params={**client.params, "name": "orders.jsonl"}, content=json.dumps(ORDER))
        assert "About 1 call and" in settled_imports(client)
        assert server.requests == []
        client.post(re.search(r"/do/imports/\w+/spend", settled_imports(client))[0])
        assert "The model took 1 call and 110 tokens" in settled_imports(client)
        assert "/spend" not in settled_imports(client)
        client.close()


def test_a_habit_that_is_only_a_code_is_folded_away(agent, client):
    days = enumerate(("lamp", "violin", "sandals"), 1)
    pages = [(f"2025-03-0{day}T10:00", results(thing), results(thing, "&wf=4410023")) for day, thing in days]
    agent.memory("alex").add(event for each in pages for event in visits(*each))
    shown, folded = (client.get("/view/profile", params={**client.params, "show": it}).text for it in ("", "codes"))
    assert "4410023" in folded and "4410023" not in shown + client.get("/view/").text


def test_an_unexpected_error_in_the_model_s_part_of_an_import_is_shown(home, serve_page, monkeypatch):
    async def fail(*args):
        raise RuntimeError("unexpected")

    with model_server() as server, Agent(**server.settings) as agent, client_of(serve_page(agent)) as client:
        client.post("/do/imports", params={**client.params, "name": "orders.jsonl"}, content=json.dumps(ORDER))
        spend_path = re.search(r"/do/imports/\w+/spend", settled_imports(client))[0]
        monkeypatch.setattr(Memory, "adescribe", fail)
        client.post(spend_path)
        assert "The import broke down" in settled_imports(client)


@pytest.mark.parametrize(
    ("settings", "names_a_model", "offers_to_connect"),
    [
        ({"model": "none"}, False, True),
        ({"model": "small-1"}, True, False),
        ({"policy_model": "small-1"}, False, False),
    ],
)
def test_the_home_view_offers_to_connect_a_model_only_if_there_is_none(
    home, serve_page, settings, names_a_model, offers_to_connect
):
    with model_server() as server:
        options = {name: value for name, value in server.settings.items() if name != "model"} | settings
        with Agent(**options) as agent, client_of(serve_page(agent)) as client:
            view = client.get("/view/").text
    assert ("Model:" in view, "Connect one" in view) == (names_a_model, offers_to_connect)
