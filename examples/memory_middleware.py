"""Only asusual's memory: any LangChain agent is told the user's preferences. No browser is opened.

    OPENAI_API_KEY=... python examples/memory_middleware.py MODEL alex "which backpack should I get?"

It needs the `langchain` extra.
"""

import sys

from langchain.agents import create_agent

from asusual.middleware import MemoryMiddleware


def main(model: str, user: str, request: str) -> None:
    agent = create_agent(f"openai:{model}", system_prompt="You advise shoppers.", middleware=[MemoryMiddleware()])
    state = agent.invoke({"messages": [("user", request)]}, context={"user": user})
    print(state["messages"][-1].text)


if __name__ == "__main__":
    main(*sys.argv[1:])
