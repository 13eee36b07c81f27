"""The nodes that turn a request into an intent and constraints: `retrieve`, `extract` and `ask`."""

import asyncio
from zoneinfo import ZoneInfo

from asusual.core.constraints import Evidence, Request, Resolution
from asusual.core.results import Resolved
from asusual.core.runs.result_builder import resolution_of
from asusual.graphs.agent.resolution import apply_resolution
from asusual.graphs.agent.statements import apply_and_save_statements
from asusual.graphs.common.interrupts import wait_for_reply
from asusual.graphs.common.node import NodeContext
from asusual.graphs.common.skills import may_use_skills
from asusual.graphs.hosting.evidence_summary import RETRIEVED_CHANNEL, save_evidence_summary
from asusual.nodes.extractor.answers import habits_from_answers

MAX_SEARCH_ROUNDS = 2  # other words, and then another site or time


async def retrieve(context: NodeContext) -> None:
    """Looks up what the user's memory holds for the request.

    Reads `job.request`. Writes `evidence`, and for a host also a summary of it to `retrieved`.
    """
    run = context.run
    run.books.looking_up = False
    evidence = await _retrieve_evidence(context)
    context.update["evidence"] = evidence
    if context.options.is_hosted:
        context.update[RETRIEVED_CHANNEL] = await asyncio.to_thread(
            save_evidence_summary, context.store, run.owner, run.run_id, evidence
        )


async def extract(context: NodeContext, *, dry_run: bool = False) -> str:
    """Has the extractor work out what the request means for this user, and saves any preferences that it states.

    Reads `job.request` and `evidence`, which it clears. Writes `job` (the intent, constraints, sites and skill) and
    `questions`, or `job.request.searches` if the extractor wants more evidence first.
    """
    run, request = context.run, context.run.job.request
    # Evidence is not checkpointed, so a run that resumes here looks it up again.
    evidence = run.evidence or await _retrieve_evidence(context)
    context.update |= {"evidence": None, RETRIEVED_CHANNEL: None}
    role_request = _request_for_roles(context)
    resolution = await _call_extractor(context, role_request, evidence)
    if resolution.searches and role_request.may_search and not context.stop_if_out_of_tokens():
        request.searches += resolution.searches
        run.books.search_rounds += 1
        return "retrieve"

    await apply_and_save_statements(context, resolution, evidence, dry_run=dry_run)
    for habit in habits_from_answers(request, resolution):
        await asyncio.to_thread(context.store.save_edit, habit)
    apply_resolution(run, resolution, evidence)
    context.emit(Resolved(resolution=resolution_of(run)))

    if run.has_ended or context.stop_if_out_of_tokens():
        return "finish"
    if run.questions:
        return "ask"
    return "plan_research" if run.job.intent.report and not run.job.plan.steps else "plan"


async def ask(context: NodeContext) -> None:
    """Waits for the user to answer the extractor's questions. Reads `questions`. Writes `job.request.answers`."""
    reply = await wait_for_reply(context)
    context.run.job.request.answers.update(reply.answers)


async def _call_extractor(context: NodeContext, request: Request, evidence: Evidence) -> Resolution:
    extractor = context.runtime.resolving_roles.extractor
    resolution = await extractor.extract(request, evidence)
    if resolution.skill and context.run.books.to_review:
        # A skill is a single step. For a review, a plan of separate steps gives the user more to edit.
        without_skill = await extractor.extract(request, evidence.model_copy(update={"skills": []}))
        if not (without_skill.intent.not_understood or without_skill.questions):
            return without_skill
    return resolution


async def _retrieve_evidence(context: NodeContext) -> Evidence:
    """Calls the retriever as far as the `access` setting allows: "before" rules out look-ups in mid-run."""
    access, request = context.runtime.settings.access, _request_for_roles(context)
    if access == "none":
        return Evidence()
    if access == "before":
        request.needs = []
    evidence = await context.runtime.resolving_roles.retriever.retrieve(request, context.store)
    return evidence if may_use_skills(context) else evidence.model_copy(update={"skills": [], "skills_off": []})


def _request_for_roles(context: NodeContext) -> Request:
    """Returns a copy of the request, with `may_search` set and the user's time zone restored."""
    request, books, access = context.run.job.request.model_copy(), context.run.books, context.runtime.settings.access
    may_read = access == "on_demand" or (access == "before" and not request.needs)
    request.may_search = may_read and books.search_rounds < MAX_SEARCH_ROUNDS
    if books.zone:
        # JSON keeps only the offset of `now`; days across a clock change need the zone itself.
        request.now = request.now.astimezone(ZoneInfo(books.zone))
    return request
