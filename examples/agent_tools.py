"""asusual as the tools of a LangChain agent, with its progress in that agent's stream.

    OPENAI_API_KEY=... python examples/agent_tools.py MODEL alex "find me a backpack, as usual"

It needs the `langchain` extra.
"""

import sys

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from asusual import Agent, Stepped


def main(model: str, user: str, request: str) -> None:
    with Agent() as asusual:
        tools = asusual.tools(user, model_may_approve=False)
        agent = create_agent(f"openai:{model}", tools, checkpointer=InMemorySaver())
        thread = {"configurable": {"thread_id": "1"}}
        graph_input = {"messages": [("user", request)]}
        while True:
            for progress in agent.stream(graph_input, thread, stream_mode="custom"):
                if isinstance(progress, Stepped):
                    print("...", progress.step.action.describe())
            state = agent.get_state(thread)
            if not state.interrupts:
                break
            graph_input = Command(resume=input(f"{state.interrupts[0].value['questions'][0]['text']} "))
        print(state.values["messages"][-1].text)


if __name__ == "__main__":
    main(*sys.argv[1:])
