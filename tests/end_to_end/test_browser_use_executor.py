"""`executor="browser-use"` in Chromium: browser-use's real Agent, with its model scripted at the wire."""

import json
import runpy
import threading

import pytest
from langchain_core.tools import tool
from typer.testing import CliRunner

from asusual import Agent, Constraint, SettingsError
from asusual.cli import cli
from asusual.core.errors import ModelError

from support.model_server import Failure, agreeing, model_server
from support.pages import redirect, serve
from support.paths import CHECKOUT

pytestmark = pytest.mark.own_chromium

EXAMPLE = CHECKOUT / "examples" / "browser_use_executor.py"
SHOP = {
    "/": """<title>Checkout</title><h1>Checkout</h1><form method=post action=/pay>
    <label>Member code <input name=code></label><p>Total: $20.00</p><button>Pay $20.00</button></form>""",
    "/pay": lambda hit: redirect("/thanks"),
    "/thanks": "<title>Thanks</title><h1>We have your order</h1>",
}
DONE = {"done": {"text": "Paid", "success": True}}


def step(*actions, **more):
    return {"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": list(actions)} | more


def click(asked, name):
    return {"click": {"index": asked.element(name)}}


def pay(asked):
    return step(DONE) if "We have your order" in asked.user else step(click(asked, "Pay"), memory="The code was 12.")


def scripted(script, **more):
    scripts = {"extractor": {"goal": "other"}, "checker": agreeing("We have your order"), **more}
    return model_server(AgentOutput=script, **scripts)


def agent_on(server, **settings):
    return Agent(executor="browser-use", allowed_sites=["127.0.0.1"], **server.settings, **settings)


def test_payment_waits_survives_a_restart_with_the_agents_memory_and_is_sent_once():
    def script(asked):
        if "We have your order" in asked.user:
            return step(DONE)
        typed = {"input": {"index": asked.element("Member code"), "text": "{{code}}"}}
        return step(typed, click(asked, "Pay"), memory="The total was twenty.", plan_update=["Pay", "Report"])

    secrets = {"secrets": {"127.0.0.1": {"code": "hush-7731"}}}
    with serve(SHOP) as site, scripted(script) as server:
        with agent_on(server) as agent:
            waiting = agent.run("Pay for my order", start_url=site.url, **secrets)
        assert "$20.00" in waiting.questions[0].text and site.posts() == []
        with agent_on(server) as agent:
            result = agent.resume(waiting.run_id, True, **secrets)
    assert (result.status, [hit.body for hit in site.posts()]) == ("done", [b"code=hush-7731"]), result.reason
    assert not any(b"hush-7731" in asked.hit.body for asked in server.requests)
    first, second = server.asked("AgentOutput")
    assert "<browser_rules>" in first.system and "- input(index, " in first.system and not server.asked("policy")
    history = second.user.partition("<agent_history>")[2].partition("<browser_state>")[0]
    assert all(text in history for text in ("The total was twenty.", "click 'Pay $20.00'", "1: Report"))
    assert (result.usage["executor"].calls, result.usage["executor"].input_tokens) == (2, 200)


def test_long_page_is_searched_and_a_hosts_tool_is_called():
    @tool
    def shelf_of(title: str) -> str:
        """Where a book stands."""
        return f"{title} is on shelf 9"

    shelf_of.metadata = {"read_only": True}
    rows = "".join(f"<li><a href=/book/{n}>Volume {n} of the long series</a></li>" for n in range(300))
    replies = [
        step({"search_page": {"pattern": "Zebra"}}, memory="Searching."),
        step({"call_tool": {"call": 'shelf_of {"title": "Zebra"}'}}, {"done": {"text": "Too early", "success": True}}),
        step({"hand_over": {"text": "Please fetch it."}}),
    ]
    with (
        serve({"/": f"<ul>{rows}<li><a href=/z>Zebra atlas</a></li></ul>"}) as site,
        scripted(replies) as server,
        agent_on(server, tools=[shelf_of], page_chars=1000) as agent,
    ):
        result = agent.run("Fetch the striped animal's book", start_url=site.url)
    cut, searched, told = (asked.user for asked in server.asked("AgentOutput"))
    assert "Zebra atlas" not in cut and "Zebra atlas" in searched and "Searching." in searched
    assert "Zebra is on shelf 9" in told and result.questions[0].kind == "hand_over"


def test_it_has_no_tool_that_goes_round_the_guard():
    replies = [
        step({"evaluate": {"code": "document.forms[0].submit()"}}),
        step({"navigate": {"url": "javascript:document.forms[0].submit()"}}),
        lambda asked: step({"upload_file": {"index": asked.element("Member code"), "path": __file__}}),
        lambda asked: step(
            {"input": {"index": asked.element("Member"), "text": "1"}}, {"send_keys": {"keys": "Enter"}}
        ),
    ]
    with serve(SHOP) as site, scripted(replies) as server, agent_on(server) as agent:
        waiting = agent.run("Pay for my order", start_url=site.url)
        assert waiting.questions[0].kind == "approval"
        assert agent.cancel(waiting.run_id).status == "failed"
    assert site.posts() == []
    prompts = [asked.user for asked in server.asked("AgentOutput")]
    assert "there is no action 'evaluate'" in prompts[1] and "http or https" in prompts[2]
    assert "there is no file" in prompts[3]
    schema = server.asked("AgentOutput")[0].body["response_format"]["json_schema"]["schema"]
    offered = {name for each in schema["properties"]["action"]["items"]["anyOf"] for name in each["properties"]}
    assert "click" in offered and offered.isdisjoint({"evaluate", "write_file", "read_file", "extract", "switch"})


def test_sites_dialog_is_put_to_the_user_and_a_change_is_not_repeated():
    page = """<h1>Mug</h1><form method=post action=/keep onsubmit="return confirm('This replaces your cart. Go on?')">
    <button>Add to cart</button></form>"""
    replies = [lambda asked: step(click(asked, "Add to cart"))] * 2 + [step({"done": {"text": "No", "success": False}})]
    routes = {"/": page, "/keep": lambda hit: redirect("/")}
    with serve(routes) as site, scripted(replies) as server, agent_on(server) as agent:
        waiting = agent.run("Add the mug to my cart", start_url=site.url)
        assert "replaces your cart" in waiting.questions[0].text and site.posts() == []
        result = agent.resume(waiting.run_id, True)
    assert (len(site.posts()), result.steps[-1].verdict.outcome) == (1, "blocked")


def test_its_claim_of_success_decides_nothing_and_other_sites_stay_closed():
    with serve(SHOP) as site:
        elsewhere = site.url.replace("127.0.0.1", "localhost") + "/thanks"
        with scripted([step({"navigate": {"url": elsewhere}}), step(DONE)]) as server, agent_on(server) as agent:
            result = agent.run("Pay for my order", start_url=site.url)
    assert result.status != "done" and "/thanks" not in [hit.path for hit in site.hits]
    assert "not among the allowed sites" in server.asked("AgentOutput")[1].user


@pytest.mark.parametrize(("budget", "calls"), [({"max_steps": 3}, 3), ({"max_tokens": 300}, 2)])
def test_budgets_stop_it(budget, calls):
    routes = {"/": lambda hit: f"<h1>Page {hit.query}</h1><a href=/?n={int(hit.query.get('n', 0)) + 1}>Next</a>"}
    with (
        serve(routes) as site,
        scripted(lambda asked: step(click(asked, "Next"))) as server,
        agent_on(server, planner_model="none", **budget) as agent,
    ):
        result = agent.run("Read every page", start_url=site.url)
    assert (result.stage, result.usage["executor"].calls) == ("termination", calls)


def test_run_that_is_cancelled_while_it_thinks_changes_nothing():
    thinking, cancelled = threading.Event(), threading.Event()

    def slow(asked):
        thinking.set()
        cancelled.wait(60)
        return step(click(asked, "Add to cart"))

    page = "<h1>Mug</h1><form method=post action=/keep><button>Add to cart</button></form>"
    with serve({"/": page}) as site, scripted(slow) as server, agent_on(server) as agent:
        running = threading.Thread(target=lambda: agent.run("Add the mug to my cart", start_url=site.url))
        running.start()
        assert thinking.wait(120)
        result = agent.cancel(agent.runs()[0].run_id)
        cancelled.set()
        running.join()
    assert (result.status, site.posts()) == ("failed", [])


def test_it_is_given_the_constraints_and_the_trails_and_no_trail_is_checkpointed(home):
    colour = Constraint(kind="attribute", key="colour", value="teal")
    reading = {"goal": "list", "subject": "mugs", "trails": ["t1"]}
    with (
        serve({"/": "<h1>Shop</h1>"}) as site,
        scripted(step({"look_up": {"text": "Size"}}), extractor=reading) as server,
    ):
        visits = [
            {"time": f"2026-01-0{day}T10:0{minute}Z", "action": "visit", "url": site.url + path, "title": "Mugs"}
            for day in range(1, 6)
            for minute, path in enumerate(["/search?q=mugs", "/search?q=mugs&sort=price_asc", f"/kiln-{day}-fired"])
        ]
        with agent_on(server) as agent:
            agent.memory().add(visits)
            result = agent.run("show me mugs", start_url=site.url, constraints=[colour])
    prompt = server.asked("AgentOutput")[0].user
    assert "teal" in prompt.partition("Constraints:")[2].partition("The user's trails")[0]
    assert "sort=price_asc" in prompt and "-fired" in prompt.partition("The user's trails")[2]
    stored = b"".join(path.read_bytes() for path in home.rglob("checkpoints/*"))
    assert result.status == "needs_input" and b"n_steps" in stored and b"-fired" not in stored


def test_model_is_needed_and_its_errors_are_not_swallowed():
    with pytest.raises(SettingsError, match="browser-use needs a model"):
        Agent(executor="browser-use")
    refusal = Failure(401, "Incorrect API key provided.", code="invalid_api_key")
    with serve(SHOP) as site, scripted(refusal) as server, agent_on(server) as agent, pytest.raises(ModelError):
        agent.run("Pay for my order", start_url=site.url)


def test_example_and_command(monkeypatch, capsys):
    def command(*arguments):
        return json.loads(CliRunner().invoke(cli, [*arguments, "--json"], catch_exceptions=False).stdout)

    with serve(SHOP) as site, scripted(pay) as server:
        for name, value in (server.env | {"ASUSUAL_ALLOWED_SITES": "127.0.0.1"}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("builtins.input", lambda question: "yes" if "$20.00" in question else "no")
        runpy.run_path(str(EXAMPLE))["main"]("alex", "Pay for my order", site.url)
        assert capsys.readouterr().out.startswith("done: ") and len(site.posts()) == 1

        waiting = command("run", "Pay for my order", "--start-url", site.url, "--executor", "browser-use")
        monkeypatch.setenv("ASUSUAL_EXECUTOR", "browser-use")
        result = command("resume", waiting["run_id"], "yes")
    assert (result["status"], result["usage"]["executor"]["calls"], len(site.posts())) == ("done", 2, 2)
