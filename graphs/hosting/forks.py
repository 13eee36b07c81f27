"""Detects that a host has replayed an old checkpoint, and keeps a run's forks from repeating each other's changes.

A checkpoint cannot tell whether it was continued before, so the user's database keeps each run's latest step. Every
function here blocks.
"""

from contextlib import suppress

from langchain_core.runnables import RunnableConfig

from asusual.core.errors import InputError
from asusual.core.execution import Change
from asusual.core.runs.site_changes import changes_of
from asusual.graphs.common.node import NodeContext, langgraph_task_id
from asusual.graphs.hosting.identity import new_run_id
from asusual.memory.runs.run_log import RunLog

BRANCH_RECORD_KIND = "branch"
"""The kind of record that says that a run of some family has changed a site. Its id is `run:family`."""


def is_fork(context: NodeContext, config: RunnableConfig) -> bool:
    """Returns whether the run has been past this checkpoint already. If not, records this step as its latest."""
    if "thread_id" not in config.get("configurable", {}):
        return False
    step = context.cursor.step
    position = {"step": step, "task": langgraph_task_id(config)}
    records, key = context.store.records, f"{context.run.run_id}:latest"
    with context.store.database.transaction():
        latest = records.get("journal", key)
        if latest is None and step > 0:  # the journal is deleted when the run ends or is forgotten
            return True
        if latest is not None and latest.data["step"] >= step and latest.data != position:
            return True
        records.put("journal", key, position)
    return False


def fork_run(context: NodeContext, config: RunnableConfig) -> None:
    """Gives the run a new id and the original's cookies. Approvals and the pending action are not inherited."""
    run, log = context.run, RunLog(context.store)
    original_id, run.run_id = run.run_id, new_run_id(config)
    context.cursor.family, context.cursor.step = context.cursor.family or original_id, 0
    if cookies := log.load_browser_state(original_id):
        log.save_browser_state(run.run_id, cookies)
    run.pending, run.books.approved = None, []
    run.meter.notices.append(f"This run is a fork of run {original_id}.")


def reason_to_refuse_duplicate(context: NodeContext) -> str | None:
    """Returns a reason if another fork has made the pending change, or has paid and this is a payment too."""
    run, pending, family = context.run, context.run.pending, context.cursor.family
    if not context.options.is_hosted:
        return None
    if not (family and pending and pending.change and pending.clearance.changes_state):
        return None
    our_changes = [change.text for change in changes_of(run)]
    for record_id in context.store.records.updated_times(BRANCH_RECORD_KIND):
        other_id, _, other_family = record_id.partition(":")
        if other_family != family or other_id == run.run_id:
            continue
        for change in _drop_shared_prefix(_changes_of_run(RunLog(context.store), other_id), our_changes):
            if change.text == pending.change.text or change.risk == pending.change.risk == "pay":
                return (
                    f"Not done again: another branch of this thread, run {other_id}, has already tried to "
                    f"{change.text}. To do it once more, send a new request."
                )
    return None


def record_change(context: NodeContext) -> None:
    """Records that this fork is changing a site. Raises `InputError` if another has made the change first.

    Call it in the transaction that journals the change, so that of two concurrent forks only one makes it.
    """
    if not context.options.is_hosted:
        return
    if refusal := reason_to_refuse_duplicate(context):
        raise InputError(refusal)
    context.store.records.put(
        BRANCH_RECORD_KIND, f"{context.run.run_id}:{context.cursor.family or context.run.run_id}", {}
    )


def _changes_of_run(log: RunLog, run_id: str) -> list[Change]:
    if (journalled := log.changes(run_id)) is not None:
        return journalled
    with suppress(InputError):  # it was never saved
        return log.get(run_id).result.changes
    return []


def _drop_shared_prefix(changes: list[Change], shared: list[str]) -> list[Change]:
    """Returns `changes` without those that both runs have from before the fork."""
    while changes and shared and changes[0].text == shared[0]:
        changes, shared = changes[1:], shared[1:]
    return changes
