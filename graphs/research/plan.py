"""The first nodes of a research run: `plan_research` and `review_research`."""

from asusual.core.errors import InputError
from asusual.core.results import PlanEdit, Planned, Reply
from asusual.core.runs.state import Run
from asusual.core.runs.usage import add_notice
from asusual.graphs.common.interrupts import decline_plan, end_review, refuse_plan_edit, review_question, wait_for_reply
from asusual.graphs.common.node import NodeContext
from asusual.graphs.research.resources import fact_checker_chat, usable_documents, writer_chat
from asusual.nodes.research.model.planning import ResearchPlanner, add_search_terms
from asusual.nodes.research.model.writing import draft_from_report
from asusual.nodes.research.plan_steps import apply_research_plan_edits

_REVIEW_QUESTION = "Write this report?"
_NEEDS_MODEL = "I need a model to write a report and to check its citations, and none is connected."


async def plan_research(context: NodeContext) -> None:
    """Has the writer's model plan the searches and the research actions.

    Reads `job` and the user's documents. Writes `research`, and `questions` if the user wants to review the plan. A
    revision starts from the sources and the text of the previous report.
    """
    run, job, chat = context.run, context.run.job, writer_chat(context)
    if chat is None or fact_checker_chat(context) is None:
        run.give_up("planning", _NEEDS_MODEL, "needs_model")
        return
    job.intent.read_only, job.skill, run.books.skills = True, None, []
    documents, profile = await usable_documents(context)
    if not all(document.profiled for document in documents):
        add_notice("Some of your documents are not in your research profile yet. They are still used as sources.")
    earlier = job.request.previous.report if job.request.previous else None
    usable_ids = {None, *(document.id for document in documents)}  # None for a source that is not a document
    if earlier and any(source.document_id not in usable_ids for source in earlier.sources):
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
    """Waits for the user to approve or edit the research plan, if they asked to.

    Reads the reply. Writes `research.plan`, `job.constraints` and `books.waived`. If the edit is refused, it writes
    `books.plan_edit` and `questions` instead, and runs again.
    """
    run = context.run
    planned_ids = {constraint_id for step in run.research.plan.steps for constraint_id in step.constraint_ids}
    if run.books.to_review:
        reply = await wait_for_reply(context)
        if reply.approve is False:
            decline_plan(run)
            return None
        if not await _apply_review(context, reply):
            return "review_research"
    _waive_disabled_constraints(run, planned_ids)
    context.stop_if_out_of_tokens()
    return None


async def _apply_review(context: NodeContext, reply: Reply) -> bool:
    """Applies the user's edit of the plan. Returns False if it is refused."""
    run, research = context.run, context.run.research
    edit = PlanEdit(plan=reply.plan or research.plan, constraints=reply.constraints or [])
    added = [
        constraint.model_copy(update={"id": constraint.id or f"added-{number}"})
        for number, constraint in enumerate(edit.constraints, 1)
    ]
    try:
        research.plan, reworded = apply_research_plan_edits(research.plan, edit.plan, added, context.runtime.settings)
    except InputError as error:
        refuse_plan_edit(run, edit, error, _REVIEW_QUESTION)
        return False
    by_id = {constraint.id: constraint for constraint in (*run.job.constraints, *added)}
    run.job.constraints = list(by_id.values())
    end_review(run)
    if reworded and (chat := writer_chat(context)):
        await add_search_terms(chat, research.question, reworded)
    await _disable_withdrawn_actions(context)
    context.emit(Planned(plan=research.plan))
    return True


async def _disable_withdrawn_actions(context: NodeContext) -> None:
    """Disables the research actions whose profile entry was switched off or deleted while the run waited."""
    _, profile = await usable_documents(context)
    for action in context.run.research.actions:
        if action.inference_id not in {None, *(entry.id for entry in profile)}:
            action.enabled = False
            add_notice(f"I left out “{action.text}”, because its profile entry has been switched off or deleted.")


def _waive_disabled_constraints(run: Run, planned_ids: set[str]) -> None:
    """Moves the constraints whose steps were all disabled to `books.waived`.

    A constraint that never had a step, such as the usual sort order, is kept only if there is a search in the browser.
    """
    job, research = run.job, run.research
    served_ids = {
        constraint_id for step in research.plan.steps if step.enabled for constraint_id in step.constraint_ids
    }
    run.books.waived = [constraint for constraint in job.constraints if constraint.id in planned_ids - served_ids]
    job.constraints = [
        constraint
        for constraint in job.constraints
        if constraint.id in served_ids or (constraint.id not in planned_ids and research.enabled_steps("task"))
    ]
