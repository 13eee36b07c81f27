"""A client of `asusual mcp` that shows progress, polls a long run, and asks the user for approvals.

python examples/mcp_client.py alex "find me a backpack, as usual"
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

WAIT_SECONDS = 2  # short, to show the run being picked up again


async def ask_user(_: object, elicitation: Any) -> ElicitResult:
    reply = await asyncio.to_thread(input, f"{elicitation.message} [y/N] ")
    return ElicitResult(action="accept", content={"approve": reply.strip().lower() == "y"})


async def show_progress(progress: float, total: float | None, message: str | None) -> None:
    print("...", message)


async def main(user: str, request: str) -> None:
    command, arguments = Path(sys.executable).with_name("asusual"), ["mcp", "--user", user, "--no-model-approval"]
    server = StdioServerParameters(command=str(command), args=arguments, env=dict(os.environ))
    async with Client(server, elicitation_callback=ask_user) as client:

        async def call(tool: str, **arguments: Any) -> dict[str, Any]:
            reply = await client.call_tool(
                tool, {**arguments, "wait_seconds": WAIT_SECONDS}, progress_callback=show_progress
            )
            if reply.is_error:
                raise RuntimeError(reply.content[0].text)
            return json.loads(reply.content[0].text)

        run = await call("run", request=request)
        while run["status"] in ("running", "needs_input"):
            if run["status"] == "running":
                run = await call("wait", run_id=run["run_id"])
            elif (question := run["questions"][0])["kind"] == "approval":
                run = await call("resume", run_id=run["run_id"])  # the server calls ask_user
            else:
                reply = await asyncio.to_thread(input, f"{question['text']} ")
                run = await call("resume", run_id=run["run_id"], reply=reply)
    print(f"{run['status']}: {run['answer'] or run['reason']}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
