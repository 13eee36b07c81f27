"""A shop that keeps its cart on the server, so that a paused page can be out of date."""

import json
import threading
from contextlib import contextmanager

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from mcp import Client
from mcp.types import ElicitResult

from asusual import Agent, InputError, Reply
from asusual.integrations.mcp_server import build_mcp_server
from asusual.memory.runs.run_log import RunLog
from asusual.nodes.guard import RuleGuard

from support.model_server import model_server
from support.pages import redirect, serve
from support.scripted_roles import ROLES

ORDER = "<form method=post action=/order><label>Note <input name=note></label><button>Place order</button></form>"


@contextmanager
def shop():
    def bill(hit=None):
        rows = "".join(f"<tr><td>{name}<td>${price:.2f}" for name, price in site.cart.items())
        return f"<h1>Checkout</h1><table>{rows}<tr><th>Total<td>${sum(site.cart.values()):.2f}</table>"

    def order(hit):
        site.orders.append(dict(site.cart))
        site.on_order()
        return redirect("/thanks")

    def review(hit):
        return bill() + ORDER if hit.method == "POST" else (405, {}, "Use the cart")

    routes = {
        "/": lambda hit: bill() + ORDER,
        "/cart": lambda hit: bill() + "<form method=post action=/review><button>Checkout</button></form>",
        "/review": review,
        "/app": lambda hit: f"{bill()}<button onclick='this.outerHTML = `{ORDER}`'>Checkout</button>",
        "/item": "<h1>Tea towel</h1><form method=post action=/add><button>Add to cart</button></form>",
        "/add": redirect("/"),
        "/order": order,
        "/thanks": "<h1>Thank you</h1>",
    }
    with serve(routes) as site:
        site.cart, site.orders, site.on_order = {"Tea towel": 22.95}, [], lambda: None
        yield site


def question(result):
    assert result.status == "needs_input", (result.reason, result.steps)
    return result.questions[0].text


def test_an_approval_names_the_goods_and_is_asked_again_when_the_cart_has_grown(scripted):
    with shop() as site:
        result = scripted.run("type Note=Ring twice; click Place order", start_url=site.url)
        assert all(part in question(result) for part in ("for $22.95", "Tea towel $22.95", "Note: Ring twice"))
        site.cart["Table lamp"] = 119.49
        result = scripted.resume(result.run_id, True)
        assert all(part in question(result) for part in ("has changed", "for $142.44", "Table lamp", "Ring twice"))
        assert site.orders == []
        result = scripted.resume(result.run_id, True)
    assert (result.status, site.orders, site.posts()[0].body) == ("done", [site.cart], b"note=Ring+twice")
    assert [(each.amount, each.certain) for each in result.changes] == [("$142.44", True)]


def test_other_goods_at_the_same_sum_are_asked_about_again(scripted):
    with shop() as site:
        result = scripted.run("click Place order", start_url=site.url)
        site.cart = {"Oven glove": 22.95}
        assert "Oven glove" in question(scripted.resume(result.run_id, True))
    assert site.orders == []


@pytest.mark.parametrize("start", ["/cart", "/app"], ids=["the answer to a POST", "drawn by a script"])
@pytest.mark.parametrize("grows", [False, True])
def test_a_last_page_that_cannot_be_loaded_by_itself_is_judged_by_the_cart(scripted, start, grows):
    with shop() as site:
        result = scripted.run("click Checkout; click Place order", start_url=site.url + start)
        assert "$22.95" in question(result)
        site.cart |= {"Table lamp": 119.49} if grows else {}
        result = scripted.resume(result.run_id, True)
    assert (result.status, len(site.orders)) == (("failed", 0) if grows else ("done", 1))
    assert not grows or "would charge changed" in result.steps[-1].verdict.seen


def test_a_reply_to_an_earlier_question_is_refused(scripted):
    with shop() as site:
        first = scripted.run("click Place order", start_url=site.url)
        site.cart["Table lamp"] = 119.49
        scripted.resume(first.run_id, True)
        with pytest.raises(InputError, match="has moved on"):
            scripted.resume(first.run_id, Reply(approve=True, in_reply_to=question(first)))
    assert site.orders == []


def test_an_approval_shows_the_message_and_hides_a_card_number(scripted):
    fields = "<textarea aria-label=Message>See you at six</textarea><input aria-label=Card value='4242 4242 4242 1881'>"
    with serve({"/": f"<h1>Write</h1>{fields}<button onclick='void 0'>Send</button>"}) as site:
        asked = question(scripted.run("click Send", start_url=site.url))
    assert "Message: See you at six" in asked and "1881" in asked and "4242" not in asked


@pytest.mark.parametrize("answers", [True, False], ids=["the shop answers", "the shop is silent"])
def test_a_run_cancelled_as_it_orders_leads_with_the_order(scripted, answers):
    with shop() as site:
        waiting = scripted.run("click Place order; click Nothing", start_url=site.url)
        arrived, released = threading.Event(), threading.Event()
        site.on_order = lambda: (arrived.set(), released.wait(1.5 if answers else 60))
        approving = threading.Thread(target=scripted.resume, args=(waiting.run_id, True))
        approving.start()
        assert arrived.wait(60)
        assert "may have gone through" in scripted.result(waiting.run_id).reason
        result = scripted.cancel(waiting.run_id)
        released.set()
        approving.join()
    assert len(site.orders) == len(result.changes) == 1 and "Nothing was ordered" not in result.reason
    assert 'I clicked "Place order" on 127.0.0.1' in result.reason.partition(". ")[0]
    assert answers or result.reason.startswith("This may have gone through")


def test_a_cancel_that_comes_first_stops_an_approved_order(home):
    class Cancelling:
        async def assess(self, action, page):
            clearance = await RuleGuard().assess(action, page)
            if approved and clearance.ruling == "ask":
                RunLog(agent._runtime.stores.user("me")).request_cancel(approved[0])
            return clearance

    approved = []
    with shop() as site, Agent(guard=Cancelling(), **ROLES) as agent:
        approved.append(agent.run("click Place order", start_url=site.url).run_id)
        result = agent.resume(approved[0], True)
    assert (site.orders, result.changes) == ([], [])
    assert result.reason == "The run was cancelled. Nothing was ordered, sent or changed."


def test_a_refusal_lists_what_was_kept_and_says_that_nothing_was_ordered(scripted):
    with shop() as site:
        waiting = scripted.run("click Add to cart; click Place order", start_url=f"{site.url}/item")
        assert [each.risk for each in waiting.changes] == ["keep"]
        result = scripted.resume(waiting.run_id, False)
    assert result.reason.startswith('This went through: I clicked "Add to cart" (Tea towel)')
    assert result.reason.endswith("Nothing was ordered.") and site.orders == []


def test_a_site_that_is_down_says_that_nothing_was_ordered(scripted):
    with serve({"/": (503, {}, "Back soon")}) as site:
        result = scripted.run("click Place order", start_url=site.url)
    assert result.changes == [] and "Nothing was ordered" in result.reason


def test_an_unread_button_is_listed_only_if_it_sent_something(scripted):
    buttons = """<button onclick="this.after('ok')">Unfold</button>
        <button onclick="fetch('/pin', {method: 'POST'}).then(() => this.after('done'))">Kiinnitä</button>"""
    with serve({"/": f"<h1>Notes</h1>{buttons}", "/pin": "ok"}) as site:
        result = scripted.run("click Unfold; click Kiinnitä", start_url=site.url)
    assert [(each.text.partition(" on ")[0], each.certain) for each in result.changes] == [('click "Kiinnitä"', False)]


def test_the_model_can_make_the_guard_ask_about_a_button_that_it_cannot_read():
    page = """<h1>Newsletter</h1><button onclick="fetch('/go', {method: 'POST'})">Let it fly</button>"""

    def policy(asked):
        return {"actions": [{"do": "click", "on": asked.element("Let it fly"), "risk": "send"}]}

    roles = {name: ROLES[name] for name in ("extractor", "terminator")}
    routes = {"/": page, "/go": "ok"}
    with serve(routes) as site, model_server(policy=policy) as model, Agent(**roles, **model.settings) as agent:
        assert "It sends" in question(agent.run("Send the newsletter", start_url=site.url))
    assert site.posts() == []


def tool_graph(tools):
    graph = StateGraph(MessagesState).add_node("tools", ToolNode(tools)).add_edge(START, "tools")
    return graph.compile(InMemorySaver())


def approving(run_id):
    call = {"name": "resume", "args": {"run_id": run_id, "reply": "yes"}, "id": "1"}
    return {"messages": [AIMessage("", tool_calls=[call])]}


def test_a_hosts_model_can_approve_only_while_the_host_lets_it(scripted):
    with shop() as site:
        call = {"run_id": scripted.run("click Place order", start_url=site.url).run_id, "reply": "yes"}
        strict, lenient = (
            next(tool for tool in tools if tool.name == "resume")
            for tools in (scripted.tools(model_may_approve=False), scripted.tools())
        )
        assert "Only the user" in strict.invoke(call) and site.orders == []
        result = lenient.invoke(call)
    assert (result["status"], len(result["changes"]), len(site.orders)) == ("done", 1, 1)


def test_an_approval_reaches_the_person_as_an_interrupt_and_holds_only_for_what_it_showed(scripted):
    graph = tool_graph(scripted.tools(model_may_approve=False))
    stale, fresh = ({"configurable": {"thread_id": name}} for name in ("stale", "fresh"))
    with shop() as site:
        run_id = scripted.run("click Place order", start_url=site.url).run_id
        [paused] = graph.invoke(approving(run_id), stale)["__interrupt__"]
        assert "$22.95" in paused.value["questions"][0]["text"]
        site.cart["Table lamp"] = 119.49
        assert "$142.44" in question(scripted.resume(run_id, True))
        assert "has moved on" in graph.invoke(Command(resume=True), stale)["messages"][-1].content

        assert graph.invoke(approving(run_id), fresh)["__interrupt__"] and site.orders == []
        assert json.loads(graph.invoke(Command(resume=True), fresh)["messages"][-1].content)["status"] == "done"
    assert len(site.orders) == 1


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_an_approval_reaches_the_person_by_elicitation(scripted, mode):
    shown, answers = [], [ElicitResult(action="cancel"), ElicitResult(action="accept", content={"approve": True})]

    async def person(context, asked):
        shown.append(asked.message)
        return answers.pop(0)

    server = build_mcp_server(scripted, "me", model_may_approve=False)
    with shop() as site:
        call = {"run_id": (await scripted.arun("click Place order", start_url=site.url)).run_id, "reply": "yes"}
        async with Client(server, mode=mode) as without_forms:
            assert "Only the user" in (await without_forms.call_tool("resume", call)).content[0].text
        async with Client(server, mode=mode, elicitation_callback=person) as client:
            assert (await client.call_tool("resume", call)).is_error and site.orders == []
            assert json.loads((await client.call_tool("resume", call)).content[0].text)["status"] == "done"
    assert len(site.orders) == 1 and all("Tea towel $22.95" in each for each in shown)
