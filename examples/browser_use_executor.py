"""browser-use's Agent does the browsing, with asusual's memory before it and its guard and checker around it.

    ASUSUAL_MODEL=... OPENAI_API_KEY=... python examples/browser_use_executor.py alex "order a backpack, as usual"

The same from the command line:

    asusual run --executor browser-use --user alex "order a backpack, as usual"
"""

import sys

from asusual import Agent


def main(user: str, request: str, start_url: str | None = None) -> None:
    with Agent(executor="browser-use") as agent:
        result = agent.run(request, user, start_url=start_url)
        while result.status == "needs_input":
            result = agent.resume(result.run_id, input(f"{result.questions[0].text} "), user)
    # The status comes from asusual's checker, whatever browser-use's Agent claimed.
    print(f"{result.status}: {result.reason or result.answer}")


if __name__ == "__main__":
    main(*sys.argv[1:])
