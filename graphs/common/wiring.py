"""Puts nodes into a graph: typed state in and out, routing, and what to do about pauses, forks and edits."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import END
from langgraph.types import Send
from structlog.contextvars import bound_contextvars

from asusual.core.runs.state import Run
from asusual.core.runs.usage import metering
from asusual.core.utils.logs import get_logger
from asusual.graphs.common.node import (
    GraphBuilder,
    NodeContext,
    NodeFunction,
    UnclearReply,
    current_run_options,
    on_background_loop,
    run_with_time_budget,
)
from asusual.graphs.hosting import edits, forks
from asusual.graphs.hosting.conversation import question_message, update_captured_messages
from asusual.graphs.hosting.identity import require_owner
from asusual.graphs.runtime import AgentRuntime
from asusual.graphs.state import MERGED_CHANNELS, Json, RunCursor, job_digests, without_evidence

log = get_logger(__name__)


def add_nodes(
    graph: GraphBuilder,
    runtime: AgentRuntime,
    flow: Mapping[NodeFunction, tuple[str, ...]],
    *,
    is_subgraph: bool = False,
) -> None:
    """`flow` gives each node's destinations, the usual one first."""
    for node, destinations in flow.items():
        graph.add_node(node.__name__, as_runnable(runtime, node, destinations, is_subgraph=is_subgraph))
        graph.add_conditional_edges(node.__name__, _build_router(destinations, is_subgraph), list(destinations))


def as_runnable(
    runtime: AgentRuntime, node: NodeFunction, destinations: tuple[str, ...], *, is_subgraph: bool = False
) -> Runnable[Any, Any]:
    name = node.__name__

    async def work(state: Json, config: RunnableConfig) -> Json:
        run, options = Run.model_validate(state), current_run_options()
        require_owner(run.owner, run.run_id, config)
        if not is_subgraph:
            update_captured_messages(state)
        before, cursor = run.model_dump(mode="json"), RunCursor.model_validate(state.get("cursor", {}))
        context = NodeContext(
            runtime.for_assistant(options.assistant), options, run, await runtime.store(run.owner), cursor
        )
        is_hosted = options.run_id is None
        if is_hosted and edits.is_state_edited(state):
            if is_subgraph:  # the parent starts again, once it has the edit
                return {"cursor": state["cursor"] | {"next": END, "reenter_at": None}}
            await runtime.browsers.close(run.run_id)
            return await asyncio.to_thread(edits.restart_run, context, state, config)
        if is_hosted and await asyncio.to_thread(forks.is_fork, context, config):
            await asyncio.to_thread(forks.fork_run, context, config)
            # The new id is stored before anything is done under it. A page is looked at anew.
            following, run.questions = ("observe", []) if is_subgraph else (name, run.questions)
        else:
            following = await _run_node(context, node, destinations)
            cursor.step += 1
        is_pausing = bool(run.questions) and not run.has_ended
        if is_pausing:
            context.messages.append(question_message(run, cursor.unclear))
        # A parent sees nothing of a subgraph that is paused, so the subgraph is left before it waits.
        cursor.next, cursor.reenter_at = (END, following) if is_subgraph and is_pausing else (following, None)
        cursor.digests = job_digests(run.job.request.text, run.job.constraints)
        added: Json = {"messages": context.messages} if context.messages else {}
        return (
            _state_update(before, run.model_dump(mode="json"))
            | context.update
            | added
            | {"cursor": cursor.model_dump()}
        )

    return on_background_loop(runtime, name, work)


async def _run_node(context: NodeContext, node: NodeFunction, destinations: tuple[str, ...]) -> str:
    """Returns the node that comes next."""
    run, name = context.run, node.__name__
    # A run that has ended passes through the remaining nodes to the nearest way out.
    way_out = next((to for to in destinations if to in ("finish", END)), destinations[0])
    if run.has_ended and name != "finish":
        return way_out
    with bound_contextvars(run=run.run_id, user=run.owner, node=name), metering(run.meter) as run.meter:
        try:
            named, context.cursor.unclear = await run_with_time_budget(context, name, node), None
        except UnclearReply as unclear:
            named, context.cursor.unclear = name, str(unclear)
        following = way_out if run.has_ended else named or destinations[0]
        log.info("node done", next=following)
    return following


def _build_router(destinations: tuple[str, ...], is_subgraph: bool) -> Callable[[Any], Any]:
    def route(state: Any) -> str | Send | list[str]:
        following = state.get("cursor", {}).get("next", destinations[0])
        if following == END and not is_subgraph and edits.is_state_edited(state):
            following = "retrieve"
        if following in destinations:
            return str(following)
        # A fork or an edit can send a run on from any node. Such edges are left out of the graph's picture.
        return [] if following == END else Send(following, without_evidence(state))

    return route


def _state_update(before: Json, after: Json) -> Json:
    changed = {name: value for name, value in after.items() if before[name] != value}
    for name in changed.keys() & MERGED_CHANNELS:
        changed[name] = {key: value for key, value in after[name].items() if before[name][key] != value}
    return changed
