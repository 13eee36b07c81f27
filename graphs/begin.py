"""The first node: checks the input and starts a run afresh, also on a thread that has had others."""

from datetime import UTC, datetime

from langchain_core.runnables import RunnableConfig

from asusual.core.constraints import Intent, Request
from asusual.core.execution import HostTool, Job
from asusual.core.replies import yes_or_no
from asusual.core.run import Bookkeeping, Run
from asusual.core.run_input import read_constraints, read_now, read_request, read_start_url
from asusual.graphs.conversation import previous_turn, request_message
from asusual.graphs.identity import check_owner, family_of, new_run_id, user_of
from asusual.graphs.runtime import Runtime
from asusual.graphs.state import Cursor, Json, RunOptions, digests_of

ONE_RUN_INPUTS = ("request", "start_url", "now", "constraints", "output_schema", "review")
# A new message makes LangGraph drop a pause, so a yes that comes as one has nothing left to answer.
_NO_QUESTION = "No question of mine is open, so that approved nothing. Tell me again what you want done."


def begin(runtime: Runtime, state: Json, config: RunnableConfig, options: RunOptions) -> Json:
    check_owner(state.get("owner"), state.get("run_id"), config)
    user = user_of(state, config)
    request = Request(
        text=_text(state),
        now=read_now(runtime.settings, state.get("now")),
        start_url=read_start_url(runtime.settings, state.get("start_url")),
        previous=options.previous or previous_turn(state, runtime.stores, user),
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
    if request_message(state) and yes_or_no(request.text) is not None:
        run.job.intent.goal = "none"
        run.give_up("extraction", _NO_QUESTION)
    cursor = Cursor(
        next="retrieve", family=family_of(state, config) or run.run_id, digests=digests_of(request.text, [])
    )
    return {**run.model_dump(mode="json"), **dict.fromkeys(ONE_RUN_INPUTS), "cursor": cursor.model_dump()}


def _text(state: Json) -> str:
    message = request_message(state)
    return read_request(message.text if message else state.get("request"))
