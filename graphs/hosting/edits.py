"""Restarts a run whose state a host has edited, as from Studio or with `update_state`."""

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
    """Returns whether the job was changed or an input field was set. `begin` clears those, so any value is new."""
    return any(state.get(name) is not None for name in PER_RUN_INPUTS) or bool(_edited_job_fields(state))


def restart_run(context: NodeContext, state: Json, config: RunnableConfig) -> Json:
    """Returns the state of a new run with the edited input. It is in the same family, so it repeats no change."""
    job, books = context.run.job, context.run.books
    edited = _edited_job_fields(state)
    # If the host edited the extracted constraints, its list is complete: what it deleted must not be inferred again.
    is_whole_list = "constraints" in edited and "constraints" in context.cursor.digests
    if is_whole_list:
        constraints = job.constraints
    elif "constraints" in edited:
        constraints = [*books.given, *job.constraints]
    else:
        constraints = books.given
    graph_input = {
        "user": context.run.owner,
        "request": job.request.text,
        "start_url": job.request.start_url,
        "now": job.request.now,
        "constraints": [constraint.model_dump() for constraint in constraints],
        "output_schema": job.output_schema,
        "review": books.to_review or books.reviewed,
    } | {name: state[name] for name in PER_RUN_INPUTS if state.get(name) is not None}
    new_state = begin(context.runtime, graph_input, config, replace(context.options, previous=job.request.previous))

    run = Run.model_validate(new_state)
    run.books.only_given = is_whole_list and state.get("constraints") is None
    if run.job.request.text == job.request.text and "request" not in edited:
        run.job.request.answers = job.request.answers
    run.books.zone = run.books.zone or books.zone
    run.meter.notices.append(f"Run {context.run.run_id} was edited, so I started again.")
    run.meter.notices += [f"Before the edit, it had tried to {change.text}." for change in changes_of(context.run)]
    cursor = new_state["cursor"] | {"family": context.cursor.family or context.run.run_id}
    return new_state | run.model_dump(mode="json") | {"cursor": cursor}


def _edited_job_fields(state: Json) -> set[str]:
    """Returns which of "request" and "constraints" have changed since the last node ran."""
    if not (recorded := state.get("cursor", {}).get("digests")):  # an earlier release paused the run
        return set()
    current = job_digests(
        state["job"]["request"]["text"], _CONSTRAINTS_ADAPTER.validate_python(state["job"]["constraints"])
    )
    return {name for name in recorded | current if recorded.get(name) != current.get(name)}
