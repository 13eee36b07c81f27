"""Notices that a host has replayed an old checkpoint, and keeps a run's forks from repeating each other's changes.

A checkpoint cannot tell whether it was continued before, so the user's ledger keeps each run's latest step. Every
function blocks.
"""

from contextlib import suppress

from langchain_core.runnables import RunnableConfig

from asusual.core.errors import InputError
from asusual.core.execution import Change
from asusual.core.runs.site_changes import changes_of
from asusual.graphs.common.node import NodeContext
from asusual.graphs.hosting.identity import new_run_id
from asusual.memory.runs.run_log import RunLog

BRANCH_RECORD_KIND = "branch"
"""The kind of record that says that a run of some family has changed a site. Its id is `run:family`."""


def is_fork(context: NodeContext, config: RunnableConfig) -> bool:
    """Whether the run has been past this checkpoint already. If not, this step is recorded as its latest."""
    configurable, step = config.get("configurable", {}), context.cursor.step
    if "thread_id" not in configurable:
        return False
    # A node that is resumed or retried keeps its task id. A replayed one gets another.
    here = {"step": step, "task": configurable["checkpoint_ns"].rpartition(":")[2]}
    records, key = context.store.records, f"{context.run.run_id}:latest"
    with context.store.database.transaction():
        latest = records.get("journal", key)
        # The journal goes when the run ends or is forgotten.
        if step > 0 if latest is None else latest.data["step"] >= step and latest.data != here:
            return True
        records.put("journal", key, here)
    return False


def fork_run(context: NodeContext, config: RunnableConfig) -> None:
    """Makes it a run of its own. Approvals, and the action that was on its way, stay with the original."""
    run, log = context.run, RunLog(context.store)
    original, run.run_id = run.run_id, new_run_id(config)
    context.cursor.family, context.cursor.step = context.cursor.family or original, 0
    if cookies := log.load_browser_state(original):
        log.save_browser_state(run.run_id, cookies)
    run.pending, run.books.approved = None, []
    run.meter.notices.append(f"This run is a fork of run {original}.")


def reason_to_refuse_duplicate(context: NodeContext) -> str | None:
    """Why the pending action may not be taken: another fork has made the same change, or has paid for anything."""
    run, pending, family = context.run, context.run.pending, context.cursor.family
    if context.options.run_id or not (family and pending and pending.change and pending.clearance.changes_state):
        return None
    own = [each.text for each in changes_of(run)]
    for record_id in context.store.records.updated_times(BRANCH_RECORD_KIND):
        other, _, its_family = record_id.partition(":")
        if its_family != family or other == run.run_id:
            continue
        for change in _drop_shared_prefix(_changes_of_run(RunLog(context.store), other), own):
            if change.text == pending.change.text or change.risk == pending.change.risk == "pay":
                return (
                    f"Not done again: another branch of this thread, run {other}, has already tried to {change.text}. "
                    "To do it once more, send a new request."
                )
    return None


def record_change(context: NodeContext) -> None:
    """Call it in the transaction that journals the change, so that of two forks under way only one makes it."""
    if context.options.run_id:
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
    """Without those that the two runs made together, before they parted."""
    while changes and shared and changes[0].text == shared[0]:
        changes, shared = changes[1:], shared[1:]
    return changes
