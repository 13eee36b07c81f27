"""The class of the compiled graph that a host is given.

It relies on LangGraph's private `__pregel_send` and `__pregel_read`, so check it when LangGraph is upgraded.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any, cast

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.errors import EmptyChannelError, GraphInterrupt
from langgraph.graph.message import push_message
from langgraph.graph.state import CompiledStateGraph

from asusual.core.errors import InputError
from asusual.graphs.hosting.conversation import capture_messages
from asusual.graphs.state import without_evidence


class RequestRefused(InputError, ValueError):
    """LangGraph's server shows a client the message of a ValueError, and hides that of our other errors."""


class HostedGraph(CompiledStateGraph[Any, Any, Any, Any]):
    """Passes a pause's question on to a parent graph's messages, and streams whole updates on a server."""

    @classmethod
    def of(cls, compiled: CompiledStateGraph[Any, Any, Any, Any]) -> "HostedGraph":
        compiled.__class__ = cls  # `StateGraph.compile` takes no class
        return cast(HostedGraph, compiled)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **keywords: Any) -> Any:
        with _forward_messages_on_interrupt(input, config):
            return super().invoke(input, config, **keywords)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **keywords: Any) -> Any:
        with _forward_messages_on_interrupt(input, config):
            return await super().ainvoke(input, config, **keywords)

    async def astream(self, input: Any, config: RunnableConfig | None = None, **keywords: Any) -> AsyncIterator[Any]:
        """Streams as usual, but lifts the server's limit to the output's keys, which makes most updates null."""
        output_keys, modes = keywords.get("output_keys"), keywords.get("stream_mode")
        is_served = (
            isinstance(modes, list) and "debug" in modes and "assistant_id" in (config or {}).get("configurable", {})
        )
        is_limited = is_served and output_keys == self.output_channels and keywords.get("version", "v1") == "v1"
        if is_limited:
            keywords["output_keys"] = None
        try:
            async with aclosing(super().astream(input, config, **keywords)) as chunks:  # type: ignore[type-var]
                async for chunk in chunks:
                    yield _filter_chunk(chunk, output_keys if is_limited else None) if is_served else chunk
        except InputError as error:
            if is_served:
                raise RequestRefused(str(error)) from error
            raise


def _filter_chunk(chunk: Any, keys: list[str] | None) -> Any:
    """Limits the top-level `values`, which a finished run returns, to `keys`, and strips evidence from checkpoints."""
    match chunk:
        case ("values", dict(values)) | ((), "values", dict(values)) if keys:
            return (*chunk[:-1], {key: value for key, value in values.items() if key in (*keys, "__interrupt__")})
        case (*namespace, "debug", {"type": "checkpoint", "payload": dict(payload)} as event):
            return (
                *namespace,
                "debug",
                {**event, "payload": payload | {"values": without_evidence(payload["values"])}},
            )
    return chunk


@contextmanager
def _forward_messages_on_interrupt(graph_input: Any, config: RunnableConfig | None) -> Iterator[None]:
    """Writes the graph's messages through the parent's task if it is interrupted, as it then returns nothing.

    The parent returns and streams them at once. It stores them when the run ends, with the subgraph's output.
    """
    with capture_messages() as messages:
        try:
            yield
        except GraphInterrupt:
            task = ensure_config(config).get("configurable", {})
            if messages and _shares_messages(task, graph_input):
                task["__pregel_send"]([("messages", list(messages))])
                push_message(messages[-1], state_key=None)
            raise


def _shares_messages(task: dict[str, Any], graph_input: Any) -> bool:
    """Returns whether the input's messages are the parent's own. If a node made them up, they are not forwarded."""
    input_messages = (
        graph_input.get("messages") if isinstance(graph_input, dict) else getattr(graph_input, "messages", None)
    )
    try:
        return bool(input_messages is not None and task["__pregel_read"]("messages") == input_messages)
    except (KeyError, EmptyChannelError):
        return False
