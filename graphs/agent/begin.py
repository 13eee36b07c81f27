"""The first node of the agent graph."""

from datetime import UTC, datetime

from langchain_core.runnables import RunnableConfig

from asusual.core.constraints import Intent, Request
from asusual.core.execution import HostTool, Job
from asusual.core.runs.inputs import validate_constraints, validate_now, validate_request, validate_start_url
from asusual.core.runs.replies import parse_yes_no
from asusual.core.runs.state import Bookkeeping, Run
from asusual.graphs.hosting.conversation import find_previous_run, request_message
from asusual.graphs.hosting.identity import fork_family_id, new_run_id, require_owner, user_of
from asusual.graphs.runtime import AgentRuntime
from asusual.graphs.state import Json, RunCursor, RunOptions, job_digests

PER_RUN_INPUTS = ("request", "start_url", "now", "constraints", "output_schema", "review")
# A new message makes LangGraph drop a pause, so a "yes" that arrives as a message has no question to answer.
_NO_OPEN_QUESTION_REASON = "No question of mine is open, so that approved nothing. Tell me again what you want done."


def begin(runtime: AgentRuntime, state: Json, config: RunnableConfig, options: RunOptions) -> Json:
    """Validates the input and creates a new run, also on a thread that has held others.

    Reads the graph's input. Writes every channel of the run, and clears the `PER_RUN_INPUTS`.
    """
    require_owner(state.get("owner"), state.get("run_id"), config)
    user = user_of(state, config)
    request = Request(
        text=_request_text(state),
        now=validate_now(runtime.settings, state.get("now")),
        start_url=validate_start_url(runtime.settings, state.get("start_url")),
        previous=options.previous or find_previous_run(state, runtime.stores, user),
    )
    job = Job(
        request=request,
        intent=Intent(),
        constraints=[],
        tools=_host_tools(runtime),
        secrets=sorted({"{{" + name + "}}" for secrets in options.secrets.values() for name in secrets}),
        files=[file.name for file in options.files],
        output_schema=state.get("output_schema"),
    )
    books = Bookkeeping(
        started=datetime.now(UTC),
        zone=getattr(request.now.tzinfo, "key", None),
        thread_id=options.thread_id,
        given=validate_constraints(state.get("constraints") or []),
        to_review=bool(state.get("review")),
    )
    run = Run(run_id=options.run_id or new_run_id(config), owner=user, job=job, books=books)
    if request_message(state) and parse_yes_no(request.text) is not None:
        run.job.intent.goal = "none"
        run.give_up("extraction", _NO_OPEN_QUESTION_REASON)
    cursor = RunCursor(
        next="retrieve", family=fork_family_id(state, config) or run.run_id, digests=job_digests(request.text, [])
    )
    return {**run.model_dump(mode="json"), **dict.fromkeys(PER_RUN_INPUTS), "cursor": cursor.model_dump()}


def _request_text(state: Json) -> str:
    message = request_message(state)
    return validate_request(message.text if message else state.get("request"))


def _host_tools(runtime: AgentRuntime) -> list[HostTool]:
    return [
        HostTool(
            name=name,
            description=tool.description,
            parameters=tool.args,
            read_only=bool((tool.metadata or {}).get("read_only")),
        )
        for name, tool in runtime.tools.items()
    ]
