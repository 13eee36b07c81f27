"""The eval graph: prepare, a branch for each trial, and aggregate."""

import asyncio
import atexit
import operator
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, Literal

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Send
from pydantic import BaseModel, Field, ValidationError
from typing_extensions import TypedDict

from asusual.core.errors import InputError
from asusual.core.settings import load_settings
from asusual.evals.session import Order, Session

SESSION_KEY = "asusual_eval"


class Input(BaseModel):
    """A server's clients write this, and can write the state too. So neither ever names a file, code or a user."""

    suite: Literal["arena", "sites"] = "arena"
    node: str | None = None
    conditions: list[str] = Field(default_factory=list, max_length=16)
    only: list[str] = Field(default_factory=list)
    limit: int | None = None
    all: bool = False
    resolve_only: bool = False
    repeat: bool = False


class Output(TypedDict, total=False):
    summary: dict[str, Any]


class State(Output, total=False):
    suite: str
    node: str | None
    conditions: list[str]
    only: list[str]
    limit: int | None
    all: bool
    resolve_only: bool
    repeat: bool
    session: str
    number: int
    scored: Annotated[int, operator.add]


# A session holds apps and open files, so the state has only its id.
_served: dict[str, Session] = {}


def build_eval() -> CompiledStateGraph[Any, Any, Any, Any]:
    graph = StateGraph(State, input_schema=Input, output_schema=Output)
    graph.add_node("prepare", _prepare, input_schema=State)
    graph.add_node("trial", _trial)
    graph.add_node("aggregate", _aggregate)
    graph.add_edge(START, "prepare").add_conditional_edges("prepare", _fan_out, ["trial", "aggregate"])
    graph.add_edge("trial", "aggregate").add_edge("aggregate", END)
    return graph.compile(name="eval")


async def _prepare(state: State, config: RunnableConfig) -> State:
    if _own(config):
        return {"session": ""}
    try:
        asked = Input.model_validate(state)
    except ValidationError as error:
        raise InputError(
            f"The eval's {error.errors()[0]['loc'][0]} cannot be used: {error.errors()[0]['msg']}."
        ) from None
    id = uuid.uuid4().hex
    await asyncio.to_thread(_open, id, asked)
    return {"session": id}


def _open(id: str, asked: Input) -> None:
    _served[id] = Session(Order(**asked.model_dump(), parent=load_settings().home / "evals"))


async def _fan_out(state: State, config: RunnableConfig) -> list[Send] | str:
    pending = _session(state, config).pending
    return [Send("trial", {"session": state["session"], "number": number}) for number in pending] or "aggregate"


async def _trial(state: State, config: RunnableConfig) -> State:
    async with _closed_on_error(state):
        await _session(state, config).run(state["number"])
    return {"scored": 1}


async def _aggregate(state: State, config: RunnableConfig) -> State:
    session = _session(state, config)
    async with _closed_on_error(state):
        await session.check_judge()
        summary = await asyncio.to_thread(session.finish)
    await _close(state)
    return {"summary": summary.model_dump(mode="json")}


def _own(config: RunnableConfig) -> Session | None:
    """One that `evaluate` made, and will close. A client's config is JSON, and so never holds one."""
    session = config.get("configurable", {}).get(SESSION_KEY)
    return session if isinstance(session, Session) else None


def _session(state: State, config: RunnableConfig) -> Session:
    if (session := _own(config) or _served.get(str(state.get("session")))) is None:
        raise InputError("This eval is no longer under way. Start it again with the same input, and it resumes.")
    return session


@asynccontextmanager
async def _closed_on_error(state: State) -> AsyncIterator[None]:
    try:
        yield
    except BaseException:
        await _close(state)
        raise


async def _close(state: State) -> None:
    if session := _served.pop(str(state.get("session")), None):
        await asyncio.to_thread(session.close)


@atexit.register
def _close_all() -> None:
    while _served:
        _served.popitem()[1].close()


graph = build_eval()
