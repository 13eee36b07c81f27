"""asusual as one node of a larger graph, which works through a shopping list.

python examples/subgraph.py alex backpack keyboard
"""

import sys
from operator import add
from typing import Annotated, Any, Literal, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

from asusual import RunResult, build_graph


class ShoppingState(TypedDict, total=False):
    wanted: list[str]
    report: Annotated[list[str], add]
    # These three are shared with the subgraph.
    user: str
    request: str
    result: dict[str, Any]


def next_item(state: ShoppingState) -> ShoppingState:
    item, *rest = state["wanted"]
    return {"request": f"find me a {item} and save the first one like I normally do", "wanted": rest}


def note(state: ShoppingState) -> ShoppingState:
    result = RunResult.model_validate(state["result"])
    return {"report": [f"{result.status}: {result.answer or result.reason}"]}


def route_next(state: ShoppingState) -> Literal["next_item", "__end__"]:
    return "next_item" if state["wanted"] else "__end__"


def main(user: str, *wanted: str) -> None:
    builder = StateGraph(ShoppingState).add_sequence([next_item, ("browse", build_graph()), note])
    graph = builder.add_edge(START, "next_item").add_conditional_edges("note", route_next).compile(InMemorySaver())

    thread = {"configurable": {"thread_id": "errands"}}
    state = graph.invoke({"user": user, "wanted": list(wanted)}, thread)
    while paused := state.get("__interrupt__"):
        question = RunResult.model_validate(paused[0].value).questions[0]
        state = graph.invoke(Command(resume=input(f"{question.text} ")), thread)
    print("\n".join(state["report"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
