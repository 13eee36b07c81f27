"""The first nodes of a research run: plan_research, and the user's review of its actions."""

import asyncio

from asusual.core.documents import Document, Inference
from asusual.core.errors import InputError
from asusual.core.results import PlanEdit, Planned
from asusual.core.runs.state import Run
from asusual.core.runs.usage import add_notice
from asusual.graphs.common.interrupts import review_question, wait_for_reply
from asusual.graphs.common.node import NodeContext
from asusual.nodes.research.model.planning import ResearchPlanner, add_search_terms
from asusual.nodes.research.model.writing import draft_from_report
from asusual.nodes.research.plan_steps import apply_research_plan_edits
from asusual.tools.chat.chat import Chat

_REVIEW_QUESTION = "Write this report?"
_NEEDS_MODEL = "I need a model to write a report and to check its citations, and none is connected."


def writer_chat(context: NodeContext) -> Chat | None:
    """It is shown the user's documents, so by default it is the model that is shown their history."""
    return context.runtime.models.for_role("writer", "extractor")


def fact_checker_chat(context: NodeContext) -> Chat | None:
    return context.runtime.models.for_role("fact_checker", "writer", "extractor")


async def usable_documents(context: NodeContext) -> tuple[list[Document], list[Inference]]:
    """The user's documents and the profile entries that are switched on, if the run may use memory."""
    if context.runtime.settings.access == "none":
        return [], []
    library = context.store.documents
    return await asyncio.to_thread(lambda: (library.list(), [entry for entry in library.profile() if entry.enabled]))


async def plan_research(context: NodeContext) -> None:
    run, job, chat = context.run, context.run.job, writer_chat(context)
    if chat is None or fact_checker_chat(context) is None:
        run.give_up("planning", _NEEDS_MODEL, "needs_model")
        return
    job.intent.read_only, job.skill, run.books.skills = True, None, []
    documents, profile = await usable_documents(context)
    if not all(document.profiled for document in documents):
        add_notice("Some of your documents are not in your research profile yet. They are still used as sources.")
    earlier = job.request.previous.report if job.request.previous else None
    if earlier and not {each.document_id for each in earlier.sources} <= {None, *(each.id for each in documents)}:
        run.give_up("planning", "The last report quotes a document that I may no longer read. Ask for a new report.")
        return
    planner = ResearchPlanner(chat, job, documents, profile, has_scholar=context.runtime.scholar is not None)
    if (research := await planner.plan()) is None:
        run.give_up("planning", "I could not plan the report.", "model_failed")
        return
    if earlier and research.is_revision:
        research.sources, research.draft = earlier.model_copy(deep=True).sources, draft_from_report(earlier)
    run.research = research
    context.emit(Planned(plan=research.plan))
    if not context.stop_if_out_of_tokens() and run.books.to_review:
        run.questions = [review_question(_REVIEW_QUESTION)]


async def review_research(context: NodeContext) -> str | None:
    """The user ticks, edits and adds actions, and exactly those are carried out."""
    run, research = context.run, context.run.research
    planned = {id for step in research.plan.steps for id in step.constraint_ids}
    if run.books.to_review:
        reply = await wait_for_reply(context)
        if reply.approve is False:
            run.give_up("planning", "You turned the plan down.", "declined")
            return None
        edit = PlanEdit(plan=reply.plan or research.plan, constraints=reply.constraints or [])
        given = [each.model_copy(update={"id": each.id or f"added-{n}"}) for n, each in enumerate(edit.constraints, 1)]
        try:
            research.plan, reworded = apply_research_plan_edits(
                research.plan, edit.plan, given, context.runtime.settings
            )
        except InputError as error:
            edit.refusal = str(error)
            run.books.plan_edit, run.questions = (
                edit,
                [review_question(_REVIEW_QUESTION, f"{error} Nothing was changed.")],
            )
            return "review_research"
        run.job.constraints = list({each.id: each for each in (*run.job.constraints, *given)}.values())
        run.books.to_review, run.books.reviewed, run.books.plan_edit = False, True, None
        if reworded and (chat := writer_chat(context)):
            await add_search_terms(chat, research.question, reworded)
        await _disable_withdrawn_actions(context)
        context.emit(Planned(plan=research.plan))
    _waive_disabled_constraints(run, planned)
    context.stop_if_out_of_tokens()
    return None


async def _disable_withdrawn_actions(context: NodeContext) -> None:
    """The profile may have changed while the run waited."""
    _, profile = await usable_documents(context)
    for action in context.run.research.actions:
        if action.inference_id not in {None, *(entry.id for entry in profile)}:
            action.enabled = False
            add_notice(f"I left out “{action.text}”, because its profile entry has been switched off or deleted.")


def _waive_disabled_constraints(run: Run, planned: set[str]) -> None:
    """Constraints that no step serves, such as the usual order of a list, apply only to a search in the browser."""
    job, research = run.job, run.research
    served = {id for step in research.plan.steps if step.enabled for id in step.constraint_ids}
    run.books.waived = [each for each in job.constraints if each.id in planned - served]
    job.constraints = [
        each
        for each in job.constraints
        if each.id in served or (each.id not in planned and research.enabled_steps("task"))
    ]
