"""The nodes that turn a request into an intent and constraints: retrieve, extract and ask."""

import asyncio
from zoneinfo import ZoneInfo

from asusual.core.constraints import Constraint, Evidence, Request, Resolution
from asusual.core.execution import Judgement
from asusual.core.results import Resolved
from asusual.core.runs.result_builder import resolution_of
from asusual.core.runs.state import Run
from asusual.core.web.sites import site_of
from asusual.graphs.agent.statements import apply_and_save_statements
from asusual.graphs.common.interrupts import wait_for_reply
from asusual.graphs.common.node import NodeContext
from asusual.graphs.common.skills import may_use_skills
from asusual.graphs.hosting.evidence_summary import RETRIEVED_CHANNEL, save_evidence_summary
from asusual.nodes.extractor.answers import habits_from_answers

MAX_SEARCH_ROUNDS = 2  # other words, and then another site or time
MAX_POLICY_TRAILS = 3
MAX_POLICY_SKILLS = 4
_SINGLE_VALUED_KINDS = ("site", "sort", "episode", "terminal_action")


async def retrieve(context: NodeContext) -> None:
    context.run.books.looking_up = False
    evidence = context.update["evidence"] = await _retrieve_evidence(context)
    if context.options.run_id is None:  # a host drives the graph, and may show its history
        run = context.run
        context.update[RETRIEVED_CHANNEL] = await asyncio.to_thread(
            save_evidence_summary, context.store, run.owner, run.run_id, evidence
        )


async def extract(context: NodeContext, *, dry_run: bool = False) -> str:
    run, request = context.run, context.run.job.request
    # Evidence is not checkpointed, so a run that resumes here looks it up again.
    evidence = run.evidence or await _retrieve_evidence(context)
    context.update |= {"evidence": None, RETRIEVED_CHANNEL: None}
    asked = _request_for_roles(context)
    resolution = await context.runtime.roles.extractor.extract(asked, evidence)
    if resolution.skill and run.books.to_review:
        # A plan of separate steps gives the user more to edit.
        plain = await context.runtime.roles.extractor.extract(asked, evidence.model_copy(update={"skills": []}))
        resolution = resolution if plain.intent.not_understood or plain.questions else plain
    if resolution.searches and asked.may_search and not context.stop_if_out_of_tokens():
        request.searches += resolution.searches
        run.books.search_rounds += 1
        return "retrieve"
    await apply_and_save_statements(context, resolution, evidence, dry_run=dry_run)
    for habit in habits_from_answers(request, resolution):
        await asyncio.to_thread(context.store.save_edit, habit)
    _apply_resolution(run, resolution, evidence)
    context.emit(Resolved(resolution=resolution_of(run)))
    planning = "plan_research" if run.job.intent.report and not run.job.plan.steps else "plan"
    return "finish" if run.has_ended or context.stop_if_out_of_tokens() else "ask" if run.questions else planning


async def ask(context: NodeContext) -> None:
    context.run.job.request.answers.update((await wait_for_reply(context)).answers)


async def _retrieve_evidence(context: NodeContext) -> Evidence:
    access, request = context.runtime.settings.access, _request_for_roles(context)
    if access == "none":
        return Evidence()
    if access == "before":
        request.needs = []
    evidence = await context.runtime.roles.retriever.retrieve(request, context.store)
    return evidence if may_use_skills(context) else evidence.model_copy(update={"skills": [], "skills_off": []})


def _request_for_roles(context: NodeContext) -> Request:
    request, books, access = context.run.job.request.model_copy(), context.run.books, context.runtime.settings.access
    may_read = access == "on_demand" or (access == "before" and not request.needs)
    request.may_search = may_read and books.search_rounds < MAX_SEARCH_ROUNDS
    if books.zone:
        # JSON keeps only the offset of `now`; days across a clock change need the zone itself.
        request.now = request.now.astimezone(ZoneInfo(books.zone))
    return request


def _apply_resolution(run: Run, resolution: Resolution, evidence: Evidence) -> None:
    """The caller's own constraints beat the extractor's, and settle its questions about the same things."""
    job, given = run.job, run.books.given
    run.meter.notices += [each for each in resolution.notices if each not in run.meter.notices]
    inferred = [] if run.books.only_given and not job.plan.steps else resolution.constraints
    found = [c for c in inferred if not any(_constrain_same_thing(c, own) for own in given)]
    found = [c.model_copy(update={"id": c.id or f"{c.kind}-{number}"}) for number, c in enumerate(found, 1)]
    required = {habit.id for habit in evidence.habits if habit.required}
    for constraint in found:
        constraint.hard |= constraint.habit_id in required
    settled = {own.key.casefold() for own in given} | {own.kind for own in given if own.kind in _SINGLE_VALUED_KINDS}
    run.questions = [
        question
        for question in resolution.questions
        if question.id not in job.request.answers and (question.key or "").casefold() not in settled
    ]
    if job.plan.steps:
        _add_constraints_for_need(run, found)
        return
    if job.skill and job.skill.broke:
        # Read again after a skill did not fit. Where that gets no further, the step that broke is the news.
        is_other_task = resolution.intent.goal == "other" or resolution.intent.read_only != job.intent.read_only
        if run.questions or resolution.intent.not_understood or is_other_task:
            run.questions = []
            run.give_up("action", job.skill.broke, "skill_outdated", job.skill.skill.id)
            return
        run.trail.checks = []
        run.meter.notices = [*resolution.notices, f"{job.skill.broke} I went on without it."]
    offered = {skill.id for skill in evidence.skills}
    job.skill = resolution.skill if resolution.skill and resolution.skill.skill.id in offered else None
    intent = job.intent = resolution.intent
    job.constraints, job.advice = [*found, *given], evidence.advice
    hosts = [host for each in job.constraints if each.kind == "site" for host in each.texts]
    job.sites = [*(notes for notes in evidence.other_sites if notes.site in hosts), *evidence.sites]
    intent.read_only &= all(own.kind != "terminal_action" for own in given)
    ids = resolution.episode_ids
    trails = [trail for trail in evidence.trails if ids is None or trail.episode_id in ids][:MAX_POLICY_TRAILS]
    run.books.trails = {trail.episode_id: [event.id for event in trail.events] for trail in trails}
    places = {*hosts, site_of(job.request.start_url or "")}
    run.books.skills = [skill.id for skill in evidence.skills if skill.site in places][:MAX_POLICY_SKILLS]
    if obstacle := resolution.obstacle:
        run.questions, intent.not_understood, intent.read_only = [], [], False
        run.give_up("extraction", obstacle.reason, obstacle.cause, obstacle.skill_id)
    elif intent.not_understood and not (intent.read_only and intent.goal in ("list", "open", "revisit")):
        run.give_up("extraction", "")  # the result says which words
    elif intent.goal in ("recall", "none") and not run.questions:
        job.constraints = []
        run.judgement = Judgement(outcome="done", answer=resolution.answer)
        if intent.goal == "recall" and not resolution.answer:
            run.give_up("extraction", "Your history does not answer that.", "not_in_history")


def _constrain_same_thing(one: Constraint, other: Constraint) -> bool:
    same_kind = one.kind == other.kind and one.kind in _SINGLE_VALUED_KINDS
    return same_kind or one.id == other.id or one.key.casefold() == other.key.casefold()


def _add_constraints_for_need(run: Run, found: list[Constraint]) -> None:
    """A look-up in mid-run only adds constraints, to the step that asked for them."""
    known = [*run.job.constraints, *run.books.waived]
    new = [c for c in found if c.kind != "site" and not any(_constrain_same_thing(c, old) for old in known)]
    run.job.constraints += new
    if step := run.trail.current_plan_step(run.job.plan):
        step.constraint_ids += [constraint.id for constraint in new]
