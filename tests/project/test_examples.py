import json
import os
import runpy
import subprocess
import sys

from fastapi.testclient import TestClient

from support.model_server import model_server
from support.pages import redirect, serve
from support.paths import CHECKOUT
from support.scripted_roles import ROLES
from support.shoppers import LOOK, add_history, cheapest_good, wished

EXAMPLES = CHECKOUT / "examples"


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_fastapi_app_streams_a_run_and_takes_its_approval(monkeypatch):
    for role, path in ROLES.items():
        monkeypatch.setenv(f"ASUSUAL_{role.upper()}", path)
    routes = {
        "/": "<form method=post action=/pay><button>Pay $20.00</button></form>",
        "/pay": lambda hit: redirect("/thanks"),
        "/thanks": "<h1>Thank you</h1>",
    }
    with serve(routes) as site, TestClient(example("fastapi_app")["app"], headers={"X-User": "alex"}) as client:
        reply = client.post("/runs", json={"request": "click Pay", "start_url": site.url})
        told = [json.loads(line) for line in reply.iter_lines()]
        assert [event["type"] for event in told] == ["started", "resolved", "planned", "stepped", "finished"]
        assert (told[-1]["result"]["status"], site.posts()) == ("needs_input", [])

        path = f"/runs/{told[0]['run_id']}/reply"
        assert client.post(path, json={"approve": True}, headers={"X-User": "sam"}).status_code == 400
        *_, last = client.post(path, json={"approve": True}).iter_lines()
        assert (json.loads(last)["result"]["status"], len(site.posts())) == ("done", 1)


def test_subgraph_works_through_a_list(agent, shop, capsys):
    add_history(agent, shop)
    example("subgraph")["main"]("alex", "backpack", "keyboard")
    assert capsys.readouterr().out.count("done: ") == 2
    assert sorted(wished(shop)) == sorted(cheapest_good(shop, kind) for kind in ("Backpacks", "Keyboards"))


def test_plain_browser_use_agent_is_given_the_constraints(agent, shop):
    add_history(agent, shop)
    sort = next(each for each in agent.resolve(LOOK, "alex").constraints if each.kind == "sort")
    done = {"done": {"text": "All found", "success": True}}
    step = {"thinking": "", "evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": [done]}
    with model_server(agent_output=step) as server:
        ran = subprocess.run(
            [sys.executable, EXAMPLES / "plain_browser_use.py", "alex", LOOK],
            env=os.environ | server.env,
            capture_output=True,
            text=True,
        )
    assert ran.stdout.strip().endswith("All found"), ran.stderr
    assert sort.describe() in server.asked("agent_output")[0].user
