"""The eval as a LangGraph graph: `prepare`, one parallel `trial` branch for each pending trial, then `aggregate`.

The nodes delegate to an `EvalSession`. `evaluate()` passes its own in the config. When a LangGraph server runs the
graph, `prepare` opens one from the client's input.
"""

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
from asusual.evals.config import EvalConfig
from asusual.evals.session import EvalSession
from asusual.evals.suites.registry import SUITES

SESSION_KEY = "asusual_eval"
TASK_FOLDER = Path("eval-tasks")
"""Relative to the server's working folder. A client can only run task files that are inside it."""
_BUILT_IN_SUITE_NAMES = ", ".join(name for name, suite in SUITES.items() if not suite.data)


class EvalError(InputError, ValueError):
    """An error that a client can read. LangGraph's server shows the message of a ValueError and hides others."""


class EvalInput(BaseModel):
    """A server's clients write this, and can write the state too. So neither names code, a user or a free path."""

    suite: str = Field(
        default="arena",
        description=f"{_BUILT_IN_SUITE_NAMES}, or the name of a task file in the server's {TASK_FOLDER}/.",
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


class EvalOutput(TypedDict, total=False):
    summary: dict[str, Any]


class EvalState(EvalOutput, total=False):
    suite: str
    node: str | None
    conditions: list[str]
    only: list[str]
    limit: int | None
    all: bool
    resolve_only: bool
    repeat: bool
    session: str
    """The key in `_open_sessions`, or empty if the session is in the config."""
    number: int
    """In a `trial` branch, the index of its trial."""
    scored: Annotated[int, operator.add]


# A session owns running apps and open files and cannot be serialised, so the state has only its id.
_open_sessions: dict[str, EvalSession] = {}


def build_eval_graph() -> CompiledStateGraph[Any, Any, Any, Any]:
    graph = StateGraph(EvalState, input_schema=EvalInput, output_schema=EvalOutput)
    graph.add_node("prepare", _prepare, input_schema=EvalState)
    graph.add_node("trial", _trial)
    graph.add_node("aggregate", _aggregate)
    graph.add_edge(START, "prepare").add_conditional_edges("prepare", _fan_out, ["trial", "aggregate"])
    graph.add_edge("trial", "aggregate").add_edge("aggregate", END)
    return graph.compile(name="eval")


async def _prepare(state: EvalState, config: RunnableConfig) -> EvalState:
    if _session_from_config(config):
        return {"session": ""}
    try:
        eval_input = EvalInput.model_validate(state)
    except ValidationError as error:
        first = error.errors()[0]
        raise EvalError(f"The eval's {first['loc'][0]} cannot be used: {first['msg']}.") from None
    session_id = uuid.uuid4().hex
    async with _close_on_error({"session": session_id}):
        await asyncio.to_thread(_open_session, session_id, eval_input)
    return {"session": session_id}


def _open_session(session_id: str, eval_input: EvalInput) -> None:
    fields: dict[str, Any] = eval_input.model_dump() | {"suite": _suite_for_client(eval_input.suite)}
    _open_sessions[session_id] = EvalSession(EvalConfig(**fields, results_dir=load_settings().home / "evals"))


def _suite_for_client(name: str) -> str:
    """Returns the suite's name or the task file's path, if a client is allowed to run it.

    A task file names histories to read and sites to visit, so only files that the operator put in `TASK_FOLDER` are
    run.
    """
    if name in SUITES:
        if SUITES[name].data:
            raise EvalError(f"The suite {name} needs a folder, which a client cannot name. Run: asusual eval {name}")
        return name
    files = {path.name: path for path in sorted(TASK_FOLDER.glob("*.jsonl"))}
    if file := files.get(name.removeprefix(f"{TASK_FOLDER}/")):
        return str(file)
    raise EvalError(
        f"There is no suite or task file {name!r}. Choose from: {', '.join([_BUILT_IN_SUITE_NAMES, *files])}. "
        f"Any client can start an eval, so task files are read only from {TASK_FOLDER}/ in the server's folder: "
        "put yours there, with a name that ends in .jsonl."
    )


async def _fan_out(state: EvalState, config: RunnableConfig) -> list[Send] | str:
    pending = _get_session(state, config).pending
    return [Send("trial", {"session": state["session"], "number": number}) for number in pending] or "aggregate"


async def _trial(state: EvalState, config: RunnableConfig) -> EvalState:
    async with _close_on_error(state):
        await _get_session(state, config).run(state["number"])
    return {"scored": 1}


async def _aggregate(state: EvalState, config: RunnableConfig) -> EvalState:
    session = _get_session(state, config)
    async with _close_on_error(state):
        await session.grade_rated_runs()
        summary = await asyncio.to_thread(session.finish)
    await _close_session(state)
    return {"summary": summary.model_dump(mode="json")}


def _session_from_config(config: RunnableConfig) -> EvalSession | None:
    """Returns the session that `evaluate()` passed in and will close. A client's config is JSON, so it has none."""
    session = config.get("configurable", {}).get(SESSION_KEY)
    return session if isinstance(session, EvalSession) else None


def _get_session(state: EvalState, config: RunnableConfig) -> EvalSession:
    session = _session_from_config(config) or _open_sessions.get(str(state.get("session")))
    if session is None:
        raise EvalError("This eval is no longer under way. Start it again with the same input, and it resumes.")
    return session


@asynccontextmanager
async def _close_on_error(state: EvalState) -> AsyncIterator[None]:
    """Closes a session that the graph opened if the block fails, and makes our errors readable to the client."""
    try:
        yield
    except BaseException as error:
        await _close_session(state)
        if state.get("session") and isinstance(error, AsusualError):
            raise EvalError(str(error)) from error
        raise


async def _close_session(state: EvalState) -> None:
    if session := _open_sessions.pop(str(state.get("session")), None):
        await asyncio.to_thread(session.close)


@atexit.register
def _close_all() -> None:
    while _open_sessions:
        _, session = _open_sessions.popitem()
        session.close()


graph = build_eval_graph()
