"""A client of `asusual mcp` that shows progress, comes back for a long run, and puts approvals to the person.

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


async def ask_person(_: object, asked: Any) -> ElicitResult:
    reply = await asyncio.to_thread(input, f"{asked.message} [y/N] ")
    return ElicitResult(action="accept", content={"approve": reply.strip().lower() == "y"})


async def show(progress: float, total: float | None, message: str | None) -> None:
    print("...", message)


async def main(user: str, request: str) -> None:
    command, arguments = Path(sys.executable).with_name("asusual"), ["mcp", "--user", user, "--no-model-approval"]
    server = StdioServerParameters(command=str(command), args=arguments, env=dict(os.environ))
    async with Client(server, elicitation_callback=ask_person) as client:

        async def call(tool: str, **arguments: Any) -> dict[str, Any]:
            reply = await client.call_tool(tool, {**arguments, "wait_seconds": WAIT_SECONDS}, progress_callback=show)
            if reply.is_error:
                raise RuntimeError(reply.content[0].text)
            return json.loads(reply.content[0].text)

        run = await call("run", request=request)
        while run["status"] in ("running", "needs_input"):
            if run["status"] == "running":
                run = await call("wait", run_id=run["run_id"])
            elif (question := run["questions"][0])["kind"] == "approval":
                run = await call("resume", run_id=run["run_id"])  # the server asks the person
            else:
                reply = await asyncio.to_thread(input, f"{question['text']} ")
                run = await call("resume", run_id=run["run_id"], reply=reply)
    print(f"{run['status']}: {run['answer'] or run['reason']}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
