"""Turns node functions into LangGraph nodes and edges.

The wrapper around each function parses the JSON state into a `Run`, handles a host's edits and forks, and writes back
only what changed. It stores the next node's name in `cursor`, by which the edges are routed.
"""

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
    """Adds a node for each function in `flow`, with edges to its destinations. The first one is the default."""
    for node, destinations in flow.items():
        graph.add_node(node.__name__, as_runnable(runtime, node, destinations, is_subgraph=is_subgraph))
        graph.add_conditional_edges(node.__name__, _build_router(destinations, is_subgraph), list(destinations))


def as_runnable(
    runtime: AgentRuntime, node: NodeFunction, destinations: tuple[str, ...], *, is_subgraph: bool = False
) -> Runnable[Any, Any]:
    """Wraps a node function so that LangGraph can run it."""
    name = node.__name__

    async def run_step(state: Json, config: RunnableConfig) -> Json:
        run, options = Run.model_validate(state), current_run_options()
        require_owner(run.owner, run.run_id, config)
        if not is_subgraph:
            update_captured_messages(state)
        before = run.model_dump(mode="json")
        cursor = RunCursor.model_validate(state.get("cursor", {}))
        assistant = runtime.for_assistant(options.assistant)
        context = NodeContext(assistant, options, run, await runtime.store(run.owner), cursor)

        if options.is_hosted and edits.is_state_edited(state):
            if is_subgraph:  # exit, so that the parent gets the edit and restarts the run
                return {"cursor": state["cursor"] | {"next": END, "reenter_at": None}}
            await runtime.browsers.close(run.run_id)
            return await asyncio.to_thread(edits.restart_run, context, state, config)

        if options.is_hosted and await asyncio.to_thread(forks.is_fork, context, config):
            # This step only stores the fork's new run id, so that nothing is done before that is checkpointed.
            await asyncio.to_thread(forks.fork_run, context, config)
            next_node = name
            if is_subgraph:  # the fork has a new browser, so it starts by observing the page
                next_node, run.questions = "observe", []
        else:
            next_node = await _run_node(context, node, destinations)
            cursor.step += 1
        return _end_step(context, before, next_node, is_subgraph=is_subgraph)

    return on_background_loop(runtime, name, run_step)


def _end_step(context: NodeContext, before: Json, next_node: str, *, is_subgraph: bool) -> Json:
    """Moves the cursor to `next_node`, and returns the step's update to the state."""
    run, cursor = context.run, context.cursor
    is_pausing = bool(run.questions) and not run.has_ended
    if is_pausing:
        context.messages.append(question_message(run, cursor.unclear))
    if is_pausing and is_subgraph:
        # A parent sees nothing of a paused subgraph's state, so the subgraph exits first and is re-entered to wait.
        cursor.next, cursor.reenter_at = END, next_node
    else:
        cursor.next, cursor.reenter_at = next_node, None
    cursor.digests = job_digests(run.job.request.text, run.job.constraints)

    update = _changed_channels(before, run.model_dump(mode="json")) | context.update
    if context.messages:
        update["messages"] = context.messages
    return update | {"cursor": cursor.model_dump()}


async def _run_node(context: NodeContext, node: NodeFunction, destinations: tuple[str, ...]) -> str:
    """Runs the node function and returns the name of the next node."""
    run, name = context.run, node.__name__
    # A run that has ended skips the remaining nodes, and takes the shortest path to `finish`.
    exit_node = next((destination for destination in destinations if destination in ("finish", END)), destinations[0])
    if run.has_ended and name != "finish":
        return exit_node
    with bound_contextvars(run=run.run_id, user=run.owner, node=name), metering(run.meter) as run.meter:
        try:
            chosen = await run_with_time_budget(context, name, node)
            context.cursor.unclear = None
        except UnclearReply as unclear:
            chosen = name
            context.cursor.unclear = str(unclear)
        next_node = exit_node if run.has_ended else chosen or destinations[0]
        log.info("node done", next=next_node)
    return next_node


def _build_router(destinations: tuple[str, ...], is_subgraph: bool) -> Callable[[Any], Any]:
    def route(state: Any) -> str | Send | list[str]:
        next_node = state.get("cursor", {}).get("next", destinations[0])
        if next_node == END and not is_subgraph and edits.is_state_edited(state):
            next_node = "retrieve"
        if next_node in destinations:
            return str(next_node)
        # A fork or an edit can send a run on from any node. Such edges are left out of the graph's picture.
        return [] if next_node == END else Send(next_node, without_evidence(state))

    return route


def _changed_channels(before: Json, after: Json) -> Json:
    """Returns the channels that differ. Of a merged channel, only the fields that differ are included."""
    changed = {name: value for name, value in after.items() if before[name] != value}
    for name in changed.keys() & MERGED_CHANNELS:
        changed[name] = {key: value for key, value in after[name].items() if before[name][key] != value}
    return changed
