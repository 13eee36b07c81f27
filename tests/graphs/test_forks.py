"""Replaying and editing a thread's checkpoints, as Studio does."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from asusual import InputError, build_graph

from support.ordering import ORDER, checkout_site
from support.scripted_roles import ROLES
from support.shoppers import LOOK, add_history

THREAD = {"configurable": {"thread_id": "1"}}


def before(graph, node, config=THREAD, *, last=False):
    """The first checkpoint at which the node was next."""
    return [each for each in graph.get_state_history(config) if each.next == (node,)][0 if last else -1].config


def agreeing(graph, given, config):
    state = graph.invoke(given, config)
    while "__interrupt__" in state:
        state = graph.invoke(Command(resume=True), THREAD)
    return state["result"]


def test_forks_have_their_own_run_ids_and_never_pay_again(agent):
    graph = build_graph(checkpointer=InMemorySaver(), **ROLES)
    with checkout_site() as site:
        graph.invoke({"messages": [("user", ORDER)], "start_url": site.url}, THREAD)
        asking = graph.get_state(THREAD, subgraphs=True)
        first = agreeing(graph, Command(resume=True), THREAD)
        inner = asking.tasks[0].state.config["configurable"]
        place = {"thread_id": "1", "checkpoint_ns": inner["checkpoint_ns"]}
        approved = before(graph, "act", {"configurable": place}, last=True)["configurable"]
        approved["checkpoint_map"] = inner["checkpoint_map"] | {inner["checkpoint_ns"]: approved["checkpoint_id"]}
        for checkpoint in (before(graph, "begin"), before(graph, "plan"), {"configurable": approved}):
            fork = agreeing(graph, None, checkpoint)
            assert fork["status"] == "failed" and first["run_id"] in fork["reason"], checkpoint
        agreeing(graph, Command(resume=True), asking.config)
    assert (first["status"], len(site.posts())) == ("done", 1)
    assert len({run.run_id for run in agent.runs()}) == 5
    assert agent.result(first["run_id"]).status == "done"


def test_the_original_does_not_pay_after_its_fork_has_but_a_new_request_does():
    graph = build_graph(checkpointer=InMemorySaver(), **ROLES)
    with checkout_site() as site:
        request = {"request": ORDER, "start_url": site.url}
        graph.invoke(request, THREAD)
        waiting = graph.get_state(THREAD).config
        assert agreeing(graph, None, before(graph, "plan"))["status"] == "done"
        assert (agreeing(graph, Command(resume=True), waiting)["status"], len(site.posts())) == ("failed", 1)
        assert (agreeing(graph, request, THREAD)["status"], len(site.posts())) == ("done", 2)


def test_a_yes_that_comes_with_an_edit_approves_nothing():
    graph = build_graph(checkpointer=InMemorySaver(), **ROLES)
    with checkout_site() as site:
        graph.invoke({"request": ORDER, "start_url": site.url}, THREAD)
        result = graph.invoke(Command(resume=True, update={"request": f"open {site.url}/?step=7"}), THREAD)["result"]
    assert (result["status"], result["final_url"], site.posts()) == ("done", f"{site.url}/?step=7", [])


def test_an_edit_of_the_request_or_the_constraints_is_obeyed(agent, shop):
    add_history(agent, shop)
    graph = build_graph(checkpointer=InMemorySaver())
    graph.invoke({"request": LOOK, "user": "alex"}, THREAD, interrupt_before=["execute"])
    planned = graph.get_state(THREAD)
    job = planned.values["job"]

    def after_edit(**values):
        """The job, up to where a browser would be opened."""
        graph.invoke(None, graph.update_state(planned.config, values), interrupt_before=["review"])
        state = graph.get_state(THREAD).values
        assert state["run_id"] != planned.values["run_id"]
        return state["job"]

    def keys(job):
        return {each["key"] for each in job["constraints"]}

    assert after_edit(request="show me kettles")["intent"]["subject"] == "kettles"
    assert after_edit(job={"request": job["request"] | {"text": "show me tents"}})["intent"]["subject"] == "tents"
    cheap = {"kind": "filter", "key": "price", "op": "lte", "value": 30}
    assert keys(after_edit(constraints=[cheap])) == keys(job) | {"price"}
    unsorted = [each for each in job["constraints"] if each["kind"] != "sort"]
    assert keys(after_edit(job={"constraints": unsorted})) == keys(job) - {"sort"} != keys(job)
    with pytest.raises(InputError, match="constraint cannot be used"):
        after_edit(constraints=[{"key": "price"}])
