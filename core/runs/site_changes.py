"""Lists what a run changed on sites, or may have, and words that for its result."""

from asusual.core.execution import Change, Step
from asusual.core.results import RunResult
from asusual.core.runs.state import Run
from asusual.core.text.formatting import format_action

MAX_CHANGES_LISTED = 5  # in a reason; `RunResult.changes` has them all
_NON_PAYMENT_RISKS = ("keep", "send", "delete")
_UNOBSERVED_CHANGE_TEXT = "whatever the other agent did in the browser, where I could not watch it"


def changes_of(run: Run) -> list[Change]:
    """Returns every change that the run made or may have made, including one that is under way."""
    changes = [change for step in run.trail.steps if (change := step.change or _change_from_legacy_step(step))]
    if run.pending and run.pending.is_begun:
        changes.append(run.pending.change or Change(text=format_action(run.pending.action), url=run.books.url or ""))
    if run.books.was_unwatched:
        changes.append(Change(text=_UNOBSERVED_CHANGE_TEXT, url=run.books.url or ""))
    return changes


def with_changes(result: RunResult, reason: str, changes: list[Change]) -> RunResult:
    """Returns the result of a run that is not done, with a reason that starts with what was changed."""
    sentences = []
    if uncertain := [change for change in changes if not change.certain]:
        sentences.append(f"This may have gone through, so please check: {_format_changes(uncertain)}.")
    if certain := [change for change in changes if change.certain]:
        sentences.append(f"This went through: {_format_changes(certain)}.")
    text = " ".join(filter(None, [*sentences, reason, _nothing_changed_notice(result, changes)]))
    return result.model_copy(update={"reason": text, "changes": changes})


def format_change(change: Change) -> str:
    return f"I {change.past}" if change.past else change.text


def _nothing_changed_notice(result: RunResult, changes: list[Change]) -> str | None:
    if changes:
        return "Nothing was ordered." if all(change.risk in _NON_PAYMENT_RISKS for change in changes) else None
    intent = result.intent
    only_looked = intent and intent.read_only and result.stage != "environment"
    # A request that was not understood already says that nothing was changed.
    return None if only_looked or (intent and intent.not_understood) else "Nothing was ordered, sent or changed."


def _format_changes(changes: list[Change]) -> str:
    payments_first = sorted(changes, key=lambda change: change.risk != "pay")
    listed = [format_change(change) for change in payments_first[:MAX_CHANGES_LISTED]]
    if len(changes) > MAX_CHANGES_LISTED:
        listed.append(f"and {len(changes) - MAX_CHANGES_LISTED} more")
    return "; ".join(listed)


def _change_from_legacy_step(step: Step) -> Change | None:
    """Reconstructs the change of a step saved in stored format 1, which has no `change` field."""
    if not step.changes_state or step.verdict.outcome in ("blocked", "no_effect"):
        return None
    text, past = format_action(step.action), format_action(step.action, past=True)
    return Change(text=text, past=past, url=step.url_before, certain=step.verdict.outcome == "worked")
