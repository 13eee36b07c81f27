"""The first node: checks the input and starts a run afresh, also on a thread that has had others."""

from datetime import UTC, datetime

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig

from asusual.core.constraints import Intent, Request, Turn
from asusual.core.execution import HostTool, Job
from asusual.core.results import RunResult
from asusual.core.run import Bookkeeping, Run
from asusual.core.run_input import read_constraints, read_now, read_request, read_start_url
from asusual.graphs.identity import check_owner, new_run_id, user_of
from asusual.graphs.runtime import Runtime
from asusual.graphs.state import Json, RunOptions

_ONE_RUN_INPUTS = ("request", "start_url", "now", "constraints", "output_schema", "review")


def turn_of(result: RunResult) -> Turn:
    return Turn(
        request=result.request,
        intent=result.intent or Intent(),
        constraints=result.constraints,
        final_url=result.final_url,
        answer=result.answer,
    )


def begin(runtime: Runtime, state: Json, config: RunnableConfig, options: RunOptions) -> Json:
    check_owner(state.get("owner"), state.get("run_id"), config)
    user = user_of(state, config)
    earlier = state.get("result") if state.get("owner") == user else None
    request = Request(
        text=_text(state),
        now=read_now(runtime.settings, state.get("now")),
        start_url=read_start_url(runtime.settings, state.get("start_url")),
        previous=options.previous or (turn_of(RunResult.model_validate(earlier)) if earlier else None),
    )
    job = Job(
        request=request,
        intent=Intent(),
        constraints=[],
        tools=[
            HostTool(
                name=name,
                description=tool.description,
                parameters=tool.args,
                read_only=bool((tool.metadata or {}).get("read_only")),
            )
            for name, tool in runtime.tools.items()
        ],
        secrets=sorted({f"{{{{{name}}}}}" for secrets in options.secrets.values() for name in secrets}),
        files=[file.name for file in options.files],
        output_schema=state.get("output_schema"),
    )
    books = Bookkeeping(
        started=datetime.now(UTC),
        zone=getattr(request.now.tzinfo, "key", None),
        thread_id=options.thread_id,
        given=read_constraints(state.get("constraints") or []),
        to_review=bool(state.get("review")),
    )
    run = Run(run_id=options.run_id or new_run_id(config), owner=user, job=job, books=books)
    return {**run.model_dump(mode="json"), **dict.fromkeys(_ONE_RUN_INPUTS)}


def _text(state: Json) -> str:
    said = [message.text for message in state.get("messages", [])[-1:] if isinstance(message, HumanMessage)]
    return read_request(state.get("request") or "".join(said))
