"""Converts the keyword arguments of a run into the graph's input, options and config."""

from collections.abc import Mapping
from pathlib import Path

from langchain_core.runnables import RunnableConfig
from pydantic import BaseModel

from asusual.core.constraints import PreviousRun
from asusual.core.errors import InputError
from asusual.graphs.hosting.conversation import latest_task_run
from asusual.graphs.hosting.identity import new_run_id
from asusual.graphs.state import Json, RunOptions
from asusual.memory.runs.records import ENDED
from asusual.memory.runs.run_log import RunLog
from asusual.memory.store import UserStore
from asusual.running.arguments import RunArguments

MAX_RUNS_SEARCHED_FOR_THREAD = 200  # how far back to look for a thread's latest run


def reject_unknown_arguments(arguments: Mapping[str, object], accepted: type) -> None:
    for name in arguments.keys() - accepted.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")


def build_graph_input(request: str, user: str, arguments: RunArguments) -> Json:
    schema = arguments.get("output_schema")
    return {
        "request": request,
        "user": user,
        "start_url": arguments.get("start_url"),
        "now": arguments.get("now"),
        "constraints": [
            constraint.model_dump() if isinstance(constraint, BaseModel) else constraint
            for constraint in arguments.get("constraints") or []
        ],
        "output_schema": schema.model_json_schema() if isinstance(schema, type) else schema,
        "review": arguments.get("review", False),
    }


def build_run_options(store: UserStore, arguments: RunArguments) -> RunOptions:
    files = tuple(Path(file).expanduser().resolve() for file in arguments.get("files", ()))
    for file in files:
        if not file.is_file():
            raise InputError(f"{file}: there is no such file to upload.")
    return RunOptions(
        run_id=new_run_id(),
        thread_id=arguments.get("thread_id"),
        previous=_previous_run(store, arguments.get("thread_id")),
        secrets=arguments.get("secrets", {}),
        files=files,
        profile=arguments.get("profile", False),
        storage_state=arguments.get("storage_state"),
        proxy=arguments.get("proxy"),
        locale=arguments.get("locale"),
        screenshots=arguments.get("screenshots", False),
    )


def _previous_run(store: UserStore, thread_id: str | None) -> PreviousRun | None:
    """Returns the thread's latest ended run, which a follow-up request refers to. A run's id also names a thread."""
    if thread_id is None:
        return None
    results = (run.result for run in RunLog(store).latest(MAX_RUNS_SEARCHED_FOR_THREAD) if run.state == ENDED)
    return latest_task_run(result for result in results if thread_id in (result.thread_id, result.run_id))


def build_run_config(host_config: RunnableConfig | None, run_id: str) -> RunnableConfig:
    """Keeps the host's callbacks and tags but uses the run's own thread, even when called inside another graph."""
    config: RunnableConfig = {**(host_config or {})}
    config["configurable"] = {"thread_id": run_id}
    return config
