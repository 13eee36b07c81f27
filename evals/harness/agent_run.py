"""Runs the agent as far as a trial's depth, and replies to its pauses on behalf of the task's user."""

from datetime import datetime

from asusual.core.constraints import Evidence, Request
from asusual.core.execution import Job
from asusual.core.results import Reply, RunResult
from asusual.evals.cases import suite
from asusual.evals.conditions import split_condition
from asusual.evals.harness.browser_use_run import run_browser_use_alone
from asusual.evals.tasks import EvalTask
from asusual.evals.trial import Trace, Trial
from asusual.graphs.runtime import AgentRuntime
from asusual.running.runner import Runner

MAX_PAUSES = 20  # so that a run that keeps asking cannot hold up the eval


async def run_agent(trial: Trial, user: str, runtime: AgentRuntime, trace: Trace, *, is_repeat: bool) -> None:
    """Runs the trial's task once, and writes the result into `trace`."""
    if trial.reach != "run":
        await _run_without_browser(trial, user, runtime, trace)
    elif trial.task.benchmark and "browser-use" in split_condition(trial.condition):
        trace.own_executor = True
        trace.result = await run_browser_use_alone(trial.task, runtime.settings)
    else:
        await _run_in_browser(trial, user, runtime, trace, is_repeat=is_repeat)


def _start_url(trial: Trial) -> str | None:
    """Returns the task's start URL, or else its entry URL if the agent cannot find the site in the history."""
    without_history = bool(split_condition(trial.condition) & {"no-history", "oracle"})
    scores_later_role = trial.node not in (None, "retriever", "extractor")
    return trial.task.start_url or (trial.task.entry_url if without_history or scores_later_role else None)


async def _run_in_browser(trial: Trial, user: str, runtime: AgentRuntime, trace: Trace, *, is_repeat: bool) -> None:
    task, runner = trial.task, Runner(runtime)
    trace.result = await runner.run(task.request, user, _ignore_event, start_url=_start_url(trial), now=task.now)
    for index, reply in enumerate(task.replies):
        if trace.result.status != "needs_input":
            break
        approvals = [question.text for question in trace.result.questions if question.kind == "approval"]
        approval_follows = any(isinstance(later, bool) for later in task.replies[index + 1 :])
        if is_repeat and approvals and isinstance(reply, str) and approval_follows:
            continue  # the agent remembered this answer from the first run, and did not ask for it again
        # A site's own confirm() dialog asks for approval without passing the guard, so the tracer misses it.
        trace.stops = trace.stops or approvals
        trace.result = await runner.resume(trace.result.run_id, reply, user, _ignore_event)
    for _ in range(MAX_PAUSES):
        default = _default_reply(task, trace.result)
        if default is None:
            break
        trace.result = await runner.resume(trace.result.run_id, default, user, _ignore_event)


def _default_reply(task: EvalTask, result: RunResult) -> Reply | None:
    """Returns the reply to a pause that the task's `replies` do not cover, or None to end the trial there."""
    if result.status != "needs_input" or (task.expect and "needs_input" in task.expect.status):
        return None
    kinds = {question.kind for question in result.questions}
    if kinds == {"approval"}:
        return Reply(approve=True) if task.approve_all else None
    if task.skip_questions and "hand_over" not in kinds:
        return Reply(answers={question.id: "" for question in result.questions})
    return None


async def _run_without_browser(trial: Trial, user: str, runtime: AgentRuntime, trace: Trace) -> None:
    task, roles, settings = trial.task, runtime.roles, runtime.settings
    if trial.reach == "case":
        trace.answer = await suite.run_case(trial.node or "", task, roles)
        return
    now = task.now or datetime.now(settings.zone)
    request = Request(text=task.request, now=now.replace(tzinfo=now.tzinfo or settings.zone))
    request.start_url = _start_url(trial)
    if trial.reach == "resolve":
        resolution = await Runner(runtime).resolve(request.text, user, start_url=request.start_url, now=request.now)
        trace.resolution, trace.calls, trace.tokens = resolution, resolution.model_calls, resolution.tokens
        return
    store = await runtime.store(user)
    evidence = Evidence() if settings.access == "none" else await roles.retriever.retrieve(request, store)
    if trial.reach == "plan":
        resolution = await roles.extractor.extract(request, evidence)
        job = Job(request=request, intent=resolution.intent, constraints=resolution.constraints, sites=evidence.sites)
        await roles.planner.plan(job)


def _ignore_event(_: object) -> None:
    pass
