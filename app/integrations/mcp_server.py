"""Serves the toolkit over the Model Context Protocol. Approvals are put to the person through MCP elicitation."""

import asyncio
from collections.abc import AsyncIterator
from importlib.metadata import version
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import Tool as ListedTool
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from asusual.agent import Agent
from asusual.core.errors import InputError
from asusual.core.results import Progress, Reply, RunResult
from asusual.integrations.approvals import cannot_ask_error
from asusual.integrations.background_runs import BackgroundRun, BackgroundRuns
from asusual.integrations.toolkit import (
    READ_ONLY_TOOLS,
    Json,
    PreviousRunId,
    RequestText,
    RunFollower,
    StartUrl,
    ToolFunction,
    Toolkit,
    ToolReply,
    convert_errors,
    tool_result_json,
)

INSTRUCTIONS = (
    "Knows one person's browsing history and habits, and does things on the web their usual way. "
    "Use `resolve` to learn what a vague request means for them, `run` to have it done, and `remember` to keep "
    "a preference that they state. A run that takes long comes back as `running`: call `wait` until it has a result."
)

MAX_WAIT_SECONDS = 45  # most clients give up on a call after 60
STILL_RUNNING_NOTICE = (
    "The run goes on. Call `wait` with its id for the result, or `cancel` to stop it. Do not start it again."
)
WaitSeconds = Annotated[
    float | None,
    Field(ge=0, description=f"How long to wait for the result: {MAX_WAIT_SECONDS} at most, which is the usual choice."),
]


class Consent(BaseModel):
    approve: bool = Field(title="Yes", description="Leave it off to say no.")


class _ToolServer(MCPServer):
    async def list_tools(self) -> list[ListedTool]:
        """Lists `wait_seconds` as required, so that models always pass it.

        It is really optional: an older client that omits it waits until the run ends.
        """
        tools = await super().list_tools()
        for tool in tools:
            if tool.name in ("run", "resume"):
                tool.input_schema = tool.input_schema | {"required": [*tool.input_schema["required"], "wait_seconds"]}
        return tools


def build_mcp_server(agent: Agent, user: str, *, model_may_approve: bool) -> MCPServer:
    """Returns a server with the toolkit's tools, plus `wait` and `cancel` for runs that outlast a call."""
    server = _ToolServer("asusual", instructions=INSTRUCTIONS, version=version("asusual"), log_level="WARNING")
    runs = BackgroundRuns()
    background_tools = {
        "run": _build_run_tool(agent, user, runs),
        "resume": _build_resume_tool(agent, user, runs, model_may_approve=model_may_approve),
    }
    for tool in [*Toolkit(agent, user).tools(ToolError), *_build_wait_and_cancel_tools(agent, user, runs)]:
        name = tool.__name__
        hints = ToolAnnotations(
            read_only_hint=name in (*READ_ONLY_TOOLS, "wait"),
            open_world_hint=name in background_tools,
            destructive_hint=name in ("resume", "cancel"),
        )
        server.add_tool(background_tools.get(name, tool), description=tool.__doc__, annotations=hints)
    return server


async def _wait_for_run(run: BackgroundRun, seconds: float | None, context: Context) -> Json:
    """Returns the run's result, or a "running" status with its progress if it is not ready in time."""
    result = await run.wait(
        seconds and min(seconds, MAX_WAIT_SECONDS), lambda number, line: context.report_progress(number, message=line)
    )
    if result:
        return tool_result_json(result)
    return {
        "run_id": run.run_id,
        "status": "running",
        "progress": run.progress_lines,
        "notices": [STILL_RUNNING_NOTICE],
    }


def _background_follower(runs: BackgroundRuns, seconds: float | None, context: Context) -> RunFollower:
    """Returns a follower that moves a run to the background and waits up to `seconds` for it."""

    async def follow(events: AsyncIterator[Progress]) -> Json:
        run = runs.start(events)
        try:
            return await _wait_for_run(run, seconds, context)
        except asyncio.CancelledError:  # the client has withdrawn the call, so nobody would learn what the run did
            run.task.cancel()
            raise

    return follow


def _build_run_tool(agent: Agent, user: str, runs: BackgroundRuns) -> ToolFunction:
    async def run(
        request: RequestText,
        context: Context,
        start_url: StartUrl = None,
        after: PreviousRunId = None,
        wait_seconds: WaitSeconds = None,
    ) -> Json:
        toolkit = Toolkit(agent, user, follow=_background_follower(runs, wait_seconds, context))
        return await toolkit.run(request, start_url, after)

    return convert_errors(ToolError, run)


def _build_wait_and_cancel_tools(agent: Agent, user: str, runs: BackgroundRuns) -> list[ToolFunction]:
    async def wait(run_id: str, context: Context, wait_seconds: WaitSeconds = MAX_WAIT_SECONDS) -> Json:
        """Wait for a run whose status was `running`, and give its result. If it is still `running`, call this again."""
        if run := runs.get(run_id):
            return await _wait_for_run(run, MAX_WAIT_SECONDS if wait_seconds is None else wait_seconds, context)
        return tool_result_json(await asyncio.to_thread(agent.result, run_id, user))

    async def cancel(run_id: str) -> Json:
        """Stop a run for good, whether it is running or waiting for a reply. `changes` lists what it had done."""
        return tool_result_json(await agent.acancel(run_id, user))

    return [convert_errors(ToolError, wait), convert_errors(ToolError, cancel)]


def _build_resume_tool(agent: Agent, user: str, runs: BackgroundRuns, *, model_may_approve: bool) -> ToolFunction:
    """Returns the `resume` tool, which elicits an approval from the person when one is needed.

    The server fills in `Resolve` parameters before the call, in whichever way the client's protocol version supports.
    """
    toolkit = Toolkit(agent, user, model_may_approve=model_may_approve)

    async def question_for_person(run_id: str, reply: ToolReply) -> str | None:
        try:
            waiting = await asyncio.to_thread(agent.result, run_id, user)
            return waiting.questions[0].text if toolkit.needs_person(waiting, reply) else None
        except InputError as error:
            raise ToolError(str(error)) from error

    async def ask(
        question: Annotated[str | None, Resolve(question_for_person)], context: Context
    ) -> Elicit[Consent] | None:
        elicitation = context.client_capabilities and context.client_capabilities.elicitation
        # A client that names no elicitation mode supports forms.
        supports_forms = elicitation and (elicitation.form or not elicitation.url)
        return Elicit(question, Consent) if question and supports_forms else None

    async def resume(
        run_id: str,
        question: Annotated[str | None, Resolve(question_for_person)],
        consent: Annotated[ElicitationResult[Consent], Resolve(ask)],
        context: Context,
        reply: ToolReply = None,
        wait_seconds: WaitSeconds = None,
    ) -> Json:
        async def reply_from_person(waiting: RunResult) -> Reply:
            if consent.action == "cancel":
                raise InputError("The user closed the question without answering. The run is still waiting.")
            if isinstance(consent, AcceptedElicitation) and consent.data is None:
                raise cannot_ask_error(waiting)
            return Reply(
                approve=isinstance(consent, AcceptedElicitation) and consent.data.approve, in_reply_to=question
            )

        follow = _background_follower(runs, wait_seconds, context)
        eliciting_toolkit = Toolkit(agent, user, reply_from_person, model_may_approve=model_may_approve, follow=follow)
        return await eliciting_toolkit.resume(run_id, reply)

    return convert_errors(ToolError, resume)
