"""The whole agent, with no model, against pages that misbehave."""

import threading
from contextlib import suppress

import psutil
import pytest

from asusual import Agent

from support.catalogue import describe_run
from support.faulty_shop import CHEAPEST_OAK_STOOL, STOCK, faulty_shop
from support.processes import browsers_of, survivors

KEEP = "find a stool and add the first one to the cart"
WANTED = [
    {"id": "wood", "kind": "filter", "key": "Wood", "value": "Oak"},
    {"id": "order", "kind": "sort", "key": "sort", "value": "Price: low to high"},
]


def reached_the_item(site):
    return any(hit.path == "/item" for hit in site.served.hits)


def met(result):
    ids = {check.constraint_id for check in result.checks if check.status == "met"}
    return {constraint.kind for constraint in result.constraints if constraint.id in ids}


@pytest.mark.parametrize(
    "fault",
    [
        "overlay",
        "swallowed click",
        "stale element",
        "slow list",
        "sort resets filter",
        "filter resets sort",
        "one 500",
    ],
)
def test_a_passing_fault_is_recovered(agent, fault):
    with faulty_shop(fault) as site:
        result = agent.run(KEEP, start_url=site.url, constraints=WANTED)
    assert (result.status, site.cart) == ("done", [CHEAPEST_OAK_STOOL]), describe_run(result)
    assert fault != "stale element" or any(hit.path == "/redrawn" for hit in site.served.hits)
    assert met(result) >= {"filter", "sort", "terminal_action"}


@pytest.mark.parametrize("fault", ["lasting overlay", "dead button", "redirect loop", "refused in words"])
def test_a_lasting_fault_is_reported_well_within_the_budget(agent, fault):
    with faulty_shop(fault) as site:
        result = agent.run(KEEP, start_url=site.url, constraints=WANTED)
    assert reached_the_item(site), describe_run(result)
    assert result.status in ("partial", "failed") and result.reason and result.stage, describe_run(result)
    assert site.cart == [] and "terminal_action" not in met(result), describe_run(result)
    assert len(result.steps) < agent.settings.max_steps / 2, describe_run(result)


@pytest.mark.parametrize("fault", ["500 before keeping", "500 after keeping"])
def test_a_request_that_ended_in_a_500_is_not_sent_again(agent, fault):
    with faulty_shop(fault) as site:
        result = agent.run(KEEP, start_url=site.url, constraints=WANTED)
    assert len(site.served.posts()) == 1, describe_run(result)
    assert site.cart or (result.status != "done" and "terminal_action" not in met(result)), describe_run(result)


@pytest.mark.parametrize(("fault", "kind"), [("ignored sort", "sort"), ("ignored filter", "filter")])
def test_a_value_only_echoed_in_the_address_is_not_met(agent, fault, kind):
    vias = [{"param": "wood", "raw": "Oak"}, {"param": "by", "raw": "cheap"}]
    remembered = [constraint | {"via": via} for constraint, via in zip(WANTED, vias, strict=True)]
    with faulty_shop(fault) as site:
        result = agent.run("search for stools", start_url=site.url, constraints=remembered)
    assert any(hit.query.keys() >= {"wood" if kind == "filter" else "by"} for hit in site.served.hits)
    assert result.status == "partial" and met(result) & {"sort", "filter"} == {"sort", "filter"} - {kind}, describe_run(
        result
    )


def test_controls_that_undo_each_other_never_lead_to_the_wrong_item(agent):
    with faulty_shop("controls reset each other") as site:
        result = agent.run(KEEP, start_url=site.url, constraints=WANTED)
    assert site.cart == ([CHEAPEST_OAK_STOOL] if result.status == "done" else []), describe_run(result)
    assert len(result.steps) < agent.settings.max_steps / 2, describe_run(result)


@pytest.mark.parametrize("fault", ["silent server", "frozen page"])
@pytest.mark.own_chromium
def test_a_hung_page_ends_the_run_and_its_browser(fault):
    with faulty_shop(fault) as site, Agent(allowed_sites=["127.0.0.1"], page_timeout=2, max_seconds=120) as agent:
        result = agent.run(f"find the {STOCK[0][0]} and add it to the cart", start_url=site.url)
        assert reached_the_item(site), describe_run(result)
        assert result.status != "done" and "terminal_action" not in met(result), describe_run(result)
        assert "budget" not in (result.reason or ""), describe_run(result)
        if result.status == "needs_input":
            agent.cancel(result.run_id)
        assert survivors(browsers_of()) == []


def kill_browser():
    for process in browsers_of():
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.mark.own_chromium
def test_a_killed_browser_is_replaced(agent):
    with faulty_shop() as site:
        site.before_answer["/item"] = kill_browser
        result = agent.run(KEEP, start_url=site.url, constraints=WANTED)
    assert (result.status, site.cart) == ("done", [CHEAPEST_OAK_STOOL]), describe_run(result)


@pytest.mark.own_chromium
def test_a_browser_killed_while_keeping_asks_and_does_not_keep_again(agent):
    with faulty_shop() as site:
        site.before_answer["/keep"] = kill_browser
        result = agent.run(KEEP, start_url=site.url, constraints=WANTED)
        assert result.status == "needs_input" and "go through" in result.questions[0].text, describe_run(result)
        result = agent.resume(result.run_id, "yes")
    assert (result.status, site.cart) == ("done", [CHEAPEST_OAK_STOOL]), describe_run(result)


def test_a_login_wall_is_handed_over_and_the_run_goes_on(agent):
    with faulty_shop("login wall") as site:
        result = agent.run(KEEP, start_url=site.url, constraints=WANTED)
        assert [question.kind for question in result.questions] == ["hand_over"], describe_run(result)
        assert site.served.posts() == []
        signed_in = threading.Event()
        site.before_answer["/item"] = signed_in.set
        site.faults.clear()
        assert signed_in.wait(60)
        result = agent.resume(result.run_id, True)
    assert (result.status, site.cart) == ("done", [CHEAPEST_OAK_STOOL]), describe_run(result)
