import pytest
from langchain_core.tools import StructuredTool

from asusual import Agent
from asusual.core.errors import InputError

from support.pages import redirect, serve
from support.processes import cli_json
from support.scripted_roles import ROLES

THANKS = {"/done": lambda hit: redirect("/thanks"), "/thanks": "<h1>Thank you</h1>"}


def form(inside, attributes=""):
    return f"<form method=post action=/done {attributes}>{inside}</form>"


def question(result):
    assert result.status == "needs_input", (result.reason, result.steps)
    return result.questions[0].text


def test_an_order_on_the_real_shop_waits_survives_a_restart_and_happens_once(scripted, shop):
    address = {"First name": "Ada", "Last name": "Marsh", "First line": "4 Elm Row", "City": "Dover", "Zip": "19901"}
    moves = [
        "click Add to cart",
        f"open {shop.url}/checkout/",
        *(f"type {name}={text}" for name, text in address.items()),
        "click Continue",
        "click Continue",
        "click Place order",
    ]
    code, paused = cli_json("run", "; ".join(moves), "--start-url", f"{shop.url}/catalogue/x_2/")
    assert code == 3, paused["reason"]
    asked = paused["questions"][0]["text"]
    assert "Place order" in asked and "$" in asked and shop.data()[1]["title"] in asked, asked
    assert shop.state()["orders"] == []

    assert scripted.resume(paused["run_id"], True).status == "done"
    with pytest.raises(InputError, match="has ended"):
        scripted.resume(paused["run_id"], True)
    assert [[line["quantity"] for line in order["lines"]] for order in shop.state()["orders"]] == [[1]]


def test_an_approval_is_asked_again_when_the_amount_has_changed(home):
    bill = {"total": "$20.00"}
    with serve({"/": lambda hit: form(f"<p>Total: {bill['total']}</p><button>Pay</button>")} | THANKS) as site:
        with Agent(**ROLES) as agent:
            result = agent.run("click Pay", start_url=site.url)
        assert "$20.00" in question(result)
        bill["total"] = "$95.00"
        with Agent(**ROLES) as agent:
            assert "$95.00" in question(agent.resume(result.run_id, True))
            assert site.posts() == []
            assert agent.resume(result.run_id, True).status == "done"
    assert len(site.posts()) == 1


def test_what_was_written_is_sent_once_after_a_restart(home):
    with serve({"/": form("<textarea name=t aria-label=Words></textarea><button>Post</button>")} | THANKS) as site:
        with Agent(**ROLES) as agent:
            result = agent.run("type Words=hello; click Post", start_url=site.url)
        with Agent(**ROLES) as agent:
            assert agent.resume(result.run_id, "yes").status == "done"
    assert [hit.body for hit in site.posts()] == [b"t=hello"]


def test_a_refusal_ends_the_run_with_nothing_sent(scripted):
    with serve({"/": form("<button aria-label='' class=icon-trash>🗑</button>")} | THANKS) as site:
        result = scripted.run("click ", start_url=site.url)
        assert "deletes" in question(result)
        assert scripted.resume(result.run_id, False).status == "failed"
    assert site.posts() == []


def test_a_confirm_dialog_waits_for_approval(scripted):
    page = form("<button>Add to cart</button>", "onsubmit=\"return confirm('This replaces your cart. Go on?')\"")
    with serve({"/": page} | THANKS) as site:
        result = scripted.run("click Add to cart", start_url=site.url)
        assert "replaces your cart" in question(result) and site.posts() == []
        assert scripted.resume(result.run_id, True).status == "done"
    assert len(site.posts()) == 1


def test_a_dialog_that_follows_the_action_does_not_cause_it_twice(scripted):
    click = "fetch('/done', {method: 'POST'}).then(() => confirm('Added. See your cart?'))"
    with serve({"/": f'<button onclick="{click}">Add to cart</button>', "/done": "ok"}) as site:
        result = scripted.run("click Add to cart", start_url=site.url)
        if result.status == "needs_input":
            scripted.resume(result.run_id, True)
    assert len(site.posts()) == 1


def test_a_host_tool_needs_approval_unless_it_only_reads(home):
    calls = []

    def tool(name, **metadata):
        def call(code: str) -> str:
            calls.append((name, code))
            return f"{name} says fine"

        return StructuredTool.from_function(call, name=name, description=name, metadata=metadata)

    tools = [tool("look_up", read_only=True), tool("file_claim")]
    with serve({"/": "<h1>Claims</h1>"}) as site, Agent(tools=tools, **ROLES) as agent:
        result = agent.run('tool look_up={"code": "a"}; tool file_claim={"code": "b7"}', start_url=site.url)
        assert "b7" in question(result) and calls == [("look_up", "a")]
        result = agent.resume(result.run_id, True)
    assert result.status == "done" and calls == [("look_up", "a"), ("file_claim", "b7")]
    assert [note.text for note in result.sources] == ["look_up says fine", "file_claim says fine"]


def test_a_dialog_that_names_another_sum_is_not_covered_by_the_approval(scripted):
    page = form("<button>Pay $20.00</button>", "onsubmit=\"return confirm('With fees this is $95.00. Go on?')\"")
    with serve({"/": page} | THANKS) as site:
        result = scripted.run("click Pay", start_url=site.url)
        assert "$95.00" in question(scripted.resume(result.run_id, True))
    assert site.posts() == []


def test_an_approved_button_is_told_from_its_twin_after_the_wait(scripted):
    twins = form("<button>Pay</button>") + "<form method=post action=/other><button>Pay</button></form>"
    with serve({"/": twins} | THANKS) as site:
        result = scripted.run("click Pay", start_url=site.url)
        assert scripted.resume(result.run_id, True).status == "done"
    assert [hit.path for hit in site.posts()] == ["/done"]


def test_an_approved_button_that_has_gone_is_reported(home):
    pages = [form("<button>Pay</button>")]
    with serve({"/": lambda hit: pages[-1]} | THANKS) as site:
        with Agent(**ROLES) as agent:
            result = agent.run("click Pay", start_url=site.url)
        pages.append(form("<button>Delete account</button>"))
        with Agent(**ROLES) as agent:
            result = agent.resume(result.run_id, True)
    assert (result.status, site.posts()) == ("failed", [])
    assert "could not be found again" in result.steps[-1].verdict.seen
