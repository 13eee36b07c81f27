import re
from itertools import pairwise
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.types import Command

from asusual import RunResult, build_graph
from asusual.graphs.state import RunContext, RunOptions

from support.paths import CHECKOUT
from support.shoppers import KEEP_ONE, add_history, cheapest_good, wished


class Host(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    user: str
    result: dict
    receipt: str


def host_graph():
    graph = StateGraph(Host)
    graph.add_node("shopper", build_graph())
    graph.add_node("receipt", lambda state: {"receipt": state["result"]["status"]})
    return graph.add_edge(START, "shopper").add_edge("shopper", "receipt").compile(checkpointer=InMemorySaver())


def test_graph_runs_inside_a_parent_graph(agent, shop):
    add_history(agent, shop)
    state = host_graph().invoke(
        {"messages": [("user", KEEP_ONE)], "user": "alex"}, {"configurable": {"thread_id": "1"}}
    )
    assert state["receipt"] == "done"
    assert wished(shop) == [cheapest_good(shop, "Backpacks")]
    assert [message.type for message in state["messages"]] == ["human", "ai"]


async def test_question_pauses_the_parent_and_keeps_the_user(agent, shop):
    add_history(agent, shop)
    graph, thread = host_graph(), {"configurable": {"thread_id": "1"}}
    paused = await graph.ainvoke(
        {"messages": [("user", "show me backpacks in my usual colour")], "user": "alex"}, thread
    )
    assert RunResult.model_validate(paused["__interrupt__"][0].value).status == "needs_input"
    result = RunResult.model_validate((await graph.ainvoke(Command(resume=""), thread))["result"])
    assert result.status == "done"
    assert any(c.kind == "sort" and c.source == "history" for c in result.constraints)


def test_studio_draws_the_graph_that_the_docs_draw():
    page = (CHECKOUT / "docs" / "architecture.md").read_text()
    chains = re.findall(r"^    (\w+ -.*)$", page, re.MULTILINE)
    drawn = {edge for chain in chains for edge in pairwise(re.split(r' (?:-->|-\.->|-\. ".*?" \.->) ', chain))}
    graph = build_graph()
    graphs = (graph, dict(graph.get_subgraphs())["execute"])
    edges = {(edge.source, edge.target) for each in graphs for edge in each.get_graph().edges}
    assert {edge for edge in edges if START not in edge and END not in edge} == drawn


def test_a_callers_context_cannot_name_files_or_profiles():
    context = RunContext(**{"locale": "de", "files": ["notes.txt"], "_options": {"profile": True}})
    assert context.options == RunOptions(locale="de")
    assert build_graph().get_context_jsonschema()["properties"].keys() == {
        "locale",
        "screenshots",
        "model",
        "role_models",
        "roles",
    }
