"""The toolkit as a Model Context Protocol server. An approval reaches the person by elicitation."""

import asyncio
from importlib.metadata import version
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from asusual.agent import Agent
from asusual.core.errors import InputError
from asusual.core.results import Reply, RunResult
from asusual.tool_approvals import cannot_ask
from asusual.toolkit import READ_ONLY, Json, Tool, Toolkit, ToolReply, raising

INSTRUCTIONS = (
    "Knows one person's browsing history and habits, and does things on the web their usual way. "
    "Use `resolve` to learn what a vague request means for them, `run` to have it done, and `remember` to keep "
    "a preference that they state."
)


class Consent(BaseModel):
    approve: bool = Field(title="Yes", description="Leave it off to say no.")


def build_server(agent: Agent, user: str, *, model_may_approve: bool) -> MCPServer:
    server = MCPServer("asusual", instructions=INSTRUCTIONS, version=version("asusual"), log_level="WARNING")
    for tool in Toolkit(agent, user).tools(ToolError):
        reads, resumes = tool.__name__ in READ_ONLY, tool.__name__ == "resume"
        browses = resumes or tool.__name__ == "run"
        server.add_tool(
            _resume(agent, user, model_may_approve=model_may_approve) if resumes else tool,
            description=tool.__doc__,
            annotations=ToolAnnotations(read_only_hint=reads, open_world_hint=browses, destructive_hint=resumes),
        )
    return server


def _resume(agent: Agent, user: str, *, model_may_approve: bool) -> Tool:
    """`Resolve` parameters are filled in by the server, in the way that the client's protocol version has."""
    toolkit = Toolkit(agent, user, model_may_approve=model_may_approve)

    async def to_ask(run_id: str, reply: ToolReply) -> str | None:
        try:
            waiting = await asyncio.to_thread(agent.result, run_id, user)
            return waiting.questions[0].text if toolkit.needs_person(waiting, reply) else None
        except InputError as error:
            raise ToolError(str(error)) from error

    async def ask(question: Annotated[str | None, Resolve(to_ask)], context: Context) -> Elicit[Consent] | None:
        offered = context.client_capabilities and context.client_capabilities.elicitation
        return Elicit(question, Consent) if question and offered and (offered.form or not offered.url) else None

    async def resume(
        run_id: str,
        question: Annotated[str | None, Resolve(to_ask)],
        consent: Annotated[ElicitationResult[Consent], Resolve(ask)],
        reply: ToolReply = None,
    ) -> Json:
        async def from_person(waiting: RunResult) -> Reply:
            if consent.action == "cancel":
                raise InputError("The user closed the question without answering. The run is still waiting.")
            if isinstance(consent, AcceptedElicitation) and consent.data is None:
                raise cannot_ask(waiting)
            return Reply(
                approve=isinstance(consent, AcceptedElicitation) and consent.data.approve, in_reply_to=question
            )

        return await Toolkit(agent, user, from_person, model_may_approve=model_may_approve).resume(run_id, reply)

    return raising(ToolError, resume)
