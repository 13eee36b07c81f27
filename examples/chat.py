"""asusual as the browsing node of a chat app, with follow-ups and approvals.

python examples/chat.py alex
"""

import sys

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from asusual import build_graph


class Chat(MessagesState):
    user: str


def main(user: str) -> None:
    graph = StateGraph(Chat).add_node("browse", build_graph()).add_edge(START, "browse").compile(InMemorySaver())
    thread, is_waiting = {"configurable": {"thread_id": "chat"}}, False
    while text := input("> "):
        # While a run is paused, the input is a reply to its question. A new message would abandon that run.
        graph_input = Command(resume=text) if is_waiting else {"messages": [("user", text)], "user": user}
        state = graph.invoke(graph_input, thread)
        is_waiting = "__interrupt__" in state
        print(state["messages"][-1].text)


if __name__ == "__main__":
    main(*sys.argv[1:])
