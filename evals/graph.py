"""The eval graph: prepare, a branch for each trial, and aggregate."""

import asyncio
import atexit
import operator
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Send
from pydantic import BaseModel, Field, ValidationError
from typing_extensions import TypedDict

from asusual.core.errors import AsusualError, InputError
from asusual.core.settings import load_settings
from asusual.evals.session import Order, Session
from asusual.evals.suites import SUITES

SESSION_KEY = "asusual_eval"
TASK_FOLDER = Path("eval-tasks")
"""In the server's working folder. A client can name no file outside it."""
_WITHOUT_DATA = ", ".join(name for name, suite in SUITES.items() if not suite.data)


class EvalError(InputError, ValueError):
    """LangGraph's server shows a client the message of a ValueError, and hides that of our other errors."""


class Input(BaseModel):
    """A server's clients write this, and can write the state too. So neither names code, a user or a free path."""

    suite: str = Field(
        default="arena", description=f"{_WITHOUT_DATA}, or the name of a task file in the server's {TASK_FOLDER}/."
    )
    node: str | None = Field(default=None, description="A role to score alone, on gold inputs, such as extractor.")
    conditions: list[str] = Field(
        default_factory=list, max_length=16, description="The conditions to compare, such as ours and no-history."
    )
    only: list[str] = Field(
        default_factory=list, description="Keep the tasks with one of these in their id, or of that kind or site."
    )
    limit: int | None = Field(default=None, description="Keep only the first so many tasks.")
    all: bool = Field(default=False, description="Run the whole suite, if it runs a sample by default.")
    resolve_only: bool = Field(default=False, description="Stop at the constraints, and use no browser.")
    repeat: bool = Field(default=False, description="Run each task again in the same memory, to measure learning.")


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
        raise EvalError(
            f"The eval's {error.errors()[0]['loc'][0]} cannot be used: {error.errors()[0]['msg']}."
        ) from None
    id = uuid.uuid4().hex
    async with _closed_on_error({"session": id}):
        await asyncio.to_thread(_open, id, asked)
    return {"session": id}


def _open(id: str, asked: Input) -> None:
    fields: dict[str, Any] = asked.model_dump() | {"suite": _suite_for_client(asked.suite)}
    _served[id] = Session(Order(**fields, parent=load_settings().home / "evals"))


def _suite_for_client(name: str) -> str:
    """A task file names histories to read and sites to visit, so only those that the operator put there are run."""
    if name in SUITES:
        if SUITES[name].data:
            raise EvalError(f"The suite {name} needs a folder, which a client cannot name. Run: asusual eval {name}")
        return name
    files = {path.name: path for path in sorted(TASK_FOLDER.glob("*.jsonl"))}
    if file := files.get(name.removeprefix(f"{TASK_FOLDER}/")):
        return str(file)
    raise EvalError(
        f"There is no suite or task file {name!r}. Choose from: {', '.join([_WITHOUT_DATA, *files])}. "
        f"Any client can start an eval, so task files are read only from {TASK_FOLDER}/ in the server's folder: "
        "put yours there, with a name that ends in .jsonl."
    )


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
        raise EvalError("This eval is no longer under way. Start it again with the same input, and it resumes.")
    return session


@asynccontextmanager
async def _closed_on_error(state: State) -> AsyncIterator[None]:
    try:
        yield
    except BaseException as error:
        await _close(state)
        if state.get("session") and isinstance(error, AsusualError):
            raise EvalError(str(error)) from error
        raise


async def _close(state: State) -> None:
    if session := _served.pop(str(state.get("session")), None):
        await asyncio.to_thread(session.close)


@atexit.register
def _close_all() -> None:
    while _served:
        _served.popitem()[1].close()


graph = build_eval()
