"""The agent graph's nodes around `execute`. Each moves state to one role and back."""

import asyncio
from zoneinfo import ZoneInfo

from langchain_core.messages import AIMessage

from asusual.core.constraints import Constraint, Evidence, Request
from asusual.core.execution import Findings
from asusual.core.results import Planned, Resolved
from asusual.graphs.browsing import current_page, look_at
from asusual.graphs.node import Context
from asusual.graphs.outcome import in_words, resolution_of, result_of
from asusual.graphs.replies import wait_for_reply
from asusual.graphs.review import review_question
from asusual.graphs.runlog import RunLog
from asusual.graphs.state import Run
from asusual.nodes.extractor.answers import habits_from_answers

MOST_REPLANS = 2  # enough to try another route, and then one more
_ONE_OF_A_KIND = ("site", "sort", "episode", "terminal_action")


def spent_budget(context: Context) -> str | None:
    """Ends the run if its tokens are used up."""
    run, settings = context.run, context.runtime.settings
    if run.meter.tokens >= settings.max_tokens:
        return run.give_up("termination", f"The token budget of {settings.max_tokens:,} is used up.")
    return None


async def retrieve(context: Context) -> str:
    context.update["evidence"] = await _evidence(context)
    return "extract"


async def _evidence(context: Context) -> Evidence:
    access, request = context.runtime.settings.access, _request(context)
    if access == "none":
        return Evidence()
    if access == "before":
        request = request.model_copy(update={"needs": []})
    return await context.runtime.roles.retriever.retrieve(request, context.store)


def _request(context: Context) -> Request:
    """JSON keeps only the offset of `now`; days across a clock change need the zone itself."""
    request, zone = context.run.job.request, context.run.books.zone
    return request.model_copy(update={"now": request.now.astimezone(ZoneInfo(zone))}) if zone else request


async def extract(context: Context) -> str:
    run, job = context.run, context.run.job
    # Evidence is not checkpointed, so a run that resumes here looks it up again.
    evidence = context.state.get("evidence") or await _evidence(context)
    context.update["evidence"] = None
    resolution = await context.runtime.roles.extractor.extract(_request(context), evidence)
    for habit in habits_from_answers(job.request, resolution):
        await asyncio.to_thread(context.store.save_edit, habit)

    given = run.books.given
    found = [c for c in resolution.constraints if not any(_same_slot(c, own) for own in given)]
    found = [c.model_copy(update={"id": c.id or f"{c.kind}-{number}"}) for number, c in enumerate(found, 1)]
    required = {habit.id for habit in evidence.habits if habit.required}
    for constraint in found:
        constraint.hard |= constraint.habit_id in required
    settled = {own.key.casefold() for own in given} | {own.kind for own in given if own.kind in _ONE_OF_A_KIND}
    run.questions = [
        question
        for question in resolution.questions
        if question.id not in job.request.answers and (question.key or "").casefold() not in settled
    ]
    under_way = bool(job.plan.steps)
    if under_way:
        _add_for_need(run, found)
    else:
        job.intent, job.constraints, job.sites = resolution.intent, [*found, *given], evidence.sites
    context.tell(Resolved(resolution=resolution_of(run)))
    return spent_budget(context) or ("ask" if run.questions else "execute" if under_way else "plan")


def _same_slot(one: Constraint, other: Constraint) -> bool:
    same_kind = one.kind == other.kind and one.kind in _ONE_OF_A_KIND
    return same_kind or one.id == other.id or one.key.casefold() == other.key.casefold()


def _add_for_need(run: Run, found: list[Constraint]) -> None:
    """A look-up in mid-run only adds constraints, to the step that asked for them."""
    known = [*run.job.constraints, *run.books.waived]
    new = [c for c in found if c.kind != "site" and not any(_same_slot(c, old) for old in known)]
    run.job.constraints += new
    ended = {result.plan_step for result in run.trail.results}
    for step in [step for step in run.job.plan.steps if step.enabled and step.id not in ended][:1]:
        step.constraint_ids += [constraint.id for constraint in new]


async def ask(context: Context) -> str:
    context.run.job.request.answers.update((await wait_for_reply(context)).answers)
    return "retrieve"


async def plan(context: Context) -> str:
    run = context.run
    made = await context.runtime.roles.planner.plan(run.job)
    if not made.steps:
        if run.judgement:  # the setback stands
            return "finish"
        return run.give_up("planning", made.obstacle or "The planner gave no steps.")
    run.job.plan, run.judgement = made, None
    run.trail.results, run.trail.loop, run.trail.findings = [], None, Findings()
    context.tell(Planned(plan=made))
    if run.books.to_review:
        run.questions = [review_question()]
    return spent_budget(context) or ("review" if run.questions else "execute")


async def terminate(context: Context) -> str:
    run = context.run
    situation = look_at(context, await current_page(context))
    run.judgement = await context.runtime.roles.terminator.judge(situation)
    # A reviewed plan is run exactly as it was approved, so no other takes its place.
    may_replan = run.books.replans < MOST_REPLANS and not run.books.reviewed
    within_budget = len(run.trail.steps) < context.runtime.settings.max_steps
    if run.judgement.outcome != "go_on" or not may_replan or not within_budget:
        return "finish"
    run.books.replans += 1
    run.job.setback = run.judgement.reason
    return spent_budget(context) or "plan"


async def finish(context: Context) -> str:
    await context.runtime.browsers.close(context.run.run_id)
    result = result_of(context.run)
    await asyncio.to_thread(RunLog(context.store).end, result)
    context.update |= {"result": result.model_dump(mode="json"), "messages": [AIMessage(in_words(result))]}
    return "end"
