"""Obeys a host's edit of a run's state, as from Studio or `update_state`, by starting again with what it says."""

from dataclasses import replace

from langchain_core.runnables import RunnableConfig
from pydantic import TypeAdapter

from asusual.core.constraints import Constraint
from asusual.core.runs.site_changes import changes_of
from asusual.core.runs.state import Run
from asusual.graphs.agent.begin import PER_RUN_INPUTS, begin
from asusual.graphs.common.node import NodeContext
from asusual.graphs.state import Json, job_digests

_CONSTRAINTS_ADAPTER = TypeAdapter(list[Constraint])


def is_state_edited(state: Json) -> bool:
    """`begin` empties the input fields, so a value in one was put there since."""
    return any(state.get(name) is not None for name in PER_RUN_INPUTS) or bool(_edited_job_fields(state))


def restart_run(context: NodeContext, state: Json, config: RunnableConfig) -> Json:
    """The state of a new run, in the same family, so that it repeats no change that this one made."""
    job, books, edited = context.run.job, context.run.books, _edited_job_fields(state)
    # A list that was extracted and then edited is the whole list: what was deleted from it must not come back.
    is_whole_list = "constraints" in edited and "constraints" in context.cursor.digests
    kept = job.constraints if is_whole_list else [*books.given, *(job.constraints if "constraints" in edited else ())]
    given = {
        "user": context.run.owner,
        "request": job.request.text,
        "start_url": job.request.start_url,
        "now": job.request.now,
        "constraints": [each.model_dump() for each in kept],
        "output_schema": job.output_schema,
        "review": books.to_review or books.reviewed,
    } | {name: state[name] for name in PER_RUN_INPUTS if state.get(name) is not None}
    begun = begin(context.runtime, given, config, replace(context.options, previous=job.request.previous))
    run = Run.model_validate(begun)
    run.books.only_given = is_whole_list and state.get("constraints") is None
    if run.job.request.text == job.request.text and "request" not in edited:
        run.job.request.answers = job.request.answers
    run.books.zone = run.books.zone or books.zone
    run.meter.notices.append(f"Run {context.run.run_id} was edited, so I started again.")
    run.meter.notices += [f"Before the edit, it had tried to {each.text}." for each in changes_of(context.run)]
    cursor = begun["cursor"] | {"family": context.cursor.family or context.run.run_id}
    return begun | run.model_dump(mode="json") | {"cursor": cursor}


def _edited_job_fields(state: Json) -> set[str]:
    if not (left := state.get("cursor", {}).get("digests")):  # an earlier release paused the run
        return set()
    found = job_digests(
        state["job"]["request"]["text"], _CONSTRAINTS_ADAPTER.validate_python(state["job"]["constraints"])
    )
    return {name for name in left | found if left.get(name) != found.get(name)}
